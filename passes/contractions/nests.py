"""
The `ad-raise-contractions` pass.

A nest gets a second version, which runs if the sums are large and all their indices are in range.
That takes the outermost loop in strips, so that its tables stay small.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.contractions import ContractOp
from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.analysis.constants import is_positive_zero
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import child_ops
from silad.passes.analysis.polynomial import Polynomial
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.contractions.arrangement import (
    Geometry,
    Loop,
    Sides,
    Walk,
    contract,
    product,
    total,
)
from silad.passes.contractions.loop_sums import LoopSum, LoopSums, Operand, Table, may_have_sums
from silad.passes.contractions.premises import Numbers, emit_premises
from silad.passes.contractions.rectangles import Nest
from silad.passes.contractions.steps import add_sums
from silad.passes.contractions.writer import greatest, least
from silad.passes.editing import erase, for_each_cell, replace
from silad.passes.expansions.indexing import as_values
from silad.passes.expansions.sizes import Size
from silad.passes.simplify.dead_code import remove_dead_code

_TABLE_CELLS = 1 << 18
"""In a strip."""
_LEAST_STRIP = 48
"""For a loop that is a whole side of a product, whose other factor is packed for each strip."""


class _Raising:
    """Takes the sums out of a nest that is known to meet their premises."""

    def __init__(self, found: LoopSums, emit: Emitter):
        self._found, self._root, self._emit = found, found.nest.root, emit
        self._numbers = Numbers(found.nest, emit)
        self._tables = found.tables
        self._buffers: dict[Table, SSAValue] = {}

    def _extent(self, loop: scf.ForOp, strip: Size) -> Size:
        return strip if loop is self._root else self._numbers.extent(loop)

    def _strip_size(self) -> Expr:
        emit, whole = self._emit, self._numbers.extent(self._root)
        (size,) = as_values(emit, [whole])
        if not self._tables:
            return emit(size)
        cells = self._numbers.cells_per_iteration(self._tables)
        fewest = _LEAST_STRIP if any(map(self._is_whole_side, self._found.sums)) else 1
        return least(greatest(_TABLE_CELLS / cells, fewest), size)

    def _is_whole_side(self, found: LoopSum) -> bool:
        extents = [self._numbers.extent(loop) for loop in found.loops]
        nests = (found.arranged(each, extents) for each in found.products)
        return any([loops[0]] in Sides.of(loops)[1:] for loops in nests)

    def _walk(
        self, emit: Emitter, operand: Operand, loops: dict[scf.ForOp, Loop], first: SSAValue
    ) -> Walk:
        """`first` is the number of the strip's first iteration."""
        if isinstance(operand, Table):
            buffer = self._buffers[operand]
            strides = dict(zip(operand.loops, Geometry.of(emit, buffer).strides))
            return Walk(buffer, 0, {loop: strides.get(key, 0) for key, loop in loops.items()})
        geometry = Geometry.of(emit, operand.buffer)

        def distance(indices: Iterator[Polynomial]) -> Size:
            pairs = zip(map(self._numbers.of, indices), geometry.strides)
            return total(emit, (product(emit, pair) for pair in pairs))

        strides = {
            loop: distance(index.slopes.get(key, Polynomial()) for index in operand.indices)
            for key, loop in loops.items()
        }
        origin = distance(index.first for index in operand.indices)
        skipped = product(emit, [first, strides[loops[self._root]]])
        return Walk(operand.buffer, total(emit, [geometry.offset, origin, skipped]), strides)

    def _fill(self, emit: Emitter, found: LoopSum, first: SSAValue, strip: SSAValue) -> None:
        """Puts in the table of an ordered sum what each value starts from."""
        assert isinstance(table := found.result, Table)
        extents = [self._extent(loop, strip) for loop in table.loops]
        source = None
        if found.initial is not None:
            loops = {key: Loop(n, (False, False, True)) for key, n in zip(table.loops, extents)}
            source = self._walk(emit, found.initial, loops, first).view(emit, list(loops.values()))

        def fill(emit: Emitter, cell: Sequence[SSAValue]) -> None:
            start = found.start if source is None else emit.value(memref.LoadOp.get(source, cell))
            emit.insert(memref.StoreOp.get(start, self._buffers[table], cell))

        for_each_cell(emit, as_values(emit, extents), fill)

    def _contract(self, emit: Emitter, found: LoopSum, first: SSAValue, strip: SSAValue) -> None:
        overwrites = found.store is None
        if overwrites and found.is_ordered and not is_positive_zero(found.start):
            self._fill(emit, found, first, strip)
            overwrites = False
        extents = [self._extent(loop, strip) for loop in found.loops]
        for each in found.products:
            loops = dict(zip(found.loops, found.arranged(each, extents)))
            walks = [self._walk(emit, x, loops, first) for x in (*each.factors, found.result)]
            contract(emit, Sides.of(loops.values()), walks, each.step, overwrites)
            overwrites = False

    def _cell(self, emit: Emitter, table: Table) -> list[SSAValue]:
        return [emit.index_cast(emit(counter(loop)) - loop.lb, INDEX) for loop in table.loops]

    def _take_out(self, found: LoopSum) -> None:
        """Leaves the products in the nest dead."""
        for table in {x: None for p in found.products for x in p.factors if isinstance(x, Table)}:
            emit = Emitter.before(found.loops[len(table.loops)])
            emit.insert(
                memref.StoreOp.get(table.value, self._buffers[table], self._cell(emit, table))
            )
        if found.store is not None:
            erase(found.store)

    def _read_back(self, found: LoopSum) -> None:
        assert isinstance(table := found.result, Table)
        assert isinstance(carrier := table.value.owner, scf.ForOp)
        emit = Emitter.after(carrier)
        value = emit(memref.LoadOp.get(self._buffers[table], self._cell(emit, table)))
        # The start may have been the result of another sum.
        start = carrier.iter_args[carrier.results.index(table.value)]
        if not (found.is_ordered or is_positive_zero(start)):
            value = add_sums(found.products[0].step, emit(start), value)
        table.value.replace_all_uses_with(value.value)

    def run(self) -> Sequence[SSAValue]:
        emit, root, sums = self._emit, self._root, self._found.sums
        size = self._strip_size()
        for table in self._tables:
            extents = as_values(emit, [self._extent(loop, size.value) for loop in table.loops])
            shape = [DYNAMIC_INDEX] * len(extents)
            allocation = memref.AllocOp.get(table.value.type, None, shape, extents)
            self._buffers[table] = emit.value(allocation)
        (count,) = as_values(emit, [self._numbers.extent(root)])

        def run_strip(emit: Emitter, first: SSAValue, carried: Sequence[SSAValue]):
            strip = least(emit(count) - first, size).value
            for each in sums:
                if each.store is None:
                    self._contract(emit, each, first, strip)
            start = emit(emit.index_cast(first, root.lb.type)) + root.lb
            stop = start + emit.index_cast(strip, root.lb.type)
            root.operands = [start.value, stop.value, root.step, *carried]
            emit.insert(root)
            for each in sums:
                if each.store is not None:
                    self._contract(emit, each, first, strip)
            return root.results

        strips = emit.loop(emit.index(0), count, run_strip, list(root.iter_args), size)
        for buffer in self._buffers.values():
            emit.insert(memref.DeallocOp.get(buffer))
        for check in self._found.checks:
            erase(check)
        for each in sums:
            self._take_out(each)
        for each in sums:
            if each.store is None:
                self._read_back(each)
        return strips.results


