"""Where a counted loop keeps its residuals: a cell per iteration, laid out as in an array."""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from ad_dialect.tape import ReadOp, ReserveOp, WriteOp
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import is_inside
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.scf.loop_analysis import may_trap

_TOO_MANY_CELLS = 1 << 56


def _index(emit: Emitter, value: SSAValue) -> Expr:
    known = constant_value(value)
    return emit(emit.index_cast(value, INDEX) if known is None else emit.index(int(known)))


def _steps(emit: Emitter, loop: scf.ForOp, stop: Expr, round_up: bool) -> Expr:
    distance = stop if constant_value(loop.lb) == 0 else stop - _index(emit, loop.lb)
    if constant_value(loop.step) == 1:
        return distance
    # The count may be computed where the loop does not run, and its step means nothing.
    step = _index(emit, loop.step).apply(arith.MaxSIOp, 1)
    return distance.apply(arith.CeilDivUIOp if round_up else arith.DivUIOp, step)


def trip_count(emit: Emitter, loop: scf.ForOp) -> Expr:
    stop = _index(emit, loop.ub).apply(arith.MaxSIOp, _index(emit, loop.lb))
    return _steps(emit, loop, stop, round_up=True)


def _iteration(emit: Emitter, loop: scf.ForOp, counter: SSAValue | None = None) -> Expr:
    return _steps(emit, loop, _index(emit, counter or loop.body.block.args[0]), round_up=False)


def _same_in_all_trips(values: Sequence[SSAValue], loop: Operation) -> bool:
    return not any(is_inside(v, loop) and constant_value(v) is None for v in values)


def _rectangular_nest(innermost: Sequence[scf.ForOp], tape: SSAValue) -> list[scf.ForOp]:
    """These loops and, going outwards, those in which their bounds do not change."""
    nest = list(innermost)
    while isinstance(parent := nest[-1].parent_op(), scf.ForOp):
        bounds = [value for loop in nest for value in loop.operands[:3]]
        if not _same_in_all_trips([tape, *bounds], parent):
            break
        nest.append(parent)
    return nest


def _product_or_too_many(count: Expr, other: Expr) -> Expr:
    """A product that wrapped around would reserve too few cells."""
    low, high = count.emit.insert(arith.MulUIExtendedOp(count.value, other.value)).results
    product = count.emit(high).eq(0).select(low, _TOO_MANY_CELLS)
    return product.apply(arith.MinUIOp, _TOO_MANY_CELLS)


def _reserve(tape: SSAValue, loops: Sequence[scf.ForOp], before: Operation) -> SSAValue:
    emit = Emitter.before(before)
    count, *others = (trip_count(emit, loop) for loop in loops)
    for other in others:
        count = _product_or_too_many(count, other)
    return emit.value(ReserveOp(tape, count.value))


def _offset(emit: Emitter, loops: Sequence[scf.ForOp], counter: SSAValue | None = None) -> SSAValue:
    """The innermost loop is first, and `counter` may stand for its counter."""
    offset: Expr | None = None
    for loop in reversed(loops):
        iteration = _iteration(emit, loop, counter if loop is loops[0] else None)
        offset = iteration if offset is None else offset * trip_count(emit, loop) + iteration
    assert offset is not None
    return offset.value


def _repeated_slice(tr: Transposer, value: SSAValue, loop: scf.ForOp) -> list[Operation] | None:
    """The ops that compute `value`, if each trip of the loop around `loop` gets the same ones."""
    outer, body = loop.parent_op(), loop.body.block
    if not isinstance(outer, scf.ForOp) or not _same_in_all_trips(
        [tr.lin.tape, *loop.operands[:3]], outer
    ):
        return None
    if may_trap(loop):
        return None
    found: set[Operation] = set()
    pending = [value]
    while pending:
        op = (value := pending.pop()).owner
        if value is body.args[0] or op in found or not is_inside(value, outer):
            continue
        if not isinstance(op, Operation) or op.regions or tr.rules.of(op).cost is None:
            return None
        if op not in tr.lin.activity.facts.body_of and not tr.rules.of(op).can_repeat(op, tr):
            return None
        if any(tr.overwrites.changes_within(a, outer) for a in tr.overwrites.reads_of(op)):
            return None
        found.add(op)
        pending += op.operands
    return [op for op in (*outer.body.block.ops, *body.ops) if op in found]


def _write_once(
    tape: SSAValue, value: SSAValue, ops: Sequence[Operation], loop: scf.ForOp
) -> tuple[SSAValue, Sequence[scf.ForOp]]:
    """Saves a value in a loop of its own, rather than again in each trip of the outer one."""
    outer = loop.parent_op()
    assert isinstance(outer, scf.ForOp)
    nest = _rectangular_nest([loop, outer], tape)
    dimensions = [loop, *nest[2:]]
    base = _reserve(tape, dimensions, nest[-1])

    def body(emit: Emitter, counter: SSAValue, _: Sequence[SSAValue]) -> None:
        copies: dict[SSAValue, SSAValue] = {loop.body.block.args[0]: counter}
        for op in ops:
            emit.insert(op.clone(copies))
        emit.insert(WriteOp(copies[value], tape, base, _offset(emit, dimensions, counter)))

    def run(emit: Emitter) -> None:
        lb, ub, step = (
            v if constant_value(v) is None else emit.constant(constant_value(v) or 0, v.type)
            for v in loop.operands[:3]
        )
        emit.loop(lb, ub, body, step=step)

    if may_trap(outer):
        # The loads must wait for the checks that protect them.
        emit = Emitter.before(loop)
        emit.branch(emit(outer.body.block.args[0]).eq(outer.lb), run)
    else:
        emit = Emitter.before(outer)
        emit.branch(emit(outer.lb) < outer.ub, run)
    return base, dimensions


def save_each_iteration(tr: Transposer, loop: scf.ForOp, residuals: Residuals) -> None:
    tape, emit = tr.lin.tape, Emitter.before(terminator(loop.body.block))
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
