"""The size of a cell, and the views in which several indices lead to one: windows, zero strides."""

from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    FixedBitwidthType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import constant_value
from ad_dialect.traits import is_view

_WORD = 8


def bytes_of(type: Attribute) -> int:
    """The most that a cell takes in memory, on a machine of up to 64 bits."""
    if isa(type, MemRefType):
        return _WORD * (3 + 2 * type.get_num_dims())
    if isa(type, VectorType):
        # The lanes of a row are packed bit by bit, and each row is padded.
        *rows, lanes = type.get_shape() or (1,)
        lane = type.element_type
        width = lane.bitwidth if isinstance(lane, FixedBitwidthType) else 8 * _WORD
        return prod(rows) * _power_of_two((lanes * width + 7) // 8)
    if isa(type, ComplexType):
        return 2 * bytes_of(type.element_type)
    if isinstance(type, FixedBitwidthType):
        return _power_of_two((type.bitwidth + 7) // 8)
    return _WORD


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _layout_is_distinct(type: Attribute) -> bool:
    """Whether each stride is known to step over all the shorter ones."""
    if not isa(type, MemRefType) or isinstance(type.layout, NoneAttr):
        return True
    if not isinstance(type.layout, StridedLayoutAttr):
        return False
    axes = zip(type.layout.get_strides(), type.get_shape())
    # An unknown stride may be zero. An axis of one cell takes no step.
    steps = sorted((abs(stride or 0), size) for stride, size in axes if size != 1)
    reach: float = 0
    for stride, size in steps:
        if stride <= reach:
            return False
        reach += stride * (float("inf") if size == DYNAMIC_INDEX else size - 1)
    return True


def may_repeat_cells(view: Operation) -> bool:
    """Whether an op may give a view where two indices lead to one cell, unlike in its source."""
    if isinstance(view, memref.SubviewOp):
        return 0 in view.static_strides.get_values() or not all(map(constant_value, view.strides))
    if not is_view(view) or _layout_is_distinct(view.results[0].type):
        return False
    if not isinstance(view, memref.ReinterpretCastOp):
        # The other views of `memref` give each cell of their source at most one place.
        return view.dialect_name() != "memref"
    # A shadow is made with the strides of its buffer.
    model = view.strides[0].owner if view.strides else None
    if isinstance(model, memref.ExtractStridedMetaDataOp):
        pairs = zip(view.static_strides.get_values(), model.strides)
        return list(view.strides) != [stride for known, stride in pairs if known == DYNAMIC_INDEX]
    return True


def has_distinct_cells(buffer: SSAValue) -> bool:
    """Whether different indices of a memref are known to lead to different cells."""
    while not _layout_is_distinct(buffer.type):
        view = buffer.owner
        if not isinstance(view, memref.CastOp | memref.SubviewOp) or may_repeat_cells(view):
            return False
        buffer = view.operands[0]
    return True
