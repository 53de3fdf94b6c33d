"""Products and reductions of vectors as `linalg`, whose code does not grow with the work."""

from collections.abc import Callable, Sequence

from xdsl.dialects import vector
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, BoolAttr, TensorType, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.traits import is_side_effect_free
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr, constant_value
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import vector_reductions as ops
from silad.mlir_dialects.ops.vector_memory import GatherOp
from silad.mlir_dialects.syntax.linalg_bodies import Scalars
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.expansions.combining import COMBINERS, neutral
from silad.passes.expansions.composite.arrays import empty, full
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.generic import generic
from silad.passes.expansions.indexing import read
from silad.passes.expansions.table import Replacement, inline
from silad.passes.expansions.vector import Position, combiner_name, lane, positions, tabulate


def _all_in_bounds(rank: int) -> ArrayAttr[BoolAttr]:
    return ArrayAttr([BoolAttr.from_bool(True)] * rank)


def _tensor_read_whole(value: SSAValue) -> SSAValue | None:
    if not isinstance(op := value.owner, vector.TransferReadOp) or op.mask is not None:
        return None
    shape = shape_of(value.type)
    is_whole = (
        op.source.type == TensorType(get_element_type_or_self(value.type), shape)
        and op.permutation_map.data == AffineMap.identity(len(shape))
        and all(constant_value(index) == 0 for index in op.indices)
    )
    return op.source if is_whole else None


def _to_tensor(emit: Emitter, value: SSAValue) -> SSAValue:
    if not isinstance(value.type, VectorType):
        return full(emit, value, ())
    if (source := _tensor_read_whole(value)) is not None:
        return source
    shape = shape_of(value.type)
    rank, tensor = len(shape), empty(emit, get_element_type_or_self(value.type), shape)
    map = AffineMapAttr(AffineMap.identity(rank))
    return emit.value(
        vector.TransferWriteOp.build(
            operands=[value, tensor, [emit.index(0)] * rank, None],
            result_types=[tensor.type],
            properties={"in_bounds": _all_in_bounds(rank), "permutation_map": map},
        )
    )


def _from_tensor(emit: Emitter, tensor: SSAValue, type: Attribute) -> SSAValue:
    if not isinstance(type, VectorType):
        return read(emit, tensor, ())
    rank, padding = len(shape_of(tensor.type)), emit.constant(0, element_of(tensor.type))
    start, map = [emit.index(0)] * rank, AffineMapAttr(AffineMap.identity(rank))
    return emit.value(
        vector.TransferReadOp(tensor, start, padding, type, _all_in_bounds(rank), map)
    )


def _reduced(
    emit: Emitter,
    op: ops.ContractOp | ops.MultiReductionOp,
    maps: Sequence[AffineMap],
    term: Callable[[Emitter, Sequence[SSAValue]], Expr],
    mask: SSAValue | None,
) -> Replacement:
    """`maps` are those of the op's operands, of which the last is the accumulator."""
    *inputs, total = (IndexedOperand(_to_tensor(emit, v), m) for v, m in zip(op.operands, maps))
    if mask is not None:
        inputs.append(IndexedOperand(_to_tensor(emit, mask), AffineMap.identity(maps[0].num_dims)))
    kind = combiner_name(op.kind, op.result.type)

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> list[Expr]:
        value = term(emit, elements)
        if mask is not None:
            value = emit(elements[-2]).select(value, neutral(kind, value.type))
        return [emit(COMBINERS[kind](elements[-1], value.value))]

    return [_from_tensor(emit, generic(emit, inputs, [total], body)[0], op.result.type)]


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
    rows = tabulate(emit, type, lambda at: lane(emit, op.lhs, at[:1]))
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
