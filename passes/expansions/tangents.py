"""The arithmetic of tangents, in upstream ops."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ComplexType, IndexType, IntegerType, TensorType, VectorType
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, is_float
from ad_dialect.tangents import (
    AddOp,
    DivideOp,
    ScaleOp,
    SlopeOp,
    StopGradientOp,
    WithSlopeOp,
    ZeroOp,
)
from silad.passes.expansions.complex_numbers import Complex, create
from silad.passes.expansions.generic import elementwise, fill
from silad.passes.expansions.singularities import add_tangents, apply_partial
from silad.passes.expansions.table import Expansions, Replacement
from silad.passes.expansions.vector import lanewise

TANGENTS = Expansions()


def _unknown_type(op: AddOp | SlopeOp | ZeroOp) -> Exception:
    return compile_error(op, f"cannot lower {op.name} on {op.result.type}")


@TANGENTS.of(ZeroOp)
def zero(op: ZeroOp, emit: Emitter) -> Replacement:
    type = op.result.type
    if isa(type, TensorType):
        element = emit.value(ZeroOp(type.element_type))
        return [fill(emit, element, emit.value(tensor.EmptyOp(op.extents, type)))]
    if isa(type, ComplexType):
        part = emit.constant(0, type.element_type)
        return [create(emit, part, part, type)]
    if not (is_float(type) or isa(type, IntegerType | IndexType)):
        raise _unknown_type(op)
    return [emit.constant(0, type)]


@TANGENTS.of(AddOp)
def add(op: AddOp, emit: Emitter) -> Replacement:
    if isinstance(op.result.type, TensorType):
        return elementwise(op, emit)
    if isa(op.result.type, ComplexType):
        pairs = zip(Complex(emit, op.lhs).parts, Complex(emit, op.rhs).parts)
        sums = [AddOp(x.value, y.value) for x, y in pairs]
        for part in sums:
            part.properties.update(op.properties)
        return [create(emit, emit.value(sums[0]), emit.value(sums[1]), op.result.type)]
    if not is_float(op.result.type):
        raise _unknown_type(op)
    if isinstance(op.result.type, VectorType) and op.resolves is not None:
        return lanewise(op, emit)
    return [add_tangents(op, emit)]


@TANGENTS.of(ScaleOp, DivideOp)
def scale(op: SlopeOp, emit: Emitter) -> Replacement:
    type = op.result.type
    if isinstance(type, TensorType):
        return elementwise(op, emit)
    if not is_float(type):
        raise _unknown_type(op)
    if isinstance(op, ScaleOp) and op.plain is not None and op.is_ordinary:
        return [emit(op.tangent) * op.partial]
    # xDSL cannot verify a comparison of vectors.
    return lanewise(op, emit) if isinstance(type, VectorType) else [apply_partial(op, emit)]


@TANGENTS.of(StopGradientOp, WithSlopeOp)
def same_value(op: StopGradientOp | WithSlopeOp, emit: Emitter) -> Replacement:
    return [op.value]
