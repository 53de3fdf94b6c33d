"""Weak and unowned references."""

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import casts, weak
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.instances import target_of, weak_cell_of
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


def _to_cell(c: Context, optional: Value) -> SSAValue:
    with c.when(c.is_case(optional, "some")):
        c.returns(weak_cell_of(c.b, optional["some"].ssa))
    return c.b.null


def _from_cell(c: Context, cell: Value) -> Value:
    b = c.b
    with c.unless(c(rt.SameOp(cell.ssa, b.null))):
        target = target_of(b, cell.ssa).read(0)
        with c.unless(c(rt.SameOp(target, b.null))):
            c.returns(b.case(c.result, "some", target))
    return b.case(c.result, "none")


def _converted(
    b: ValueBuilder, value: Value, type: Type, emitter: Callable[[Context, Value], object]
) -> Value:
    call = Call(b, (), type).with_values([value])
    Context(call).run(emitter)
    return call.merged()


@lowers(weak.StoreWeakOp)
def store_weak(frame: Frame, op: weak.StoreWeakOp) -> None:
    place = frame.place(op.destination)
    cell = _converted(frame.b, frame.value(op.source), place.type, _to_cell)
    if "init" in op.flags:
        place.store(cell)
    else:
        place.replace(cell)


@lowers(weak.LoadWeakOp)
def load_weak(frame: Frame, op: weak.LoadWeakOp) -> Value:
    place = frame.place(op.operand)
    optional = _converted(frame.b, place.load(), frame.type(op.result.type), _from_cell)
    if "take" in op.flags:
        place.destroy()
    return optional


@lowers(casts.RefToUnownedOp)
def to_unowned(frame: Frame, op: casts.RefToUnownedOp) -> Value:
    b, value, type = frame.b, frame.value(op.operand), frame.type(op.result.type)
    if value.type.name != "Optional":
        return Value(type, (weak_cell_of(b, value.ssa),))
    # The result is borrowed, from the instance.
    b.destroy(cell := _converted(b, value, type, _to_cell))
    return cell


@lowers(weak.StrongCopyUnownedValueOp)
def from_unowned(frame: Frame, op: Operation) -> Value:
    b, type, cell = frame.b, frame.type(op.results[0].type), frame.value(op.operands[0])
    if type.name == "Optional":
        return _converted(b, cell, type, _from_cell)
    target = target_of(b, cell.ssa).read(0)
    b.check(~b(rt.SameOp(target, b.null)), "an unowned reference was read after its object died")
    return b.copy(Value(type, (target,)))


@lowers(weak.StrongCopyUnmanagedValueOp)
def from_unmanaged(frame: Frame, op: Operation) -> Value:
    return frame.b.copy(frame.value(op.operands[0]).as_type(frame.type(op.results[0].type)))
