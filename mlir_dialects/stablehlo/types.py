"""Questions about tensors and their elements, and the checks that verifiers share."""

from collections.abc import Iterable, Sequence
from enum import Flag, auto

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ComplexType,
    IntegerType,
    Signedness,
    TensorType,
)
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import element_of, part_of

Shape = tuple[int, ...]


class Kind(Flag):
    """Of an element. An integer without a sign in its type is signed."""

    BOOLEAN = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()
    COMPLEX = auto()

    INTEGER = SIGNED | UNSIGNED
    BITS = BOOLEAN | INTEGER
    INEXACT = FLOAT | COMPLEX
    NUMBER = INTEGER | INEXACT
    ANY = BOOLEAN | NUMBER


def kind_of(type: Attribute) -> Kind:
    """Of a type or its elements. It is empty for those that StableHLO does not compute with."""
    element = element_of(type)
    if isinstance(element, AnyFloat):
        return Kind.FLOAT
    if isa(element, IntegerType):
        if element.signedness.data == Signedness.UNSIGNED:
            return Kind.UNSIGNED
        return Kind.BOOLEAN if element.bitwidth == 1 else Kind.SIGNED
    if isa(element, ComplexType) and isinstance(element.element_type, AnyFloat):
        return Kind.COMPLEX
    return Kind(0)


def bits_of(element: Attribute) -> int:
    part = part_of(element)
    assert isa(part, AnyFloat | IntegerType)
    return part.bitwidth * (1 if part is element else 2)


def is_static(type: Attribute) -> bool:
    """Whether this is a tensor of numbers whose shape is known."""
    return isa(type, TensorType) and DYNAMIC_INDEX not in type.get_shape() and bool(kind_of(type))


def shape(value: SSAValue) -> Shape:
    assert isa(value.type, TensorType)
    return value.type.get_shape()


def element(value: SSAValue) -> Attribute:
    return element_of(value.type)


def other_axes(rank: int, axes: Iterable[int]) -> list[int]:
    return sorted(set(range(rank)).difference(axes))


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise VerifyException(complaint)


def require_axes(axes: Sequence[int], rank: int, what: str) -> None:
    is_valid = len(set(axes)) == len(axes) and all(0 <= axis < rank for axis in axes)
    require(is_valid, f"{what} must be distinct axes below {rank}, not {list(axes)}")


def require_count(values: Sequence[object], count: int, what: str) -> None:
    require(len(values) == count, f"expected {count} {what}, not {len(values)}")


def require_type(value: SSAValue, element: Attribute, shape: Iterable[int]) -> None:
    expected = TensorType(element, shape)
    if value.type != expected:
        raise VerifyException(f"expected {expected}, not {value.type}")


def require_signature(
    region: Region, inputs: Sequence[Attribute], outputs: Sequence[Attribute]
) -> None:
    end = region.block.last_op
    if end is None or end.name != "stablehlo.return":
        raise VerifyException("a region must end in stablehlo.return")
    for verb, found, expected in (
        ("take", region.block.arg_types, inputs),
        ("return", end.operand_types, outputs),
    ):
        if list(found) != list(expected):
            raise VerifyException(f"a region must {verb} ({', '.join(map(str, expected))})")


def scalars(values: Iterable[SSAValue]) -> list[Attribute]:
    """For each tensor, the type of one element as a tensor of rank 0."""
    return [TensorType(element(value), ()) for value in values]
