"""
A loop as a function `(level, state) -> (state, more)`, whose calls can be segments.

Level 0 iterates until it has taped enough. Each higher level makes segments of the one below, until
it has enough of their checkpoints. The loop's place is taken by calls of level 0, 1, 2 and so on,
so a short loop has no segment, and a long one as many levels as it needs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import ConstantLike

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter, Expr, ssa
from ad_dialect.requests import CHECKPOINT
from ad_dialect.segments import GaugeOp, Reading
from ad_dialect.traits import is_view
from silad.passes.analysis.constants import integer
from silad.passes.analysis.loops import emit_trip_count
from silad.passes.analysis.nesting import Loop, with_contents
from silad.passes.analysis.scopes import defining_block
from silad.passes.editing import bind, move_body, replace

_Values = Sequence[SSAValue]
_Step = Callable[[Emitter, _Values], _Values]
"""From a state to the next, then any further results, then whether there is more to do."""


@dataclass(frozen=True)
class Outlined:
    function: func.FuncOp
    entry_call: func.CallOp
    segment: func.CallOp
    invariants: range
    """The parameters that every level passes on as they are."""


def repeat(
    emit: Emitter, state: _Values, step: Callable[[Emitter, _Values], tuple[_Values, Expr]]
) -> _Values:
    """`step` gives the results, which start with the next state, and whether to go on."""
    before = emit.at_end(Block(arg_types=[value.type for value in state]))
    results, goes_on = step(before, before.block.args)
    before.insert(scf.ConditionOp(goes_on.value, *results))
    after = emit.at_end(Block(arg_types=[value.type for value in results]))
    after.insert(scf.YieldOp(*after.block.args[: len(state)]))
    regions = Region(before.block), Region(after.block)
    return emit.insert(scf.WhileOp(state, after.block.arg_types, *regions)).results


def _inline(block: Block, emit: Emitter, arguments: _Values) -> _Values:
    bind(block, arguments)
    return tuple(move_body(block, emit).operands)


def _counted_step(loop: scf.ForOp, trips: SSAValue, strip: int) -> _Step:
    """The state starts with the number of iterations so far, which is less than `trips`."""

    def counter_after(done: Expr) -> Expr:
        distance = done.emit(done.emit.index_cast(done, loop.lb.type))
        distance = distance if integer(loop.step) == 1 else distance * loop.step
        return distance if integer(loop.lb) == 0 else distance + loop.lb

    def step(emit: Emitter, state: _Values) -> _Values:
        done, *carried = state
        first = counter_after(emit(done)).value
        if strip == 1 and (integer(loop.step) or 0) > 0:
            later = emit(done) + 1
            results = _inline(loop.body.block, emit, [first, *carried])
        else:
            later = (emit(trips) - done).apply(arith.MinUIOp, strip) + done
            stop = later.eq(trips).select(loop.ub, counter_after(later)).value
            body = loop.body.detach_block(0)
            inner = emit.insert(scf.ForOp(first, stop, loop.step, carried, body))
            inner.attributes.update(loop.attributes)
            results = inner.results
        return [later.value, *results, later.ne(trips).value]

    return step


class _WhileStep:
    """A result that is no part of the state follows it."""

    def __init__(self, loop: scf.WhileOp):
        self._before, self._after = loop.before_region.block, loop.after_region.block
        assert (end := self._before.last_op) is not None
        columns: dict[SSAValue, int] = {value: value.index for value in self._before.args}
        self.positions = [columns.setdefault(value, len(columns)) for value in end.operands[1:]]
        """Of the loop's results."""

    def __call__(self, emit: Emitter, state: _Values) -> _Values:
        more, *forwarded = _inline(self._before, emit, state)
        following = emit.branch(more, lambda e: _inline(self._after, e, forwarded), lambda _: state)
        others = {at: value for at, value in zip(self.positions, forwarded) if at >= len(state)}
        return [*following, *others.values(), more]


def _is_made_anew(op: Operation | Block) -> bool:
    """Views are, so that a buffer is passed and saved once."""
    if not isinstance(op, Operation):
        return False
    is_name = isinstance(op, rt.NullOp | rt.GlobalOp) or op.name == "memref.get_global"
    return is_name or is_view(op) or op.has_trait(ConstantLike, value_if_unregistered=False)


