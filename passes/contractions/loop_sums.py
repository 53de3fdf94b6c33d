"""
Finds the sums of products in a nest of `scf.for`, and what it takes to move them out of it.

A sum that ends in a cell of a buffer can be taken after the nest, if nothing else looks at that
cell. A sum that ends in a value can be taken before it, into a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from xdsl.dialects import cf, memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.contractions import Step
from ad_dialect.emit import is_float
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.dependence import never_meet
from silad.passes.analysis.effect_flags import READS, UNSAFE, own_flags
from silad.passes.analysis.loops import is_innermost, loops_between
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomial
from silad.passes.analysis.reductions import follow
from silad.passes.analysis.scopes import is_inside
from silad.passes.contractions.arrangement import BROAD, Loop, Sides
from silad.passes.contractions.rectangles import Affine, Cells, Nest
from silad.passes.contractions.steps import PRODUCTS, SUMS, Product, added_products
from silad.passes.expansions.sizes import Size

_LEAST_DEPTH = 3
_MOST_PAIRS = 8
"""Of buffers that only a run can tell apart."""


class Table(NamedTuple):
    """A value of the nest at every point of the loops around it."""

    value: SSAValue
    loops: tuple[scf.ForOp, ...]

    def moves(self, loop: scf.ForOp) -> bool:
        return loop in self.loops


Operand = Cells | Table


class LoopProduct(NamedTuple):
    factors: tuple[Operand, Operand]
    step: Step


@dataclass(eq=False)
class LoopSum:
    loops: Sequence[scf.ForOp]
    products: Sequence[LoopProduct]
    result: Operand
    start: SSAValue
    """The load from the result's cell, or what a value starts from."""
    store: memref.StoreOp | None = None
    initial: Cells | None = None
    """Where the start of an ordered value is loaded from."""
    overlaps: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.products[0].step.ordered

    @property
    def operands(self) -> list[Operand]:
        return [self.result, *(factor for each in self.products for factor in each.factors)]

    def arranged(self, product: LoopProduct, extents: Sequence[Size]) -> list[Loop]:
        (lhs, rhs), out = product.factors, self.result
        return [
            Loop(extent, (lhs.moves(x), rhs.moves(x), out.moves(x)), self.overlaps and out.moves(x))
            for x, extent in zip(self.loops, extents, strict=True)
        ]


def _deep_loops(root: scf.ForOp) -> list[scf.ForOp]:
    loops = (op for op in nested_ops(root.regions) if isinstance(op, scf.ForOp))
    return [x for x in loops if is_innermost(x) and len(loops_between(x, root)) + 2 >= _LEAST_DEPTH]


def may_have_sums(root: scf.ForOp) -> bool:
    """A quick look at the arithmetic of the deep loops, which rules out most nests."""
    ops = (op for loop in _deep_loops(root) for op in loop.body.ops)
    kinds = {type(op) for op in ops if op.results and is_float(op.results[0].type)}
    kinds -= {memref.LoadOp}
    has_sum, has_product = not kinds.isdisjoint(SUMS), not kinds.isdisjoint(PRODUCTS)
    return has_sum and has_product and kinds <= {*SUMS, *PRODUCTS}


def _outermost_carrier(loop: scf.ForOp, position: int, root: scf.ForOp) -> tuple[scf.ForOp, int]:
    """Follows a carried value outwards, through the loops that only hand it on."""
    start, result, outer = loop.iter_args[position], loop.results[position], loop.parent_op()
    if not isinstance(outer, scf.ForOp) or outer is root or not isinstance(start, BlockArgument):
        return loop, position
    if start.block is not outer.body.block or not (start.has_one_use() and result.has_one_use()):
        return loop, position
    if terminator(outer.body.block).operands[start.index - 1] is not result:
        return loop, position
    return _outermost_carrier(outer, start.index - 1, root)


