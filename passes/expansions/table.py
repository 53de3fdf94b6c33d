"""Tables of expansions, and the walk that applies them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Value, ssa

Replacement = Sequence[Value] | None
"""What stands for each result of an op, or `None` to leave the op as it is."""

Expansion = Callable[[Any, Emitter], Replacement]
_ExpansionT = TypeVar("_ExpansionT", bound=Expansion)


class Expansions(dict[type[Operation], Expansion]):
    """For each kind of op, a function that emits its replacement and may take its regions."""

    def of(self, *kinds: type[Operation]) -> Callable[[_ExpansionT], _ExpansionT]:
        def register(expansion: _ExpansionT) -> _ExpansionT:
            self.update(dict.fromkeys(kinds, expansion))
            return expansion

        return register


def replace(op: Operation, values: Sequence[Value]) -> None:
    Rewriter.replace_op(op, (), [ssa(value) for value in values])


def expand_all(root: Operation, find: Callable[[Operation], Expansion | None]) -> None:
    """Expands the ops within `root`, outermost first, and then what they expand to."""
    pending = [block for region in root.regions for block in region.blocks]
    while pending:
        block = pending.pop()
        op = block.first_op
        while op is not None:
            previous, expansion = op.prev_op, find(op)
            values = expansion(op, Emitter.before(op)) if expansion else None
            if values is None:
                pending += (inner for region in op.regions for inner in region.blocks)
                op = op.next_op
            else:
                replace(op, values)
                op = block.first_op if previous is None else previous.next_op


def inline(
    emit: Emitter,
    block: Block,
    arguments: Sequence[Value],
    copies: dict[SSAValue, SSAValue] | None = None,
) -> list[SSAValue]:
    """
    Emits a copy of a block's ops and gives the operands of its terminator. `copies` says what
    stands for values from outside, and learns what stands for those inside.
    """
    *ops, end = block.ops
    copies = {} if copies is None else copies
    copies.update(zip(block.args, map(ssa, arguments), strict=True))
    for op in ops:
        emit.insert(op.clone(copies))
    return [copies.get(value, value) for value in end.operands]
