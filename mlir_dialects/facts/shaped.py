"""Tensor and memref types."""

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa


def element_of(type: Attribute) -> Attribute:
    """The element type of a tensor or memref. Any other type is its own."""
    return type.get_element_type() if isa(type, TensorType | MemRefType) else type
