"""The elements of an `InlineArray`, whose leaves lie side by side as those of a tuple do."""

from __future__ import annotations

from itertools import pairwise

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ad_dialect.emit import constant_value
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.model.boundary import is_inline_array
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom

_MAX_SELECTED = 8
"""The most elements among which a chain of selections is to choose."""


def has_inline_array(type: Type, least_count: int = 1) -> bool:
    if len(type.leaves) < least_count or type.kind is not TypeKind.RECORD:
        return False
    if is_inline_array(type) and len(type.fields) >= least_count:
        return True
    return any(has_inline_array(part, least_count) for part in {x.type for x in type.fields})


def has_long_inline_array(type: Type) -> bool:
    """Such a variable is kept in memory, where an index is one multiplication."""
    return has_inline_array(type, _MAX_SELECTED + 1)


class Element(Place):
    """The element of `array` at an index that is in range, or its leaves from `start` on."""

    def __init__(self, array: Place, index: SSAValue, type: Type | None = None, start: int = 0):
        super().__init__(array.b, type or array.type.arguments[1])
        self.array = array
        self.index = index
        self.start = start

    def _positions(self, leaf: int) -> range:
        """Where this leaf of each element is, among those of the array."""
        width = len(self.array.type.arguments[1].leaves)
        return range(self.start + leaf, len(self.array.type.leaves), width)

    def read(self, leaf: int) -> Atom:
        b, positions = self.b, self._positions(leaf)
        if (known := constant_value(self.index)) is not None:
            return self.array.read(positions[int(known)])
        found = b.dynamic(self.array.read(positions[0]))
        for index, position in enumerate(positions[1:], 1):
            other = b.dynamic(self.array.read(position))
            found = b.value(arith.SelectOp(b.equals(self.index, index), other, found))
        return found

    def write(self, leaf: int, atom: Atom) -> None:
        b, positions, new = self.b, self._positions(leaf), self.b.dynamic(atom)
        if (known := constant_value(self.index)) is not None:
            return self.array.write(positions[int(known)], new)
        for index, position in enumerate(positions):
            old = b.dynamic(self.array.read(position))
            chosen = b.value(arith.SelectOp(b.equals(self.index, index), new, old))
            self.array.write(position, chosen)

    def part(self, type: Type, start: int) -> Place:
        return Element(self.array, self.index, type, self.start + start)

    def advanced(self, count: SSAValue) -> Element:
        first, step = constant_value(self.index), constant_value(count)
        if first is None or step is None:
            return Element(self.array, (self.b(self.index) + count).value)
        if self.type.leaves and not 0 <= first + step < len(self._positions(0)):
            raise Unsupported(f"an address outside '{self.array.type}' is not supported")
        return Element(self.array, self.b.i64(int(first + step)))


def element_step(array: Memory) -> int | None:
    """The bytes from each element to the next, unless padding makes them differ."""
    type = array.type.arguments[1]
    width = len(type.leaves)
    steps = {
        second - first
        for leaf in range(width)
        for first, second in pairwise(array.offsets[leaf::width])
    }
    return None if len(steps) > 1 else next(iter(steps), type.stride)


def inline_element(array: Place, index: SSAValue) -> Place:
    """Traps if the index is out of range."""
    b, type, count = array.b, array.type.arguments[1], len(array.type.fields)
    known = constant_value(index)
    if count == 0 or (known is not None and not 0 <= known < count):
        b.trap("Index out of bounds")
        return b.variable(type)
    if known is None:
        b.check(b(arith.CmpiOp(index, b.i64(count), "ult")), "Index out of bounds")
    if not isinstance(array, Memory) or (step := element_step(array)) is None:
        return Element(array, index)
    base = b(index) * step if array.base is None else b(index) * step + array.base
    return Memory(b, type, array.object, base.value, array.offsets[: len(type.leaves)])
