"""Loads, stores and accumulations of all lanes at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, memref, scf, vector
from xdsl.dialects.builtin import MemRefType, UnitAttr, VectorType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.lanes import TUNED
from silad.passes.analysis.accesses import Buffer, CellAccess, load, store
from silad.passes.loops.lanes.ops import (
    elementwise,
    extract,
    insert,
    lane_type,
    reduce,
    select,
    zeros,
)
from silad.passes.loops.lanes.plan import CellPattern
from silad.passes.loops.lanes.sums import add, add_to_cell
from silad.passes.loops.lanes.values import Lanes, Mask

_Values = Sequence[SSAValue]
_Read = Callable[[], SSAValue]
_Write = Callable[[SSAValue], None]
_Action = Callable[[Emitter, _Read, _Write, SSAValue | None], SSAValue | None]
"""
A load, a store or an accumulation. It is given the means to read and to write one cell or one row
of cells, and the value for them, so the three share the code that finds the cells.
"""


def _read(emit: Emitter, read: _Read, write: _Write, value: SSAValue | None) -> SSAValue:
    return read()


def _write(emit: Emitter, read: _Read, write: _Write, value: SSAValue | None) -> None:
    assert value is not None
    write(value)


def _accumulate(emit: Emitter, read: _Read, write: _Write, value: SSAValue | None) -> None:
    assert value is not None
    write(add(emit, read(), value))


def _in_memory(element: Attribute) -> Attribute:
    """A vector of `i1` would be packed into bits, which its scalars in memory are not."""
    return i32 if element == i1 else element


@dataclass
class LaneMemory:
    """A private buffer gets a last dimension of lanes. A shared one stays as it is."""

    lanes: Lanes

    def allocate(self, emit: Emitter, op: memref.AllocOp | memref.AllocaOp) -> SSAValue:
        type = op.memref.type
        wide = MemRefType(_in_memory(type.element_type), [*type.get_shape(), self.lanes.count])
        return emit.value(
            op.create(
                operands=[self.lanes.scalar(size) for size in op.operands],
                result_types=[wide],
                properties=dict(op.properties),
                attributes=dict(op.attributes),
            )
        )

    def load(self, emit: Emitter, access: CellAccess, mask: Mask | None) -> SSAValue:
        (value,) = self._access(emit, access, mask, _read, None)
        if lane_type(value.type) != access.element:
            return elementwise(emit, arith.TruncIOp, value, element=access.element)
        return value

    def gather(self, emit: Emitter, op: Operation, mask: Mask | None) -> SSAValue:
        """The numbers that an op reads from the object of each lane."""

        def read(emit: Emitter, lane: SSAValue) -> SSAValue:
            return self.lanes.redo(emit, op, lane)

        active = None if mask is None else mask.active
        return self._over_lanes(emit, active, read, op.results[0].type)[0]

    def store(self, emit: Emitter, access: CellAccess, mask: Mask | None, value: SSAValue) -> None:
        if (element := self._element(access)) != access.element:
            value = elementwise(emit, arith.ExtSIOp, value, element=element)
        self._access(emit, access, mask, _write, value)

    def accumulate(
        self, emit: Emitter, access: CellAccess, mask: Mask | None, term: SSAValue
    ) -> None:
        if self.lanes.plan.pattern(access) is CellPattern.SAME:
            total = reduce(emit, "add", self.masked(emit, mask, term))
            add_to_cell(emit, self.buffer(access), self.first_cell(emit, access), total)
        else:
            self._access(emit, access, mask, _accumulate, term)

    def masked(self, emit: Emitter, mask: Mask | None, term: SSAValue) -> SSAValue:
        """`term` with zeros in the idle lanes."""
        if mask is None:
            return term
        nothing = self.blank(emit, lane_type(term.type))
        return select(emit, mask.active, term, nothing)

    def blank(self, emit: Emitter, element: Attribute) -> SSAValue:
        return emit.constant(0, VectorType(element, [self.lanes.count]))

    def buffer(self, access: CellAccess) -> Buffer:
        return tuple(map(self.lanes.scalar, access.buffer))

    def first_cell(self, emit: Emitter, access: CellAccess) -> list[SSAValue]:
        return [self.lanes.first(emit, index) for index in access.indices]

    def _element(self, access: CellAccess) -> Attribute:
        if self.lanes.plan.is_private(access):
            return _in_memory(access.element)
        return access.element

    def _access(
        self,
        emit: Emitter,
        access: CellAccess,
        mask: Mask | None,
        act: _Action,
        value: SSAValue | None,
    ) -> _Values:
        pattern = self.lanes.plan.pattern(access)
        if self.lanes.plan.is_private(access) and pattern is CellPattern.SAME:
            return self._private_row(emit, access, mask, act, value)

        def under(emit: Emitter, active: SSAValue | None) -> _Values:
            if pattern is CellPattern.CONSECUTIVE and (active is None or not access.on_tape):
                return self._row(emit, access, active, act, value)
            return self._each_lane(emit, access, active, act, value)

        if mask is None:
            return under(emit, None)
        if mask.full is None:
            return under(emit, mask.active)
        return emit.branch(
            mask.full, lambda emit: under(emit, None), lambda emit: under(emit, mask.active)
        )

    def _private_row(
        self,
        emit: Emitter,
        access: CellAccess,
        mask: Mask | None,
        act: _Action,
        value: SSAValue | None,
    ) -> _Values:
        buffer, cell = self.buffer(access), [*self.first_cell(emit, access), emit.index(0)]
        type = VectorType(self._element(access), [self.lanes.count])

        def read() -> SSAValue:
            return load(emit, buffer, cell, type)

        def write(new: SSAValue) -> None:
            # Lanes past the end of the loop have cells of their own, which nobody reads.
            if mask is not None and mask.is_branch:
                new = select(emit, mask.active, new, read())
            store(emit, buffer, cell, new)

        result = act(emit, read, write, value)
        return [] if result is None else [result]

    def _row(
        self,
        emit: Emitter,
        access: CellAccess,
        active: SSAValue | None,
        act: _Action,
        value: SSAValue | None,
    ) -> _Values:
        buffer, cell = self.buffer(access), self.first_cell(emit, access)

        def read() -> SSAValue:
            if active is None:
                return load(emit, buffer, cell, VectorType(access.element, [self.lanes.count]))
            blank = self.blank(emit, access.element)
            return emit.value(vector.MaskedLoadOp(buffer[0], cell, active, blank))

        def write(new: SSAValue) -> None:
            if active is None:
                store(emit, buffer, cell, new)
            else:
                emit.insert(vector.MaskedStoreOp(buffer[0], cell, active, new))

        result = act(emit, read, write, value)
        return [] if result is None else [result]

    def _each_lane(
        self,
        emit: Emitter,
        access: CellAccess,
        active: SSAValue | None,
        act: _Action,
        value: SSAValue | None,
    ) -> _Values:
        lanes, element = self.lanes, self._element(access)

        def one(emit: Emitter, lane: SSAValue) -> SSAValue | None:
            buffer = tuple(lanes.in_lane(emit, part, lane) for part in access.buffer)
            cell = [lanes.lane(emit, index, lane) for index in access.indices]
            if lanes.plan.is_private(access):
                cell.append(lane)
            return act(
                emit,
                lambda: load(emit, buffer, cell, element),
                lambda new: store(emit, buffer, cell, new),
                None if value is None else extract(emit, value, lane),
            )

        return self._over_lanes(emit, active, one, element if value is None else None)

    def _over_lanes(
        self,
        emit: Emitter,
        active: SSAValue | None,
        action: Callable[[Emitter, SSAValue], SSAValue | None],
        element: Attribute | None,
    ) -> _Values:
        """
        A loop over the lanes, which code generation unrolls unless it is masked. If `action` gives
        an `element` for each, the loop gives their vector.
        """

        def one(emit: Emitter, lane: SSAValue, gathered: _Values) -> _Values:
            result = action(emit, lane)
            return [] if result is None else [insert(emit, gathered[0], lane, result)]

        def if_active(emit: Emitter, lane: SSAValue, gathered: _Values) -> _Values:
            assert active is not None
            return emit.branch(
                extract(emit, active, lane), lambda e: one(e, lane, gathered), lambda _: gathered
            )

        start = [] if element is None else [zeros(emit, element, self.lanes.count)]
        body = one if active is None else if_active
        loop = emit.loop(emit.index(0), emit.index(self.lanes.count), body, start)
        if active is not None:
            mark_tuned(loop)
        return loop.results


def mark_tuned(loop: scf.ForOp) -> None:
    loop.attributes[TUNED] = UnitAttr()
