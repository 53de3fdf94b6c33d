"""The `ad-vectorize` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.lanes import TUNED
from ad_dialect.support.emit import Emitter, is_float
from passes.vectorize.blocks import BlockedLoop
from passes.vectorize.cost import Layout, scalar_cost, vector_cost
from passes.vectorize.dependence import counter
from passes.vectorize.packing import Pack
from passes.vectorize.plan import Plan
from passes.vectorize.polynomial import Polynomials

# Each loop is analysed together with all that it holds. These limits keep the pass linear.
_DEEPEST_NEST = 7
_MOST_OPS = 3000


def _turn_round(loop: scf.ForOp) -> None:
    """Runs the iterations of `loop` from the last to the first."""
    outside, inside = Emitter.before(loop), Emitter.before(loop).at_start(loop.body.block)
    uses = list(counter(loop).uses)
    reach = outside(loop.ub) - loop.lb - 1
    if Polynomials()[loop.step].constant != 1:
        reach = reach / loop.step * loop.step
    mirrored = inside(reach + loop.lb + loop.lb) - counter(loop)
    for use in uses:
        use.operation.operands[use.index] = mirrored.value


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
    """

    name = "ad-vectorize"

    fastmath: bool = False
    vector_bits: int = 256
    threads: int = 1

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop, layout in self._choose(op):
            self._vectorize(loop, layout)

    def _choose(self, module: ModuleOp) -> list[tuple[scf.ForOp, Layout]]:
        polynomials = Polynomials()
        costs: dict[Operation, float] = {}
        depths: dict[Operation, int] = {}
        sizes: dict[Operation, int] = {}
        chosen: dict[scf.ForOp, Layout] = {}
        for op in module.walk(region_first=True):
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
            plan = Plan.of(op, polynomials, self.fastmath)
            if plan is None or (layout := Layout.choose(plan, self.vector_bits)) is None:
                continue
            if (cost := vector_cost(plan, layout)) < costs[op]:
                costs[op] = cost
                for inner in op.body.walk():
                    if isinstance(inner, scf.ForOp):
                        chosen.pop(inner, None)
                chosen[op] = layout
        return list(chosen.items())

    def _vectorize(self, loop: scf.ForOp, layout: Layout) -> None:
        if layout.backwards:
            _turn_round(loop)
        plan = Plan.of(loop, Polynomials(), self.fastmath)
        if plan is None:
            return
        loads = [access for access in plan.accesses.values() if access.stored is None]
        if packs := [pack for access in loads if (pack := Pack.of(plan, access))]:
            for pack in packs:
                pack.apply(plan)
            plan = Plan.of(loop, Polynomials(), self.fastmath)
        if plan is not None:
            BlockedLoop(plan, layout.lanes, layout.masked).replace()
