"""The counter of an `scf.for`, and how often the loop runs: as a number, or as ops that tell."""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.analysis import integers
from silad.passes.analysis.constants import integer
from silad.passes.analysis.polynomial import Polynomials


def counter(loop: scf.ForOp) -> SSAValue:
    return loop.body.block.args[0]


def controls(loop: scf.ForOp) -> tuple[SSAValue, SSAValue, SSAValue]:
    """The start, the stop and the step."""
    operands = loop.operands
    return operands[0], operands[1], operands[2]


def is_innermost(loop: scf.ForOp) -> bool:
    """Whether it holds no other `scf.for`."""
    return not any(isinstance(op, scf.ForOp) for op in loop.body.walk())


def loops_between(op: Operation, outer: Operation) -> list[scf.ForOp]:
    """The loops around `op` inside `outer`, innermost first."""
    loops: list[scf.ForOp] = []
    parent = op.parent_op()
    while parent is not None and parent is not outer:
        if isinstance(parent, scf.ForOp):
            loops.append(parent)
        parent = parent.parent_op()
    return loops


def trip_count(loop: scf.ForOp, polynomials: Polynomials | None = None) -> int | None:
    """
    The number of iterations, if it is a constant.

    With `polynomials`, a loop from `n` to `n + 4` has four. That may only guide a choice between
    equal programs: if `n + 4` wraps around, the loop does not run.
    """
    start, stop, step = controls(loop)
    if start is stop:
        return 0
    if polynomials is None:
        first, end, stride = integer(start), integer(stop), integer(step)
        span = None if first is None or end is None else end - first
    else:
        span = (polynomials[stop] - polynomials[start]).constant
        stride = polynomials[step].constant
    if span is None or stride is None or stride <= 0:
        return None
    return max(0, (span + stride - 1) // stride)


def emit_trip_count(emit: Emitter, loop: scf.ForOp) -> Expr:
    """As an `index`."""
    stop = _as_index(emit, loop.ub).apply(arith.MaxSIOp, _as_index(emit, loop.lb))
    return _steps_to(emit, loop, stop, round_up=True)


def emit_iteration_number(emit: Emitter, loop: scf.ForOp, value: SSAValue) -> Expr:
    """How many iterations come before the one in which the counter has this value."""
    return _steps_to(emit, loop, _as_index(emit, value), round_up=False)


def emit_last_counter(emit: Emitter, loop: scf.ForOp) -> SSAValue:
    """The counter of the last iteration. It means nothing if the loop does not run."""
    start, stop, step = controls(loop)
    below_stop = emit(integers.exact(arith.SubiOp, stop, emit.constant(1, stop.type)))
    if integer(step) == 1:
        return below_stop.value
    stride = emit(step).apply(arith.MaxSIOp, 1) if integer(step) is None else step
    return (below_stop - (below_stop - start).apply(arith.RemUIOp, stride)).value


def _as_index(emit: Emitter, value: SSAValue) -> Expr:
    """A constant is made anew, since the one that the loop uses may not be in scope."""
    known = integer(value)
    return emit(emit.index_cast(value, INDEX) if known is None else emit.index(known))


def _steps_to(emit: Emitter, loop: scf.ForOp, stop: Expr, round_up: bool) -> Expr:
    distance = stop if integer(loop.lb) == 0 else stop - _as_index(emit, loop.lb)
    if integer(loop.step) == 1:
        return distance
    # The count may be computed where the loop does not run, and its step means nothing.
    step = _as_index(emit, loop.step).apply(arith.MaxSIOp, 1)
    return distance.apply(arith.CeilDivUIOp if round_up else arith.DivUIOp, step)
