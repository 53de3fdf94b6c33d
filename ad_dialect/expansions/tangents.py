"""The arithmetic of tangents, in upstream ops."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ComplexType, IndexType, IntegerType, TensorType, VectorType
from xdsl.utils.hints import isa

from ad_dialect.expansions.complex import Complex, create
from ad_dialect.expansions.generic import elementwise, fill
from ad_dialect.expansions.table import Expansions, Replacement
from ad_dialect.expansions.vector import lanewise
from ad_dialect.support.diagnostics import compile_error
from ad_dialect.support.emit import Emitter, is_float
from ad_dialect.tangents import AddOp, ScaleOp, StopGradientOp, ZeroOp

TANGENTS = Expansions()


def _unknown_type(op: AddOp | ScaleOp | ZeroOp) -> Exception:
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
    if isinstance(op.result.type, ComplexType):
        return [(Complex(emit, op.lhs) + Complex(emit, op.rhs)).value]
    if not is_float(op.result.type):
        raise _unknown_type(op)
    return [emit(op.lhs) + op.rhs]


@TANGENTS.of(ScaleOp)
def scale(op: ScaleOp, emit: Emitter) -> Replacement:
    type = op.result.type
    if isinstance(type, TensorType):
        return elementwise(op, emit)
    if not is_float(type):
        raise _unknown_type(op)
    # xDSL cannot verify a comparison of vectors.
    if isinstance(type, VectorType) and not op.plain:
        return lanewise(op, emit)
    tangent = emit(op.tangent)
    product = tangent * op.partial
    return [product if op.plain else tangent.eq(0).select(0, product)]


@TANGENTS.of(StopGradientOp)
def stop_gradient(op: StopGradientOp, emit: Emitter) -> Replacement:
    return [op.value]
