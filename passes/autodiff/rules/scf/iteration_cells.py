"""Where a counted loop keeps its residuals: a cell per iteration, laid out as in an array."""

from collections.abc import Sequence

from xdsl.dialects import arith, func, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr, constant_value
from ad_dialect.tape import ReadOp, ReserveOp, TapeOp, WriteOp
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.loops import controls, counter, emit_iteration_number, emit_trip_count
from silad.passes.analysis.scopes import is_inside
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.scf.loop_analysis import may_trap

_TOO_MANY_CELLS = 1 << 56


def _same_in_all_trips(values: Sequence[SSAValue], loop: Operation) -> bool:
    return not any(is_inside(v, loop) and constant_value(v) is None for v in values)


def _rectangular_nest(innermost: Sequence[scf.ForOp], tape: SSAValue) -> list[scf.ForOp]:
    """These loops and, going outwards, those in which their bounds do not change."""
    nest = list(innermost)
    while isinstance(parent := nest[-1].parent_op(), scf.ForOp):
        bounds = [value for loop in nest for value in controls(loop)]
        if not _same_in_all_trips([tape, *bounds], parent):
            break
        nest.append(parent)
    return nest


def _product_or_too_many(count: Expr, other: Expr) -> Expr:
    """A product that wrapped around would reserve too few cells."""
    low, high = count.emit.insert(arith.MulUIExtendedOp(count.value, other.value)).results
    product = count.emit(high).eq(0).select(low, _TOO_MANY_CELLS)
    return product.apply(arith.MinUIOp, _TOO_MANY_CELLS)


def _reserve(
    tape: SSAValue, loops: Sequence[scf.ForOp], before: Operation, width: int = 1
) -> SSAValue:
    emit = Emitter.before(before)
    count, *others = (emit_trip_count(emit, loop) for loop in loops)
    if width > 1:
        others.append(emit(emit.index(width)))
    for other in others:
        count = _product_or_too_many(count, other)
    return emit.value(ReserveOp(tape, count.value))


def _offset(
    emit: Emitter, loops: Sequence[scf.ForOp], inner_counter: SSAValue | None = None
) -> SSAValue:
    """The innermost loop is first, and `inner_counter` may stand for its counter."""
    counters = [inner_counter or counter(loops[0]), *map(counter, loops[1:])]
    outermost, *others = reversed(list(zip(loops, counters)))
    offset = emit_iteration_number(emit, *outermost)
    for loop, value in others:
        iteration = emit_iteration_number(emit, loop, value)
        offset = offset * emit_trip_count(emit, loop) + iteration
    return offset.value


def _repeated_slice(tr: Transposer, value: SSAValue, loop: scf.ForOp) -> list[Operation] | None:
    """The ops that compute `value`, if each trip of the loop around `loop` gets the same ones."""
    outer, body = loop.parent_op(), loop.body.block
    if not isinstance(outer, scf.ForOp):
        return None
    if not _same_in_all_trips([tr.lin.tape, *controls(loop)], outer) or may_trap(loop):
        return None
    found: set[Operation] = set()
    pending = [value]
    while pending:
        value = pending.pop()
        op = value.owner
        if value is body.args[0] or op in found or not is_inside(value, outer):
            continue
        if not isinstance(op, Operation) or op.regions or tr.rules.of(op).cost is None:
            return None
        is_original = op in tr.lin.activity.facts.body_of
        if not is_original and not tr.rules.of(op).can_repeat(op, tr):
            return None
        if any(tr.overwrites.changes_within(a, outer) for a in tr.overwrites.reads_of(op)):
            return None
        found.add(op)
        pending += op.operands
    return [op for op in (*outer.body.block.ops, *body.ops) if op in found]


def _in_scope(emit: Emitter, value: SSAValue) -> SSAValue:
    """A value that is the same in all trips, for use before the loop: a constant may be inside."""
    known = constant_value(value)
    return value if known is None else emit.constant(known, value.type)


def _write_once(
    tape: SSAValue, value: SSAValue, ops: Sequence[Operation], loop: scf.ForOp
) -> tuple[SSAValue, Sequence[scf.ForOp]]:
    """
    Saves a value in a loop of its own, rather than again in each trip of the outer one. Gives the
    position of its cells, and the loops that index them.
    """
    outer = loop.parent_op()
    assert isinstance(outer, scf.ForOp)
    nest = _rectangular_nest([loop, outer], tape)
    dimensions = [loop, *nest[2:]]
    base = _reserve(tape, dimensions, nest[-1])

    def body(emit: Emitter, own_counter: SSAValue, _: Sequence[SSAValue]) -> None:
        copies: dict[SSAValue, SSAValue] = {counter(loop): own_counter}
        for op in ops:
            emit.insert(op.clone(copies))
        emit.insert(WriteOp(copies[value], tape, base, _offset(emit, dimensions, own_counter)))

    def run(emit: Emitter) -> None:
        start, stop, step = [_in_scope(emit, value) for value in controls(loop)]
        emit.loop(start, stop, body, step=step)

    if may_trap(outer):
        # The loads must wait for the checks that protect them.
        emit = Emitter.before(loop)
        emit.branch(emit(counter(outer)).eq(outer.lb), run)
    else:
        emit = Emitter.before(outer)
        emit.branch(emit(outer.lb) < outer.ub, run)
    return base, dimensions


def _is_better_in_records(loop: scf.ForOp, tape: SSAValue) -> bool:
    """
    Records need one position where arrays need one each. But vectors want arrays, and so do the
    buffers that replace the tape of an iteration.
    """
    if isinstance(tape.owner, TapeOp) and not isinstance(tape.owner.parent_op(), func.FuncOp):
        return False
    return any(isinstance(op, func.CallOp | rt.AllocOp) for op in loop.body.walk())


def _save_in_records(tape: SSAValue, loop: scf.ForOp, residuals: Residuals) -> None:
    emit, nest = Emitter.before(terminator(loop.body.block)), _rectangular_nest([loop], tape)
    width = len(residuals.saved)
    base, record = _reserve(tape, nest, nest[-1], width), emit(_offset(emit, nest)) * width
    loaded: list[SSAValue] = []
    for field, value in enumerate(residuals.saved):
        cell = (record + field).value
        emit.insert(WriteOp(value, tape, base, cell))
        loaded.append(residuals.emit.value(ReadOp(tape, base, residuals.redo(cell), value.type)))
    residuals.restore(loaded)


def save_each_iteration(tr: Transposer, loop: scf.ForOp, residuals: Residuals) -> None:
    """Writes each residual to its cell in the loop, and reads it back in the loop's mirror."""
    tape, emit = tr.lin.tape, Emitter.before(terminator(loop.body.block))
    if len(residuals.saved) > 1 and _is_better_in_records(loop, tape):
        if not any(_repeated_slice(tr, value, loop) for value in residuals.saved):
            return _save_in_records(tape, loop, residuals)
    nest = _rectangular_nest([loop], tape)
    offset = _offset(emit, nest) if residuals.saved else None
    loaded: list[SSAValue] = []
    for value in residuals.saved:
        assert offset is not None
        if ops := _repeated_slice(tr, value, loop):
            base, dimensions = _write_once(tape, value, ops, loop)
            cell = _offset(emit, dimensions)
        else:
            base, cell = _reserve(tape, nest, nest[-1]), offset
            emit.insert(WriteOp(value, tape, base, cell))
        loaded.append(residuals.emit.value(ReadOp(tape, base, residuals.redo(cell), value.type)))
    residuals.restore(loaded)
