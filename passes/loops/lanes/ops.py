"""Emitting ops on vectors of lanes. The elementwise ones take scalars too."""

from collections.abc import Collection, Mapping, Sequence

from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
    f32,
    i1,
    i64,
)
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, is_float
from ad_dialect.lanes import SCALAR_ONLY, LanewiseOp

_ANY_ORDER = arith.FastMathFlagsAttr([FastMathFlag.REASSOC, FastMathFlag.NO_SIGNED_ZEROS])
_DYNAMIC_LANE = {"static_position": DenseArrayBase.from_list(i64, [DYNAMIC_INDEX])}


def lane_count(type: Attribute) -> int | None:
    return type.element_count() if isa(type, VectorType) else None


def register_lanes(vector_bits: int, floats: Collection[Attribute]) -> int:
    """How many numbers fit in a register, in code that computes with these types of floats."""
    return vector_bits // (32 if set(floats) == {f32} else 64)


def lane_type(type: Attribute) -> Attribute:
    return type.element_type if isa(type, VectorType) else type


def elementwise(
    emit: Emitter,
    kind: type[Operation],
    *operands: SSAValue,
    element: Attribute | None = None,
    properties: Mapping[str, Attribute] | None = None,
) -> SSAValue:
    """An op whose result has lanes of type `element`, or like those of the last operand."""
    lanes = lane_count(operands[-1].type)
    result = element or lane_type(operands[-1].type)
    if lanes is not None:
        result = VectorType(result, [lanes])
        if kind.name in SCALAR_ONLY:
            return emit.value(LanewiseOp(kind.name, operands, result, properties or {}))
    return emit.value(
        kind.create(operands=operands, result_types=[result], properties=dict(properties or {}))
    )


def compare(emit: Emitter, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
    if is_float(left.type):
        kind, names = arith.CmpfOp, arith.CMPF_COMPARISON_OPERATIONS
    else:
        kind, names = arith.CmpiOp, arith.CMPI_COMPARISON_OPERATIONS
    properties = {"predicate": IntegerAttr(names.index(predicate), 64)}
    return elementwise(emit, kind, left, right, element=i1, properties=properties)


def select(emit: Emitter, condition: SSAValue, chosen: SSAValue, other: SSAValue) -> SSAValue:
    return elementwise(emit, arith.SelectOp, condition, chosen, other)


def sequence(emit: Emitter, numbers: Sequence[int], element: Attribute) -> SSAValue:
    assert isa(element, IntegerType | IndexType)
    type = VectorType(element, [len(numbers)])
    return emit.value(arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(type, numbers)))


def broadcast(emit: Emitter, value: SSAValue, lanes: int) -> SSAValue:
    return emit.value(vector.BroadcastOp(value, VectorType(value.type, [lanes])))


def zeros(emit: Emitter, element: Attribute, lanes: int) -> SSAValue:
    return broadcast(emit, emit.constant(0, element), lanes)


def extract(emit: Emitter, value: SSAValue, lane: SSAValue) -> SSAValue:
    return emit.value(
        vector.ExtractOp.build(
            operands=[value, [lane]],
            result_types=[lane_type(value.type)],
            properties=dict(_DYNAMIC_LANE),
        )
    )


def insert(emit: Emitter, value: SSAValue, lane: SSAValue, element: SSAValue) -> SSAValue:
    return emit.value(
        vector.InsertOp.build(
            operands=[element, value, [lane]],
            result_types=[value.type],
            properties=dict(_DYNAMIC_LANE),
        )
    )


def shuffle(emit: Emitter, low: SSAValue, high: SSAValue, lanes: Sequence[int]) -> SSAValue:
    result = VectorType(lane_type(low.type), [len(lanes)])
    mask = DenseArrayBase.from_list(i64, lanes)
    return emit.value(vector.ShuffleOp(low, high, mask, result_type=result))


def reduce(
    emit: Emitter, kind: str, value: SSAValue, start: SSAValue | None = None, ordered: bool = False
) -> SSAValue:
    return emit.value(
        vector.ReductionOp.build(
            operands=[value, start],
            result_types=[lane_type(value.type)],
            properties={
                "kind": vector.CombiningKindAttr(vector.CombiningKindFlag(kind)),
                "fastmath": _ANY_ORDER if is_float(value.type) and not ordered else None,
            },
        )
    )
