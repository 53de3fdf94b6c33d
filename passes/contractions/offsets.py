"""
Tables of offsets, by which one routine serves every layout.

The loops over the rows of a product count as one, and so do those over its batch, its columns and
its terms. For each such group and each operand, a table says how far each point lies from the
operand's lowest cell. A cell is then at the sum of three offsets, be it in a matrix or in a window.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1

from ad_dialect.emit import INDEX, Expr
from silad.passes.contractions.writer import BufferRoutine, Run, Writer, greatest, least, pieces
from silad.passes.expansions.sizes import Size


class Group(IntEnum):
    BATCH = 0
    ROWS = 1
    COLUMNS = 2
    TERMS = 3


class Operand(IntEnum):
    LHS = 0
    RHS = 1
    OUT = 2


class LoopRecord(NamedTuple):
    extent: Size
    share: Size
    """How many of the iterations each thread takes, or zero if each takes them all."""
    strides: Sequence[Size]
    """For each operand."""


_STRIDES = 2
_RECORD = _STRIDES + len(Operand)


def describe(groups: Sequence[Sequence[LoopRecord]]) -> list[Size]:
    """What `Offsets` reads: where each group's records start and the last ends, and the records."""
    starts = accumulate((_RECORD * len(group) for group in groups), initial=len(groups) + 1)
    records = (record for group in groups for record in group)
    return [*starts, *(n for extent, share, strides in records for n in (extent, share, *strides))]


@dataclass(frozen=True)
class Offsets(BufferRoutine):
    """Allocates the table of a group and an operand, for one thread's share of the loops."""

    name = "ad.offsets"

    def write(self, w: Writer, loops: Run, group: Expr, operand: Expr, thread: Expr) -> list[Run]:
        end = loops[group + 1]
        depth = (end - loops[group]) / _RECORD

        def from_inside(level: Expr) -> tuple[Expr, Expr, Expr]:
            """For a loop: the offset of its first iteration, their number, and its stride."""
            record = end - (level + 1) * _RECORD
            extent, share = loops[record], loops[record + 1]
            first = thread * share
            count = share.eq(0).select(extent, least(greatest(extent - first, 0), share))
            stride = loops[record + _STRIDES + operand]
            return first * stride - least(stride, 0) * (extent - 1), count, stride

        def measure(level: Expr, so_far: list[Expr]) -> list[Expr]:
            offset, count, _ = from_inside(level)
            return [so_far[0] * count, so_far[1] + offset]

        size, origin = w.fold(0, depth, [w.index(1), w.index(0)], measure)
        table = w.allocate(INDEX, size)

        def repeat(level: Expr, filled: list[Expr]) -> list[Expr]:
            _, count, stride = from_inside(level)
            total = filled[0] * count
            with w.count(filled[0], total) as point:
                table[point] = table[point - filled[0]] + stride
            return [total]

        with w.when(size > 0):
            table[0] = origin
            w.fold(0, depth, [w.index(1)], repeat)
        return [table]


@dataclass(frozen=True)
class FindAdjacent(BufferRoutine):
    """
    Flags each piece of `width` offsets that is whole, and in which each is the last plus one. Gives
    whether all are.
    """

    name = "ad.find_adjacent"

    def write(self, w: Writer, table: Run, width: Expr, flags: Run) -> list[Expr]:
        def follows(point: Expr, holds: list[Expr]) -> list[Expr]:
            return [holds[0] & table[point].eq(table[point - 1] + 1)]

        def flag(piece: Expr, all_are: list[Expr]) -> list[Expr]:
            start = piece * width
            is_whole = start + width <= table.size()
            (holds,) = w.fold(start + 1, is_whole.select(start + width, 0), [is_whole], follows)
            flags[piece] = holds
            return [all_are[0] & holds]

        return w.fold(0, pieces(table.size(), width), [w.boolean(True)], flag)


class Adjacency:
    """Which pieces of `width` offsets are of adjacent cells, in a table of at most `longest`."""

    def __init__(self, w: Writer, width: int, longest: int):
        self._w, self._width = w, width
        self._flags = w.scratch(i1, longest // width)

    def find(self, table: Run) -> Expr:
        """Gives whether all are."""
        return self._w.call(FindAdjacent(), table, self._width, self._flags)[0]

    def __getitem__(self, point: Expr) -> Expr:
        """For the piece that holds this point."""
        return self._flags[point.apply(arith.DivUIOp, self._width)]
