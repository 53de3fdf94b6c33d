"""The `memref` views that see past a buffer's type, to its layout or to its bytes."""

from collections.abc import Iterator
from math import prod

from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    FixedBitwidthType,
    MemRefType,
    StridedLayoutAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.support.emit import constant_value
from passes.engine.facts import Facts
from passes.engine.interfaces import Rules
from passes.engine.linearize import Linearizer
from passes.engine.simple_rules import Load, View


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


def _scalars(view: memref.ViewOp) -> tuple[Attribute, int]:
    """The type of the numbers in a view, and how many it has at least."""
    type, count = view.result.type, 1
    while isa(type, MemRefType | VectorType):
        count *= prod(n for n in type.get_shape() if n != DYNAMIC_INDEX)
        type = type.element_type
    return (type.element_type, 2 * count) if isa(type, ComplexType) else (type, count)


def _surely_overlap(a: memref.ViewOp, b: memref.ViewOp) -> bool:
    start, other_start = constant_value(a.byte_shift), constant_value(b.byte_shift)
    if start is None or other_start is None:
        return a.byte_shift is b.byte_shift
    type, count = _scalars(a if start < other_start else b)
    size = type.size if isinstance(type, FixedBitwidthType) else 1
    return abs(start - other_start) < count * size


def _loads_of_other_bits(first: memref.ViewOp, rules: Rules) -> Iterator[Operation]:
    """
    The loads from views of one buffer that follow a write through a view of another type. Only one
    of the views reports them. Bytes that are written again before they are read are merely reused.
    """
    users = (use.operation for use in first.source.uses)
    if next(user for user in users if isinstance(user, memref.ViewOp)) is not first:
        return
    users = (use.operation for use in first.source.uses)
    views: dict[SSAValue, memref.ViewOp] = {
        user.result: user for user in users if isinstance(user, memref.ViewOp)
    }
    region = first.source.owner.parent_region()
    if region is None or len({_scalars(view)[0] for view in views.values()}) == 1:
        return
    written: dict[memref.ViewOp, None] = {}
    for op in region.walk():
        for view in (views[operand] for operand in op.operands if operand in views):
            if isinstance(rules.of(op), Load):
                last = next((w for w in reversed(written) if _surely_overlap(w, view)), view)
                if _scalars(last)[0] != _scalars(view)[0]:
                    yield op
            else:
                written.pop(view, None)
                written[view] = None


class OfBytes(View):
    def describe(self, op: Operation, facts: Facts) -> None:
        assert isinstance(op, memref.ViewOp)
        super().describe(op, facts)
        for load in _loads_of_other_bits(op, facts.rules):
            facts.flows_between([op.result], load.results)

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        assert isinstance(op, memref.ViewOp)
        super().linearize(op, lin)
        for load in _loads_of_other_bits(op, lin.rules):
            if lin.activity.is_active(load.results[0]):
                lin.refuse(load, "differentiated memory is read as another type than was written")
