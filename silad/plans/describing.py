"""Shapes and parameters in words, for messages."""

from collections.abc import Sequence

from silad.lowering.abi.shapes import (
    Array,
    Buffer,
    Field,
    Opaque,
    Record,
    Scalar,
    Shape,
    Signature,
    Text,
    Variant,
)
from silad.plans.results import result_shape


def spell_shape(shape: Shape) -> str:
    match shape:
        case Scalar():
            return f"u{shape.type}" if shape.unsigned else shape.type
        case Buffer():
            extents = "".join(f"{'?' if n is None else n}x" for n in shape.extents)
            return f"{shape.kind}<{extents}{spell_shape(shape.element)}>"
        case Array():
            return f"[{spell_shape(shape.element)}]"
        case Record():
            return shape.name or f"({', '.join(spell_shape(f.shape) for f in shape.fields)})"
        case Variant() | Opaque():
            return shape.name
        case Text():
            return "String"


def _spell_members(shape: Shape) -> str:
    """With the members of each struct, which are the keys that Python must give."""
    match shape:
        case Array():
            return f"[{_spell_members(shape.element)}]"
        case Record(name=None):
            return f"({', '.join(_spell_members(field.shape) for field in shape.fields)})"
        case Record():
            return f"{shape.name}{{{_spell_fields(shape.fields)}}}"
        case _:
            return spell_shape(shape)


def _spell_fields(fields: Sequence[Field]) -> str:
    return ", ".join(f"{field.name or '_'}: {_spell_members(field.shape)}" for field in fields)


def spell_signature(signature: Signature) -> str:
    return f"({_spell_fields(signature.parameters)}) -> {_spell_members(result_shape(signature))}"


def describe_shape(shape: Shape) -> str:
    if shape == Record(()):
        return "empty"
    if isinstance(shape, Scalar) and not shape.is_float:
        return "a Boolean" if shape.type == "i1" else "an integer"
    return f"of type {spell_shape(shape)}"


def describe_parameter(index: int, field: Field) -> str:
    return f"argument {index}" + (f" ('{field.name}')" if field.name else "")
