"""`f16` and `bf16` as `i16`, with their arithmetic in `f32`."""

from collections.abc import Sequence

from xdsl.dialects import arith, func, memref, vector
from xdsl.dialects.builtin import (
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    MemRefType,
    TensorType,
    VectorType,
    f32,
    f64,
    i16,
)
from xdsl.dialects.linalg.ops import GenericOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect import tangents
from ad_dialect.emit import Emitter
from ad_dialect.lanes import LanewiseOp
from silad.lowering.structured.half_bits import rounded_bits, rounded_to_odd, single_of_bits
from silad.lowering.structured.retype import retype
from silad.mlir_dialects.constants.floats import bits_of_float
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.mlir_dialects.facts.shaped import shape_of, with_element
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.expansions.casts import cast
from silad.passes.expansions.combining import COMBINERS
from silad.passes.expansions.generic import generic, pointwise
from silad.passes.expansions.halves import in_single_precision, is_half, narrowed, widened
from silad.passes.expansions.indexing import allocate, extents, is_tensor, read, write
from silad.passes.expansions.table import Expansion, Expansions, Replacement, expand_all, inline
from silad.passes.expansions.vector import VECTOR

_ARITHMETIC = Expansions(dict.fromkeys((*tangents.OPS, vector.FMAOp), in_single_precision))
"""Leaves halves only to conversions, and to the ops that move their bits."""

_CONVERSIONS = Expansions()


def has_halves(type: Attribute) -> bool:
    inner = type.element_type if isa(type, ComplexType) else get_element_type_or_self(type)
    return is_half(type) if inner is type else has_halves(inner)


def _sums_tangents(op: GenericOp) -> bool:
    body, (_, outputs) = op.body.block, accesses(op)
    total, (array, map) = body.args[-1], outputs[-1]
    step = terminator(body).operands[-1]
    return (
        len(outputs) == 1
        and is_half(array.type)
        and not once_each(map)
        and isinstance(step.owner, tangents.AddOp)
        and total in step.owner.operands
        and total.has_one_use()
        and step.has_one_use()
    )


def with_wide_sums(op: GenericOp, emit: Emitter) -> Replacement:
    """
    Sums tangents and adjoints in `f32`. In `bf16`, a sum of ones would stop at 256, and no
    program's own rounding says that a derivative must.
    """
    inputs, outputs = accesses(op)
    body = op.body.block
    if not _sums_tangents(op):
        return None
    (array, map), step = outputs[0], terminator(body).operands[0].owner
    assert isinstance(step, Operation)
    type = (TensorType if is_tensor(array) else MemRefType)(f32, shape_of(array.type))
    wide = allocate(emit, type, extents(emit, array))
    (wide,) = pointwise(emit, [array], [wide], lambda emit, x: [widened(emit, x[0])]) or [wide]

    def add(emit: Emitter, elements: Sequence[SSAValue]) -> list[SSAValue]:
        copies: dict[SSAValue, SSAValue] = {}
        inline(emit, body, [*elements[:-1], emit.constant(0, body.args[-1].type)], copies)
        terms = [
            elements[-1] if term is body.args[-1] else widened(emit, copies.get(term, term))
            for term in step.operands
        ]
        total = step.create(operands=terms, result_types=[f32], properties=dict(step.properties))
        return [emit.value(total)]

    (wide,) = generic(emit, inputs, [IndexedOperand(wide, map)], add) or [wide]
    results = pointwise(emit, [wide], [array], lambda emit, x: [narrowed(emit, x[0], x[1].type)])
    if not is_tensor(wide):
        emit.insert(memref.DeallocOp.get(wide))
    return results


@_ARITHMETIC.of(arith.ConstantOp, arith.SelectOp, arith.BitcastOp, arith.ExtFOp, arith.TruncFOp)
def keep(op: Operation, emit: Emitter) -> Replacement:
    return None


