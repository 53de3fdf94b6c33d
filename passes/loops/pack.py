"""
The `ad-pack` pass.

A buffer that is private to an iteration has its lanes side by side, so the inner loops load whole
vectors from it. Sums go the other way: into such a buffer first, and from there to their cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from ad_dialect.lanes import SHORTCUT
from silad.passes.analysis.accesses import CellAccess, load, store
from silad.passes.analysis.loops import counter
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.scopes import is_inside
from silad.passes.editing import for_each_cell
from silad.passes.loops.lanes.plan import CellPattern, LanePlan
from silad.passes.loops.lanes.sums import add_to_cell
from silad.passes.loops.nests import rewrite_outside_in

_Visit = Callable[[Emitter, Sequence[SSAValue], Sequence[SSAValue]], None]
"""Is given a cell of the shared buffer, and its place in the private one."""


def _loops_around(op: Operation, outer: scf.ForOp) -> list[scf.ForOp]:
    """Outermost first, up to `outer`. None at all if a true branch lies between the two."""
    nest: list[scf.ForOp] = []
    while (parent := op.parent_op()) is not outer:
        if isinstance(parent, scf.ForOp):
            nest.insert(0, parent)
        elif parent is None or SHORTCUT not in parent.attributes:
            return []
        op = parent
    return nest


def _at_least(value: SSAValue) -> list[SSAValue]:
    """Values that are no less than this one, which is often the count of a `zip`."""
    found = [value]
    for each in found:
        if isinstance(each.owner, arith.MinSIOp):
            found += (operand for operand in each.owner.operands if operand not in found)
    return found


def _likely_width(plan: LanePlan, access: CellAccess, loop: scf.ForOp) -> list[SSAValue]:
    """`x[i * width + k]` for each index `k` of another array is likely to stay below `width`."""
    stride = plan.stride(access.indices[-1])
    if stride is None or loop.ub in plan.varying or not isinstance(loop.ub.owner, rt.LengthOp):
        return []
    return [width for width in plan.polynomials.values(stride) if width.type == loop.ub.type]


def _only_if_within(loop: scf.ForOp, stop: SSAValue) -> None:
    """Leaves the loop the runs that end by `stop`. A copy of it has the others."""
    emit, longer = Emitter.after(loop), loop.clone()
    uses = [list(result.uses) for result in loop.results]
    results = emit.branch(
        emit(loop.ub) <= stop,
        lambda inner: inner.insert(emit.block.detach_op(loop)).results,
        lambda inner: inner.insert(longer).results,
    )
    for result, its_uses in zip(results, uses):
        for use in its_uses:
            use.operation.operands[use.index] = result


def _is_row_length(plan: LanePlan, access: CellAccess, count: SSAValue) -> bool:
    """Whether to copy so many cells is to copy a row, and not some multiple of the work."""
    if access.buffer[0] in plan.varying:
        return isinstance(count.owner, rt.LengthOp)
    return plan.stride(access.indices[-1]) == plan.polynomials[count]


@dataclass(frozen=True)
class Pack:
    """An access that can go to a private buffer."""

    access: CellAccess
    spanning: Sequence[scf.ForOp]
    """The loops that move the access, outermost first: the dimensions of the private buffer."""
    stops: Sequence[SSAValue]
    """For each of those, a value that its counter stays below, or is likely to."""
    repeating: Sequence[scf.ForOp]
    """The other loops around it."""
    outermost: Operation
    """Of both kinds. The private buffer lives around it."""
    is_exact: bool
    """Whether the nest is known to touch every cell. If not, only those that exist are copied."""

    @staticmethod
    def of(plan: LanePlan, access: CellAccess) -> "Pack | None":
        if plan.is_private(access) or plan.pattern(access) is not CellPattern.SCATTERED:
            return None
        if access.buffer in plan.written and access.op not in plan.sums:
            return None
        if not (nest := _loops_around(access.op, plan.loop)):
            return None
        polynomials, outermost = plan.polynomials, nest[0]
        symbols = {s for index in access.indices for s in polynomials.values(polynomials[index])}
        spanning = [loop for loop in nest if counter(loop) in symbols]
        repeating = [loop for loop in nest if loop not in spanning]
        if not repeating or any(constant_value(loop.step) != 1 for loop in spanning):
            return None

        def is_known(value: SSAValue) -> bool:
            parts = polynomials.values(polynomials[value])
            return not any(is_inside(part, outermost) for part in parts)

        needed = [*access.buffer, *(symbols - set(map(counter, nest)))]
        if any(is_inside(value, outermost) for value in needed):
            return None
        # A check in the nest may be what keeps the access within its buffer.
        if plan.loop.body.block.find_ancestor_op_in_block(outermost) in plan.checking:
            return None
        stops = [loop.ub for loop in spanning]
        if len(stops) == 1 and not is_known(stops[0]):
            limits = [*_at_least(stops[0]), *_likely_width(plan, access, spanning[0])]
            fitting = (x for x in limits if is_known(x) and _is_row_length(plan, access, x))
            stops = [next(fitting, stops[0])]
        if not all(map(is_known, [*stops, *(loop.lb for loop in spanning)])):
            return None
        is_exact = access.buffer[0] not in plan.varying and all(
            is_known(loop.lb) and is_known(loop.ub) for loop in nest
        )
        if access.on_tape and not is_exact:
            return None
        return Pack(access, spanning, stops, repeating, outermost, is_exact)

    def _extents(self, emit: Emitter, plan: LanePlan) -> tuple[list[SSAValue], Expr]:
        """Those of the private buffer, and whether the access is reached at all."""
        polynomials = plan.polynomials

        def extent(start: SSAValue, stop: SSAValue) -> SSAValue:
            return polynomials.emit(emit, polynomials[stop] - polynomials[start])

        extents = [extent(loop.lb, stop) for loop, stop in zip(self.spanning, self.stops)]
        repeats = [extent(loop.lb, loop.ub) for loop in self.repeating if self.is_exact]
        # If some loop never runs, the cells need not exist.
        reached = emit(emit.boolean(True))
        for size in [*extents, *repeats]:
            reached &= emit(size) > 0
        return [reached.select(size, 0).value for size in extents], reached

    def apply(self, plan: LanePlan) -> None:
        """Moves a load, or a sum's load and store, to a private buffer."""
        access, polynomials = self.access, plan.polynomials
        emit = Emitter.before(self.outermost)
        for loop, stop in zip(self.spanning, self.stops):
            if stop not in _at_least(loop.ub):
                _only_if_within(loop, stop)
        starts = [polynomials.emit(emit, polynomials[loop.lb]) for loop in self.spanning]
        extents, reached = self._extents(emit, plan)
        shape = [DYNAMIC_INDEX] * len(extents)
        private = emit.value(memref.AllocOp.get(access.element, shape=shape, dynamic_sizes=extents))
        sizes = [
            emit.value(memref.DimOp(access.buffer[0], emit.index(axis)))
            for axis in range(0 if self.is_exact else len(access.indices))
        ]

        def sweep(emit: Emitter, visit: _Visit) -> None:
            for_each_cell(emit, extents, lambda emit, place: visit_place(emit, visit, place))

        def visit_place(emit: Emitter, visit: _Visit, place: Sequence[SSAValue]) -> None:
            counters = {
                counter(loop): (emit(start) + k).value
                for loop, start, k in zip(self.spanning, starts, place)
            }
            cell = [
                polynomials.emit(emit, polynomials[index], lambda value: counters.get(value, value))
                for index in access.indices
            ]
            if extents and self.is_exact:
                return visit(emit, cell, place)
            exists = emit(reached)
            for index, size in zip(cell, sizes):
                exists &= emit(arith.CmpiOp(index, size, "ult"))
            emit.branch(exists, lambda emit: visit(emit, cell, place))

        def fetch(emit: Emitter, cell: Sequence[SSAValue], place: Sequence[SSAValue]) -> None:
            store(emit, (private,), place, load(emit, access.buffer, cell, access.element))

        def clear(emit: Emitter, cell: Sequence[SSAValue], place: Sequence[SSAValue]) -> None:
            store(emit, (private,), place, emit.constant(0, access.element))

        def flush(emit: Emitter, cell: Sequence[SSAValue], place: Sequence[SSAValue]) -> None:
            add_to_cell(emit, access.buffer, cell, load(emit, (private,), place, access.element))

        chain = plan.sums.get(access.op)
        sweep(emit, fetch if chain is None else clear)
        after = Emitter.after(self.outermost)
        if chain is not None:
            sweep(after, flush)
        after.insert(memref.DeallocOp.get(private))

        inner = Emitter.before(access.op)
        place = [
            (inner(inner.index_cast(counter(loop), INDEX)) - start).value
            for loop, start in zip(self.spanning, starts)
        ]
        Rewriter.replace_op(access.op, [], [load(inner, (private,), place, access.element)])
        if chain is not None:
            end = chain.end.operation
            store(Emitter.before(end), (private,), place, end.operands[0])
            Rewriter.erase_op(end)


def pack_scattered(plan: LanePlan) -> bool:
    """Says whether any access moved, after which the plan is out of date."""
    loads = [access for access in plan.accesses.values() if access.stored is None]
    packs = [pack for access in loads if (pack := Pack.of(plan, access))]
    for pack in packs:
        pack.apply(plan)
    return bool(packs)


@dataclass(frozen=True)
class PackPass(ModulePass):
    """
    Copies the scattered cells that an independent iteration uses many times into a buffer of its
    own. `ad-vectorize` does this to each loop that it gives lanes.
    """

    name = "ad-pack"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite_outside_in(op, self._pack)

    def _pack(self, loop: scf.ForOp) -> bool:
        plan = LanePlan.of(loop, Polynomials(), self.fastmath)
        return plan is not None and pack_scattered(plan)
