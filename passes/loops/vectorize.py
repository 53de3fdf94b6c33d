"""The `ad-vectorize` pass."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import INDEX, Emitter, constant_value
from ad_dialect.runtime import SameOp
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.blocks import BlockedLoop, renumber
from silad.passes.loops.choice import LaneChoice
from silad.passes.loops.cost import VectorShape
from silad.passes.loops.equal_rows import plan_lanes
from silad.passes.loops.jam import jam, pays_to_jam
from silad.passes.loops.lanes.marked_sums import keeping_marks
from silad.passes.loops.lanes.memory import mark_tuned
from silad.passes.loops.lanes.plan import LanePlan
from silad.passes.loops.look_ahead import look_ahead_in
from silad.passes.loops.nests import outermost_loops
from silad.passes.loops.pack import pack_scattered
from silad.passes.loops.split import LoopSplit
from silad.passes.loops.unbranch_sums import unbranch_sums
from silad.passes.simplify.view_arrays import view_arrays

_LONGEST_SERIES = 16


def _is_deep(nest: scf.ForOp) -> bool:
    """Whether it has the three loops of a product."""
    return any(map(outermost_loops, outermost_loops(nest)))


def _small_nests(op: Operation) -> Iterator[scf.ForOp]:
    """The outermost loops, but for those that only repeat a long series of others."""
    for loop in outermost_loops(op):
        if len(outermost_loops(loop)) > _LONGEST_SERIES:
            yield from _small_nests(loop)
        else:
            yield loop


def _is_plain(nest: scf.ForOp) -> bool:
    """Whether it is a single loop, of a length that only a run can tell."""
    return not outermost_loops(nest) and None in map(constant_value, (nest.lb, nest.ub))


def _turn_round(loop: scf.ForOp) -> None:
    """Runs the iterations of `loop` from the last to the first."""
    reach = Emitter.before(loop)(loop.ub) - loop.lb - 1
    if constant_value(loop.step) != 1:
        reach = reach / loop.step * loop.step
    ends = (reach + loop.lb + loop.lb).value
    renumber(loop, lambda k: k.like(ends) - k)


def _if_rows_are_apart(plan: LanePlan) -> scf.ForOp:
    """Gives a copy of the loop that runs when the plan holds. Another stays scalar."""
    loop, emit = plan.loop, Emitter.before(plan.loop)
    span = emit(emit.index_cast(emit(loop.ub) - loop.lb, INDEX))
    holds = emit(emit.boolean(True))
    for polynomial in plan.distances:
        distance = emit(plan.polynomials.emit(emit, polynomial))
        holds &= distance.eq(0) | (distance >= span) | (-distance >= span)
    for first, second in plan.apart:
        holds &= ~emit(SameOp(first, second))
    copy, scalar = loop.clone(), loop.clone()
    mark_tuned(scalar)
    results = emit.branch(
        holds, lambda emit: emit.insert(copy).results, lambda emit: emit.insert(scalar).results
    )
    Rewriter.replace_op(loop, [], results)
    return copy


@dataclass(frozen=True)
class VectorizePass(ModulePass):
    """
    Runs the iterations of `scf.for` loops in the lanes of vectors that span several registers.

    In each nest, a cost model picks the loops: an outer loop where that turns the recurrences and
    dot products inside it into independent chains, else the innermost. Floating-point sums keep
    their order unless they are `ad.add`, have the `reassoc` flag, or `fastmath` is set.

    It runs `ad-view-arrays` first, then `ad-raise-contractions` if `contractions` is set, and
    `ad-threads` if `threads` is above one. Where the cost model says so, it does to a loop what
    `ad-equal-rows`, `ad-split`, `ad-jam` and `ad-pack` do.
    """

    name = "ad-vectorize"

    fastmath: bool = False
    vector_bits: int = 256
    threads: int = 1
    contractions: bool = False

    most_plain_loops: int = 100
    """Beyond this, LLVM gets the strict loops that stand alone: as fast, and compiled sooner."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        view_arrays(op)
        if self.contractions and any(map(_is_deep, outermost_loops(op))):
            from silad.passes.contractions.nests import raise_nests

            raise_nests(op, self.fastmath)
        if self.threads > 1:
            from silad.passes.loops.threads import ThreadsPass

            ThreadsPass(self.threads, self.fastmath).apply(ctx, op)
        unbranch_sums(op, self.fastmath)
        nests = outermost_loops(op)
        if not self.fastmath and sum(map(_is_plain, _small_nests(op))) > self.most_plain_loops:
            nests = [nest for nest in _small_nests(op) if not _is_plain(nest)]
        for nest in nests:
            with keeping_marks(nest):
                self._vectorize_nest(nest, may_split=True)
        look_ahead_in(op)

    def _vectorize_nest(self, nest: scf.ForOp, may_split: bool) -> None:
        """Vectorizes the chosen loops, and reshapes the loops around them."""
        choice = LaneChoice(nest, self.fastmath, self.vector_bits)
        pending = [nest]
        while pending:
            loop = pending.pop()
            inner = outermost_loops(loop)
            if loop in choice.shapes:
                self._vectorize_loop(loop, choice.shapes[loop])
            elif loop not in choice.considered:
                pending += inner
            elif may_split and (split := LoopSplit.of(loop, self.fastmath)):
                self._vectorize_nest(split.rewrite(), may_split=False)
            elif any(each in choice.shapes or each.results for each in inner):
                pending += self._jam(loop)
            else:
                pending += inner

    def _plan(self, loop: scf.ForOp) -> LanePlan | None:
        return LanePlan.of(loop, Polynomials(), self.fastmath)

    def _jam(self, loop: scf.ForOp) -> list[scf.ForOp]:
        """Gives the inner loops that are still to be vectorized."""
        plan, rows = plan_lanes(loop, Polynomials(), self.fastmath)
        if plan is None or not pays_to_jam(plan):
            return outermost_loops(loop)
        if rows is not None:
            plan = self._plan(rows.copy_for_equal_rows())
        if plan is None:
            return outermost_loops(loop)
        jammed, rest = jam(plan), plan.loop
        if rest is not loop:
            # The loop for ragged rows takes those that are left over as well.
            loop.operands = [rest.lb, loop.ub, loop.step, *rest.iter_args]
            Rewriter.erase_op(rest)
        for shared in outermost_loops(jammed):
            self._vectorize_nest(shared, may_split=False)
        return outermost_loops(loop)

    def _vectorize_loop(self, loop: scf.ForOp, shape: VectorShape) -> None:
        """Each step that changes the loop is followed by a new plan."""
        plan, rows = plan_lanes(loop, Polynomials(), self.fastmath)
        if rows is not None:
            ragged, loop = loop, rows.copy_for_equal_rows()
            self._vectorize_nest(ragged, may_split=False)
            plan = self._plan(loop)
        if plan is not None and (plan.distances or plan.apart):
            loop = _if_rows_are_apart(plan)
        if shape.backwards:
            _turn_round(loop)
        if plan is not None and (plan.distances or plan.apart or shape.backwards):
            plan = self._plan(loop)
        if plan is not None and pack_scattered(plan):
            plan = self._plan(loop)
        if plan is not None:
            BlockedLoop(plan, shape).replace()
