"""The loops of a structured op, and the index that they give each operand."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir.affine import AffineDimExpr, AffineMap

from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.tensors.formulas import Element, Formula, parts_of
from silad.passes.tensors.operands import Operands
from silad.passes.tensors.subscripts import (
    Extent,
    Index,
    Subscript,
    loops_of,
    renumbering,
    steps_with_each,
)


class Space(NamedTuple):
    """It leaves out the loops of one iteration, and the axes of extent one."""

    extents: tuple[Extent, ...]
    point: Index
    """The counter of each of the op's own loops."""
    indices: list[Index]
    """Into each operand."""

    def covers(self, loops: frozenset[int]) -> bool:
        """Whether some operand has an element for each point of these loops."""
        return any(loops <= _own_loops(index) for index in self.indices)


def _own_loops(index: Index) -> frozenset[int]:
    return loops_of(tuple(each for each in index if len(each.terms) == 1))


def _index(
    map: AffineMap, shape: Sequence[Extent], point: Index, extents: Sequence[Extent]
) -> Index | None:
    """None unless it is linear and plainly fits. The caller compares a loop with its own axis."""
    index: list[Subscript] = []
    for expr, size in zip(map.results, shape):
        if (subscript := Subscript.of(expr, point)) is None:
            return None
        if not isinstance(expr, AffineDimExpr) and not subscript.plainly_fits(size, extents):
            return None
        if size != 1:
            index.append(subscript)
    return tuple(index)


def _has_longer_axis(index: Index, shape: Sequence[Extent], extents: Sequence[Extent]) -> bool:
    """Than the loop that indexes it by itself, which no output of a `linalg.generic` can have."""
    pairs = zip(index, (size for size in shape if size != 1))
    return any(
        each.loop is not None and isinstance(size, int) and size != extents[each.loop]
        for each, size in pairs
    )


def space_of(
    operands: Operands, inputs: Sequence[IndexedOperand], outputs: Sequence[IndexedOperand] = ()
) -> Space | None:
    """None unless the shapes show that each index fits, or checks of pairs of extents can."""
    maps = [map for _, map in (*inputs, *outputs)]
    shapes = [operands.extents(array) for array, _ in (*inputs, *outputs)]
    counts: dict[int, Extent] = {}
    compared = [
        (counts.setdefault(expr.position, size), size)
        for map, shape in zip(maps, shapes)
        for expr, size in zip(map.results, shape)
        if isinstance(expr, AffineDimExpr)
    ]
    loops = maps[0].num_dims
    if len(counts) < loops or any(a != b and int in (type(a), type(b)) for a, b in compared):
        return None
    longer = [loop for loop in range(loops) if counts[loop] != 1]
    point, extents = renumbering(longer, loops), [counts[loop] for loop in longer]
    indices: list[Index] = []
    for map, shape in zip(maps, shapes):
        if (index := _index(map, shape, point, extents)) is None:
            return None
        if len(indices) >= len(inputs) and _has_longer_axis(index, shape, extents):
            return None
        indices.append(index)
    for a, b in compared:
        operands.require_equal(a, b)
    return Space(tuple(operands.canonical(extent) for extent in extents), point, indices)


def memory_order(formula: Formula, loops: frozenset[int]) -> list[int] | None:
    """The loops as they come in the first tensor that has an axis for each."""
    for part in parts_of([formula]):
        if isinstance(part, Element) and part.loops == loops:
            order = [loop for each in part.index for loop, _ in each.terms]
            if len(order) == len(loops) and steps_with_each(part.index, len(loops)):
                return order
    return None


def reduction_order(formula: Formula, index: Index, loops: int) -> list[int]:
    """That of memory, like the loops of its neighbours, if each element keeps its terms' order."""
    order = memory_order(formula, frozenset(range(loops))) or list(range(loops))
    own = _own_loops(index)
    revisiting = [loop for loop in order if loop not in own]
    return order if revisiting == sorted(revisiting) else list(range(loops))
