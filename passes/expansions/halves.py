"""
Arithmetic on `f16` and `bf16` as MLIR's lowering does it: in `f32`, rounded after each op.

For a sum, product, quotient or root that is the same as rounding the exact result.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import BFloat16Type, Float16Type, ShapedType, f32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import with_element


def is_half(type: Attribute) -> bool:
    """Whether it is such a number, or an array or vector of them."""
    if isinstance(type, ShapedType):
        type = get_element_type_or_self(type)
    return isinstance(type, Float16Type | BFloat16Type)


def widened(emit: Emitter, value: SSAValue) -> SSAValue:
    if not is_half(value.type):
        return value
    return emit.value(arith.ExtFOp(value, with_element(value.type, f32)))


def narrowed(emit: Emitter, value: SSAValue, type: Attribute) -> SSAValue:
    return value if value.type == type else emit.value(arith.TruncFOp(value, type))


def in_single_precision(op: Operation, emit: Emitter) -> list[SSAValue] | None:
    """For an op on each element. `None` if it has no operand or result of half precision."""
    if not any(map(is_half, (*op.operand_types, *op.result_types))):
        return None
    wide = op.create(
        operands=[widened(emit, operand) for operand in op.operands],
        result_types=[with_element(t, f32) if is_half(t) else t for t in op.result_types],
        properties=dict(op.properties),
        attributes=dict(op.attributes),
    )
    results = emit.insert(wide).results
    return [narrowed(emit, result, type) for result, type in zip(results, op.result_types)]
