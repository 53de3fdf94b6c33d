"""The values of a block of iterations while its vector code is being emitted."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.loops import counter
from silad.passes.loops.lanes.ops import broadcast, elementwise, extract, sequence
from silad.passes.loops.lanes.plan import LanePlan
from silad.passes.loops.lanes.rows import is_row


@dataclass(frozen=True)
class Mask:
    """The lanes that execute. The others hold arbitrary values and must have no effect."""

    active: SSAValue
    full: SSAValue | None = None
    """A scalar that is true if all lanes are active, where that is the common case."""
    is_branch: bool = False
    """Whether idle lanes may be iterations that go on later, rather than past the loop's end."""


@dataclass
class Lanes:
    """What stands for each value of the original loop."""

    plan: LanePlan
    count: int
    scalars: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    """Values that are the same in all lanes, and the counter of the first lane."""
    vectors: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])

    def scalar(self, value: SSAValue) -> SSAValue:
        return self.scalars.get(value, value)

    def first(self, emit: Emitter, value: SSAValue) -> SSAValue:
        """The first lane of an integer that has a stride, as an `index`."""
        if value not in self.plan.varying or value is counter(self.plan.loop):
            return emit.index_cast(self.scalar(value), INDEX)
        polynomials = self.plan.polynomials
        return polynomials.emit(emit, polynomials[value], self.scalar)

    def lane(self, emit: Emitter, index: SSAValue, lane: SSAValue) -> SSAValue:
        """What an index is in one lane."""
        if index not in self.plan.varying:
            return self.scalar(index)
        if (stride := self.plan.stride(index)) is None:
            return self._scattered(emit, index, lane)
        distance = emit(self.plan.polynomials.emit(emit, stride, self.scalar)) * lane
        return (distance + self.first(emit, index)).value

    def _scattered(self, emit: Emitter, index: SSAValue, lane: SSAValue) -> SSAValue:
        """The fields of a struct share one extraction, and add their offsets to that."""
        op = index.owner
        if type(op) is arith.IndexCastOp and op.input in self.vectors:
            return emit.index_cast(self._scattered(emit, op.input, lane), index.type)
        if type(op) is arith.AddiOp and op.lhs in self.vectors and op.rhs not in self.plan.varying:
            return (emit(self._scattered(emit, op.lhs, lane)) + self.scalar(op.rhs)).value
        return extract(emit, self.vectors[index], lane)

    def in_lane(self, emit: Emitter, value: SSAValue, lane: SSAValue) -> SSAValue:
        """What a row, or an integer of any type, is in one lane."""
        if value not in self.plan.varying:
            return self.scalar(value)
        if is_row(value):
            assert isinstance(value.owner, Operation)
            return self.redo(emit, value.owner, lane)
        return emit.index_cast(self.lane(emit, value, lane), value.type)

    def redo(self, emit: Emitter, op: Operation, lane: SSAValue) -> SSAValue:
        """Emits an op for one lane."""
        return emit.value(op.clone({x: self.in_lane(emit, x, lane) for x in op.operands}))

    def vector(self, emit: Emitter, value: SSAValue) -> SSAValue:
        if value in self.vectors:
            return self.vectors[value]
        if value not in self.plan.varying:
            return broadcast(emit, self.scalar(value), self.count)
        # Integers with a stride are mostly addresses, so their vectors are made only on demand.
        stride = self.plan.stride(value)
        assert stride is not None
        first = self.first(emit, value)
        step = self.plan.polynomials.emit(emit, stride, self.scalar)
        firsts = broadcast(emit, emit.index_cast(first, value.type), self.count)
        steps = broadcast(emit, emit.index_cast(step, value.type), self.count)
        numbers = sequence(emit, range(self.count), value.type)
        offsets = elementwise(emit, arith.MuliOp, steps, numbers)
        return elementwise(emit, arith.AddiOp, firsts, offsets)

    def counterpart(self, emit: Emitter, value: SSAValue, receiver: SSAValue) -> SSAValue:
        """`value` in the form that `receiver` has."""
        return self.vector(emit, value) if receiver in self.plan.varying else self.scalar(value)

    def bind(self, original: SSAValue, value: SSAValue) -> None:
        if original in self.plan.varying:
            self.vectors[original] = value
        else:
            self.scalars[original] = value
