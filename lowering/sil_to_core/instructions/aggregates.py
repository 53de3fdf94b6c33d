"""Literals, tuples, structs and enums."""

from xdsl.ir import Operation

from sil_dialect import types as sil
from sil_dialect.ops import aggregates, literals
from silad.lowering.sil_to_core.differentiation.manifolds import constructed, stored_property
from silad.lowering.sil_to_core.differentiation.stopping import (
    from_property,
    into_property,
    property_place,
)
from silad.lowering.sil_to_core.instructions.noncopyable import assembled, field_of
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.bindings import leaf_binding
from silad.lowering.swift_base.building.existentials import metatype_value
from silad.lowering.swift_base.building.instances import instance_field
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.model.boundary import is_inline_array
from silad.lowering.swift_base.model.leaves import UNCOUNTED, odd_width
from silad.lowering.swift_base.model.literals import NumberLiteral, TextLiteral
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.values import Static, Value, split


@lowers(literals.IntegerLiteralOp, literals.FloatLiteralOp)
def number(frame: Frame, op: literals.IntegerLiteralOp | literals.FloatLiteralOp) -> Value:
    type = frame.type(op.result.type)
    exact = op.value.data if isinstance(op, literals.IntegerLiteralOp) else op.value
    if type.counted:
        return Value(type, (Static(NumberLiteral(exact, str(exact) == "-0.0"), type),))
    if isinstance(type.swift, sil.BuiltinType) and (width := odd_width(type.swift.identifier)):
        exact %= 2**width
    return frame.b.make(type, exact if isinstance(exact, int) else float(exact))


@lowers(literals.StringLiteralOp)
def string(frame: Frame, op: literals.StringLiteralOp) -> Value:
    type = frame.type(op.result.type)
    text = Static(TextLiteral(op.value.data), frame.b.types.raw(UNCOUNTED))
    return frame.b.make(type, text, 0, leaf_binding("i8"))


@lowers(literals.UndefOp)
def undefined(frame: Frame, op: literals.UndefOp) -> Value | Place:
    type = frame.type(op.result.type)
    return (
        frame.b.variable(type.arguments[0])
        if type.kind is TypeKind.ADDRESS
        else frame.b.zeros(type)
    )


@lowers(literals.MetatypeOp)
def metatype(frame: Frame, op: literals.MetatypeOp) -> Value:
    b, type = frame.b, frame.type(written := op.result.type)
    if not type.leaves:
        return Value(type, ())
    if type.arguments[0].kind is TypeKind.OPENED:
        return Value(type, (frame.opened[type.opened[0]],))
    if isinstance(written, sil.MetatypeType) and isinstance(written.instance, sil.ModifiedType):
        receiver = frame.value(frame.body.order[0].args[-1])
        is_static = receiver.type.kind is TypeKind.METATYPE
        return Value(type, (receiver.ssa if is_static else b.tag_of(receiver.ssa),))
    return metatype_value(b, type)


@lowers(aggregates.TupleOp, aggregates.StructOp)
def aggregate(frame: Frame, op: Operation) -> Value:
    b, type = frame.b, frame.type(op.results[0].type)
    parts = [frame.value(operand) for operand in op.operands]
    if type.is_users:
        parts = [into_property(b, field, part) for field, part in zip(type.fields, parts)]
    return (
        assembled(b, type, parts) if type.has_value_deinit else constructed(b, b.make(type, parts))
    )


@lowers(aggregates.TupleExtractOp)
def tuple_extract(frame: Frame, op: aggregates.TupleExtractOp) -> Value:
    return frame.value(op.operand)[op.index.data]


