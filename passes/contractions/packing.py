"""Copies a block of a factor into the order in which tiles read it."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import gcd

from xdsl.dialects import vector
from xdsl.dialects.builtin import DenseArrayBase, VectorType, i64
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Expr
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.contractions.offsets import Adjacency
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


class _Panels:
    """The ways to fill panels: those whose lanes are adjacent in the source, and the others."""

    def __init__(
        self, w: Writer, width: int, source: Run, across: Run, terms: Run, target: Run, depth: Expr
    ):
        self._w, self._width, self._depth = w, width, depth
        self._source, self._across, self._terms, self._target = source, across, terms, target
        self._count, self._length = across.size(), terms.size()
        self._is_adjacent = Adjacency(w, width, MOST_PANELS * width)
        self.are_all_adjacent = self._is_adjacent.find(across)

    def _line(self, lane: Expr) -> Run:
        """The source, as the offsets of the terms take it."""
        return self._source.part(self._across[least(lane, self._count - 1)])

    def _panel(self, start: Expr, lane: Index) -> Run:
        return self._target.part(start * self._depth + lane)

    def _copy(self, line: Run, panel: Run, lanes: int, first: Index, stop: Index) -> None:
        with self._w.count(first, stop) as term:
            offset = self._terms[term]
            panel[term * self._width] = line[offset] if lanes == 1 else line.lanes(offset, lanes)

    def _gather(self, start: Expr, lane: Expr, lanes: int, first: Index, stop: Index) -> None:
        with self._w.count(lane, lane + lanes) as each:
            self._copy(self._line(start + each), self._panel(start, each), 1, first, stop)

    @contextmanager
    def _others(self) -> Generator[Expr]:
        """Gives the start of each panel whose lanes are not adjacent."""
        with self._w.count(0, self._count, self._width) as start:
            with self._w.when(~self._is_adjacent[start]):
                yield start

    def copy_adjacent(self) -> None:
        w, width = self._w, self._width
        with w.count(0, self._length, _STREAMS) as first, w.count(0, self._count, width) as start:
            with w.when(self._is_adjacent[start]):
                stop = least(first + _STREAMS, self._length)
                self._copy(self._line(start), self._panel(start, 0), width, first, stop)

    def copy_others(self) -> None:
        """By short vectors, since most cross the end of an image's row or of the matrix."""
        w, width, count = self._w, self._width, self._count
        side = gcd(width, segment_lanes(self._source.element))
        is_segment = Adjacency(w, side, MOST_PANELS * width)
        is_segment.find(self._across)
        with self._others() as start, w.count(0, width, side) as lane:
            whole, broken = w.either(is_segment[least(start + lane, count - 1)])
            with whole:
                line = self._line(least(start + lane, count - side))
                self._copy(line, self._panel(start, lane), side, 0, self._length)
            with broken:
                self._gather(start, lane, side, 0, self._length)

    def turn_others(self, lanes: int) -> None:
        """Loads adjacent terms from the lines of a register's lanes, and transposes them."""
        w, side = self._w, segment_lanes(self._source.element)
        is_segment = Adjacency(w, side, DEEPEST_BLOCK)
        is_segment.find(self._terms)
        with self._others() as start, w.count(0, self._width, lanes) as lane:
            lines = [self._line(start + lane + i) for i in range(lanes)]
            with w.count(0, self._length, side) as term:
                whole, broken = w.either(is_segment[term])
                with whole:
                    offset, panel = self._terms[term], self._panel(start, lane)
                    rows = [line.lanes(offset, side) for line in lines]
                    for i, column in enumerate(_transposed(rows)):
                        panel[(term + i) * self._width] = column
                with broken:
                    self._gather(start, lane, lanes, term, least(term + side, self._length))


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
        panels = _Panels(w, self.width, source, across, terms, target, depth)
        panels.copy_adjacent()
        with w.when(~panels.are_all_adjacent):
            if self.lanes is None:
                panels.copy_others()
            else:
                turned, copied = w.either(turns)
                with turned:
                    panels.turn_others(self.lanes)
                with copied:
                    panels.copy_others()
