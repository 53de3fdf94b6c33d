"""The checks of memrefs and vectors."""

from xdsl.dialects import affine, arith, memref, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.traits import is_view
from silad.passes.analysis.layouts import bytes_of
from silad.passes.analysis.views import view_chain
from silad.passes.expansions.addresses import cell_range
from silad.passes.expansions.indexing import apply_map, as_values, shape_of
from silad.passes.memory.bounds.checker import (
    Check,
    Checker,
    check_expansion,
    check_window,
    exactly,
    reach_of,
)

_LARGEST_INDEX = 2**63 - 1
_OUTSIDE = "the view reaches outside its buffer"


def _check_memref(op: memref.LoadOp | memref.StoreOp | memref.AtomicRMWOp) -> None:
    Checker(op, op.memref).access(op.indices)


def _accessed_type(op: Operation) -> Attribute:
    return (op.results or op.operands)[0].type


def _check_vector(op: vector.LoadOp | vector.StoreOp) -> None:
    Checker(op, op.base).access(op.indices, _accessed_type(op))


def _check_affine(
    op: affine.LoadOp | affine.StoreOp | affine.VectorLoadOp | affine.VectorStoreOp,
) -> None:
    checker = Checker(op, op.memref)
    checker.access(apply_map(checker.emit, op.map.data, op.indices), _accessed_type(op))


def _check_transfer(op: vector.TransferReadOp | vector.TransferWriteOp) -> None:
    """On an axis that is not `in_bounds`, the op itself leaves out the lanes past the end."""
    checker = Checker(op, op.source)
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
    checker = Checker(op, op.vector if isinstance(op, vector.ExtractOp) else op.dest)
    for axis, position in enumerate(op.get_mixed_position()):
        if not isinstance(position, int):
            checker.index(position, axis)


def _check_view_of_bytes(op: memref.ViewOp) -> None:
    checker, type = Checker(op, op.source), op.result.type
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
    checker = Checker(op, whole)
    sizes = checker.listed(op.static_sizes, op.sizes)
    (low,) = (high,) = checker.listed(op.static_offsets, op.offsets)
    is_empty = checker.count(sizes).eq(0)
    for size, stride in zip(sizes, checker.listed(op.static_strides, op.strides)):
        reach = reach_of(size, stride)
        low = exactly(rt.Checked.SADD, low, reach.apply(arith.MinSIOp, 0))
        high = exactly(rt.Checked.SADD, high, reach.apply(arith.MaxSIOp, 0))
    start, stop = cell_range(checker.emit, whole)
    checker.check(is_empty | (start <= low) & (high < stop), _OUTSIDE)


CHECKS: dict[type[Operation], Check] = {
    **dict.fromkeys((memref.LoadOp, memref.StoreOp, memref.AtomicRMWOp), _check_memref),
    **dict.fromkeys((affine.LoadOp, affine.StoreOp), _check_affine),
    **dict.fromkeys((affine.VectorLoadOp, affine.VectorStoreOp), _check_affine),
    **dict.fromkeys((vector.LoadOp, vector.StoreOp), _check_vector),
    **dict.fromkeys((vector.TransferReadOp, vector.TransferWriteOp), _check_transfer),
    **dict.fromkeys((vector.ExtractOp, vector.InsertOp), _check_lane),
    memref.ExpandShapeOp: check_expansion,
    memref.ReinterpretCastOp: _check_reinterpretation,
    memref.SubviewOp: lambda op: check_window(op, op.source),
    memref.ViewOp: _check_view_of_bytes,
}
