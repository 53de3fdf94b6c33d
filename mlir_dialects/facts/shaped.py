"""Tensor, memref and vector types."""

from typing import cast

from xdsl.dialects.builtin import ComplexType, MemRefType, TensorType, VectorType, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

# These are asked of most values, and `isa` is many times slower than `isinstance`.
_ARRAYS: tuple[type, ...] = (TensorType, MemRefType)
_SHAPED: tuple[type, ...] = (*_ARRAYS, VectorType)


def element_of(type: Attribute) -> Attribute:
    """The element type of a tensor or memref. Any other type is its own."""
    return cast(TensorType, type).element_type if isinstance(type, _ARRAYS) else type


def shape_of(type: Attribute) -> tuple[int, ...]:
    """The extents of a tensor, memref or vector. A scalar has none."""
    return cast(TensorType, type).get_shape() if isinstance(type, _SHAPED) else ()


def rank_of(value: SSAValue) -> int:
    return len(shape_of(value.type))


def with_element(type: Attribute, element: Attribute) -> Attribute:
    """A vector or tensor of the same shape, or in place of a scalar, the element itself."""
    if isa(type, VectorType):
        return VectorType(element, type.shape)
    return TensorType(element, type.shape) if isa(type, TensorType) else element


def mask_type(type: Attribute) -> Attribute:
    return with_element(type, i1)


def part_of(element: Attribute) -> Attribute:
    """The type of the parts of a complex number. Any other type is its own."""
    return element.element_type if isa(element, ComplexType) else element
