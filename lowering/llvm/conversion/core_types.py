"""What each type of core IR becomes."""

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    Float32Type,
    Float64Type,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.runtime import RefType
from ad_dialect.tape import TapeType
from silad.lowering.llvm.conversion.views import StaticLayout
from silad.lowering.llvm.emit.types import ptr

_WIDEST_INTEGER = 128
_MOST_LANES = 4096


def _convert(type: Attribute) -> Attribute | StaticLayout | None:
    if isinstance(type, Float32Type | Float64Type):
        return type
    if isinstance(type, IndexType):
        return i64
    if isa(type, IntegerType):
        return IntegerType(type.bitwidth) if 0 < type.bitwidth <= _WIDEST_INTEGER else None
    if isinstance(type, RefType | TapeType):
        return ptr
    if isa(type, VectorType) and type.get_num_dims() == 1 and not type.get_num_scalable_dims():
        lane = _convert(type.element_type)
        return VectorType(lane, type.get_shape()) if isinstance(lane, Attribute) else None
    if isa(type, MemRefType) and (element := _convert(type.element_type)) is not None:
        if isinstance(element, StaticLayout):
            element = VectorType(i64, [len(element.parts)])
        sizes = tuple(None if size == DYNAMIC_INDEX else size for size in type.get_shape())
        if isinstance(type.layout, NoneAttr):
            return StaticLayout(element, sizes)
        if isinstance(type.layout, StridedLayoutAttr):
            return StaticLayout(element, sizes, type.get_offset(), tuple(type.layout.get_strides()))
    return None


class TypeConverter:
    def __init__(self):
        self._converted: dict[Attribute, Attribute | StaticLayout] = {}

    def __call__(self, type: Attribute, where: Operation) -> Attribute | StaticLayout:
        if (found := self._converted.get(type)) is None:
            if isa(type, VectorType) and type.element_count() > _MOST_LANES:
                raise compile_error(where, f"a vector may have {_MOST_LANES} lanes at most")
            if (found := _convert(type)) is None:
                raise compile_error(where, f"cannot compile a value of type '{type}'")
            self._converted[type] = found
        return found


def parts_of(type: Attribute | StaticLayout) -> tuple[Attribute, ...]:
    return type.parts if isinstance(type, StaticLayout) else (type,)