def _raise(plain: scf.ForOp, fastmath: bool) -> bool:
    if not may_have_sums(plain):
        return False
    emit = Emitter.before(plain)
    root = emit.insert(plain.clone())
    if (found := LoopSums.of(Nest(root), fastmath)) is None:
        erase(root)
        return False
    root.detach()
    results = emit.branch(
        emit_premises(emit, found),
        lambda emit: _Raising(found, emit).run(),
        lambda emit: emit.insert(plain.clone()).results,
    )
    replace(plain, results)
    return True


def _is_for_small_sizes(op: Operation) -> bool:
    """Whether this is the choice between a contraction and its loops."""
    ops = op.true_region.block.ops if isinstance(op, scf.IfOp) else ()
    return any(isinstance(inner, ContractOp) for inner in ops)


def _raise_within(function: func.FuncOp, fastmath: bool) -> bool:
    changed = False
    pending: list[Operation] = [function]
    while pending:
        op = pending.pop()
        if isinstance(op, scf.ForOp) and _raise(op, fastmath):
            changed = True
        elif not _is_for_small_sizes(op):
            pending += (inner for inner in child_ops(op) if inner.regions)
    return changed


def raise_nests(module: ModuleOp, fastmath: bool) -> None:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp))
    if changed := [function for function in functions if _raise_within(function, fastmath)]:
        program = ModuleSummary(module)
        for function in changed:
            remove_dead_code(function, program)


@dataclass(frozen=True)
class RaiseContractionsPass(ModulePass):
    """
    Takes the sums of products out of nests of `scf.for` over memrefs, as `ad.contract`, if they are
    all that a nest does three loops deep or more. The nest stays as it is for small sizes. A sum
    keeps its order unless its ops or `fastmath` allow another.
    """

    name = "ad-raise-contractions"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        raise_nests(op, self.fastmath)
