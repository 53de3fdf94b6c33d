"""Where Swift puts the parts of a value, for the types that it lays out as silad does."""

from typing import NamedTuple

from silad.lowering.abi.shapes import LEAF_BYTES, round_up
from silad.lowering.swift_base.model.boundary import is_array, is_inline_array
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported

NUMBER_LEAVES = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")
_MAX_ALIGNMENT = 16


class SwiftLayout(NamedTuple):
    offsets: tuple[int, ...]
    """Of each leaf."""
    size: int
    alignment: int

    @property
    def stride(self) -> int:
        return max(1, round_up(self.size, self.alignment))


def _in_swift(type: Type) -> SwiftLayout | None:
    """None for what Swift packs in its own way, such as an enum, a string or a closure."""
    is_number = type.kind is TypeKind.PRIMITIVE and any(type.leaves == (x,) for x in NUMBER_LEAVES)
    if is_number or is_array(type) or (type.kind is TypeKind.CLASS and not type.has_value_deinit):
        return SwiftLayout((0,), LEAF_BYTES[type.leaves[0]], LEAF_BYTES[type.leaves[0]])
    is_vector = type.name.removeprefix("SIMD").isdigit() and not type.is_users
    is_record = type.is_own or type.is_tuple or is_inline_array(type) or is_vector
    if type.kind is not TypeKind.RECORD or not is_record:
        return None
    offsets, size, alignment = list[int](), 0, 1
    for field in type.fields:
        if (part := _in_swift(field.type)) is None:
            return None
        start = round_up(size, part.alignment)
        offsets += (start + offset for offset in part.offsets)
        size = start + (part.stride if is_inline_array(type) else part.size)
        alignment = max(alignment, part.alignment)
    if is_vector:
        size = 1 << (size - 1).bit_length()
        alignment = min(size, _MAX_ALIGNMENT)
    return SwiftLayout(tuple(offsets), size, alignment)


def shared_layout(type: Type) -> SwiftLayout | None:
    layout = _in_swift(type)
    is_same = layout and (layout.offsets, layout.stride) == (type.offsets, type.stride)
    return layout if is_same else None


def require_shared_layout(type: Type) -> SwiftLayout:
    if (layout := shared_layout(type)) is None:
        raise Unsupported(f"the bytes of '{type}' are not laid out as in Swift")
    return layout
