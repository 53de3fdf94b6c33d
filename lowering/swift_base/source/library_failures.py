"""Makes plain traps of the blocks in which a library function builds a message and fails."""

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.aggregates import StructOp
from sil_dialect.ops.calls import ApplyOp, BuiltinOp
from sil_dialect.ops.control import CondFailOp, UnreachableOp
from sil_dialect.ops.literals import IntegerLiteralOp, StringLiteralOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import INT1

_FAILURES = {
    "_assertionFailure": 1,
    "_fatalErrorMessage": 1,
    "_preconditionFailure": 0,
    "_debugPreconditionFailure": 0,
    "_internalInvariantFailure": 0,
}
"""For each function, which argument is the message."""

_MAKERS_OF_TEXT = (StructOp, BuiltinOp)


def simplify_failures(function: FuncOp) -> None:
    """The messages are built from the bits of `String` and `StaticString`, which are not ours."""
    for block in function.body.blocks:
        if isinstance(block.last_op, UnreachableOp) and (message := _message(block)):
            _replace_by_trap(block, message)
    for op in list(function.body.walk(reverse=True)):
        if _is_unused_text(op):
            op.detach()
            op.erase()


def message_position(call: ApplyOp) -> int | None:
    """Which argument is the message, if the callee reports a failure."""
    symbol = try_demangle(called_symbol(call) or "")
    return _FAILURES.get(symbol.base_name) if symbol and symbol.module == "Swift" else None


def _message(block: Block) -> str | None:
    for op in block.ops:
        if isinstance(op, ApplyOp) and (position := message_position(op)) is not None:
            return literal_text(op.arguments[position]) or "Fatal error"
    return None


def literal_text(value: SSAValue) -> str | None:
    """That from which a `String` or a `StaticString` is made."""
    op = value.owner
    if isinstance(op, ApplyOp) and op.arguments:
        return literal_text(op.arguments[0])
    if isinstance(op, _MAKERS_OF_TEXT) and op.operands:
        return literal_text(op.operands[0])
    return op.value.data if isinstance(op, StringLiteralOp) else None


def _replace_by_trap(block: Block, message: str) -> None:
    end, *others = reversed(block.ops)
    for op in others:
        block.erase_op(op)
    true = IntegerLiteralOp(type=INT1, value=IntAttr(-1))
    trap = CondFailOp(true.result, message=StringAttr(message))
    true.location = trap.location = end.location
    block.insert_ops_before((true, trap), end)


def _is_unused_text(op: Operation) -> bool:
    is_pure = isinstance(op, StructOp) or (
        isinstance(op, BuiltinOp) and op.builtin.data == "ptrtoint_Word"
    )
    return is_pure and op.results[0].first_use is None
