"""Loops and choices."""

from collections.abc import Iterable, Sequence
from math import prod

from xdsl.dialects import arith, scf
from xdsl.ir import Block, BlockArgument, Region, SSAValue

from ad_dialect.emit import INDEX, Emitter, constant_value
from ad_dialect.requests import CHECKPOINT
from silad.mlir_dialects.stablehlo import control as hlo
from silad.mlir_dialects.stablehlo.attributes import Direction, integers
from silad.mlir_dialects.stablehlo.conversions import CompareOp
from silad.mlir_dialects.stablehlo.elementwise import AddOp
from silad.mlir_dialects.stablehlo.movement import ConstantOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of, shape
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.stablehlo.arrays import FEW, Array, Stored, listed, scalar, signless
from silad.passes.stablehlo.storage import scalars_of, settled, tensor_of
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk


def _flattened(emit: Emitter, arrays: Iterable[Array]) -> list[SSAValue]:
    """What a region passes on for these arrays: a tensor each, or the numbers of a small one."""
    values: list[SSAValue] = []
    for array in arrays:
        values += scalars_of(emit, array) if array.size <= FEW else [tensor_of(emit, array)]
    return values


def _restored(values: Iterable[SSAValue], models: Iterable[SSAValue]) -> list[Array]:
    rest = iter(values)
    arrays: list[Array] = []
    for model in models:
        sizes, element = shape(model), signless(model.type)
        if prod(sizes) <= FEW:
            arrays.append(listed(sizes, element, [next(rest) for _ in range(prod(sizes))]))
        else:
            arrays.append(Stored(sizes, element, next(rest)))
    return arrays


class _Loop:
    """The operands that the body changes are carried. The others are used from outside."""

    def __init__(self, op: hlo.WhileOp, walk: Walk):
        self.op, self.walk = op, walk
        self.initial = [settled(walk.emit, walk.array(value)) for value in op.inputs]
        self.following = terminator(op.body.block).operands
        pairs = zip(op.body.block.args, self.following)
        self.carried = [argument.index for argument, value in pairs if value is not argument]

    def state(self, values: Sequence[SSAValue]) -> list[Array]:
        changed = _restored(values, (self.op.inputs[i] for i in self.carried))
        by_position = dict(zip(self.carried, changed))
        return [by_position.get(position, array) for position, array in enumerate(self.initial)]

    def _final_state(self, loop: scf.ForOp | scf.WhileOp) -> list[Array]:
        if CHECKPOINT in self.op.attributes:
            loop.attributes[CHECKPOINT] = self.op.attributes[CHECKPOINT]
        return self.state(loop.results)

    def passed(self, emit: Emitter, state: Sequence[Array]) -> list[SSAValue]:
        return _flattened(emit, (state[position] for position in self.carried))

    def step(self, emit: Emitter, state: Sequence[Array]) -> list[SSAValue]:
        return self.passed(emit, self.walk.within(emit).run(self.op.body, state))

    def _fixed_integer(self, value: SSAValue, block: Block) -> SSAValue | int | None:
        """What an integer in one of the regions is, if it is the same in each iteration."""
        if isinstance(value.owner, ConstantOp):
            return int(value.owner.value.get_values()[0])  # pyright: ignore[reportArgumentType]
        if defining_block(value) is not block:
            return self.walk.scalar(value)
        if isinstance(value, BlockArgument) and value.index not in self.carried:
            return self.walk.scalar(self.op.inputs[value.index])
        return None

    def counter(self) -> tuple[int, SSAValue | int] | None:
        """Which operand counts up by one, and the limit that it stays below."""
        cond, body = self.op.cond.block, self.op.body.block
        test = terminator(cond).operands[0].owner
        if not isinstance(test, CompareOp) or test.comparison_direction.data != Direction.LT:
            return None
        if test.lhs.owner is not cond or kind_of(test.lhs.type) != Kind.SIGNED:
            return None
        if any(not isinstance(op, ConstantOp | CompareOp | hlo.ReturnOp) for op in cond.ops):
            return None
        assert isinstance(test.lhs, BlockArgument)
        position = test.lhs.index
        increment = self.following[position].owner
        if not isinstance(increment, AddOp) or increment.lhs is not body.args[position]:
            return None
        step, limit = self._fixed_integer(increment.rhs, body), self._fixed_integer(test.rhs, cond)
        is_unit = (constant_value(step) if isinstance(step, SSAValue) else step) == 1
        return (position, limit) if is_unit and limit is not None else None

    def counted(self, position: int, limit: SSAValue | int) -> list[Array]:
        emit = self.walk.emit
        first = emit(self.walk.scalar(self.op.inputs[position]))
        last = first.like(limit)
        self.carried.remove(position)

        def body(emit: Emitter, count: SSAValue, values: Sequence[SSAValue]) -> list[SSAValue]:
            state = self.state(values)
            state[position] = scalar(emit.index_cast(count, first.type))
            return self.step(emit, state)

        start, stop = emit.index_cast(first, INDEX), emit.index_cast(last, INDEX)
        state = self._final_state(emit.loop(start, stop, body, self.passed(emit, self.initial)))
        state[position] = scalar(first.apply(arith.MaxSIOp, last).value)
        return state

    def conditional(self) -> list[Array]:
        emit = self.walk.emit
        initial = self.passed(emit, self.initial)
        types = [value.type for value in initial]
        before, after = (emit.at_end(Block(arg_types=types)) for _ in range(2))
        (proceeds,) = self.walk.within(before).run(self.op.cond, self.state(before.block.args))
        before.insert(scf.ConditionOp(*scalars_of(before, proceeds), *before.block.args))
        after.insert(scf.YieldOp(*self.step(after, self.state(after.block.args))))
        loop = scf.WhileOp(initial, types, Region(before.block), Region(after.block))
        return self._final_state(emit.insert(loop))


