"""The sizes of tiles and blocks, for the registers and the caches."""

from dataclasses import dataclass

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from silad.passes.analysis.layouts import bytes_of

DEEPEST_BLOCK = 256
"""In terms. A tile's rows of the left factor then stay in the first cache."""

RHS_BYTES = 256 << 10
"""A packed block of the right factor, which stays in the second cache."""

MOST_PANELS = 256
"""In a block of either factor, where a panel is as wide as a tile."""

_ROWS = 6
"""Of a tile. Each needs a pointer, and x86-64 has no registers for more."""

_SEGMENT_BYTES = 16


def segment_lanes(element: Attribute) -> int:
    """Those of the narrowest vector, within which shuffles are cheap too."""
    return _SEGMENT_BYTES // bytes_of(element)


@dataclass(frozen=True)
class Tile:
    """The sums that stay in registers while the terms go by."""

    element: Attribute
    rows: int
    columns: int
    lanes: int
    """In one register."""

    @staticmethod
    def fitting(element: Attribute, vector_bits: int, registers: int, columns: int) -> "Tile":
        """
        Leaves registers for a row of the right factor, and for a number of the left. It is narrower
        than it could be if the `columns` of the result would leave many of its lanes idle.
        """
        lanes = vector_bits // (8 * bytes_of(element))
        narrow, wide = 2 * lanes, 4 * lanes
        idle = -columns % wide - -columns % narrow
        is_wide = registers >= 32 and 8 * idle <= columns
        return Tile(element, _ROWS, wide if is_wide else narrow, lanes)

    @property
    def row_type(self) -> VectorType:
        return VectorType(self.element, [self.columns])
