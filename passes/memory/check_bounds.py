"""The `ad-check-bounds` pass."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from xdsl.context import Context
from xdsl.dialects import affine, arith, bufferization, memref, tensor, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerType,
    MemRefType,
    ModuleOp,
    TensorType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.passes import ModulePass
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import INDEX, Emitter, Expr, constant_value
from ad_dialect.traits import is_view
from silad.passes.analysis.layouts import bytes_of
from silad.passes.analysis.views import view_chain
from silad.passes.expansions.addresses import cell_range
from silad.passes.expansions.indexing import apply_map, as_values, mixed, read, shape_of
from silad.passes.expansions.table import Expansion, expand_all
from silad.passes.expansions.vector import VECTOR

IN_BOUNDS = "ad.in_bounds"
"""Marks an access that needs no check."""

_LARGEST_INDEX = 2**63 - 1
_WRAPS = arith.IntegerOverflowAttr([])
_SIGNED = {
    arith.AddiOp: rt.Checked.SADD,
    arith.SubiOp: rt.Checked.SSUB,
    arith.MuliOp: rt.Checked.SMUL,
}
_OUTSIDE = "the view reaches outside its buffer"
_WRONG_SHAPE = "the result does not have the extents of its type"


def _distrust_flags(access: Operation, plain: set[Operation]) -> None:
    """
    An overflow that was promised not to happen would void the check of an index. So 64 bits wrap,
    which costs nothing, and a narrower signed overflow traps. `plain` collects the ops that rest
    on no such promise.
    """
    promises: list[tuple[rt.Checked, SSAValue, SSAValue]] = []
    pending = [operand for operand in access.operands if operand.type == INDEX]
    seen: set[Operation] = set()
    while pending:
        op = pending.pop().owner
        if not isinstance(op, Operation) or op in seen or op in plain:
            continue
        # The side that a `select` does not choose may overflow.
        if op.dialect_name() != "arith" or isinstance(op, arith.SelectOp):
            continue
        seen.add(op)
        pending += op.operands
        if isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp) and op.overflow_flags.data:
            is_narrow = isinstance(op.result.type, IntegerType) and op.result.type != i64
            if is_narrow and arith.IntegerOverflowFlag.NSW in op.overflow_flags.data:
                promises.append((_SIGNED[type(op)], op.lhs, op.rhs))
            else:
                op.overflow_flags = _WRAPS
    for promise in reversed(promises):
        Emitter.before(access).insert(rt.CheckedOp(*promise))
    if not promises:
        plain |= seen


def _exactly(kind: rt.Checked, lhs: Expr, rhs: Expr) -> Expr:
    """Arithmetic on indices that traps if it overflows."""
    emit = lhs.emit
    operands = (emit.index_cast(value, i64) for value in (lhs, rhs))
    return emit(emit.index_cast(emit(rt.CheckedOp(kind, *operands)), INDEX))


def _reach(size: Expr, step: Expr) -> Expr:
    """From the first of so many cells to the last."""
    if constant_value(step.value) == 1:
        return size - 1
    return _exactly(rt.Checked.SMUL, size.apply(arith.MaxSIOp, 1) - 1, step)


class _Checker:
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
            size = self.emit(tensor.DimOp(self.buffer, self.emit.index(axis)))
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
            total = _exactly(rt.Checked.SMUL, total, size)
        return total

    def result_extent(self, result: SSAValue, axis: int, size: Expr) -> None:
        if (claimed := shape_of(result.type)[axis]) != DYNAMIC_INDEX:
            self.check(size.eq(claimed), _WRONG_SHAPE)


def _check_memref(op: memref.LoadOp | memref.StoreOp | memref.AtomicRMWOp) -> None:
    _Checker(op, op.memref).access(op.indices)


def _check_tensor(op: tensor.ExtractOp | tensor.InsertOp) -> None:
    _Checker(op, op.tensor if isinstance(op, tensor.ExtractOp) else op.dest).access(op.indices)


def _accessed_type(op: Operation) -> Attribute:
    return (op.results or op.operands)[0].type


def _check_vector(op: vector.LoadOp | vector.StoreOp) -> None:
    _Checker(op, op.base).access(op.indices, _accessed_type(op))


def _check_affine(
    op: affine.LoadOp | affine.StoreOp | affine.VectorLoadOp | affine.VectorStoreOp,
) -> None:
    checker = _Checker(op, op.memref)
    checker.access(apply_map(checker.emit, op.map.data, op.indices), _accessed_type(op))


def _check_transfer(op: vector.TransferReadOp | vector.TransferWriteOp) -> None:
    """On an axis that is not `in_bounds`, the op itself leaves out the lanes past the end."""
    checker = _Checker(op, op.source)
    shape = shape_of((op.result if isinstance(op, vector.TransferReadOp) else op.vector).type)
    spread = {
        expr.position: (lanes, bool(flag.value.data))
        for expr, lanes, flag in zip(op.permutation_map.data.results, shape, op.in_bounds)
        if isinstance(expr, AffineDimExpr)
    }
    for axis, index in enumerate(op.indices):
        lanes, in_bounds = spread.get(axis, (1, True))
        if in_bounds:
            checker.index(index, axis, lanes)
        else:
            limit = checker.emit.index(_LARGEST_INDEX - lanes)
            checker.check(checker.emit(arith.CmpiOp(index, limit, "ult")))


def _check_lane(op: vector.ExtractOp | vector.InsertOp) -> None:
    checker = _Checker(op, op.vector if isinstance(op, vector.ExtractOp) else op.dest)
    for axis, position in enumerate(op.get_mixed_position()):
        if not isinstance(position, int):
            checker.index(position, axis)


def _check_window(op: memref.SubviewOp | tensor.ExtractSliceOp | tensor.InsertSliceOp) -> None:
    checker = _Checker(op, op.dest if isinstance(op, tensor.InsertSliceOp) else op.source)
    offsets = checker.listed(op.static_offsets, op.offsets)
    sizes = checker.listed(op.static_sizes, op.sizes)
    steps = checker.listed(op.static_strides, op.strides)
    for axis, (offset, size, step) in enumerate(zip(offsets, sizes, steps)):
        last = offset + _reach(size, step)
        ends = checker.is_inside(offset.value, axis) & checker.is_inside(last.value, axis)
        checker.check(size.eq(0) | (size > 0) & ends)


def _check_view_of_bytes(op: memref.ViewOp) -> None:
    checker, type = _Checker(op, op.source), op.result.type
    emit, given = checker.emit, iter(op.sizes)
    sizes = [next(given) if size == DYNAMIC_INDEX else size for size in type.get_shape()]
    needed = checker.count(list(map(emit, as_values(emit, [*sizes, bytes_of(type.element_type)]))))
    shift = emit(op.byte_shift)
    checker.check((shift >= 0) & (needed <= emit(checker.extent(0)) - shift), _OUTSIDE)


def _offset_given_by(op: Operation, source: MemRefType) -> int | None:
    """That of a view, whatever its type says, if it is known."""
    if isinstance(op, memref.ReinterpretCastOp):
        return op.static_offsets.get_values()[0]
    if not isinstance(op, memref.SubviewOp) or (offset := source.get_offset()) is None:
        return source.get_offset()
    for start, stride in zip(op.static_offsets.get_values(), source.get_strides() or ()):
        if start == DYNAMIC_INDEX or (start and stride is None):
            return None
        offset += start * (stride or 0)
    return offset


def _keeps_base(view: SSAValue) -> bool:
    """A view whose type has another offset than it does counts its cells from another address."""
    op = view.owner
    if not is_view(op) or op.dialect_name() != "memref" or isinstance(op, memref.ViewOp):
        return False
    if isinstance(op, memref.ExtractStridedMetaDataOp) or not isa(view.type, MemRefType):
        return True
    source, claimed = op.operands[0].type, view.type.get_offset()
    return claimed is None or (isa(source, MemRefType) and claimed == _offset_given_by(op, source))


def _check_reinterpretation(op: memref.ReinterpretCastOp) -> None:
    """The cells may be any between the ends of the buffer that the function came by first."""
    whole = op.source
    for buffer in view_chain(op.source):
        whole = buffer if isa(buffer.type, MemRefType) else whole
        if not _keeps_base(buffer):
            break
    if not isa(whole.type, MemRefType):
        return
    checker = _Checker(op, whole)
    sizes = checker.listed(op.static_sizes, op.sizes)
    (low,) = (high,) = checker.listed(op.static_offsets, op.offsets)
    is_empty = checker.count(sizes).eq(0)
    for size, stride in zip(sizes, checker.listed(op.static_strides, op.strides)):
        reach = _reach(size, stride)
        low = _exactly(rt.Checked.SADD, low, reach.apply(arith.MinSIOp, 0))
        high = _exactly(rt.Checked.SADD, high, reach.apply(arith.MaxSIOp, 0))
    start, stop = cell_range(checker.emit, whole)
    checker.check(is_empty | (start <= low) & (high < stop), _OUTSIDE)


def _check_expansion(op: memref.ExpandShapeOp | tensor.ExpandShapeOp) -> None:
    """The op itself compares the products with the old extents."""
    checker = _Checker(op, op.src)
    if given := op.operands[1:]:
        checker.count(checker.listed(op.static_output_shape, given))


def _check_reshape(op: tensor.ReshapeOp) -> None:
    checker = _Checker(op, op.shape)
    emit, rank = checker.emit, len(shape_of(op.result.type))
    checker.check(emit(checker.extent(0)).eq(rank), _WRONG_SHAPE)
    sizes = (read(emit, op.shape, [emit.index(axis)]) for axis in range(rank))
    checker.count([emit(emit.index_cast(size, INDEX)) for size in sizes])


def _check_pad(op: tensor.PadOp) -> None:
    checker = _Checker(op, op.source)
    if DYNAMIC_INDEX not in checker.shape and not (op.low or op.high):
        return
    amounts = zip(checker.listed(op.static_low, op.low), checker.listed(op.static_high, op.high))
    for axis, (low, high) in enumerate(amounts):
        padding = _exactly(rt.Checked.SADD, low, high)
        size = _exactly(rt.Checked.SADD, padding, checker.emit(checker.extent(axis)))
        checker.result_extent(op.result, axis, size)


def _check_joined(op: tensor.ConcatOp | bufferization.CloneOp | bufferization.ToTensorOp) -> None:
    """A result that is made to the measure of its type must have room for the operands."""
    first, *others = (_Checker(op, part) for part in op.operands)
    for axis, claimed in enumerate(shape_of(op.results[0].type)[: len(first.shape)]):
        is_joined = isinstance(op, tensor.ConcatOp) and axis == op.dim.value.data
        parts = [first, *others] if is_joined else [first]
        if claimed != DYNAMIC_INDEX and any(part.shape[axis] == DYNAMIC_INDEX for part in parts):
            total = first.emit(first.extent(axis))
            for part in parts[1:]:
                total += part.extent(axis)
            first.result_extent(op.results[0], axis, total)


_CHECKS: dict[type[Operation], Callable[[Any], None]] = {
    **dict.fromkeys((memref.LoadOp, memref.StoreOp, memref.AtomicRMWOp), _check_memref),
    **dict.fromkeys((affine.LoadOp, affine.StoreOp), _check_affine),
    **dict.fromkeys((affine.VectorLoadOp, affine.VectorStoreOp), _check_affine),
    **dict.fromkeys((tensor.ExtractOp, tensor.InsertOp), _check_tensor),
    **dict.fromkeys((vector.LoadOp, vector.StoreOp), _check_vector),
    **dict.fromkeys((vector.TransferReadOp, vector.TransferWriteOp), _check_transfer),
    **dict.fromkeys((vector.ExtractOp, vector.InsertOp), _check_lane),
    **dict.fromkeys((memref.SubviewOp, tensor.ExtractSliceOp, tensor.InsertSliceOp), _check_window),
    **dict.fromkeys((memref.ExpandShapeOp, tensor.ExpandShapeOp), _check_expansion),
    **dict.fromkeys((bufferization.CloneOp, bufferization.ToTensorOp), _check_joined),
    memref.ReinterpretCastOp: _check_reinterpretation,
    memref.ViewOp: _check_view_of_bytes,
    tensor.ConcatOp: _check_joined,
    tensor.PadOp: _check_pad,
    tensor.ReshapeOp: _check_reshape,
}


def _is_masked(op: Operation) -> bool:
    if isinstance(op, vector.TransferReadOp | vector.TransferWriteOp):
        return op.mask is not None
    return isinstance(op, vector.MaskedLoadOp | vector.MaskedStoreOp)


def check_bounds(module: ModuleOp, trusted: Container[Operation] = ()) -> None:
    def find_unmasking(op: Operation) -> Expansion | None:
        return VECTOR[type(op)] if _is_masked(op) and op not in trusted else None

    expand_all(module, find_unmasking)
    plain: set[Operation] = set()
    for access in list(module.walk()):
        check = _CHECKS.get(type(access))
        if check and IN_BOUNDS not in access.attributes and access not in trusted:
            _distrust_flags(access, plain)
            check(access)


@dataclass(frozen=True)
class CheckBoundsPass(ModulePass):
    """
    Puts an `rt.check` before each access to a memref or tensor and each view of one, which traps if
    it would leave its buffer. A masked access becomes one access for each lane that takes part.
    `ad-hoist` moves such checks out of counted loops.
    """

    name = "ad-check-bounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check_bounds(op)
