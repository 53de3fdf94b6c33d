"""Turns an `scf.while` that steps a counter towards a fixed limit into an `scf.for`."""

from dataclasses import dataclass

from xdsl.dialects import arith, func, scf
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effect_flags import ALLOCATES, OPAQUE, TRAPS, WRITES, own_flags
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import bind, move_body, replace

_LONGEST_STEP_DOWN = 1 << 16


@dataclass(frozen=True)
class _Counter:
    """The loop runs while `argument predicate limit`."""

    argument: BlockArgument
    predicate: str
    limit: SSAValue
    step: int
    increment: Operation


def _find_counter(loop: scf.WhileOp) -> _Counter | None:
    before, after = loop.before_region.block, loop.after_region.block
    condition, *handed = terminator(before).operands
    if type(test := condition.owner) is not arith.CmpiOp:
        return None
    (argument, limit), predicate = test.operands, integers.predicate(test)
    if defining_block(limit) is before:
        argument, limit, predicate = limit, argument, integers.SWAPPED[predicate]
    if not isinstance(argument, BlockArgument) or argument.block is not before:
        return None
    if defining_block(limit) is before or integers.width(limit.type) < 8:
        return None
    sources = dict[SSAValue, SSAValue](zip(after.args, handed))
    following = terminator(after).operands[argument.index]
    increment = sources.get(following, following).owner
    kind = integers.exact_kind(increment) or type(increment)
    if not isinstance(increment, Operation) or kind not in (arith.AddiOp, arith.SubiOp):
        return None
    old, step = (sources.get(value, value) for value in increment.operands)
    if step is argument and kind is arith.AddiOp:
        old, step = step, old
    if old is not argument or not (number := integer(step)):
        return None
    number = number if kind is arith.AddiOp else -number
    return _Counter(argument, predicate, limit, number, increment)


def _exclusive_limit(
    loop: scf.WhileOp, counter: _Counter, program: ModuleSummary
) -> SSAValue | None:
    """The first value that a counter of unit step would not take, if the loop is sure to end."""
    direction = 1 if counter.step > 0 else -1
    strict, weak = ("slt", "sle") if direction > 0 else ("sgt", "sge")
    is_unit, limit = counter.step == direction, counter.limit
    if not is_unit and integers.exact_kind(counter.increment) is None:
        return None
    if counter.predicate == strict:
        return limit
    emit = Emitter.before(loop)
    emit.location = counter.increment.location
    # A checked counter that misses its limit overflows in the end, so it may as well trap now.
    may_trap_early = type(counter.increment) is rt.CheckedOp and not (
        effects_of(loop, program.summaries).flags & OPAQUE
    )
    if counter.predicate == weak:
        least, greatest = integers.bounds(limit)
        beyond = greatest + 1 if direction > 0 else least - 1
        if may_trap_early or integers.signed(beyond, limit.type) == beyond:
            one = emit.constant(direction, limit.type)
            return emit.value(rt.CheckedOp(rt.Checked.SADD, limit, one))
    elif counter.predicate == "ne" and is_unit:
        start = loop.operands[counter.argument.index]
        if may_trap_early or integers.decide(weak, start, limit):
            reaches = emit.value(arith.CmpiOp(start, limit, weak))
            emit.insert(rt.CheckOp(reaches, "arithmetic overflow"))
            return limit
    return None


def _steps_down(emit: Emitter, start: SSAValue, limit: SSAValue, stride: int) -> SSAValue:
    """How often a counter steps down before the limit. No loop lives to take 2⁶³ steps."""
    distance = emit(start).apply(arith.MaxSIOp, limit) - limit
    distance = distance.apply(arith.MinUIOp, (1 << (integers.width(start.type) - 1)) - 1)
    return (distance + (stride - 1)).apply(arith.DivUIOp, stride).value


def _convert(loop: scf.WhileOp, program: ModuleSummary) -> bool:
    before, after = loop.before_region.block, loop.after_region.block
    if any(op.regions or own_flags(op) & (WRITES | TRAPS | ALLOCATES) for op in before.ops):
        return False
    if (counter := _find_counter(loop)) is None:
        return False
    start, stride = loop.operands[counter.argument.index], abs(counter.step)
    if counter.step < 0 and (integers.width(start.type) < 64 or stride > _LONGEST_STEP_DOWN):
        return False
    if (limit := _exclusive_limit(loop, counter, program)) is None:
        return False
    emit = Emitter.before(loop)
    body = emit.at_end(Block(arg_types=[start.type, *loop.operand_types]))
    value, *arguments = list[SSAValue](body.block.args)
    if counter.step > 0:
        first, stop, step = start, limit, emit.constant(stride, start.type)
    else:
        stop = _steps_down(emit, start, limit, stride)
        first, step = emit.constant(0, start.type), emit.constant(1, start.type)
        value = body.value(integers.exact(arith.MuliOp, value, emit.constant(stride, start.type)))
        value = body.value(integers.exact(arith.SubiOp, start, value))
    arguments[counter.argument.index] = value
    counted = emit.insert(scf.ForOp(first, stop, step, loop.operands, body.block))
    counted.attributes.update(loop.attributes)

    # The test runs once more after the last iteration, and gives the loop's results.
    last = dict[SSAValue, SSAValue](zip(before.args, counted.results))
    for op in before.ops:
        if op is not before.last_op:
            emit.insert(op.clone_without_regions(last))
    results = [last.get(handed, handed) for handed in terminator(before).operands[1:]]
    bind(before, arguments)
    bind(after, move_body(before, body).operands[1:])
    body.insert(after.detach_op(move_body(after, body)))
    if stride == 1 and type(increment := counter.increment) is rt.CheckedOp:
        plain = integers.exact(integers.PLAIN[increment.kind.data], *increment.operands)
        replace(increment, Emitter.before(increment).insert(plain).results)
    replace(loop, results)
    return True


def count_loops(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether any loop was converted."""
    loops = [op for op in nested_ops(function.regions) if type(op) is scf.WhileOp]
    changed = False
    for loop in reversed(loops):
        changed |= _convert(loop, program)
    return changed
