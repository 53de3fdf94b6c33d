"""The `ad-promote-memory` pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.cfg import Dominance, forwarded, sort_blocks
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import (
    append_arguments,
    append_operands,
    append_results,
    set_forwarded,
    terminator,
)
from silad.passes.analysis.constants import integer
from silad.passes.analysis.memory_areas import COUNT, stored_value
from silad.passes.analysis.nesting import BRANCHES, has_branches, is_structured_within, nested_ops
from silad.passes.analysis.ranges import cell_of
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import else_block, erase, filler, replace

_CANDIDATES = (rt.AllocOp, memref.AllocOp, memref.AllocaOp)
_IN_A_DESTRUCTOR = (arith.ConstantOp, rt.LoadOp, rt.ReleaseOp)
_BOOKKEEPING = (rt.RetainOp, rt.ReleaseOp, rt.IsUniqueOp, rt.SizeOp, memref.DeallocOp)


@dataclass(eq=False)
class _Cell:
    """One variable. Until it is written it holds zero, which is right for a length."""

    type: Attribute
    home: Block
    loads: list[Operation] = field(default_factory=list[Operation])
    stores: list[Operation] = field(default_factory=list[Operation])


def _split(allocation: Operation) -> tuple[list[_Cell], list[Operation]] | None:
    """The cells of an allocation and its other users, unless its address is needed."""
    pointer, home = allocation.results[0], allocation.parent
    assert home is not None
    if isa(pointer.type, MemRefType) and not isinstance(pointer.type.layout, NoneAttr):
        return None
    cells: dict[tuple[int | None, ...], _Cell] = {}
    others: list[Operation] = []
    for use in pointer.uses:
        user = use.operation
        kind = type(user)
        if kind in _BOOKKEEPING:
            others.append(user)
            continue
        if (place := cell_of(user)) is None:
            return None
        value = user.results[0] if user.results else stored_value(user)
        key = tuple(map(integer, place.indices or ()))
        if value is pointer or place.space == COUNT or None in key:
            return None
        if key not in cells:
            cells[key] = _Cell(value.type, home)
        cell = cells[key]
        if cell.type != value.type or not is_structured_within(user, home.parent):
            return None
        if user.results:
            cell.loads.append(user)
        else:
            cell.stores.append(user)
    kinds = set(map(type, others))
    counts_matter = rt.IsUniqueOp in kinds or "destructor" in allocation.properties
    if counts_matter and rt.RetainOp in kinds:
        return None
    return list(cells.values()), others


def _inline_destructor(allocation: Operation, program: ModuleSummary) -> bool:
    """An object that is never retained dies at each release. Tells whether it has none left."""
    if type(allocation) is not rt.AllocOp or allocation.destructor is None:
        return True
    destructor = program.functions.get(allocation.destructor.string_value())
    if destructor is None or destructor.is_declaration or has_branches(destructor.body):
        return False
    *ops, _ = destructor.body.block.ops
    if any(type(op) not in _IN_A_DESTRUCTOR for op in ops) or _split(allocation) is None:
        return False
    for release in [use.operation for use in allocation.result.uses]:
        if type(release) is rt.ReleaseOp:
            emit, values = Emitter.before(release), dict[SSAValue, SSAValue]()
            values[destructor.args[0]] = allocation.result
            for op in ops:
                emit.insert(op.clone_without_regions(values))
    del allocation.properties["destructor"]
    return True


class _Joins:
    """Where, among the blocks of a region, different values of a cell meet."""

    def __init__(self, region: Region):
        self.dominance = Dominance(region)
        self.joined: defaultdict[Block, list[_Cell]] = defaultdict(list)
        self._frontier: defaultdict[Block, set[Block]] = defaultdict(set)
        parent = self.dominance.parent
        for block in self.dominance.order[1:]:
            for runner in block.predecessors():
                while runner is not parent[block] and block not in self._frontier[runner]:
                    self._frontier[runner].add(block)
                    runner = parent[runner]

    def place(self, cell: _Cell, written: list[Block]) -> None:
        joins = {cell.home}
        while written:
            for join in self._frontier[written.pop()]:
                if join not in joins and self.dominance.dominates(cell.home, join):
                    joins.add(join)
                    written.append(join)
                    self.joined[join].append(cell)


class _Renaming:
    """Turns the loads and stores of cells into values."""

    def __init__(self, function: func.FuncOp, cells: list[_Cell]):
        assert function.body.first_block is not None
        self._entry = function.body.first_block
        self._location = function.location
        self._accesses: dict[Operation, _Cell] = {}
        self._containers: set[Operation] = {function}
        self._written: defaultdict[Operation, dict[_Cell, None]] = defaultdict(dict)
        self._joins: dict[Region, _Joins] = {}
        self._current: dict[_Cell, SSAValue | None] = {}
        self._undo: list[tuple[_Cell, SSAValue | None]] = []
        self._fillers: dict[Attribute, SSAValue] = {}
        for cell in cells:
            self._prepare(cell)
        self._rename_region(function.body)

    def _joins_in(self, region: Region) -> _Joins:
        if region not in self._joins:
            self._joins[region] = _Joins(region)
        return self._joins[region]

    def _prepare(self, cell: _Cell) -> None:
        region = cell.home.parent
        assert region is not None
        for access in (*cell.loads, *cell.stores):
            self._accesses[access] = cell
            parent = access.parent_op()
            while parent is not None and parent not in self._containers:
                self._containers.add(parent)
                parent = parent.parent_op()
        if not cell.loads:
            return
        written: list[Block] = []
        for op in cell.stores:
            while op.parent_region() is not region and (parent := op.parent_op()) is not None:
                self._written[parent][cell] = None
                op = parent
            if op.parent is not None and op.parent is not cell.home:
                written.append(op.parent)
        if written:
            self._joins_in(region).place(cell, written)

    def _get(self, cell: _Cell) -> SSAValue:
        if (value := self._current.get(cell) or self._fillers.get(cell.type)) is None:
            emit = Emitter(self._entry, self._entry.first_op, self._location)
            value = self._fillers[cell.type] = filler(emit, cell.type)
        return value

    def _set(self, cells: Sequence[_Cell], values: Sequence[SSAValue]) -> None:
        for cell, value in zip(cells, values):
            self._undo.append((cell, self._current.get(cell)))
            self._current[cell] = value

    def _restore(self, mark: int) -> None:
        while len(self._undo) > mark:
            cell, value = self._undo.pop()
            self._current[cell] = value

    def _rename_region(self, region: Region) -> None:
        if not has_branches(region):
            if region.first_block is not None:
                self._rename_block(region.first_block)
            return
        graph = self._joins_in(region)
        stack = [(graph.dominance.order[0], len(self._undo))]
        while stack:
            block, mark = stack.pop()
            self._restore(mark)
            cells = graph.joined[block]
            self._set(cells, append_arguments(block, [cell.type for cell in cells]))
            self._rename_block(block)
            branch = terminator(block)
            handed = [graph.joined[target] for target in branch.successors]
            if any(handed):
                groups = zip(forwarded(branch), handed)
                set_forwarded(branch, [[*old, *map(self._get, new)] for old, new in groups])
            stack += ((child, len(self._undo)) for child in graph.dominance.children[block])

    def _rename_block(self, block: Block) -> None:
        for op in block.ops:
            if (cell := self._accesses.get(op)) is None:
                if op.regions and op in self._containers:
                    self._rename_inside(op, list(self._written.get(op, ())))
            elif op.results:
                replace(op, [self._get(cell)])
            else:
                self._set([cell], [stored_value(op)])
                erase(op)

    def _rename_inside(self, op: Operation, cells: list[_Cell]) -> None:
        types = [cell.type for cell in cells]
        is_loop = type(op) in (scf.ForOp, scf.WhileOp)
        if is_loop:
            append_operands(op, [self._get(cell) for cell in cells])
        elif cells and type(op) is scf.IfOp:
            else_block(op)
        for region in op.regions:
            mark = len(self._undo)
            if is_loop:
                self._set(cells, append_arguments(region.block, types))
            self._rename_region(region)
            if cells:
                append_operands(terminator(region.block), [self._get(cell) for cell in cells])
            self._restore(mark)
        self._set(cells, append_results(op, types))


def promote_memory(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether anything was promoted."""
    ops = nested_ops(function.regions)
    allocations = [op for op in ops if type(op) in _CANDIDATES]
    if not allocations:
        return False
    branches = [op for op in ops if op.next_op is None and op.successors]
    if any(type(branch) not in BRANCHES for branch in branches):
        return False
    for region in {region for branch in branches if (region := branch.parent_region())}:
        sort_blocks(region)
    if has_branches(function.body) and not branches:
        sort_blocks(function.body)
    allocations = [op for op in allocations if op.parent and _inline_destructor(op, program)]
    found = {op: parts for op in allocations if (parts := _split(op))}
    if not found:
        return False
    _Renaming(function, [cell for cells, _ in found.values() for cell in cells])
    for allocation, (_, others) in found.items():
        for op in others:
            if type(op) is rt.IsUniqueOp:
                replace(op, [Emitter.before(op).boolean(True)])
            elif type(op) is rt.SizeOp:
                replace(op, [allocation.operands[0]])
            else:
                erase(op)
        erase(allocation)
    return True


@dataclass(frozen=True)
class PromoteMemoryPass(ModulePass):
    """Keeps objects and buffers in SSA values if they are only accessed at constant offsets."""

    name = "ad-promote-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(promote_memory)
