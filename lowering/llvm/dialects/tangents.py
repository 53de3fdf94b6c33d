"""The `ad` ops that compute with tangents."""

from collections.abc import Callable

from xdsl.dialects import arith, llvm
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, SSAValue

from ad_dialect import tangents
from ad_dialect.emit import Emitter, Expr
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, fastmath, lowers
from silad.passes.expansions.singularities import add_tangents, apply_partial

_ANY_ORDER = {"fastmathFlags": fastmath("reassoc", "contract", "nsz")}

# Regrouping a product could multiply the zero that guards it by an infinity, or overflow.
_FUSED = {"fastmathFlags": fastmath("contract", "nsz")}

_AS_WRITTEN = arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])


@lowers(tangents.ZeroOp)
def zero(c: Conversion, op: tangents.ZeroOp) -> SSAValue:
    return c.b.constant(0, c.type(op.result.type))


def _lower_formula(c: Conversion, formula: Callable[[Emitter], Expr]) -> SSAValue:
    """Signs of zeros and bits of NaNs matter in it, so no setting may relax it."""
    block = Block()
    result = formula(Emitter(block, None, c.op.location))
    for op in block.ops:
        if "fastmath" in op.properties:
            op.properties["fastmath"] = _AS_WRITTEN
        c.lower(op)
    block.drop_all_references()
    return c[result.value]


@lowers(tangents.AddOp)
def add(c: Conversion, op: tangents.AddOp) -> SSAValue:
    if op.marks is not None or op.resolves is not None:
        return _lower_formula(c, lambda emit: add_tangents(op, emit))
    return c.b.binary(llvm.FAddOp, c[op.lhs], c[op.rhs], _ANY_ORDER)


@lowers(tangents.ScaleOp, tangents.DivideOp)
def scale(c: Conversion, op: tangents.SlopeOp) -> SSAValue:
    if not (isinstance(op, tangents.ScaleOp) and op.is_ordinary):
        return _lower_formula(c, lambda emit: apply_partial(op, emit))
    b, tangent, partial = c.b, c[op.tangent], c[op.partial]
    if op.plain is not None:
        regroups = b.unit.options.fastmath and op.in_order is None
        return b.binary(llvm.FMulOp, tangent, partial, _ANY_ORDER if regroups else _FUSED)
    # Guarding the factor rather than the product leaves the product free to join a sum in an FMA.
    factor = b.select(b.compare_floats("oeq", tangent, 0), 0, partial)
    return b.binary(llvm.FMulOp, tangent, factor, _FUSED)


@lowers(tangents.StopGradientOp, tangents.WithSlopeOp)
def same_value(c: Conversion, op: tangents.StopGradientOp | tangents.WithSlopeOp) -> Lowered:
    return c.values[op.value]
