"""Reading and changing IR at a constant cost per op, without a rewriter's bookkeeping."""

from collections.abc import Collection, Iterable, Sequence

from xdsl.dialects import arith, cf, scf, ub
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue, SSAValues

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import forwarded, set_forwarded, terminator

CONSTANTS = frozenset[type[Operation]]({arith.ConstantOp, rt.NullOp, ub.PoisonOp})
STRUCTURED = frozenset[type[Operation]]({scf.ForOp, scf.IfOp, scf.IndexSwitchOp, scf.WhileOp})
BRANCHES = frozenset[type[Operation]]({cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp})


def integer(value: SSAValue) -> int | None:
    """The value of an integer constant, read as signed: a true `i1` is -1."""
    op = value.owner
    if type(op) is arith.ConstantOp and type(number := op.properties["value"]) is IntegerAttr:
        return number.value.data
    return None


def real(value: SSAValue) -> float | None:
    """The value of a floating-point constant."""
    op = value.owner
    if type(op) is arith.ConstantOp and type(number := op.properties["value"]) is FloatAttr:
        return number.value.data
    return None


def filler(emit: Emitter, type: Attribute) -> SSAValue:
    """A value for a path that never uses it. Unlike poison, zero and null are safe to tape."""
    if isinstance(type, rt.RefType):
        return emit.value(rt.NullOp())
    if isinstance(type, (AnyFloat, IntegerType, IndexType)):
        return emit.constant(0, type)
    return emit.value(ub.PoisonOp(type))


def nested_ops(regions: Iterable[Region]) -> list[Operation]:
    """What `walk` gives, several times faster, and safe to iterate while the IR changes."""
    found: list[Operation] = []

    def collect(regions: Iterable[Region]) -> None:
        for region in regions:
            block = region.first_block
            while block is not None:
                op = block.first_op
                while op is not None:
                    found.append(op)
                    if op.regions:
                        collect(op.regions)
                    op = op.next_op
                block = block.next_block

    collect(regions)
    return found


def has_branches(region: Region) -> bool:
    return region.first_block is not region.last_block


def is_structured_within(op: Operation, region: Region | None) -> bool:
    """Whether only `scf` ops lie between an op and a region around it."""
    while op.parent_region() is not region:
        if (parent := op.parent_op()) is None or type(parent) not in STRUCTURED:
            return False
        op = parent
    return True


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
