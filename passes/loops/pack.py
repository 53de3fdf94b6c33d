"""
The `ad-pack` pass.

A buffer that is private to an iteration has its lanes side by side, so the inner loops load whole
vectors from it. Sums go the other way: into such a buffer first, and from there to their cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import INDEX, Emitter, constant_value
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


@dataclass(frozen=True)
class Pack:
    """An access that can go to a private buffer."""

    access: CellAccess
    spanning: Sequence[scf.ForOp]
    """The loops that move the access, outermost first: the dimensions of the private buffer."""
    repeating: Sequence[scf.ForOp]
    """The other loops around it."""
    outermost: Operation
    """Of both kinds. The private buffer lives around it."""

    @staticmethod
    def of(plan: LanePlan, access: CellAccess) -> "Pack | None":
        if plan.is_private(access) or plan.pattern(access) is not CellPattern.SCATTERED:
            return None
        if access.buffer in plan.written and access.op not in plan.sums:
            return None
        nest: list[scf.ForOp] = []
        parent = access.op.parent_op()
        while parent is not plan.loop:
            if not isinstance(parent, scf.ForOp):
                return None
            nest.insert(0, parent)
            parent = parent.parent_op()
        polynomials = plan.polynomials
        symbols = {s for index in access.indices for s in polynomials.values(polynomials[index])}
        spanning = [loop for loop in nest if counter(loop) in symbols]
        repeating = [loop for loop in nest if loop not in spanning]
        if not repeating or any(constant_value(loop.step) != 1 for loop in spanning):
            return None
        needed = [*access.buffer, *(symbols - set(map(counter, nest)))]
        for loop in nest:
            needed += polynomials.values(polynomials[loop.lb])
            needed += polynomials.values(polynomials[loop.ub])
        if any(is_inside(value, nest[0]) for value in needed):
            return None
        # A check in the nest may be what keeps the access within its buffer.
        if nest[0] in plan.checking:
            return None
        return Pack(access, spanning, repeating, nest[0])

    def apply(self, plan: LanePlan) -> None:
        """Moves a load, or a sum's load and store, to a private buffer."""
        access, polynomials = self.access, plan.polynomials
        emit = Emitter.before(self.outermost)

        def extent(loop: scf.ForOp) -> SSAValue:
            return polynomials.emit(emit, polynomials[loop.ub] - polynomials[loop.lb])

        starts = [polynomials.emit(emit, polynomials[loop.lb]) for loop in self.spanning]
        extents = [extent(loop) for loop in self.spanning]
        # If some loop never runs, the cells need not exist.
        reached = emit(emit.boolean(True))
        for size in [*extents, *map(extent, self.repeating)]:
            reached &= emit(size) > 0
        extents = [reached.select(size, 0).value for size in extents]
        shape = [DYNAMIC_INDEX] * len(extents)
        private = emit.value(memref.AllocOp.get(access.element, shape=shape, dynamic_sizes=extents))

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
            if extents:
                visit(emit, cell, place)
            else:
                emit.branch(reached, lambda emit: visit(emit, cell, place))

        def fetch(emit: Emitter, cell: Sequence[SSAValue], place: Sequence[SSAValue]) -> None:
            store(emit, (private,), place, load(emit, access.buffer, cell, access.element))

        def clear(emit: Emitter, cell: Sequence[SSAValue], place: Sequence[SSAValue]) -> None:
            store(emit, (private,), place, emit.constant(-0.0, access.element))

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