@lowers(aggregates.StructExtractOp)
def struct_extract(frame: Frame, op: aggregates.StructExtractOp) -> Value | Place:
    """The one field of a number or an array is the value itself. A place stands for a pointer."""
    if isinstance(pointee := frame.meanings[op.operand], Place):
        return pointee
    value = frame.value(op.operand)
    if value.type.kind is TypeKind.PRIMITIVE:
        return value.as_type(frame.type(op.result.type))
    name = op.field.identifier
    held = (
        instance_field(frame.b, value, name).load() if value.type.has_value_deinit else value[name]
    )
    return from_property(frame.b, value.type.field(name), held)


@lowers(aggregates.DestructureTupleOp, aggregates.DestructureStructOp)
def destructure(frame: Frame, op: Operation) -> None:
    types = [frame.type(result.type) for result in op.results]
    whole = frame.value(op.operands[0])
    if whole.type.has_value_deinit:
        parts = [instance_field(frame.b, whole, index).take() for index in range(len(types))]
        frame.b.release(whole.ssa)
    else:
        parts = split(whole.atoms, types)
    if whole.type.is_users:
        parts = [from_property(frame.b, *pair) for pair in zip(whole.type.fields, parts)]
    frame.meanings.update(zip(op.results, parts))


@lowers(aggregates.TupleElementAddrOp)
def tuple_element(frame: Frame, op: aggregates.TupleElementAddrOp) -> Place:
    return frame.place(op.operand)[op.index.data]


@lowers(aggregates.StructElementAddrOp)
def struct_element(frame: Frame, op: aggregates.StructElementAddrOp) -> Place:
    place, name = frame.place(op.operand), op.field.identifier
    if place.type.kind is TypeKind.PRIMITIVE:
        return place.part(frame.pointee(op.result), 0)
    if is_inline_array(place.type):
        return place
    field = place.type.field(name)
    part = field_of(place, name) if place.type.has_value_deinit else place[name]
    return property_place(stored_property(part, place.type, field), field)


@lowers(aggregates.RefTailAddrOp)
def first_element(frame: Frame, op: aggregates.RefTailAddrOp) -> Place:
    return Memory(frame.b, frame.type(op.element), frame.value(op.operand).ssa)


@lowers(aggregates.EnumOp)
def enum(frame: Frame, op: aggregates.EnumOp) -> Value:
    payload = op.payload and frame.value(op.payload)
    return frame.b.case(frame.type(op.result.type), op.case.identifier, payload)


@lowers(aggregates.UncheckedEnumDataOp)
def enum_data(frame: Frame, op: aggregates.UncheckedEnumDataOp) -> Value:
    return frame.value(op.operand)[op.case.identifier]


@lowers(aggregates.InitEnumDataAddrOp, aggregates.UncheckedTakeEnumDataAddrOp)
def enum_data_address(frame: Frame, op: aggregates.PayloadAddress) -> Place:
    return frame.place(op.operand)[op.case.identifier]


@lowers(aggregates.InjectEnumAddrOp)
def inject_enum(frame: Frame, op: aggregates.InjectEnumAddrOp) -> None:
    b, place, name = frame.b, frame.place(op.operand), op.case.identifier
    field = place.type.field(name)
    for leaf, atom in enumerate(b.case(place.type, name, b.zeros(field.type)).atoms):
        if not field.start <= leaf < field.stop:
            place.write(leaf, atom)


@lowers(aggregates.SelectEnumOp, aggregates.SelectEnumAddrOp)
def select_enum(frame: Frame, op: aggregates.SelectEnumOp | aggregates.SelectEnumAddrOp) -> Value:
    b, enum = frame.b, frame.meanings[op.operand]
    type = enum.type if isinstance(enum, Place) else frame.value(op.operand).type
    tag = b.dynamic(enum.read(0)) if isinstance(enum, Place) else frame.value(op.operand).ssa
    *choices, result = map(frame.value, op.choices)
    for case, choice in zip(op.cases, choices):
        chosen = b(b.equals(tag, type.index(case.identifier)))
        pairs = zip(map(b.dynamic, choice.atoms), map(b.dynamic, result.atoms))
        result = b.make(result.type, [chosen.select(x, y) for x, y in pairs])
    return result
