"""
Class instances: the tag of the class, then the fields, inherited ones first.

A weak or unowned reference is a counted one to a *cell*, which points at the instance for as long
as that lives. In a program that finalizes, an instance holds its cell before its fields.
"""

from xdsl.ir import SSAValue

from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.builder import PAYLOAD, ValueBuilder
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.model.leaves import UNCOUNTED, pack
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


class MustFinalize(Exception):
    """The program can observe when an instance dies, so lowering has to start again."""


def _hidden(type: Type) -> tuple[str, ...]:
    return (REF,) if type.table.finalizes else ()


def field_offsets(type: Type) -> tuple[int, ...]:
    hidden = _hidden(type)
    return pack(hidden + type.field_leaves, PAYLOAD)[0][len(hidden) :]


def instance_field(b: ValueBuilder, instance: Value, name: str | int) -> Memory:
    field, offsets = instance.type.field(name), field_offsets(instance.type)
    return Memory(b, field.type, instance.ssa, 0, offsets[field.start : field.stop])


def weak_cell_of(b: ValueBuilder, instance: SSAValue) -> SSAValue:
    if not b.types.finalizes:
        raise MustFinalize
    return Memory(b, b.types.raw(REF), instance, PAYLOAD).read(0)


def target_of(b: ValueBuilder, cell: SSAValue) -> Memory:
    return Memory(b, b.types.raw(UNCOUNTED), cell)


def new_instance(b: ValueBuilder, type: Type) -> Value:
    if not b.types.finalizes and _has_deinit(b, type):
        raise MustFinalize
    object = b.allocate(_hidden(type) + type.field_leaves, b.program.dynamic_types.tag(type))
    instance = Value(type, (object,))
    if b.types.finalizes:
        target_of(b, cell := b.allocate([UNCOUNTED])).write(0, object)
        Memory(b, b.types.raw(REF), object, PAYLOAD).write(0, cell)
    forget_fields(b, instance)
    return instance


def forget_fields(b: ValueBuilder, instance: Value) -> None:
    for index in range(len(instance.type.fields)):
        instance_field(b, instance, index).forget()


def _has_deinit(b: ValueBuilder, type: Type) -> bool:
    inherited = type.superclass is not None and _has_deinit(b, type.superclass)
    return inherited or type.has_value_deinit or b.program.source.has_deinit_body(type.name)
