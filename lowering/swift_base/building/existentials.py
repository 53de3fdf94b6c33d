"""
Values whose type only a run knows.

An existential is a reference to an object that begins with the tag of the type inside: a class
instance itself, or else a box that is never changed once it is filled.
"""

from __future__ import annotations

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from sil_dialect import types as sil
from silad.lowering.swift_base.building.builder import PAYLOAD, ValueBuilder
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value

_MARKERS = ("Copyable", "Escapable", "Sendable")


def type_tag(b: ValueBuilder, type: Type) -> SSAValue:
    return b.constant(b.program.dynamic_types.tag(type), i32)


def metatype_value(b: ValueBuilder, metatype: Type) -> Value:
    return Value(metatype, (type_tag(b, metatype.arguments[0]),) if metatype.leaves else ())


def new_box(b: ValueBuilder, type: Type) -> Memory:
    """An uninitialized box for a type that is not tagged itself."""
    payload = Memory(b, type, b.allocate(type.leaves, b.program.dynamic_types.tag(type)), PAYLOAD)
    payload.forget()
    return payload


def box(b: ValueBuilder, value: Value, existential: Type) -> Value:
    """Moves an owned value into an existential."""
    if value.type.is_tagged:
        return Value(existential, value.atoms)
    payload = new_box(b, value.type)
    payload.store(value)
    return Value(existential, (payload.object,))


def unbox(b: ValueBuilder, existential: Value, type: Type) -> Value:
    """What an existential of this dynamic type holds, borrowed."""
    if type.is_tagged:
        return Value(type, existential.atoms)
    return Memory(b, type, existential.ssa, PAYLOAD).load()


def is_instance(type: Type, target: Type) -> bool:
    """Whether a value whose dynamic type is `type` is also a `target`."""
    if isinstance(target.swift, sil.ExistentialType):
        return all(is_instance(type, member) for member in target.arguments)
    if target.name in _MARKERS or isinstance(target.swift, sil.ModifiedType):
        return True
    if target.name == "AnyObject":
        return type.is_tagged
    if target.name and type.table.context.kind(target.swift) == "protocol":
        return type.conforms(target.name)
    return type.inherits(target) or (type.is_tuple and _unlabelled(type) is _unlabelled(target))


def _unlabelled(type: Type) -> Type:
    return type.table.tuple(*map(_unlabelled, type.arguments)) if type.is_tuple else type
