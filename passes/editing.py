"""Changing IR at a constant cost per op, without a rewriter's bookkeeping."""

from collections.abc import Callable, Collection, Iterable, Sequence

from xdsl.dialects import cf, func, scf, ub
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Attribute, Block, Operation, SSAValue, SSAValues

from ad_dialect import runtime as rt
from ad_dialect.cfg import forwarded
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import set_forwarded, terminator


def filler(emit: Emitter, type: Attribute) -> SSAValue:
    """A value for a path that never uses it. Unlike poison, zero and null are safe to tape."""
    if isinstance(type, rt.RefType):
        return emit.value(rt.NullOp())
    if isinstance(type, (AnyFloat, IntegerType, IndexType)):
        return emit.constant(0, type)
    return emit.value(ub.PoisonOp(type))


def emit_call(
    emit: Emitter, function: func.FuncOp, arguments: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    types = function.function_type.outputs.data
    return emit.insert(func.CallOp(function.sym_name.data, arguments, types)).results


def erase(op: Operation) -> None:
    """Removes an op whose remaining users are about to go too."""
    op.detach()
    op.drop_all_references()


def replace(op: Operation, values: Iterable[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)


def move_before(op: Operation, anchor: Operation) -> None:
    assert anchor.parent is not None
    op.detach()
    anchor.parent.insert_op_before(op, anchor)


def move_body(source: Block, emit: Emitter) -> Operation:
    """Moves all of a block but its terminator, which is returned."""
    end = terminator(source)
    while (op := source.first_op) is not end:
        assert op is not None
        emit.insert(source.detach_op(op))
    return end


def bind(block: Block, values: Iterable[SSAValue]) -> None:
    """Replaces the uses of a block's arguments."""
    for argument, value in zip(block.args, values, strict=True):
        argument.replace_all_uses_with(value)


def inline_block(block: Block, op: Operation, arguments: Sequence[SSAValue] = ()) -> None:
    """Replaces an op by the contents of a block, and its results by what that yields."""
    bind(block, arguments)
    end = move_body(block, Emitter.before(op))
    replace(op, tuple(end.operands))


def jump(branch: Operation, target: Block, values: Sequence[SSAValue]) -> None:
    """Replaces a terminator by an unconditional branch."""
    Emitter.before(branch).insert(cf.BranchOp.create(operands=values, successors=[target]))
    erase(branch)


def redirect(branch: Operation, index: int, target: Block, values: Sequence[SSAValue]) -> None:
    """Sends one edge of a branch elsewhere."""
    groups = forwarded(branch)
    groups[index] = values
    branch.successors[index] = target
    set_forwarded(branch, groups)


def drop_results(op: Operation, indices: Collection[int]) -> None:
    kept = [result for result in op.results if result.index not in indices]
    for index, result in enumerate(kept):
        result.index = index
    op.results = SSAValues(kept)


def drop_arguments(block: Block, indices: Collection[int]) -> None:
    for index in sorted(indices, reverse=True):
        block.erase_arg(block.args[index], safe_erase=False)


def else_block(op: scf.IfOp) -> Block:
    """The second side of an `scf.if`, made if it was left out."""
    if op.false_region.first_block is None:
        Emitter(block := Block(), None, op.location).insert(scf.YieldOp())
        op.false_region.add_block(block)
    return op.false_region.block


def for_each_cell(
    emit: Emitter,
    extents: Sequence[SSAValue],
    visit: Callable[[Emitter, Sequence[SSAValue]], object],
) -> None:
    """Emits a nest of loops in which `visit` gets the indices of each cell of an array."""

    def nest(emit: Emitter, cell: Sequence[SSAValue]) -> None:
        if len(cell) == len(extents):
            visit(emit, cell)
        else:
            stop = extents[len(cell)]
            emit.loop(emit.index(0), stop, lambda inner, index, _: nest(inner, (*cell, index)))

    nest(emit, ())
