"""What some cells are known to hold at one point of a function."""

from collections.abc import Collection, Sequence

from xdsl.ir import Operation, SSAValue

from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.memory_areas import MemoryArea, whole_spaces

_CAPACITY = 48
"""The oldest cells are forgotten, so that a store or a branch takes constant time."""
_MOST_UNREAD_STORES = 12


class UnreadStores:
    """The stores of one block that nothing has seen yet, each with what its cell held before."""

    def __init__(self, aliases: Aliases):
        self._aliases = aliases
        self.stores: dict[MemoryArea, tuple[Operation, SSAValue | None]] = {}

    def add(self, place: MemoryArea, store: Operation, old: SSAValue | None) -> None:
        self.touch([place])
        if place.space is not None:
            self.stores[place] = store, old
        if len(self.stores) > _MOST_UNREAD_STORES:
            del self.stores[next(iter(self.stores))]

    def touch(self, places: Collection[MemoryArea]) -> None:
        overlap = self._aliases.overlap
        for cell in [cell for cell in self.stores if any(overlap(p, cell) for p in places)]:
            del self.stores[cell]


class KnownMemory:
    def __init__(self, aliases: Aliases, cells: dict[MemoryArea, SSAValue] | None = None):
        self._aliases = aliases
        self.cells = cells or {}

    def copy(self) -> "KnownMemory":
        return KnownMemory(self._aliases, self.cells.copy())

    def remember(self, place: MemoryArea, value: SSAValue) -> None:
        self.cells[place] = value
        if len(self.cells) > _CAPACITY:
            del self.cells[next(iter(self.cells))]

    def forget(self, written: Collection[MemoryArea]) -> None:
        if len(written) > _CAPACITY:
            written = whole_spaces(written)
        overlap = self._aliases.overlap
        for place in written:
            for cell in [cell for cell in self.cells if overlap(place, cell)]:
                del self.cells[cell]

    def common(self, others: Sequence["KnownMemory"]) -> "KnownMemory":
        """What is known on all of several paths."""
        cells = self.cells.copy()
        for other in others:
            cells = {cell: value for cell, value in cells.items() if other.cells.get(cell) is value}
        return KnownMemory(self._aliases, cells)
