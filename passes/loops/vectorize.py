"""The `ad-vectorize` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import INDEX, Emitter, constant_value, is_float
from ad_dialect.lanes import TUNED
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.blocks import BlockedLoop, renumber
from silad.passes.loops.cost import VectorShape, fission_gain, jam_gain, scalar_cost, vector_cost
from silad.passes.loops.jam import jam, pays_to_jam
from silad.passes.loops.lanes.marked_sums import keeping_marks
from silad.passes.loops.lanes.memory import mark_tuned
from silad.passes.loops.lanes.plan import Plan
from silad.passes.loops.nests import outermost_loops
from silad.passes.loops.pack import pack_scattered
from silad.passes.loops.split import Fission
from silad.passes.simplify.view_arrays import view_arrays

# Each loop is analysed together with all that it holds. These limits keep the pass linear.
_DEEPEST_NEST = 7
_MOST_OPS = 3000

_Choices = dict[scf.ForOp, VectorShape | None]
"""For each loop that was considered, its layout if that beats the best of the loops inside it."""


def _turn_round(loop: scf.ForOp) -> None:
    """Runs the iterations of `loop` from the last to the first."""
    reach = Emitter.before(loop)(loop.ub) - loop.lb - 1
    if constant_value(loop.step) != 1:
        reach = reach / loop.step * loop.step
    ends = (reach + loop.lb + loop.lb).value
    renumber(loop, lambda k: k.like(ends) - k)


def _if_rows_are_apart(plan: Plan) -> scf.ForOp:
    """Gives a copy of the loop that runs when the plan holds. Another stays scalar."""
    loop, emit = plan.loop, Emitter.before(plan.loop)
    span = emit(emit.index_cast(emit(loop.ub) - loop.lb, INDEX))
    holds = emit(emit.boolean(True))
    for polynomial in plan.distances:
        distance = emit(plan.polynomials.emit(emit, polynomial))
        holds &= distance.eq(0) | (distance >= span) | (-distance >= span)
    copy, scalar = loop.clone(), loop.clone()
    mark_tuned(scalar)
    results = emit.branch(
        holds, lambda e: e.insert(copy).results, lambda e: e.insert(scalar).results
    )
    Rewriter.replace_op(loop, [], results)
    return copy


def _computes(loop: scf.ForOp) -> bool:
    """Loops that only fill or copy are left to code generation, which knows them as idioms."""
    return any(
        op.results and op.operands and is_float(op.operands[-1].type) for op in loop.body.walk()
    )


@dataclass(frozen=True)
class VectorizePass(ModulePass):
    """
    Runs the iterations of `scf.for` loops in the lanes of vectors that span several registers.

    In each nest, a cost model picks the loops: an outer loop where that turns the recurrences and
    dot products inside it into independent chains, else the innermost. Floating-point sums keep
    their order unless they are `ad.add`, have the `reassoc` flag, or `fastmath` is set.

    It runs `ad-view-arrays` first, and `ad-threads` if `threads` is above one. Where the cost model
    says so, it does to a loop what `ad-split`, `ad-jam` and `ad-pack` do.
    """

    name = "ad-vectorize"

    fastmath: bool = False
    vector_bits: int = 256
    threads: int = 1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        view_arrays(op)
        if self.threads > 1:
            from silad.passes.loops.threads import ThreadsPass

            ThreadsPass(self.threads, self.fastmath).apply(ctx, op)
        for nest in outermost_loops(op):
            with keeping_marks(nest):
                self._visit(nest, self._choose(nest), restructure=True)

    def _visit(self, loop: scf.ForOp, chosen: _Choices, restructure: bool) -> None:
        """Vectorizes the chosen loops of a nest, and reshapes the loops around them."""
        pending = [loop]
        while pending:
            loop = pending.pop()
            inner = outermost_loops(loop)
            if layout := chosen.get(loop):
                self._vectorize(loop, layout)
            elif loop not in chosen:
                pending += inner
            elif restructure and (fission := Fission.of(loop, self.fastmath)):
                strips = fission.rewrite()
                self._visit(strips, self._choose(strips), restructure=False)
            elif inner and (plan := self._plan_to_jam(loop, inner, chosen)):
                for shared in outermost_loops(jam(plan)):
                    self._visit(shared, self._choose(shared), restructure=False)
                pending += inner
            else:
                pending += inner

    def _plan_to_jam(
        self, loop: scf.ForOp, inner: list[scf.ForOp], chosen: _Choices
    ) -> Plan | None:
        if not any(chosen.get(nested) or nested.results for nested in inner):
            return None
        plan = Plan.of(loop, Polynomials(), self.fastmath)
        return plan if plan is not None and pays_to_jam(plan) else None

    def _choose(self, nest: scf.ForOp) -> _Choices:
        polynomials = Polynomials()
        costs: dict[Operation, float] = {}
        depths: dict[Operation, int] = {}
        sizes: dict[Operation, int] = {}
        chosen: _Choices = {}
        for op in nest.walk(region_first=True):
            depth = depths.get(op, 0) + bool(op.regions)
            size = sizes.get(op, 0) + 1
            if (parent := op.parent_op()) is not None:
                depths[parent] = max(depths.get(parent, 0), depth)
                sizes[parent] = sizes.get(parent, 0) + size
            if not isinstance(op, scf.ForOp) or depth > _DEEPEST_NEST or size > _MOST_OPS:
                continue
            costs[op] = scalar_cost(op, polynomials, costs)
            if TUNED in op.attributes or not _computes(op):
                continue
            chosen[op] = None
            if depth > 1 and (fission := Fission.of(op, self.fastmath)):
                costs[op] -= fission_gain(op, polynomials, fission.freed)
            plan = Plan.of(op, polynomials, self.fastmath)
            if plan is None or (layout := VectorShape.choose(plan, self.vector_bits)) is None:
                continue
            if depth > 1 and pays_to_jam(plan):
                costs[op] -= sum(
                    jam_gain(op, polynomials, inner, costs[inner], chosen.get(inner))
                    for inner in outermost_loops(op)
                )
            if (cost := vector_cost(plan, layout)) < costs[op]:
                costs[op], chosen[op] = cost, layout
        return chosen

    def _vectorize(self, loop: scf.ForOp, layout: VectorShape) -> None:
        plan = Plan.of(loop, Polynomials(), self.fastmath)
        if plan is not None and plan.distances:
            loop = _if_rows_are_apart(plan)
        if layout.backwards:
            _turn_round(loop)
        if plan is not None and (plan.distances or layout.backwards):
            plan = Plan.of(loop, Polynomials(), self.fastmath)
        if plan is None:
            return
        if pack_scattered(plan):
            plan = Plan.of(loop, Polynomials(), self.fastmath)
        if plan is not None:
            BlockedLoop(plan, layout).replace()
