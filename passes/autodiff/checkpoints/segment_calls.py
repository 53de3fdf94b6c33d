"""
The code around a call that may be a segment.

Its record, where the tape of the call is dropped, is that of the call's arguments instead. Such a
position `p` is passed on as `-1 - p`, so a call that is no segment tapes nothing more.
"""

from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations

from xdsl.dialects import cf, func, memref
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect import segments
from ad_dialect.emit import Emitter
from ad_dialect.tape import ReadOp, ReserveOp, WriteOp
from silad.passes.analysis.views import is_buffer
from silad.passes.autodiff.checkpoints.obstacles import Extent
from silad.passes.autodiff.engine.facts import CallSite, MemoryClass, MemoryUse
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.buffers import allocate_like, with_gaps
from silad.passes.expansions.addresses import are_apart

_NOT_OPENED = -1
_OVERLAP = "cannot checkpoint this for a later pullback: two of its buffers overlap"


@dataclass(frozen=True)
class _Buffer:
    """One whose contents may not be the same by the time of the second run."""

    source: int | memref.GetGlobalOp
    """The index of an argument, or a global."""

    may_be_gone: bool
    """If so, the second run works on a copy. Otherwise it is put back, which serves its views."""

    def among(self, emit: Emitter, arguments: Sequence[SSAValue]) -> SSAValue:
        source = self.source
        return arguments[source] if isinstance(source, int) else emit.value(source.clone())


class SegmentCall:
    def __init__(self, condition: SSAValue | None, lent: Collection[int] = ()):
        """
        Without a `condition` the call is always a segment. The `lent` arguments are at hand in the
        reverse sweep.
        """
        self._condition, self._lent = condition, lent
        self._has_gaps = False
        self._buffers: list[_Buffer] = []
        self._written: set[MemoryClass] = set()
        self._taped: dict[int, SSAValue] = {}
        """The arguments that follow the segment's cell. The copies of buffers follow them."""
        self._copies: list[SSAValue] = []

    def _find_buffers(self, call: CallSite, lin: Linearizer) -> None:
        facts, overwrites = lin.activity.facts, lin.overwrites
        assert overwrites is not None
        names_buffers = any(map(is_buffer, facts.named.values()))
        if not (names_buffers or any(map(is_buffer, call.arguments))):
            return
        extent = Extent(call.op, facts)
        self._has_gaps = any(type(op) is memref.ReinterpretCastOp for op in extent.ops)
        variables = set(map(facts.memory, facts.named.values()))
        for index, argument in enumerate(call.arguments):
            if is_buffer(argument) and not overwrites.stays(MemoryUse(call.op, argument, None)):
                memory = facts.memory(argument)
                may_be_gone = memory.is_external and not overwrites.one_shot
                self._buffers.append(_Buffer(index, may_be_gone and memory not in variables))
        self._written = {m for use in facts.written for m in facts.memories(use.reference)}
        for variable in extent.global_buffers:
            if facts.memory(variable.memref) in self._written:
                self._buffers.append(_Buffer(variable, may_be_gone=False))

    def _move(self, emit: Emitter, source: SSAValue, target: SSAValue) -> None:
        if self._has_gaps:
            source, target = with_gaps(emit, source), with_gaps(emit, target)
        emit.insert(memref.CopyOp(source, target))

    def _copy(self, emit: Emitter, buffer: SSAValue, tape: SSAValue | None) -> SSAValue:
        copy = allocate_like(emit, buffer, tape)
        self._move(emit, buffer, copy)
        return copy

    def _require_apart(self, emit: Emitter, call: CallSite, lin: Linearizer) -> None:
        """Copies of buffers would not share their cells."""
        facts, overwrites = lin.activity.facts, lin.overwrites
        assert overwrites is not None
        gone = (each.among(emit, call.arguments) for each in self._buffers if each.may_be_gone)
        for first, second in combinations(gone, 2):
            use = MemoryUse(call.op, first, None)
            may_meet = overwrites.may_overlap(use, MemoryUse(call.op, second, None))
            if may_meet and not self._written.isdisjoint(map(facts.memory, (first, second))):
                emit.insert(cf.AssertOp(are_apart(emit, first, second).value, _OVERLAP))

    def surround(self, call: CallSite, record: SSAValue, lin: Linearizer) -> SSAValue:
        """For a call that has been linearized. Gives what stands for its record."""
        self._find_buffers(call, lin)
        op, tape = call.op, lin.shadow_tape
        self._taped = {i: v for i, v in enumerate(op.operands[:-1]) if i not in self._lent}

        def open_(emit: Emitter) -> list[SSAValue]:
            size = emit.value(segments.GaugeOp(segments.Reading.SIZE, tape))
            self._require_apart(emit, call, lin)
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
        in_place = [(b.among(emit, arguments), old) for b, old in saved if not b.may_be_gone]
        present = [self._copy(emit, buffer, tape) for buffer, _ in in_place]
        for buffer, old in in_place:
            self._move(emit, old, buffer)
        for buffer, old in saved:
            if buffer.may_be_gone and isinstance(buffer.source, int):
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
        gone = {buffer.source for buffer in self._buffers if buffer.may_be_gone}
        for index, argument in enumerate(call.arguments):
            if is_buffer(argument) and index not in gone:
                tr.rereads(argument)
        is_dropped = emit(position) < 0

        def reopen(emit: Emitter) -> list[SSAValue]:
            return [self._second_run(emit, call, tape, (~emit(position)).value)]

        def leave(emit: Emitter) -> None:
            emit.insert(segments.LeaveSegmentOp(tape, (~emit(position)).value))

        yield emit.branch(is_dropped, reopen, lambda _: [position])[0]
        emit.branch(is_dropped, leave)
