"""
Accumulations that a vector loop keeps in registers from one block of iterations to the next.

A cell to which all iterations add gets a vector of partial sums, added up after the loop.

The reverse of a stencil adds to `d[i - 1]`, `d[i]` and `d[i + 1]`. As three overlapping vector
updates, each load would wait for the store before it to reach the cache. So the terms are shifted
into line and added in one update, and what is shifted out goes to the next block.

Where each iteration adds to the fields of some struct, its terms become one update of that struct.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, is_float
from silad.passes.analysis.accesses import Buffer, CellAccess
from silad.passes.analysis.polynomial import Polynomial
from silad.passes.analysis.scopes import is_inside
from silad.passes.loops.lanes import ops as lane_ops
from silad.passes.loops.lanes.memory import LaneMemory
from silad.passes.loops.lanes.plan import CellPattern, LanePlan
from silad.passes.loops.lanes.sums import add_all, add_to_cell

_Terms = dict[Operation, SSAValue]


def _cell(emit: Emitter, memory: LaneMemory, access: CellAccess) -> list[SSAValue]:
    """The first lane's cell. It needs nothing from the loop's body but the counter."""
    polynomials = memory.lanes.plan.polynomials
    return [polynomials.emit(emit, polynomials[i], memory.lanes.scalar) for i in access.indices]


@dataclass(frozen=True)
class FixedCellSum:
    """Additions to one cell, the same in every iteration."""

    stores: Sequence[CellAccess]
    registers = 1

    def step(
        self, emit: Emitter, memory: LaneMemory, terms: _Terms, held: Sequence[SSAValue]
    ) -> list[SSAValue]:
        return [add_all(emit, [*held, *(terms[store.op] for store in self.stores)])]

    def finish(self, emit: Emitter, memory: LaneMemory, held: Sequence[SSAValue]) -> None:
        access = self.stores[0]
        total = lane_ops.reduce(emit, "add", held[0])
        add_to_cell(emit, access.buffer, _cell(emit, memory, access), total)


@dataclass(frozen=True)
class StencilSum:
    """Additions to neighbouring cells of a row, which move along it with the iterations."""

    stores: Sequence[CellAccess]
    distances: Sequence[int]
    """Of each store's cell from that of the first, which is the lowest."""

    @property
    def shifts(self) -> list[int]:
        return sorted(set(self.distances) - {0})

    @property
    def registers(self) -> int:
        return len(self.shifts)

    def _aligned(
        self, emit: Emitter, count: int, held: Sequence[SSAValue], new: Sequence[SSAValue]
    ) -> list[SSAValue]:
        return [
            lane_ops.shuffle(emit, before, now, range(count - shift, 2 * count - shift))
            for shift, before, now in zip(self.shifts, held, new)
        ]

    def step(
        self, emit: Emitter, memory: LaneMemory, terms: _Terms, held: Sequence[SSAValue]
    ) -> list[SSAValue]:
        placed = list(zip(self.stores, self.distances))
        lowest, *others = (
            add_all(emit, [terms[store.op] for store, distance in placed if distance == shift])
            for shift in (0, *self.shifts)
        )
        total = add_all(emit, [lowest, *self._aligned(emit, memory.lanes.count, held, others)])
        add_to_cell(emit, self.stores[0].buffer, _cell(emit, memory, self.stores[0]), total)
        return others

    def finish(self, emit: Emitter, memory: LaneMemory, held: Sequence[SSAValue]) -> None:
        if not held:
            return
        access, count = self.stores[0], memory.lanes.count
        nothing = [lane_ops.zeros(emit, access.element, count)] * len(held)
        rest = add_all(emit, self._aligned(emit, count, held, nothing))
        rest = lane_ops.shuffle(emit, rest, rest, range(self.shifts[-1]))
        add_to_cell(emit, access.buffer, _cell(emit, memory, access), rest)


