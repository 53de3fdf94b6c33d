"""From the offset of a number in an object, in bytes, to its index in a buffer of such numbers."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import FixedBitwidthType, f32, f64, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.constants import integer
from silad.passes.editing import erase, replace

SIZES: dict[Attribute, int] = {f32: 4, f64: 8, i32: 4, i64: 8}
_DEEPEST_SUM = 4


class NumberAccess(NamedTuple):
    object: SSAValue
    offset: SSAValue
    type: Attribute

    @staticmethod
    def of(op: Operation) -> "NumberAccess | None":
        if type(op) is rt.LoadOp:
            element = op.result.type
        elif type(op) is rt.StoreOp:
            element = op.value.type
        else:
            return None
        return NumberAccess(op.object, op.offset, element) if element in SIZES else None

    @property
    def is_aligned(self) -> bool:
        return is_multiple(self.offset, SIZES[self.type])


def is_multiple(offset: SSAValue, size: int, depth: int = _DEEPEST_SUM) -> bool:
    """Whether an offset is a sum of constants and of products that `size` divides."""
    op = offset.owner
    if type(op) is arith.AddiOp and depth:
        return all(is_multiple(term, size, depth - 1) for term in op.operands)
    factor = integer(op.rhs if type(op) is arith.MuliOp else offset)
    return factor is not None and factor % size == 0


def quotient(offset: SSAValue, size: int, emit: Emitter) -> SSAValue:
    """`offset / size` as an index, for an offset that `is_multiple` accepts."""
    op = offset.owner
    if type(op) is arith.AddiOp:
        return (emit(quotient(op.lhs, size, emit)) + quotient(op.rhs, size, emit)).value
    if type(op) is not arith.MuliOp:
        return emit.index((integer(offset) or 0) // size)
    index, factor = emit.index_cast(op.lhs, INDEX), (integer(op.rhs) or 0) // size
    return index if factor == 1 else (emit(index) * factor).value


def access_buffer_instead(op: Operation, access: NumberAccess, buffer: SSAValue) -> None:
    """Replaces an aligned `rt.load` or `rt.store` by the same access of `buffer`."""
    emit = Emitter.before(op)
    index = quotient(access.offset, SIZES[access.type], emit)
    if op.results:
        replace(op, emit.insert(memref.LoadOp.get(buffer, [index])).results)
    else:
        replace(op, emit.insert(memref.StoreOp.get(op.operands[0], buffer, [index])).results)


def copy_in_a_loop(copy: rt.CopyOp) -> scf.ForOp:
    """Replaces a copy by a load and a store of each number."""
    element = copy.element
    assert isinstance(element, FixedBitwidthType)

    def move(emit: Emitter, counter: SSAValue, _: Sequence[SSAValue]) -> None:
        distance = emit(counter) * element.size
        read, written = distance + copy.source_offset, distance + copy.target_offset
        value = emit.value(rt.LoadOp(copy.source, read.value, element))
        emit.insert(rt.StoreOp(value, copy.target, written.value))

    emit = Emitter.before(copy)
    loop = emit.loop(emit.i64(0), copy.count, move)
    erase(copy)
    return loop
