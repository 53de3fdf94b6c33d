"""The geometry of a window that slides over a tensor."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DenseIntElementsAttr

from silad.mlir_dialects.stablehlo.attributes import Integers
from silad.mlir_dialects.stablehlo.movement import padded_size
from silad.mlir_dialects.stablehlo.types import require, require_count


class WindowAxis(NamedTuple):
    size: int
    stride: int
    low: int
    high: int
    base_dilation: int
    dilation: int

    def positions(self, extent: int) -> int:
        """In how many places the window fits along an axis."""
        padded = padded_size(extent, self.low, self.high, self.base_dilation - 1)
        span = padded_size(self.size, 0, 0, self.dilation - 1)
        return 0 if padded <= 0 or span > padded else (padded - span) // self.stride + 1


STILL = WindowAxis(size=1, stride=1, low=0, high=0, base_dilation=1, dilation=1)
"""An axis along which each element is a window of its own."""


def window_axes(
    sizes: Sequence[int],
    strides: Integers | None,
    padding: DenseIntElementsAttr | None,
    base_dilations: Integers | None = None,
    dilations: Integers | None = None,
) -> list[WindowAxis]:
    """Fills in what an op leaves out, and verifies the rest."""
    rank = len(sizes)

    def steps(given: Integers | None) -> Sequence[int]:
        values = [1] * rank if given is None else given.get_values()
        require_count(values, rank, "strides or dilations")
        require(all(value > 0 for value in values), "a stride or dilation is not positive")
        return values

    require(
        padding is None or padding.get_shape() == (rank, 2), f"expected {rank} pairs of padding"
    )
    edges = [0, 0] * rank if padding is None else padding.get_values()
    columns = steps(strides), edges[::2], edges[1::2], steps(base_dilations), steps(dilations)
    return list(map(WindowAxis, sizes, *columns))
