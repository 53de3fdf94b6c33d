"""Emits core IR that counts the references among leaves, and reaches the elements of arrays."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType, IntegerType, f32, f64, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr, Value
from silad.lowering.abi.shapes import REF, Shape, leaves, pack

Leaves = Sequence[SSAValue]

_NAMED_TYPES: dict[str, Attribute] = {"f32": f32, "f64": f64, "index": IndexType(), REF: rt.ref}


def leaf_type(leaf: str) -> Attribute:
    """The type of a leaf that can be stored in an object."""
    return _NAMED_TYPES.get(leaf) or IntegerType(int(leaf.removeprefix("i")))


def retain(emit: Emitter, values: Leaves) -> None:
    for value in values:
        if value.type == rt.ref:
            emit.insert(rt.RetainOp(value))


def release(emit: Emitter, values: Leaves) -> None:
    for value in values:
        if value.type == rt.ref:
            emit.insert(rt.ReleaseOp(value))


class Elements:
    """The elements of an array, or the cells of a shadow that stand for them."""

    def __init__(self, element: Shape, array: SSAValue) -> None:
        self.array = array
        self.leaves = leaves(element)
        self._offsets, self._stride = pack(self.leaves)

    def _offset(self, emit: Emitter, index: SSAValue, leaf: int) -> SSAValue:
        start = emit(index) * self._stride
        return (start + self._offsets[leaf] if self._offsets[leaf] else start).value

    def load(self, emit: Emitter, index: SSAValue, leaf: int) -> SSAValue:
        offset = self._offset(emit, index, leaf)
        return emit.value(rt.LoadOp(self.array, offset, leaf_type(self.leaves[leaf])))

    def store(self, emit: Emitter, index: SSAValue, leaf: int, value: SSAValue) -> None:
        emit.insert(rt.StoreOp(value, self.array, self._offset(emit, index, leaf)))

    def load_all(self, emit: Emitter, index: SSAValue) -> list[SSAValue]:
        return [self.load(emit, index, leaf) for leaf in range(len(self.leaves))]


def length_of(emit: Emitter, array: SSAValue) -> Expr:
    return emit(rt.LengthOp(array))


def repeat(emit: Emitter, count: Value, body: Callable[[Emitter, SSAValue], None]) -> None:
    """`body` gets an `i64` counter."""
    stop = emit.index_cast(count, IndexType())
    emit.loop(emit.index(0), stop, lambda inner, i, _: body(inner, inner.index_cast(i, i64)))
