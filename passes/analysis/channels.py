"""How values travel through branches and `scf` ops, and how to make more of them travel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues


def terminator(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def yielded(block: Block) -> Sequence[SSAValue]:
    return terminator(block).operands


def returns(function: func.FuncOp) -> list[func.ReturnOp]:
    return [end for end in map(terminator, function.body.blocks) if isinstance(end, func.ReturnOp)]


def append_operands(op: Operation, values: Sequence[SSAValue]) -> None:
    if values:
        op.operands = (*op.operands, *values)


def append_results(op: Operation, types: Sequence[Attribute]) -> Sequence[SSAValue]:
    """Grows an op in place, so that what is known about it and its results stays true."""
    added = [OpResult(type, op, index) for index, type in enumerate(types, len(op.results))]
    op.results = SSAValues((*op.results, *added))
    return added


def append_arguments(block: Block, types: Sequence[Attribute]) -> Sequence[SSAValue]:
    return [block.insert_arg(type, len(block.args)) for type in types]


def set_forwarded(branch: Operation, groups: Sequence[Sequence[SSAValue]]) -> None:
    """Replaces the values that a `cf` terminator hands to each successor."""
    selector = () if isinstance(branch, cf.BranchOp) else branch.operands[:1]
    branch.operands = (*selector, *(value for group in groups for value in group))
    sizes = [len(group) for group in groups]
    if selector:
        segments = [1, sizes[0], sum(sizes[1:])]
        branch.properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, segments)
    if isinstance(branch, cf.SwitchOp):
        branch.case_operand_segments = DenseArrayBase.from_list(i32, sizes[1:])


class Column(NamedTuple):
    """One value of a channel: what goes in at each source, and what comes out at each target."""

    inputs: Sequence[SSAValue]
    outputs: Sequence[SSAValue]


def _values_of(target: Operation | Block) -> Sequence[SSAValue]:
    return target.args if isinstance(target, Block) else target.results


@dataclass(frozen=True)
class Channel:
    """
    A row of values that travel together. Each source is an op and the index of its first operand in
    the row; each target is an op (its results) or a block (its arguments), and the first index.
    Rows run to the end of their lists, so they grow by appending.
    """

    sources: Sequence[tuple[Operation, int]]
    targets: Sequence[tuple[Operation | Block, int]]

    def columns(self) -> Iterator[Column]:
        inputs = zip(*(op.operands[start:] for op, start in self.sources))
        outputs = zip(*(_values_of(owner)[start:] for owner, start in self.targets))
        return map(Column, inputs, outputs)

    def column(self, position: int) -> Column:
        inputs = [op.operands[start + position] for op, start in self.sources]
        outputs = [_values_of(owner)[start + position] for owner, start in self.targets]
        return Column(inputs, outputs)

    def add_targets(self, types: Sequence[Attribute]) -> list[Sequence[SSAValue]]:
        """The new values of each target. The caller appends operands to each source."""
        return [
            append_arguments(owner, types)
            if isinstance(owner, Block)
            else append_results(owner, types)
            for owner, _ in self.targets
        ]


def channels(op: Operation) -> list[Channel]:
    """The channels of a structured op of `scf`; none for any other op."""
    match op:
        case scf.ForOp():
            body = op.body.block
            return [Channel([(op, 3), (terminator(body), 0)], [(body, 1), (op, 0)])]
        case scf.WhileOp():
            before, after = op.before_region.block, op.after_region.block
            return [
                Channel([(op, 0), (terminator(after), 0)], [(before, 0)]),
                Channel([(terminator(before), 1)], [(after, 0), (op, 0)]),
            ]
        case scf.IfOp() | scf.IndexSwitchOp() | scf.ExecuteRegionOp():
            ends = (terminator(block) for region in op.regions for block in region.blocks)
            return [Channel([(end, 0) for end in ends if isinstance(end, scf.YieldOp)], [(op, 0)])]
        case _:
            return []
