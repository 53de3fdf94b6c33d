"""Copies a block of a factor into the order in which tiles read it."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import vector
from xdsl.dialects.builtin import DenseArrayBase, VectorType, i64
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Expr
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.layouts import bytes_of
from silad.passes.contractions.offsets import AreAdjacent, adjacent_panels
from silad.passes.contractions.shapes import MOST_PANELS
from silad.passes.contractions.writer import BufferRoutine, Run, Writer, least

_STREAMS = 8
"""So many terms are copied side by side, across all panels, so that memory is read in order."""

_SEGMENT_BYTES = 16
"""Shuffles are cheap within such parts of a register."""


def _shuffle(x: Expr, y: Expr, lanes: Sequence[int]) -> Expr:
    type = VectorType(get_element_type_or_self(x.type), [len(lanes)])
    mask = DenseArrayBase.from_list(i64, lanes)
    return x.emit(vector.ShuffleOp(x.value, y.value, mask, result_type=type))


def _joined(parts: Sequence[Expr]) -> Expr:
    if len(parts) == 1:
        return parts[0]
    x, y = _joined(parts[: len(parts) // 2]), _joined(parts[len(parts) // 2 :])
    return _shuffle(x, y, range(shape_of(x.type)[0] + shape_of(y.type)[0]))


def _transposed(rows: Sequence[Expr]) -> list[Expr]:
    """The columns of short rows. Each square of the matrix is turned within its own segment."""
    side, width = shape_of(rows[0].type)[0], len(rows)
    half = side // 2

    def interleaved(x: Expr, y: Expr, start: int) -> Expr:
        segments = range(start, width, side)
        lanes = [s + lane + other for s in segments for lane in range(half) for other in (0, width)]
        return _shuffle(x, y, lanes)

    vectors = [_joined(rows[first::side]) for first in range(side)]
    for _ in range(half.bit_length()):
        pairs = zip(vectors[:half], vectors[half:])
        vectors = [interleaved(x, y, start) for x, y in pairs for start in (0, half)]
    return vectors


@dataclass(frozen=True)
class Pack(BufferRoutine):
    """
    Fills panels of `depth` terms by `width` lanes. The tables `across` and `terms` give the offsets
    in the source. A last panel that is not full repeats its last lane.
    """

    name = "ad.pack"

    width: int
    lanes: int | None = None
    """Those of a register, if a source with adjacent terms is worth code of its own."""

    def write(
        self, w: Writer, source: Run, across: Run, terms: Run, target: Run, depth: Expr
    ) -> None:
        width, count = self.width, across.size()
        is_adjacent = adjacent_panels(w, across, width, MOST_PANELS)
        with w.count(0, terms.size(), _STREAMS) as first, w.count(0, count, width) as start:
            with w.when(is_adjacent[start / width]):
                cells, panel = source.part(across[start]), target.part(start * depth)
                with w.count(first, least(first + _STREAMS, terms.size())) as term:
                    panel[term * width] = cells.lanes(terms[term], width)

        side = _SEGMENT_BYTES // bytes_of(source.element)
        turned = w.number(0)
        if self.lanes:
            (are_adjacent,) = w.call(AreAdjacent(), terms, 0, terms.size())
            turned = are_adjacent.select(terms.size() / side * side, 0)
        with w.count(0, count, width) as start, w.when(~is_adjacent[start / width]):
            panel = target.part(start * depth)
            if self.lanes:
                with w.count(0, width, self.lanes) as lane:
                    offsets = (
                        across[least(start + lane + i, count - 1)] for i in range(self.lanes)
                    )
                    rows = [source.part(offset + terms[0]) for offset in offsets]
                    with w.count(0, turned, side) as term:
                        cells = panel.part(term * width + lane)
                        for i, column in enumerate(
                            _transposed([r.lanes(term, side) for r in rows])
                        ):
                            cells[i * width] = column
            with w.count(0, width) as lane:
                cells = source.part(across[least(start + lane, count - 1)])
                with w.count(turned, terms.size()) as term:
                    panel[term * width + lane] = cells[terms[term]]
