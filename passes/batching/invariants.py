"""Takes what is costly and the same in all lanes out of the bodies of generics, into tables."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects import arith
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.traits import is_side_effect_free

from ad_dialect.emit import Emitter
from ad_dialect.tangents import DivideOp
from silad.mlir_dialects.facts.indexing_maps import plain_loops, projection
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.batching.bands import static_trip_counts
from silad.passes.batching.bodies import is_number
from silad.passes.batching.generics import renumbered
from silad.passes.batching.stacking import new_tensor
from silad.passes.batching.variation import Variation
from silad.passes.expansions.generic import generic, generic_of, trip_counts
from silad.passes.expansions.sizes import as_size
from silad.passes.expansions.table import replace

_LARGEST_TABLE = 1 << 20
"""In elements, for one that is larger than every operand."""


def _is_costly(op: Operation) -> bool:
    return op.dialect_name() == "math" or isinstance(op, arith.DivfOp | DivideOp)


class _Invariants:
    """The values of a body that are computed from inputs which do not vary."""

    def __init__(self, op: linalg.GenericOp, variation: Variation):
        self.op, body = op, op.body.block
        self.inputs, self.outputs = accesses(op)
        self.loops: dict[SSAValue, frozenset[int]] = {
            element: frozenset(loop for index in map.results for loop in index.used_dims())
            for (array, map), element in zip(self.inputs, body.args)
            if array not in variation
        }
        """Those on which each depends."""
        self._operand_loops = {
            frozenset(plain_loops(map)) for _, map in (*self.inputs, *self.outputs)
        }
        self._trips = static_trip_counts(op)
        self.costly: set[SSAValue] = set()
        for inner in body.ops:
            if inner.regions or isinstance(inner, linalg.IndexOp) or not is_side_effect_free(inner):
                continue
            own = [value for value in inner.operands if defining_block(value) is body]
            is_known = all(value in self.loops for value in own)
            if is_known and all(is_number(v.type) and v not in variation for v in inner.operands):
                loops = frozenset[int]().union(*(self.loops[value] for value in own))
                self.loops.update(dict.fromkeys(inner.results, loops))
                if _is_costly(inner) or not self.costly.isdisjoint(own):
                    self.costly.update(inner.results)

    def wanted(self) -> list[SSAValue]:
        """The costly ones that the rest of the body uses, if their table is of a fair size."""
        return [
            value
            for inner in self.op.body.block.ops
            for value in inner.results
            if value in self.costly and self._fits(self.loops[value])
            if any(not self._is_tabulated(use.operation) for use in value.uses)
        ]

    def _is_tabulated(self, op: Operation) -> bool:
        results = op.results
        return bool(results) and results[0] in self.loops and self._fits(self.loops[results[0]])

    def _fits(self, loops: frozenset[int]) -> bool:
        if any(loops <= each for each in self._operand_loops):
            return True
        counts = [self._trips[loop] for loop in loops]
        return DYNAMIC_INDEX not in counts and prod(counts) <= _LARGEST_TABLE

    def tabulate(self, values: Sequence[SSAValue], counts: Sequence[SSAValue]) -> list[SSAValue]:
        """For values that depend on the same loops."""
        emit, body, loops = Emitter.before(self.op), self.op.body.block, self.loops[values[0]]
        order = sorted(loops)
        dims = [AffineDimExpr(order.index(d) if d in loops else 0) for d in range(len(counts))]

        def is_within(value: SSAValue) -> bool:
            return value in self.loops and self.loops[value] <= loops

        sources = [(access, x) for access, x in zip(self.inputs, body.args) if is_within(x)]

        def compute(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            copies: dict[SSAValue, SSAValue] = dict(zip((x for _, x in sources), elements))
            for inner in body.ops:
                if inner.results and is_within(inner.results[0]):
                    emit.insert(inner.clone(copies))
            return [copies[value] for value in values]

        inputs = [
            IndexedOperand(array, AffineMap(len(order), 0, tuple(renumbered(map, dims))))
            for (array, map), _ in sources
        ]
        sizes = [as_size(counts[loop]) for loop in order]
        everywhere = projection(len(order), range(len(order)))
        tables = [IndexedOperand(new_tensor(emit, v.type, sizes), everywhere) for v in values]
        return list(generic(emit, inputs, tables, compute))


def _tabulate_invariants(op: linalg.GenericOp, variation: Variation) -> bool:
    found = _Invariants(op, variation)
    if not (wanted := found.wanted()):
        return False
    emit, body = Emitter.before(op), op.body.block
    counts = trip_counts(emit, [*found.inputs, *found.outputs])
    tables: dict[SSAValue, IndexedOperand] = {}
    for loops in dict.fromkeys(found.loops[value] for value in wanted):
        values = [value for value in wanted if found.loops[value] == loops]
        for value, table in zip(values, found.tabulate(values, counts)):
            tables[value] = IndexedOperand(table, projection(len(counts), sorted(loops)))
    for position, value in enumerate(tables, len(found.inputs)):
        value.replace_all_uses_with(body.insert_arg(value.type, position))
    for inner in reversed(list(body.ops)):
        if inner.results and all(r in found.loops and not r.uses for r in inner.results):
            body.erase_op(inner)
    inputs = [*found.inputs, *tables.values()]
    replace(op, generic_of(emit, inputs, found.outputs, op.body.detach_block(body)))
    return True


def tabulate_invariants(block: Block, variation: Variation) -> bool:
    """Whether anything changed, which outdates `variation`."""
    assert block.parent is not None
    generics = [op for op in nested_ops([block.parent]) if isinstance(op, linalg.GenericOp)]
    varying = [op for op in generics if variation.any_of(op.results)]
    # The last comes first, since a new op's results are not in `variation`.
    changed = [op for op in reversed(varying) if _tabulate_invariants(op, variation)]
    return bool(changed)
