"""The ops of checkpoints, and what other ops do besides in a module that has those."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import segments as ops
from ad_dialect.tape import TapeOp
from silad.lowering.abi.records import Context, Tape
from silad.lowering.llvm.conversion.externals import has_effects
from silad.lowering.llvm.conversion.walk import RULES, Conversion, Lowered, Rule, lowers
from silad.lowering.llvm.runtime import gauges, journal, segments, snapshots

_GAUGES = {
    ops.Reading.SIZE: gauges.size,
    ops.Reading.WORK: gauges.work,
    ops.Reading.ENOUGH_STEPS: gauges.enough_steps,
    ops.Reading.ENOUGH_SEGMENTS: gauges.enough_segments,
    ops.Reading.LONG_CALL: gauges.long_call,
    ops.Reading.END_OF_CALL: gauges.end_of_call,
}


@lowers(ops.GaugeOp)
def gauge(c: Conversion, op: ops.GaugeOp) -> list[SSAValue]:
    return list(_GAUGES[op.reading.data].run(c.b, *c.each(op.operands)).results)


@lowers(ops.AllowSegmentsOp)
def allow(c: Conversion, op: ops.AllowSegmentsOp) -> None:
    segments.allow(c.b, c.each(op.operands), op.bytes.value.data, op.counts is not None)


@lowers(ops.OpenSegmentOp)
def open_(c: Conversion, op: ops.OpenSegmentOp) -> None:
    segments.open_.run(c.b, c[op.tape], c[op.cell], c[op.since])
    for object in op.objects:
        snapshots.note_use.run(c.b, c[object])


@lowers(ops.CloseSegmentOp)
def close(c: Conversion, op: ops.CloseSegmentOp) -> SSAValue:
    return segments.close(c.b, *c.each(op.operands))


@lowers(ops.ReopenSegmentOp)
def reopen(c: Conversion, op: ops.ReopenSegmentOp) -> None:
    segments.reopen.run(c.b, *c.each(op.operands))


@lowers(ops.SeedSegmentOp)
def seed(c: Conversion, op: ops.SeedSegmentOp) -> None:
    is_alike = segments.seed(c.b, *c.each(op.operands))
    c.require(is_alike, "cannot checkpoint this: its second run differs from the first")


@lowers(ops.LeaveSegmentOp)
def leave(c: Conversion, op: ops.LeaveSegmentOp) -> None:
    reason = "cannot checkpoint this: a registered pullback changes an object that it uses"
    c.require(segments.leave(c.b, *c.each(op.operands)), reason)


def _plainly(c: Conversion, op: Operation) -> SSAValue:
    """Lowers an op as in any module. Gives its one result, or zero if it has none."""
    lowered = RULES[type(op)](c, op)
    if isinstance(lowered, list):
        lowered = lowered[0] if lowered else None
    return lowered if isinstance(lowered, SSAValue) else c.b.zero(i64)


def _new_object(c: Conversion, op: Operation) -> SSAValue:
    snapshots.note_birth.run(c.b, object := _plainly(c, op))
    return object


def _found_object(c: Conversion, op: Operation) -> SSAValue:
    value = _plainly(c, op)
    if op.results[0].type == rt.ref:
        snapshots.note_use.run(c.b, value)
    return value


def _shadow(c: Conversion, op: Operation) -> SSAValue:
    snapshots.note_shadow.run(c.b, shadow := _plainly(c, op))
    return shadow


def _tape(c: Conversion, op: Operation) -> SSAValue:
    b, tape = c.b, _plainly(c, op)
    b.set(tape, Tape.IS_IN_SEGMENT, b.address(b.get(b.context, Context.SEGMENT)))
    return tape


def _effect(c: Conversion, op: Operation) -> list[SSAValue]:
    if not op.results:
        journal.number(c.b, i64, lambda: _plainly(c, op))
        return []
    if op.results[0].type != rt.ref:
        return [journal.number(c.b, c.type(op.results[0].type), lambda: _plainly(c, op))]
    snapshots.note_birth.run(c.b, text := journal.text(c.b, lambda: _plainly(c, op)))
    return [text]


def _call(c: Conversion, op: func.CallOp) -> Lowered | Sequence[Lowered] | None:
    name = op.callee.string_value()
    is_effect = c.functions.find(name, op).is_declaration and has_effects(name)
    return _effect(c, op) if is_effect else RULES[func.CallOp](c, op)


BESIDE_SEGMENTS: dict[type[Operation], Rule] = {
    **dict.fromkeys((rt.AllocOp, rt.FormatAsOp, rt.FormatOp, rt.StringOp), _new_object),
    **dict.fromkeys((rt.GlobalOp, rt.LoadOp), _found_object),
    **dict.fromkeys((rt.PrintOp, rt.SystemOp), _effect),
    rt.ShadowOp: _shadow,
    TapeOp: _tape,
    func.CallOp: _call,
}
"""The rules that replace the usual ones in a module that has segments."""
