"""The `memref` views that see past a buffer's type to its layout."""

from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import MemRefType, StridedLayoutAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import View


def _has_dynamic_layout(type: Attribute) -> bool:
    layout = type.layout if isa(type, MemRefType) else None
    if not isinstance(layout, StridedLayoutAttr):
        return False
    return None in (layout.get_offset(), *layout.get_strides())


class FromBase(View):
    """These count cells from a buffer's base, so its shadow needs the same offset and strides."""

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        super().linearize(op, lin)
        buffer = op.operands[0]
        if isinstance(buffer.owner, memref.CastOp) and not isa(buffer.type, MemRefType):
            buffer = buffer.owner.source
        if op.results[0].first_use is None or not _has_dynamic_layout(buffer.type):
            return
        emit, shadow = lin.primal, lin.tangent(buffer)
        if shadow.owner in lin.backward_only:
            return
        own, other = (emit.insert(memref.ExtractStridedMetaDataOp(b)) for b in (buffer, shadow))
        is_alike = emit(own.offset).eq(other.offset)
        for size, stride, other_stride in zip(own.sizes, own.strides, other.strides):
            is_alike &= emit(stride).eq(other_stride) | (emit(size) <= 1)
        for size in own.sizes:
            is_alike |= emit(size).eq(0)
        reason = "a buffer that is reinterpreted needs a shadow with the same offset and strides"
        emit.insert(cf.AssertOp(is_alike.value, reason))