@lowers(hlo.WhileOp)
def while_loop(op: hlo.WhileOp, walk: Walk) -> list[Array]:
    loop = _Loop(op, walk)
    counter = loop.counter()
    return loop.counted(*counter) if counter else loop.conditional()


def _branch(walk: Walk, emit: Emitter, region: Region) -> list[SSAValue]:
    return _flattened(emit, walk.within(emit).run(region, ()))


def _either(walk: Walk, condition: SSAValue, then: Region, otherwise: Region) -> list[Array]:
    values = walk.emit.branch(
        condition,
        lambda emit: _branch(walk, emit, then),
        lambda emit: _branch(walk, emit, otherwise),
    )
    return _restored(values, terminator(then.block).operands)


@lowers(hlo.IfOp)
def if_else(op: hlo.IfOp, walk: Walk) -> list[Array]:
    return _either(walk, walk.scalar(op.pred), op.true_branch, op.false_branch)


@lowers(hlo.CaseOp)
def case(op: hlo.CaseOp, walk: Walk) -> list[Array]:
    emit, index = walk.emit, walk.scalar(op.index)
    *numbered, last = op.branches
    if (known := constant_value(index)) is not None or not numbered:
        return walk.run(dict(enumerate(numbered)).get(int(known or 0), last), ())
    if len(numbered) == 1:
        return _either(walk, emit(index).eq(0).value, numbered[0], last)
    sides = [emit.at_end(Block()) for _ in op.branches]
    for side, branch in zip(sides, op.branches):
        side.insert(scf.YieldOp(*_branch(walk, side, branch)))
    *regions, default = (Region(side.block) for side in sides)
    cases, types = integers(range(len(regions))), terminator(default.block).operand_types
    switch = scf.IndexSwitchOp(emit.index_cast(index, INDEX), cases, default, regions, types)
    return _restored(emit.insert(switch).results, op.results)