def _joined(emit: Emitter, vectors: Sequence[SSAValue], count: int) -> SSAValue:
    """One after another. There are a power of two of them, each of `count` lanes."""
    if (half := len(vectors) // 2) == 0:
        return vectors[0]
    low, high = _joined(emit, vectors[:half], count), _joined(emit, vectors[half:], count)
    return lane_ops.shuffle(emit, low, high, range(count * len(vectors)))


@dataclass(frozen=True)
class FieldSum:
    """Additions to consecutive cells, which lie anywhere in each iteration."""

    stores: Sequence[CellAccess]
    registers = 0

    def step(
        self, emit: Emitter, memory: LaneMemory, terms: _Terms, held: Sequence[SSAValue]
    ) -> list[SSAValue]:
        lanes, first = memory.lanes, self.stores[0]
        fields = _joined(emit, [terms[store.op] for store in self.stores], lanes.count)
        for lane in range(lanes.count):
            own = range(lane, lanes.count * len(self.stores), lanes.count)
            cell = [lanes.lane(emit, index, emit.index(lane)) for index in first.indices]
            struct = lane_ops.shuffle(emit, fields, fields, own)
            add_to_cell(emit, memory.buffer(first), cell, struct)
        return []

    def finish(self, emit: Emitter, memory: LaneMemory, held: Sequence[SSAValue]) -> None:
        pass


def _is_in_shared_row(plan: LanePlan, access: CellAccess) -> bool:
    is_shared = plan.varying.isdisjoint(access.buffer) and not plan.is_private(access)
    return is_shared and access.has_dense_rows and not access.on_tape and is_float(access.element)


def _fields(plan: LanePlan, stores: Sequence[CellAccess], count: int) -> list[FieldSum]:
    """Runs of neighbouring cells. The length of each is a power of two, up to `count`."""
    cells = {plan.polynomials[store.indices[-1]].offset: store for store in stores}
    groups: list[FieldSum] = []
    for start in sorted(cells):
        length = 1
        while 2 * length <= count and all(start + i in cells for i in range(2 * length)):
            length *= 2
        if length > 1:
            groups.append(FieldSum([cells.pop(start + i) for i in range(length)]))
    return groups


def _stencils(plan: LanePlan, stores: Sequence[CellAccess], count: int) -> list[StencilSum]:
    """Divides the stores to one row into groups that span fewer than `count` cells."""

    def offset(access: CellAccess) -> int:
        return plan.polynomials[access.indices[-1]].offset

    groups: list[list[CellAccess]] = []
    for access in sorted(stores, key=offset):
        if groups and offset(access) - offset(groups[-1][0]) < count:
            groups[-1].append(access)
        else:
            groups.append([access])
    return [
        StencilSum(group, [offset(access) - offset(group[0]) for access in group])
        for group in groups
    ]


DeferredSum = FixedCellSum | StencilSum | FieldSum


def deferred_sums(plan: LanePlan, count: int, masked: bool) -> list[DeferredSum]:
    """Groups the accumulations that every iteration makes, by the cells that they reach."""
    body, polynomials = plan.loop.body.block, plan.polynomials
    fixed: dict[tuple[Buffer | Polynomial, ...], list[CellAccess]] = {}
    rows: dict[tuple[Buffer | Polynomial, ...], list[CellAccess]] = {}
    structs: dict[tuple[Buffer | Polynomial, ...], list[CellAccess]] = {}
    for op in body.ops:
        if op not in plan.sums or (access := plan.accesses[op]).stored is None:
            continue
        cell = [polynomials[index] for index in access.indices]
        pattern = plan.pattern(access)
        if pattern is CellPattern.SCATTERED and not masked and _is_in_shared_row(plan, access):
            struct = (access.buffer, *cell[:-1], cell[-1] - cell[-1].offset)
            structs.setdefault(struct, []).append(access)
        symbols = [symbol for index in cell for symbol in polynomials.values(index)]
        symbols += access.buffer
        if any(is_inside(symbol, plan.loop) and symbol is not body.args[0] for symbol in symbols):
            continue
        if pattern is CellPattern.SAME:
            fixed.setdefault((access.buffer, *cell), []).append(access)
        elif pattern is CellPattern.CONSECUTIVE and not masked:
            row = (access.buffer, *cell[:-1], cell[-1] - cell[-1].offset)
            rows.setdefault(row, []).append(access)
    groups: list[DeferredSum] = [FixedCellSum(stores) for stores in fixed.values()]
    for stores in rows.values():
        groups += _stencils(plan, stores, count)
    for stores in structs.values():
        groups += _fields(plan, stores, count)
    return groups