@dataclass(eq=False)
class LoopSums:
    """All that the deep loops of a nest do. The fields after `sums` are for a run to test."""

    nest: Nest
    fastmath: bool
    sums: list[LoopSum] = field(default_factory=list[LoopSum])
    checks: dict[Operation, tuple[Affine, Polynomial]] = field(
        default_factory=dict[Operation, tuple[Affine, Polynomial]]
    )
    """Those in the deep loops, each with an index and its limit."""
    apart: dict[tuple[SSAValue, SSAValue], None] = field(
        default_factory=dict[tuple[SSAValue, SSAValue], None]
    )

    @staticmethod
    def of(nest: Nest, fastmath: bool) -> "LoopSums | None":
        """None if a deep loop would remain, since that is best vectorized with its neighbours."""
        found = LoopSums(nest, fastmath)
        if not all(map(found._take, _deep_loops(nest.root))):
            return None
        if found._has_root_as_batch() or not nest.has_plain_accesses_alone():
            return None
        may_move = all(map(found._may_move, found.sums))
        return found if may_move and len(found.apart) <= _MOST_PAIRS else None

    @property
    def tables(self) -> list[Table]:
        operands = (operand for each in self.sums for operand in each.operands)
        return list(dict.fromkeys(x for x in operands if isinstance(x, Table)))

    def _has_root_as_batch(self) -> bool:
        """Then the loops inside it are the nests to take, with smaller tables."""
        return all(x.moves(self.nest.root) for each in self.sums for x in each.operands)

    def _take(self, loop: scf.ForOp) -> bool:
        if (loops := self.nest.rectangle(loop)) is None:
            return False
        sums = [self._carried(loops, position) for position in range(len(loop.results))]
        for op in loop.body.ops:
            if isinstance(op, memref.StoreOp):
                sums.append(self._stored(loops, op))
            elif isinstance(op, rt.CheckOp | cf.AssertOp):
                if (bound := self.nest.bound(op.operands[0], loops)) is None:
                    return False
                self.checks[op] = bound
            elif op.regions or own_flags(op) & ~(READS | UNSAFE):
                return False
        large = [each for each in sums if each is not None and self._may_be_large(each)]
        self.sums += large
        return len(large) == len(sums)

    def _may_be_large(self, found: LoopSum) -> bool:
        sizes = ((self.nest.extent(loop).constant, loop.ub) for loop in found.loops)
        extents = [unknown if size is None else max(size, 0) for size, unknown in sizes]
        nests = (found.arranged(each, extents) for each in found.products)
        return all(Sides.of(loops).may_reach(BROAD) for loops in nests)

    def _factor(self, value: SSAValue, loops: Sequence[scf.ForOp], later: bool) -> Operand | None:
        """`later` says that the product comes after the nest, which may then note a factor."""
        cells = self.nest.cells(value.owner, loops)
        if cells is not None and not self.nest.is_fixed(value) and self._stays(cells.buffer):
            return cells
        if not later or is_inside(value, loops[-1]):
            return None
        return Table(value, tuple(loop for loop in loops if is_inside(value, loop)))

    def _products(
        self, products: Sequence[Product] | None, loops: Sequence[scf.ForOp], later: bool
    ) -> list[LoopProduct] | None:
        found: list[LoopProduct] = []
        for factors, step in products or ():
            lhs, rhs = (self._factor(factor, loops, later) for factor in factors)
            if lhs is None or rhs is None:
                return None
            found.append(LoopProduct((lhs, rhs), step))
        return found or None

    def _in_cells(
        self,
        loops: Sequence[scf.ForOp],
        products: Sequence[Product] | None,
        start: SSAValue,
        store: memref.StoreOp,
    ) -> LoopSum | None:
        cells, found = self.nest.cells(store, loops), self._products(products, loops, later=True)
        if cells is None or found is None:
            return None
        access, polynomials = self.nest.accesses[store], self.nest.polynomials
        moving = filter(cells.moves, loops)
        overlaps = not all(never_meet(loop, access, access, polynomials) for loop in moving)
        if overlaps and found[0].step.ordered:
            return None
        return LoopSum(loops, found, cells, start, store, overlaps=overlaps)

    def _stored(self, loops: Sequence[scf.ForOp], store: memref.StoreOp) -> LoopSum | None:
        for op in loops[-1].body.ops:
            if self.nest.are_one_cell(op, store) and store.value.has_one_use():
                if products := added_products(store.value, op.results[0], self.fastmath):
                    return self._in_cells(loops, products, op.results[0], store)
        return None

    def _carried(self, loops: Sequence[scf.ForOp], position: int) -> LoopSum | None:
        body = loops[-1].body.block
        total = terminator(body).operands[position]
        products = added_products(total, body.args[position + 1], self.fastmath)
        if not products or not total.has_one_use():
            return None
        carrier, position = _outermost_carrier(loops[-1], position, self.nest.root)
        start, result = carrier.iter_args[position], carrier.results[position]
        store = result.get_user_of_unique_use()
        if isinstance(store, memref.StoreOp) and self.nest.are_one_cell(start.owner, store):
            if start.has_one_use() and start.owner.parent is store.parent is carrier.parent:
                return self._in_cells(loops, products, start, store)
        around = tuple(loops[: loops.index(carrier)])
        if (found := self._products(products, loops, later=False)) is None:
            return None
        in_table = LoopSum(loops, found, Table(result, around), start)
        if in_table.is_ordered and not self.nest.is_fixed(start):
            initial = self._factor(start, around, later=False)
            if not isinstance(initial, Cells):
                return None
            in_table.initial = initial
        return in_table

    def _keep_apart(self, buffer: SSAValue, rivals: Sequence[CellAccess]) -> bool:
        """Whether a run can tell that the accesses do not reach the buffer."""
        others = [rival.buffer[0] for rival in rivals]
        if any(other is buffer or not self.nest.is_fixed(other) for other in others):
            return False
        for other in others:
            if (other, buffer) not in self.apart:
                self.apart[buffer, other] = None
        return True

    def _stays(self, buffer: SSAValue) -> bool:
        stores = [rival for rival in self.nest.rivals(buffer) if rival.stored is not None]
        return self._keep_apart(buffer, stores)

    def _is_free_sum(self, load: Operation, store: Operation) -> bool:
        """Whether the two only add to a cell, in any order."""
        chain = follow(load.results[0]) if self.nest.are_one_cell(load, store) else None
        if chain is None or chain.end.operation is not store:
            return False
        return chain.kind == "add" and chain.may_reorder(self.fastmath)

    def _may_move(self, found: LoopSum) -> bool:
        if found.store is None:
            return True
        rivals = self.nest.rivals(found.store.memref)
        ops = [rival.op for rival in rivals]
        first, last = (i for i, op in enumerate(ops) if op in (found.start.owner, found.store))
        allowed = {ops[first], ops[last]}
        if not found.is_ordered:
            for pair in (*pairwise(ops[:first]), *pairwise(ops[last + 1 :])):
                if self._is_free_sum(*pair):
                    allowed.update(pair)
        return self._keep_apart(found.store.memref, [x for x in rivals if x.op not in allowed])
