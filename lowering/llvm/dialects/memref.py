"""Loads, stores and copies, and questions about a buffer."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD
from silad.lowering.llvm.conversion import views
from silad.lowering.llvm.conversion.views import cell_class
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.runtime import traps


@lowers(memref.LoadOp)
def load(c: Conversion, op: memref.LoadOp) -> Lowered | list[Lowered]:
    b, view = c.b, c.view(op.memref)
    address = view.address(b, c.each(op.indices))
    if not isinstance(op.result_types[0], MemRefType):
        return b.load(address, view.element, cell_class(view.element))
    types = enumerate(c.parts(op.result_types))
    return c.join(op.result_types, [b.load(b.offset(address, WORD * i), type) for i, type in types])


@lowers(memref.StoreOp)
def store(c: Conversion, op: memref.StoreOp) -> None:
    b, view = c.b, c.view(op.memref)
    address = view.address(b, c.each(op.indices))
    if not isinstance(op.value.type, MemRefType):
        b.store(address, c[op.value], cell_class(view.element))
        return
    for index, part in enumerate(c.split([op.value])):
        b.store(b.offset(address, WORD * index), part)


@lowers(memref.CopyOp)
def copy(c: Conversion, op: memref.CopyOp) -> None:
    source, target = c.view(op.source), c.view(op.destination)
    for x, y in zip(source.sizes, target.sizes):
        c.require_equal(x, y, "cannot copy between buffers of different extents")
    traps.spend_on_copy(c.b, source.byte_count(c.b))
    views.copy(c.b, source, target)


@lowers(memref.DimOp)
def dim(c: Conversion, op: memref.DimOp) -> SSAValue:
    b, sizes, axis = c.b, c.view(op.source).sizes, c.integer(op.index)
    if isinstance(axis, int) and 0 <= axis < len(sizes):
        return b.value(sizes[axis])
    c.require(b.compare("ult", axis, len(sizes)), "the buffer has no such dimension")
    result = b.constant(0)
    for candidate, size in enumerate(sizes):
        result = b.select(b.compare("eq", axis, candidate), size, result)
    return result


@lowers(memref.RankOp)
def rank(c: Conversion, op: memref.RankOp) -> SSAValue:
    return c.b.constant(len(c.view(op.source).sizes))


@lowers(memref.ExtractAlignedPointerAsIndexOp)
def pointer_as_index(c: Conversion, op: memref.ExtractAlignedPointerAsIndexOp) -> SSAValue:
    return c.b.address(c.view(op.source).base)
