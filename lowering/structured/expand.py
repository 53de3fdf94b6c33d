"""Which ops are restated before tensors get their buffers, and how."""

from xdsl.dialects import arith, math, tensor, ub, vector
from xdsl.dialects.builtin import (
    ComplexType,
    DenseIntOrFPElementsAttr,
    TensorType,
    VectorType,
    f32,
    f64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import tangents
from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.constants import integer
from silad.passes.expansions.affine import AFFINE
from silad.passes.expansions.bufferization import BUFFERIZATION
from silad.passes.expansions.complex import COMPLEX
from silad.passes.expansions.generic import GENERALIZE, elementwise
from silad.passes.expansions.indexing import allocate, is_tensor, shape_of
from silad.passes.expansions.parallel import PARALLEL
from silad.passes.expansions.table import Expansion, Expansions, Replacement
from silad.passes.expansions.tangents import TANGENTS
from silad.passes.expansions.tensor import TENSOR
from silad.passes.expansions.vector import VECTOR

_ALL = Expansions(AFFINE | PARALLEL | GENERALIZE | TENSOR | VECTOR | COMPLEX | BUFFERIZATION)
_FILLED_FROM = 256
_LONGEST_PRODUCT = 4


@_ALL.of(vector.LoadOp, vector.StoreOp, vector.ShuffleOp, vector.ReductionOp)
def unless_flat(op: Operation, emit: Emitter) -> Replacement:
    """The backend has these on vectors of one dimension."""
    types = (*op.operand_types, *op.result_types)
    ranks = {len(shape_of(type)) for type in types if isa(type, VectorType)}
    of_vectors = any(shape_of(element_of(type)) for type in types if element_of(type) != type)
    return None if ranks == {1} and not of_vectors else VECTOR[type(op)](op, emit)


@_ALL.of(vector.BroadcastOp)
def broadcast(op: vector.BroadcastOp, emit: Emitter) -> Replacement:
    return VECTOR[type(op)](op, emit) if isinstance(op.source.type, VectorType) else None


@_ALL.of(arith.ConstantOp)
def splat(op: arith.ConstantOp, emit: Emitter) -> Replacement:
    """A large tensor of equal elements is cheaper to fill than to store."""
    elements, type = op.value, op.result.type
    if not (isa(type, TensorType) and isa(elements, DenseIntOrFPElementsAttr)):
        return None
    data = elements.data.data
    if len(elements) < _FILLED_FROM:
        return None
    first_bytes = data[: len(data) // len(elements)]
    if data != first_bytes * len(elements):
        return None
    first = next(elements.iter_values())
    if isinstance(first, tuple):
        return None
    return [emit(tensor.SplatOp(emit.constant(first, type.element_type), (), type))]


@_ALL.of(arith.SelectOp)
def select(op: arith.SelectOp, emit: Emitter) -> Replacement:
    if is_tensor(op.cond) or not is_tensor(op.result):
        return elementwise(op, emit)
    return emit.branch(op.cond, lambda _: [op.lhs], lambda _: [op.rhs])


@_ALL.of(math.FPowIOp)
def small_power(op: math.FPowIOp, emit: Emitter) -> Replacement:
    """The product that the backend would make of it, which a loop can compute in lanes."""
    count = _constant_exponent(op.rhs)
    if count is None or not 0 < count <= _LONGEST_PRODUCT or op.result.type not in (f32, f64):
        return elementwise(op, emit)
    power = op.lhs
    for _ in range(count - 1):
        power = emit.value(arith.MulfOp(power, op.lhs, op.fastmath))
    return [power]


def _constant_exponent(value: SSAValue) -> int | None:
    """A derivative has lowered it by one."""
    if not isinstance(op := value.owner, arith.SubiOp):
        return integer(value)
    whole, part = _constant_exponent(op.lhs), integer(op.rhs)
    return None if whole is None or part != 1 else whole - 1


@_ALL.of(ub.PoisonOp)
def poison(op: ub.PoisonOp, emit: Emitter) -> Replacement:
    """A tensor has a buffer to free, whatever its contents."""
    if not is_tensor(op.result):
        return None
    return [allocate(emit, op.result.type, [emit.index(0)] * len(shape_of(op.result.type)))]


@_ALL.of(*tangents.OPS)
def tangent_arithmetic(op: Operation, emit: Emitter) -> Replacement:
    """The backend has these on floats and vectors."""
    if isinstance(op.results[0].type, TensorType | ComplexType):
        return TANGENTS[type(op)](op, emit)


def find_expansion(op: Operation) -> Expansion | None:
    if type(op) in _ALL:
        return _ALL[type(op)]
    return elementwise if op.dialect_name() in ("arith", "math") else None
