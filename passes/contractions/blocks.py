"""The outermost routine of a product, which cuts it into blocks that fit the caches."""

from dataclasses import dataclass

from xdsl.dialects import arith

from ad_dialect.contractions import Step
from ad_dialect.emit import INDEX, Expr
from silad.passes.analysis.layouts import bytes_of
from silad.passes.contractions.offsets import Group, Offsets, Operand
from silad.passes.contractions.packing import Pack
from silad.passes.contractions.shapes import DEEPEST_BLOCK, MOST_PANELS, RHS_BYTES, Tile
from silad.passes.contractions.tiles import MultiplyBlock
from silad.passes.contractions.writer import (
    BufferRoutine,
    Index,
    Run,
    Writer,
    greatest,
    least,
    pieces,
)

_CACHE_LINE = 64


def _block_size(count: Expr, most: Index, grain: int) -> Expr:
    """A multiple of `grain` that cuts `count` into the fewest blocks, of about one size."""
    grains = pieces(greatest(count, 1), grain)
    return pieces(grains, pieces(grains, most)) * grain


def _block(table: Run, start: Expr, size: Expr) -> Run:
    return table.part(start, least(table.size() - start, size))


@dataclass(frozen=True)
class Multiply(BufferRoutine):
    """
    One thread's share of a product. The right factor is always packed. The left one is read where
    it lies, unless `packs_lhs`. `turns_rhs` is for `Pack`.
    """

    name = "ad.multiply"

    tile: Tile
    step: Step

    def write(
        self,
        w: Writer,
        thread: Expr,
        loops: Run,
        lhs: Run,
        rhs: Run,
        out: Run,
        overwrites: Expr,
        packs_lhs: Expr,
        turns_rhs: Expr,
    ) -> None:
        tile, owned = self.tile, list[Run]()

        def tables(group: Group, *operands: Operand) -> list[Run]:
            made = [Run(w, *w.call(Offsets(), loops, group, each, thread)) for each in operands]
            owned.extend(made)
            return made

        lhs_batch, rhs_batch, out_batch = tables(Group.BATCH, *Operand)
        lhs_rows, out_rows = tables(Group.ROWS, Operand.LHS, Operand.OUT)
        rhs_columns, out_columns = tables(Group.COLUMNS, Operand.RHS, Operand.OUT)
        lhs_terms, rhs_terms = tables(Group.TERMS, Operand.LHS, Operand.RHS)

        depth = _block_size(lhs_terms.size(), DEEPEST_BLOCK // 4, 4)
        height = _block_size(out_rows.size(), MOST_PANELS, tile.rows)
        panels = RHS_BYTES // (bytes_of(tile.element) * tile.columns) / depth
        breadth = _block_size(out_columns.size(), least(panels, MOST_PANELS), tile.columns)

        packed_rhs = w.allocate(tile.element, depth * breadth, _CACHE_LINE)
        packed_height = packs_lhs.select(height, 0)
        packed_lhs = w.allocate(tile.element, depth * packed_height, _CACHE_LINE)
        packed_rows, packed_terms = w.allocate(INDEX, packed_height), w.allocate(INDEX, depth)
        owned += (packed_rhs, packed_lhs, packed_rows, packed_terms)
        with w.when(packs_lhs):
            with w.count(0, height) as row:
                lane = row % tile.rows
                packed_rows[row] = (row - lane) * depth + lane
            with w.count(0, depth) as term:
                packed_terms[term] = term * tile.rows

        with (
            w.count(0, out_batch.size()) as item,
            w.count(0, out_rows.size(), height) as top,
            w.count(0, lhs_terms.size(), depth) as first,
        ):
            rows, terms = _block(lhs_rows, top, height), _block(lhs_terms, first, depth)
            in_place = lhs.part(lhs_batch[item]), rows, terms
            with w.when(packs_lhs):
                w.call(Pack(tile.rows), *in_place, packed_lhs, depth, w.boolean(False))
            packed = packed_lhs, packed_rows, packed_terms.part(0, terms.size())
            left_factor = [
                w(arith.SelectOp(packs_lhs.value, x.value, y.value))
                for x, y in zip(packed, in_place)
            ]
            with w.count(0, out_columns.size(), breadth) as left:
                w.call(
                    Pack(tile.columns, tile.lanes),
                    rhs.part(rhs_batch[item]),
                    _block(rhs_columns, left, breadth),
                    _block(rhs_terms, first, depth),
                    packed_rhs,
                    depth,
                    turns_rhs,
                )
                w.call(
                    MultiplyBlock(tile, self.step),
                    *left_factor,
                    packed_rhs,
                    depth,
                    out.part(out_batch[item]),
                    _block(out_rows, top, height),
                    _block(out_columns, left, breadth),
                    overwrites & first.eq(0),
                )
        for buffer in owned:
            buffer.free()
