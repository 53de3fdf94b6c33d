"""Emitting checks, and those that memrefs and tensors have in common."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from silad.passes.expansions.indexing import as_values, extent, mixed, shape_of

if TYPE_CHECKING:
    from xdsl.dialects import tensor

    Window = memref.SubviewOp | tensor.ExtractSliceOp | tensor.InsertSliceOp

Check = Callable[[Any], None]
"""Emits the checks of one kind of op before it."""

WRONG_SHAPE = "the result does not have the extents of its type"


def exactly(kind: rt.Checked, lhs: Expr, rhs: Expr) -> Expr:
    """Arithmetic on indices that traps if it overflows."""
    emit = lhs.emit
    operands = (emit.index_cast(value, i64) for value in (lhs, rhs))
    return emit(emit.index_cast(emit(rt.CheckedOp(kind, *operands)), INDEX))


def reach_of(size: Expr, step: Expr) -> Expr:
    """From the first of so many cells to the last."""
    if constant_value(step.value) == 1:
        return size - 1
    return exactly(rt.Checked.SMUL, size.apply(arith.MaxSIOp, 1) - 1, step)


class Checker:
    """Emits checks before one op."""

    def __init__(self, op: Operation, buffer: SSAValue):
        self.emit, self.buffer, self.shape = Emitter.before(op), buffer, shape_of(buffer.type)

    def extent(self, axis: int) -> SSAValue:
        if self.shape[axis] != DYNAMIC_INDEX:
            return self.emit.index(self.shape[axis])
        if isinstance(owner := self.buffer.owner, memref.AllocOp | memref.AllocaOp):
            # A check is only hoisted if its limit is plainly not negative.
            size = owner.dynamic_sizes[self.shape[:axis].count(DYNAMIC_INDEX)]
            return self.emit(size).apply(arith.MaxSIOp, 0).value
        if isinstance(self.buffer.type, TensorType):
            size = self.emit(extent(self.emit, self.buffer, axis))
            return size.apply(arith.MaxSIOp, 0).value
        return self.emit.value(memref.DimOp(self.buffer, self.emit.index(axis)))

    def is_inside(self, index: SSAValue, axis: int) -> Expr:
        return self.emit(arith.CmpiOp(index, self.extent(axis), "ult"))

    def check(self, condition: Expr, message: str = "index out of range") -> None:
        self.emit.insert(rt.CheckOp(condition.value, message))

    def index(self, index: SSAValue, axis: int, lanes: int = 1) -> None:
        if (known := constant_value(index)) is None or not 0 <= known < self.shape[axis]:
            self.check(self.is_inside(index, axis))
        if lanes > 1:
            self.check(self.is_inside((self.emit(index) + (lanes - 1)).value, axis))

    def access(self, indices: Sequence[SSAValue], type: Attribute | None = None) -> None:
        """A vector of the buffer's elements spreads over its last axes."""
        assert isa(self.buffer.type, MemRefType | TensorType)
        spreads = isa(type, VectorType) and type != self.buffer.type.element_type
        lanes = (1,) * len(indices) + (shape_of(type) if type and spreads else ())
        if prod(lanes[: len(lanes) - len(indices)]) > 1:
            raise compile_error(self.emit.location, "the vector has more axes than its buffer")
        for axis, index in enumerate(indices):
            self.index(index, axis, lanes[axis - len(indices)])

    def listed(self, fixed: DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]) -> list[Expr]:
        return list(map(self.emit, as_values(self.emit, mixed(fixed, dynamic))))

    def count(self, sizes: Sequence[Expr]) -> Expr:
        """The product of extents, none of which may be negative."""
        total = self.emit(self.emit.index(1))
        for size in sizes:
            self.check(size >= 0, "an extent is negative")
            total = exactly(rt.Checked.SMUL, total, size)
        return total

    def result_extent(self, result: SSAValue, axis: int, size: Expr) -> None:
        if (claimed := shape_of(result.type)[axis]) != DYNAMIC_INDEX:
            self.check(size.eq(claimed), WRONG_SHAPE)


def _plainly_fits(op: "Window", whole: SSAValue) -> bool:
    """Whether constants alone show it. A number that is not known is far below zero here."""
    lists = (each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides))
    return all(
        min(offset, size - 1, step) >= 0 and offset + (size - 1) * step < extent
        for offset, size, step, extent in zip(*lists, shape_of(whole.type))
    )


def check_window(op: "Window", whole: SSAValue) -> None:
    if _plainly_fits(op, whole):
        return
    checker = Checker(op, whole)
    offsets = checker.listed(op.static_offsets, op.offsets)
    sizes = checker.listed(op.static_sizes, op.sizes)
    steps = checker.listed(op.static_strides, op.strides)
    for axis, (offset, size, step) in enumerate(zip(offsets, sizes, steps)):
        last = offset + reach_of(size, step)
        ends = checker.is_inside(offset.value, axis) & checker.is_inside(last.value, axis)
        checker.check(size.eq(0) | (size > 0) & ends)


def check_expansion(op: "memref.ExpandShapeOp | tensor.ExpandShapeOp") -> None:
    """The op itself compares the products with the old extents."""
    checker = Checker(op, op.src)
    if given := op.operands[1:]:
        checker.count(checker.listed(op.static_output_shape, given))
