"""Products and reductions of vectors as `linalg`, whose code does not grow with the work."""

from collections.abc import Callable, Sequence

from xdsl.dialects import vector
from xdsl.dialects.builtin import (
    DenseArrayBase,
    VectorType,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.traits import is_side_effect_free

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops import vector_reductions as ops
from silad.mlir_dialects.ops.vector_lanes import TransposeOp
from silad.mlir_dialects.ops.vector_memory import GatherOp
from silad.mlir_dialects.syntax.linalg_bodies import Scalars
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.combining import COMBINERS, neutral
from silad.passes.expansions.composite.large_vectors import from_tensor, to_tensor
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.generic import generic
from silad.passes.expansions.table import Replacement, inline
from silad.passes.expansions.vector import Position, combiner_name, lane, positions, tabulate


def _reduced(
    emit: Emitter,
    op: ops.ContractOp | ops.MultiReductionOp,
    maps: Sequence[AffineMap],
    term: Callable[[Emitter, Sequence[SSAValue]], Expr],
    mask: SSAValue | None,
) -> Replacement:
    """`maps` are those of the op's operands, of which the last is the accumulator."""
    *inputs, total = (IndexedOperand(to_tensor(emit, v), m) for v, m in zip(op.operands, maps))
    if mask is not None:
        inputs.append(IndexedOperand(to_tensor(emit, mask), AffineMap.identity(maps[0].num_dims)))
    kind = combiner_name(op.kind, op.result.type)

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> list[Expr]:
        value = term(emit, elements)
        if mask is not None:
            value = emit(elements[-2]).select(value, neutral(kind, value.type))
        return [emit(COMBINERS[kind](elements[-1], value.value))]

    return [from_tensor(emit, generic(emit, inputs, [total], body)[0], op.result.type)]


@COMPOSITE.of(ops.ContractOp)
def contract(op: ops.ContractOp, emit: Emitter, mask: SSAValue | None = None) -> Replacement:
    def product(emit: Emitter, elements: Sequence[SSAValue]) -> Expr:
        scalars = Scalars(emit, elements[-1].type, is_unsigned=False)
        return emit(scalars.cast(elements[0])) * scalars.cast(elements[1])

    return _reduced(emit, op, [map.data for map in op.indexing_maps], product, mask)


@COMPOSITE.of(ops.MultiReductionOp)
def reduce(op: ops.MultiReductionOp, emit: Emitter, mask: SSAValue | None = None) -> Replacement:
    rank, reduced = len(shape_of(op.source.type)), op.reduction_dims.get_values()
    kept = projection(rank, (axis for axis in range(rank) if axis not in reduced))
    maps = [AffineMap.identity(rank), kept]
    return _reduced(emit, op, maps, lambda emit, elements: emit(elements[0]), mask)


@COMPOSITE.of(ops.OuterProductOp)
def outer_product(op: ops.OuterProductOp, emit: Emitter) -> Replacement:
    type = op.result.type
    rows = op.lhs
    if shape_of(op.rhs.type):
        turned = VectorType(type.element_type, type.get_shape()[::-1])
        swap = {"permutation": DenseArrayBase.from_list(i64, [1, 0])}
        repeated = emit.value(vector.BroadcastOp(op.lhs, turned))
        rows = emit.value(
            TransposeOp.create(operands=[repeated], result_types=[type], properties=swap)
        )
    columns = emit.value(vector.BroadcastOp(op.rhs, type))
    if op.acc is None:
        return [emit(rows) * columns]
    if (kind := combiner_name(op.kind, type)) == "addf":
        return [emit(vector.FMAOp(rows, columns, op.acc))]
    return [emit(COMBINERS[kind]((emit(rows) * columns).value, op.acc))]


@COMPOSITE.of(ops.ScanOp)
def scan(op: ops.ScanOp, emit: Emitter) -> Replacement:
    axis, combine = op.reduction_dim.value.data, COMBINERS[combiner_name(op.kind, op.result.type)]
    is_inclusive = bool(op.inclusive.value.data)
    running: dict[Position, SSAValue] = {}
    last: dict[Position, SSAValue] = {}
    for at in positions(op.source.type):
        row = (*at[:axis], *at[axis + 1 :])
        if at[axis] == 0:
            last[row] = lane(emit, op.source, at) if is_inclusive else lane(emit, op.initial, row)
        else:
            before = (*at[:axis], at[axis] - 1, *at[axis + 1 :])
            term = lane(emit, op.source, at if is_inclusive else before)
            last[row] = emit.value(combine(last[row], term))
        running[at] = last[row]
    return [
        tabulate(emit, op.result.type, running.__getitem__),
        tabulate(emit, op.last.type, last.__getitem__),
    ]


def _with_mask(op: Operation, emit: Emitter, mask: Expr) -> Replacement:
    """Emits an op so that only the lanes of the mask take part."""
    match op:
        case ops.ContractOp():
            return contract(op, emit, mask.value)
        case ops.MultiReductionOp():
            return reduce(op, emit, mask.value)
        case vector.TransferReadOp(mask=None):
            copy = vector.TransferReadOp(
                *(op.source, op.indices, op.padding, op.result.type),
                *(op.in_bounds, op.permutation_map, mask.value),
            )
        case vector.TransferWriteOp(mask=None):
            copy = vector.TransferWriteOp(
                *(op.vector, op.source, op.indices, op.in_bounds, mask.value),
                *(op.permutation_map, op.result and op.result.type),
            )
        case vector.ReductionOp():
            nothing = neutral(combiner_name(op.kind, op.dest.type), op.dest.type)
            copy = op.clone({op.vector: mask.select(op.vector, nothing).value})
        case GatherOp():
            copy = op.clone({op.mask: (mask & op.mask).value})
        case ops.OuterProductOp():
            whole = emit(op.clone())
            return [whole if op.acc is None else mask.select(whole, op.acc)]
        case _ if op.dialect_name() in ("arith", "math") and is_side_effect_free(op):
            copy = op.clone()
        case _:
            raise compile_error(op, f"this {op.name} cannot be masked")
    return emit.insert(copy).results


@COMPOSITE.of(ops.MaskOp)
def masked(op: ops.MaskOp, emit: Emitter) -> Replacement:
    *inner, _ = op.body.block.ops
    if not inner:
        results = inline(emit, op.body.block, ())
    else:
        inside = Emitter(emit.block, emit.anchor, inner[0].location)
        results = _with_mask(inner[0], inside, inside(op.mask))
    if op.passthru is None or results is None:
        return results
    return [emit(op.mask).select(results[0], op.passthru)]