@_ARITHMETIC.of(LanewiseOp)
def lanewise(op: LanewiseOp, emit: Emitter) -> Replacement:
    return None if op.scalar_op.data == "arith.select" else in_single_precision(op, emit)


@_ARITHMETIC.of(vector.ReductionOp)
def reduction(op: vector.ReductionOp, emit: Emitter) -> Replacement:
    return VECTOR[type(op)](op, emit) if is_half(op.dest.type) else None


@_ARITHMETIC.of(memref.AtomicRMWOp)
def update(op: memref.AtomicRMWOp, emit: Emitter) -> Replacement:
    kind = NUMBERED_KINDS[op.kind.value.data]
    if not is_half(op.value.type) or kind == "assign":
        return None
    old = read(emit, op.memref, op.indices)
    write(emit, emit.value(COMBINERS[kind](old, op.value)), op.memref, op.indices)
    return [old]


def _find_arithmetic(op: Operation) -> Expansion | None:
    computes = op.dialect_name() in ("arith", "math")
    return _ARITHMETIC.get(type(op), in_single_precision if computes else None)


@_CONVERSIONS.of(arith.ExtFOp)
def extend(op: arith.ExtFOp, emit: Emitter) -> Replacement:
    if not is_half(op.input.type):
        return None
    bits = cast(arith.BitcastOp, emit(op.input), i16)
    single = single_of_bits(bits, get_element_type_or_self(op.input.type))
    is_single = single.type == op.result.type
    return [single if is_single else emit(arith.ExtFOp(single.value, op.result.type))]


@_CONVERSIONS.of(arith.TruncFOp)
def truncate(op: arith.TruncFOp, emit: Emitter) -> Replacement:
    source, half = map(get_element_type_or_self, (op.input.type, op.result.type))
    if not is_half(half) or source not in (f32, f64):
        return None
    single = emit(op.input) if source == f32 else rounded_to_odd(emit(op.input))
    return [cast(arith.BitcastOp, rounded_bits(single, half), half)]


def _as_integers(elements: DenseIntOrFPElementsAttr) -> DenseIntOrFPElementsAttr:
    shape, is_vector = elements.get_shape(), isinstance(elements.type, VectorType)
    type = VectorType(i16, shape) if is_vector else TensorType(i16, shape)
    return DenseIntOrFPElementsAttr(type, elements.data)


@_CONVERSIONS.of(arith.ConstantOp)
def constant(op: arith.ConstantOp, emit: Emitter) -> Replacement:
    if not is_half(op.result.type):
        return None
    if isa(op.value, FloatAttr):
        bits = emit.constant(bits_of_float(op.value.value.data, op.value.type), i16)
    else:
        assert isa(op.value, DenseIntOrFPElementsAttr)
        bits = emit.value(arith.ConstantOp(_as_integers(op.value)))
    return [emit(arith.BitcastOp(bits, op.result.type))]


def _stored_type(type: Attribute) -> Attribute:
    """The same object, if it holds no halves."""
    if not isa(type, MemRefType):
        return with_element(type, i16) if is_half(type) else type
    if (element := _stored_type(type.element_type)) is type.element_type:
        return type
    return MemRefType(element, type.shape, type.layout, type.memory_space)


def _drop_bitcast(op: Operation, emit: Emitter) -> Replacement:
    return op.operands if op.operand_types == op.result_types else None


def lower_halves(function: func.FuncOp) -> None:
    """The function has neither tensors nor `linalg` by now."""
    expand_all(function, _find_arithmetic)
    expand_all(function, lambda op: _CONVERSIONS.get(type(op)))
    retype(function, _stored_type)
    expand_all(function, lambda op: _drop_bitcast if isinstance(op, arith.BitcastOp) else None)


def lower_half_global(op: memref.GlobalOp) -> None:
    if isa(type := _stored_type(op.type), MemRefType) and type is not op.type:
        op.type = type
        if isa(op.initial_value, DenseIntOrFPElementsAttr):
            op.initial_value = _as_integers(op.initial_value)
