"""The `ad-check-bounds` pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects import affine, arith, memref, tensor, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerType,
    MemRefType,
    ModuleOp,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.expansions.indexing import apply_map
from ad_dialect.support.emit import Emitter, Expr, constant_value

IN_BOUNDS = "ad.in_bounds"
"""Marks an access that needs no check."""


_EXACT = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


def _assume_exact(index: SSAValue) -> None:
    """Marks the sums and products that make an index as not wrapping, so that they are affine."""
    pending = [index]
    while pending:
        op = pending.pop().owner
        if (
            isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp)
            and not op.overflow_flags.data
        ):
            op.overflow_flags = _EXACT
            pending += op.operands


class _Checker:
    """Emits checks before one op."""

    def __init__(self, op: Operation, buffer: SSAValue):
        assert isa(buffer.type, MemRefType | TensorType)
        self.emit, self.buffer, self.shape = Emitter.before(op), buffer, buffer.type.get_shape()
        self.element = buffer.type.element_type

    def extent(self, axis: int) -> SSAValue:
        if self.shape[axis] != DYNAMIC_INDEX:
            return self.emit.index(self.shape[axis])
        if isinstance(owner := self.buffer.owner, memref.AllocOp | memref.AllocaOp):
            # A check is only hoisted if its limit is plainly not negative.
            size = owner.dynamic_sizes[self.shape[:axis].count(DYNAMIC_INDEX)]
            return self.emit(size).apply(arith.MaxSIOp, 0).value
        if isinstance(self.buffer.type, TensorType):
            size = self.emit(tensor.DimOp(self.buffer, self.emit.index(axis)))
            return size.apply(arith.MaxSIOp, 0).value
        return self.emit.value(memref.DimOp(self.buffer, self.emit.index(axis)))

    def is_inside(self, index: SSAValue, axis: int) -> Expr:
        _assume_exact(index)
        return self.emit(arith.CmpiOp(index, self.extent(axis), "ult"))

    def check(self, condition: Expr) -> None:
        self.emit.insert(rt.CheckOp(condition.value, "index out of range"))

    def indices(self, indices: Sequence[SSAValue]) -> None:
        for axis, index in enumerate(indices):
            if (known := constant_value(index)) is None or not 0 <= known < self.shape[axis]:
                self.check(self.is_inside(index, axis))

    def access(self, indices: Sequence[SSAValue], type: Attribute) -> None:
        """A vector of the buffer's elements spreads over its last axes."""
        self.indices(indices)
        if isa(type, VectorType) and type != self.element:
            for axis, size in zip(reversed(range(len(indices))), reversed(type.get_shape())):
                last = self.emit(indices[axis]) + (size - 1)
                self.check(self.is_inside(last.value, axis))

    def listed(self, fixed: DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]) -> list[Expr]:
        rest, emit = iter(dynamic), self.emit
        values = map(int, fixed.get_values())
        return [emit(next(rest) if x == DYNAMIC_INDEX else emit.index(x)) for x in values]


def _check_memref(op: memref.LoadOp | memref.StoreOp) -> None:
    _Checker(op, op.memref).indices(op.indices)


def _check_tensor(op: tensor.ExtractOp | tensor.InsertOp) -> None:
    _Checker(op, op.tensor if isinstance(op, tensor.ExtractOp) else op.dest).indices(op.indices)


def _accessed_type(op: Operation) -> Attribute:
    return (op.results or op.operands)[0].type


def _check_vector(op: vector.LoadOp | vector.StoreOp) -> None:
    _Checker(op, op.base).access(op.indices, _accessed_type(op))


def _check_affine(
    op: affine.LoadOp | affine.StoreOp | affine.VectorLoadOp | affine.VectorStoreOp,
) -> None:
    checker = _Checker(op, op.memref)
    checker.access(apply_map(checker.emit, op.map.data, op.indices), _accessed_type(op))


def _check_window(op: memref.SubviewOp | tensor.ExtractSliceOp | tensor.InsertSliceOp) -> None:
    checker = _Checker(op, op.dest if isinstance(op, tensor.InsertSliceOp) else op.source)
    offsets = checker.listed(op.static_offsets, op.offsets)
    sizes = checker.listed(op.static_sizes, op.sizes)
    steps = checker.listed(op.static_strides, op.strides)
    for axis, (offset, size, step) in enumerate(zip(offsets, sizes, steps)):
        last = offset + (size - 1) * step
        ends = checker.is_inside(offset.value, axis) & checker.is_inside(last.value, axis)
        checker.check(size.eq(0) | (size > 0) & ends)


_CHECKS: dict[type[Operation], Callable[[Any], None]] = {
    **dict.fromkeys((memref.LoadOp, memref.StoreOp), _check_memref),
    **dict.fromkeys((affine.LoadOp, affine.StoreOp), _check_affine),
    **dict.fromkeys((affine.VectorLoadOp, affine.VectorStoreOp), _check_affine),
    **dict.fromkeys((tensor.ExtractOp, tensor.InsertOp), _check_tensor),
    **dict.fromkeys((vector.LoadOp, vector.StoreOp), _check_vector),
    **dict.fromkeys((memref.SubviewOp, tensor.ExtractSliceOp, tensor.InsertSliceOp), _check_window),
}


@dataclass(frozen=True)
class CheckBoundsPass(ModulePass):
    """
    Puts an `rt.check` before each access to a cell or a slice of a memref or tensor, which traps if
    an index is out of range. `ad-hoist` moves such checks out of counted loops. The arithmetic that
    computes an index is taken not to overflow 64 bits.
    """

    name = "ad-check-bounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for access in list(op.walk()):
            if (check := _CHECKS.get(type(access))) and IN_BOUNDS not in access.attributes:
                check(access)