def _close_over(block: Block, entry: Emitter, tape: SSAValue) -> list[SSAValue]:
    """Makes parameters of the outside values that a block uses, and gives those values."""
    ops = with_contents(block.ops)
    inside = {entry.block, *(op.parent for op in ops)}
    local: dict[SSAValue, SSAValue] = {tape: tape}
    passed: list[SSAValue] = []

    def localized(value: SSAValue) -> SSAValue:
        if value not in local and defining_block(value) not in inside:
            if isinstance(op := value.owner, Operation) and _is_made_anew(op):
                copy = op.clone({operand: localized(operand) for operand in op.operands})
                local.update(zip(op.results, entry.insert(copy).results))
            else:
                local[value] = entry.block.insert_arg(value.type, len(entry.block.args))
                passed.append(value)
        return local.get(value, value)

    for op in ops:
        op.operands = [localized(operand) for operand in op.operands]
    return passed


def _first_level(emit: Emitter, state: _Values, step: _Step, tape: SSAValue) -> _Values:
    start = emit.value(GaugeOp(Reading.WORK, tape))

    def iterate(emit: Emitter, state: _Values) -> tuple[_Values, Expr]:
        results = step(emit, state)
        return results, ~emit(GaugeOp(Reading.ENOUGH_STEPS, tape, start)) & results[-1]

    return repeat(emit, state, iterate)


def _higher_level(emit: Emitter, state: _Values, lower: _Step, tape: SSAValue) -> _Values:
    """It takes two segments at least, or it would gain nothing on the level below."""
    start = emit.value(GaugeOp(Reading.SIZE, tape))

    def iterate(emit: Emitter, state: _Values) -> tuple[_Values, Expr]:
        has_begun, results = state[0], lower(emit, state[1:])
        is_full = emit(GaugeOp(Reading.ENOUGH_SEGMENTS, tape, start)) & has_begun
        return [emit.boolean(True), *results], ~is_full & results[-1]

    return repeat(emit, [emit.boolean(False), *state], iterate)[1:]


def _by_levels(
    site: Emitter, name: str, initial: _Values, step: _Step, tape: SSAValue
) -> tuple[Outlined, _Values]:
    entry = site.at_end(Block(arg_types=[INDEX, *(value.type for value in initial)]))
    level, *state = entry.block.args
    first, higher = site.at_end(Block()), site.at_end(Block())
    end = first.insert(scf.YieldOp(*_first_level(first, state, step, tape)))
    types = end.operand_types
    passed = _close_over(first.block, entry, tape)
    invariants = range(1 + len(state), len(entry.block.args))
    calls: list[func.CallOp] = []

    def call(emit: Emitter, level: Expr, *arguments: SSAValue) -> _Values:
        calls.append(emit.insert(func.CallOp(name, [ssa(level), *arguments], types)))
        return calls[-1].results

    def lower(emit: Emitter, state: _Values) -> _Values:
        return call(emit, emit(level) - 1, *state, *entry.block.args[invariants.start :])

    def next_level(emit: Emitter, state: _Values) -> tuple[_Values, Expr]:
        results = call(emit, emit(state[0]), *state[1:], *passed)
        return [(emit(state[0]) + 1).value, *results], emit(results[-1])

    higher.insert(scf.YieldOp(*_higher_level(higher, state, lower, tape)))
    choice = scf.IfOp(entry(level).eq(0).value, types, Region(first.block), Region(higher.block))
    entry.insert(func.ReturnOp(*entry.insert(choice).results))
    function = func.FuncOp(name, (entry.block.arg_types, types), Region(entry.block), "private")
    function.location = site.location
    results = repeat(site, [site.index(0), *initial], next_level)[1:]
    segment, entry_call = calls
    return Outlined(function, entry_call, segment, invariants), results


def outline_loop(loop: Loop, name: str, tape: SSAValue, strip: int) -> Outlined:
    """A counted loop looks at the tape after every `strip` iterations."""
    site = Emitter.before(loop)
    loop.attributes.pop(CHECKPOINT, None)
    if isinstance(loop, scf.WhileOp):
        step = _WhileStep(loop)
        outlined, results = _by_levels(site, name, tuple(loop.operands), step, tape)
        replace(loop, [results[position] for position in step.positions])
        return outlined
    trips = emit_trip_count(site, loop)
    runs, skips = site.at_end(Block()), site.at_end(Block())
    counted = _counted_step(loop, trips.value, strip)
    outlined, results = _by_levels(runs, name, [runs.index(0), *loop.iter_args], counted, tape)
    runs.insert(scf.YieldOp(*results[1:-1]))
    skips.insert(scf.YieldOp(*loop.iter_args))
    sides = Region(runs.block), Region(skips.block)
    choice = site.insert(scf.IfOp(trips.ne(0).value, loop.result_types, *sides))
    replace(loop, choice.results)
    return outlined
