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
    def fitting(element: Attribute, vector_bits: int, registers: int) -> "Tile":
        """Leaves registers for a row of the right factor, and for a number of the left."""
        lanes = vector_bits // (8 * bytes_of(element))
        if vector_bits == 512:
            # More vectors in a row would waste lanes on the narrow matrices of attention.
            return Tile(element, 8, 2 * lanes, lanes)
        return Tile(element, 6, (4 if registers >= 32 else 2) * lanes, lanes)

    @property
    def row_type(self) -> VectorType:
        return VectorType(self.element, [self.columns])
