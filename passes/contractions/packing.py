"""Copies a block of a factor into the order in which tiles read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from xdsl.dialects import vector
from xdsl.dialects.builtin import DenseArrayBase, VectorType, i64
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Expr
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.contractions.offsets import find_adjacent
from silad.passes.contractions.shapes import DEEPEST_BLOCK, MOST_PANELS, segment_lanes
from silad.passes.contractions.writer import BufferRoutine, Index, Run, Writer, least

_STREAMS = 8
"""So many terms are copied side by side, across all panels, so that memory is read in order."""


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
    in the source. A last panel that is not full repeats some of its lanes. `turns` says that it is
    the terms that are adjacent in the source.
    """

    name = "ad.pack"

    width: int
    lanes: int | None = None
    """Those of a register, if a source with adjacent terms is worth code of its own."""

    def write(
        self, w: Writer, source: Run, across: Run, terms: Run, target: Run, depth: Expr, turns: Expr
    ) -> None:
        width, count, length = self.width, across.size(), terms.size()
        is_adjacent = find_adjacent(w, across, width, MOST_PANELS * width)
        with w.count(0, length, _STREAMS) as first, w.count(0, count, width) as start:
            with w.when(is_adjacent(start)):
                cells, panel = source.part(across[start]), target.part(start * depth)
                with w.count(first, least(first + _STREAMS, length)) as term:
                    panel[term * width] = cells.lanes(terms[term], width)

        def line(lane: Expr) -> Run:
            return source.part(across[least(lane, count - 1)])

        def gather(start: Expr, lane: Expr, lanes: int, first: Index, stop: Index) -> None:
            with w.count(lane, lane + lanes) as each:
                cells, panel = line(start + each), target.part(start * depth + each)
                with w.count(first, stop) as term:
                    panel[term * width] = cells[terms[term]]

        def copy_segments() -> None:
            """For panels that cross the end of an image's row, or of the matrix."""
            side = gcd(width, segment_lanes(source.element))
            is_segment = find_adjacent(w, across, side, MOST_PANELS * width)
            with w.count(0, count, width) as start, w.when(~is_adjacent(start)):
                with w.count(0, width, side) as lane:
                    whole, broken = w.either(is_segment(least(start + lane, count - 1)))
                    with whole:
                        first = least(start + lane, count - side)
                        cells, panel = line(first), target.part(start * depth + lane)
                        with w.count(0, length) as term:
                            panel[term * width] = cells.lanes(terms[term], side)
                    with broken:
                        gather(start, lane, side, 0, length)

        if self.lanes is None:
            copy_segments()
            return
        side = segment_lanes(source.element)
        are_terms_adjacent = find_adjacent(w, terms, side, DEEPEST_BLOCK)
        turned, copied = w.either(turns)
        with turned, w.count(0, count, width) as start, w.when(~is_adjacent(start)):
            with w.count(0, width, self.lanes) as lane:
                lines = [line(start + lane + i) for i in range(self.lanes)]
                with w.count(0, length, side) as term:
                    whole, broken = w.either(are_terms_adjacent(term))
                    with whole:
                        offset, panel = terms[term], target.part(start * depth + lane)
                        columns = _transposed([each.lanes(offset, side) for each in lines])
                        for i, column in enumerate(columns):
                            panel[(term + i) * width] = column
                    with broken:
                        gather(start, lane, self.lanes, term, least(term + side, length))
        with copied:
            copy_segments()
