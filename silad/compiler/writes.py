"""Which memref arguments a function may write to. What is not known to read counts as a write."""

from collections.abc import Iterator, Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue, Use

from ad_dialect.requests import WitnessOp
from ad_dialect.support.channels import channels, forwarded

# By name, so that no dialect is loaded for the sake of this table.
_READERS = frozenset(
    (
        "affine.load",
        "affine.vector_load",
        "memref.dim",
        "memref.load",
        "memref.rank",
        "vector.load",
        "vector.maskedload",
        "vector.transfer_read",
    )
)
_VIEWS = frozenset(
    (
        "arith.select",
        "memref.cast",
        "memref.collapse_shape",
        "memref.expand_shape",
        "memref.reinterpret_cast",
        "memref.subview",
        "memref.transpose",
        "memref.view",
    )
)


def _only_reads(use: Use) -> bool:
    op = use.operation
    if op.dialect_name() == "linalg":
        return use.index < len(getattr(op, "inputs", ()))
    return op.name in _READERS or (op.name == "memref.copy" and use.index == 0)


def _through_channels(op: Operation, value: SSAValue) -> Iterator[SSAValue]:
    for owner in (op, op.parent_op() or op):
        for channel in channels(owner):
            for sources, targets in channel.columns():
                if value in sources:
                    yield from targets


def _aliases(use: Use, value: SSAValue, bodies: Mapping[str, func.FuncOp]) -> list[SSAValue]:
    """The values that this use turns a buffer into. None if it may do anything else with it."""
    op = use.operation
    if op.name in _VIEWS:
        return list(op.results)
    if isinstance(op, func.CallOp):
        callee = bodies.get(op.callee.string_value())
        returned = [result for result in op.results if isinstance(result.type, MemRefType)]
        return [] if callee is None else [callee.args[use.index], *returned]
    if op.successors and op.dialect_name() == "cf":
        return [
            argument
            for block, operands in zip(op.successors, forwarded(op))
            for argument, operand in zip(block.args, operands)
            if operand is value
        ]
    return list(_through_channels(op, value)) if op.dialect_name() == "scf" else []


def written_arguments(module: ModuleOp, function: func.FuncOp) -> frozenset[int]:
    bodies = {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, func.FuncOp) and not op.is_declaration
    }
    # A registered derivative runs in the function's place, and need not act as its body does.
    for op in module.ops:
        if isinstance(op, WitnessOp):
            bodies.pop(op.function_name, None)

    def may_be_written(buffer: SSAValue) -> bool:
        seen, pending = {buffer}, [buffer]
        while pending:
            value = pending.pop()
            for use in value.uses:
                if _only_reads(use) or isinstance(use.operation, func.ReturnOp):
                    continue
                if not (aliases := _aliases(use, value, bodies)):
                    return True
                pending += (alias for alias in aliases if alias not in seen)
                seen.update(aliases)
        return False

    return frozenset(
        argument.index
        for argument in function.args
        if isinstance(argument.type, MemRefType) and may_be_written(argument)
    )
