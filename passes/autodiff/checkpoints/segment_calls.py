"""
The code around a call that may be a segment.

Its record, where the tape of the call is dropped, is that of the call's arguments instead. Such a
position `p` is passed on as `-1 - p`, so a call that is no segment tapes nothing more.
"""

from collections.abc import Collection, Generator
from contextlib import contextmanager
from itertools import combinations

from xdsl.dialects import cf, func, memref
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect import segments
from ad_dialect.emit import Emitter
from ad_dialect.tape import ReadOp, ReserveOp, WriteOp
from silad.passes.analysis.views import is_buffer
from silad.passes.autodiff.checkpoints.obstacles import Extent
from silad.passes.autodiff.checkpoints.saved_buffers import BufferWrites, SavedBuffer
from silad.passes.autodiff.engine.facts import CallSite, MemoryUse
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.overwrites import Overwrites
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.buffers import allocate_like, with_gaps
from silad.passes.expansions.addresses import are_apart, base_address

_NOT_OPENED = -1
_OVERLAP = "cannot checkpoint this: it writes to a caller's buffer that overlaps another"


class SegmentCall:
    def __init__(self, condition: SSAValue | None, lent: Collection[int] = ()):
        """
        Without a `condition` the call is always a segment. The `lent` arguments are at hand in the
        reverse sweep.
        """
        self._condition, self._lent = condition, lent
        self._has_gaps = False
        self._buffers: list[SavedBuffer] = []
        self._taped: dict[int, SSAValue] = {}
        """The arguments that follow the segment's cell. The copies of buffers follow them."""
        self._copies: list[SSAValue] = []

    def _move(self, emit: Emitter, source: SSAValue, target: SSAValue) -> None:
        """A buffer that this path never uses may be poison, which is null."""

        def copy(emit: Emitter) -> None:
            pair = (with_gaps(emit, each) if self._has_gaps else each for each in (source, target))
            emit.insert(memref.CopyOp(*pair))

        emit.branch(base_address(emit, source).ne(0) & base_address(emit, target).ne(0), copy)

    def _copy(self, emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
        copy = allocate_like(emit, buffer, tape)
        self._move(emit, buffer, copy)
        return copy

    def _find_overlaps(
        self, call: CallSite, writes: BufferWrites, overwrites: Overwrites
    ) -> list[tuple[SavedBuffer, SavedBuffer]]:
        """The pairs that must be apart, since a copy would not share the other's cells."""

        def value(buffer: SavedBuffer) -> SSAValue:
            source = buffer.source
            return call.arguments[source] if isinstance(source, int) else source.memref

        return [
            pair
            for pair in combinations(self._buffers, 2)
            if any(buffer.is_replaced for buffer in pair)
            if overwrites.may_overlap(*(MemoryUse(call.op, value(each), None) for each in pair))
            if any(writes.may_change(value(buffer)) for buffer in pair)
        ]

    def surround(
        self, call: CallSite, record: SSAValue, lin: Linearizer, writes: BufferWrites
    ) -> SSAValue:
        """For a call that has been linearized. Gives what stands for its record."""
        assert lin.overwrites is not None
        self._buffers = list(writes.saved_by(call, lin.overwrites))
        if self._buffers:
            ops = Extent(call.op, lin.activity.facts).ops
            self._has_gaps = any(type(op) is memref.ReinterpretCastOp for op in ops)
        overlaps = self._find_overlaps(call, writes, lin.overwrites)
        op, tape = call.op, lin.shadow_tape
        self._taped = {i: v for i, v in enumerate(op.operands[:-1]) if i not in self._lent}

        def open_(emit: Emitter) -> list[SSAValue]:
            size = emit.value(segments.GaugeOp(segments.Reading.SIZE, tape))
            for pair in overlaps:
                is_apart = are_apart(emit, *(each.among(emit, call.arguments) for each in pair))
                emit.insert(cf.AssertOp(is_apart.value, _OVERLAP))
            buffers = (each.among(emit, call.arguments) for each in self._buffers)
            self._copies = [self._copy(emit, buffer, tape) for buffer in buffers]
            values = [*self._taped.values(), *self._copies]
            cell = emit.value(ReserveOp(tape, emit.index(1 + len(values))))
            for offset, value in enumerate(values, 1):
                emit.insert(WriteOp(value, tape, cell, emit.index(offset)))
            objects = [value for value in call.arguments if value.type == rt.ref]
            emit.insert(segments.OpenSegmentOp(tape, cell, size, objects))
            return [cell]

        def close(emit: Emitter) -> list[SSAValue]:
            is_dropped = emit(segments.CloseSegmentOp(tape, cell))
            return [is_dropped.select(~emit(cell), record).value]

        before, after = Emitter.before(op), Emitter.after(op)
        if self._condition is None:
            (cell,) = open_(before)
            return close(after)[0]
        (cell,) = before.branch(self._condition, open_, lambda emit: [emit.index(_NOT_OPENED)])
        return after.branch(self._condition, close, lambda _: [record])[0]

    def _second_run(
        self, emit: Emitter, call: CallSite, tape: SSAValue, cell: SSAValue
    ) -> SSAValue:
        op = call.op
        assert isinstance(op, func.CallOp)
        read = [
            emit.value(ReadOp(tape, cell, emit.index(offset), value.type))
            for offset, value in enumerate((*self._taped.values(), *self._copies), 1)
        ]
        taped = dict(zip(self._taped, read))
        arguments = [taped.get(index, value) for index, value in enumerate(op.operands)]
        saved = list(zip(self._buffers, read[len(taped) :]))
        emit.insert(segments.ReopenSegmentOp(tape, cell))
        # The tape owns the copies until the segment is left.
        in_place = [(b.among(emit, arguments), old) for b, old in saved if not b.is_replaced]
        present = [self._copy(emit, buffer, tape) for buffer, _ in in_place]
        for buffer, old in in_place:
            self._move(emit, old, buffer)
        for buffer, old in saved:
            if buffer.is_replaced and isinstance(buffer.source, int):
                arguments[buffer.source] = self._copy(emit, old, tape)
        again = emit.insert(func.CallOp(op.callee, arguments, op.result_types))
        for (buffer, _), contents in zip(in_place, present):
            self._move(emit, contents, buffer)
        emit.insert(segments.SeedSegmentOp(tape, cell))
        return again.results[-1]

    @contextmanager
    def run_again(self, call: CallSite, position: SSAValue, tr: Transposer) -> Generator[SSAValue]:
        """Goes around the call of the pullback, and gives the record for that."""
        emit, tape = tr.emit, tr.lin.shadow_tape
        replaced = {buffer.source for buffer in self._buffers if buffer.is_replaced}
        for index, argument in enumerate(call.arguments):
            if is_buffer(argument) and index not in replaced:
                tr.rereads(argument)
        is_dropped = emit(position) < 0

        def reopen(emit: Emitter) -> list[SSAValue]:
            return [self._second_run(emit, call, tape, (~emit(position)).value)]

        def leave(emit: Emitter) -> None:
            emit.insert(segments.LeaveSegmentOp(tape, (~emit(position)).value))

        yield emit.branch(is_dropped, reopen, lambda _: [position])[0]
        emit.branch(is_dropped, leave)
