"""Chooses the loops of a nest that get lanes, from the innermost outwards, by their costs."""

from collections import Counter

from xdsl.dialects import scf
from xdsl.ir import Operation

from ad_dialect.emit import is_float
from ad_dialect.lanes import TUNED
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.cost import VectorShape, jam_gain, scalar_cost, split_gain, vector_cost
from silad.passes.loops.equal_rows import plan_lanes
from silad.passes.loops.jam import pays_to_jam
from silad.passes.loops.nests import outermost_loops
from silad.passes.loops.split import LoopSplit

# Each loop is analysed together with all that it holds. These limits keep the pass linear.
_DEEPEST_NEST = 7
_MOST_OPS = 3000


def _computes(loop: scf.ForOp) -> bool:
    """Loops that only fill or copy are left to code generation, which knows them as idioms."""
    return any(
        op.results and op.operands and is_float(op.operands[-1].type) for op in loop.body.walk()
    )


def _small_loops(nest: scf.ForOp) -> dict[scf.ForOp, int]:
    """Those within the limits, inner ones first, each with how deeply regions nest in it."""
    loops: dict[scf.ForOp, int] = {}
    depth_inside, ops_inside = Counter[Operation](), Counter[Operation]()
    for op in nest.walk(region_first=True):
        depth = depth_inside[op] + 1 if op.regions else 0
        size = ops_inside[op] + 1
        if (parent := op.parent_op()) is not None:
            depth_inside[parent] = max(depth_inside[parent], depth)
            ops_inside[parent] += size
        if isinstance(op, scf.ForOp) and depth <= _DEEPEST_NEST and size <= _MOST_OPS:
            loops[op] = depth
    return loops


class LaneChoice:
    def __init__(self, nest: scf.ForOp, fastmath: bool, vector_bits: int):
        self.considered: set[scf.ForOp] = set()
        """The loops that may be reshaped."""
        self.shapes: dict[scf.ForOp, VectorShape] = {}
        """For the loops where lanes beat the best that can be done inside them."""
        self._fastmath = fastmath
        self._vector_bits = vector_bits
        self._polynomials = Polynomials()
        self._costs: dict[Operation, float] = {}
        for loop, depth in _small_loops(nest).items():
            self._costs[loop] = scalar_cost(loop, self._polynomials, self._costs)
            if TUNED not in loop.attributes and _computes(loop):
                self.considered.add(loop)
                self._weigh(loop, is_flat=depth == 1)

    def _weigh(self, loop: scf.ForOp, is_flat: bool) -> None:
        """Lowers the loop's cost to that with lanes, or with splitting and jamming instead."""
        costs, polynomials = self._costs, self._polynomials
        if not is_flat and (split := LoopSplit.of(loop, self._fastmath)):
            costs[loop] -= split_gain(loop, polynomials, split.freed)
        plan, _ = plan_lanes(loop, polynomials, self._fastmath)
        if plan is None or (shape := VectorShape.choose(plan, self._vector_bits)) is None:
            return
        if not is_flat and pays_to_jam(plan):
            costs[loop] -= sum(
                jam_gain(loop, polynomials, inner, costs[inner], self.shapes.get(inner))
                for inner in outermost_loops(loop)
            )
        in_lanes = vector_cost(plan, shape)
        if in_lanes < costs[loop]:
            costs[loop] = in_lanes
            self.shapes[loop] = shape
