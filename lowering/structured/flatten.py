"""Complex numbers as vectors of two lanes, and vectors of any rank as flat ones."""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.dialects import arith, complex, func, memref, ub, vector
from xdsl.dialects.builtin import (
    AnyDenseElement,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    TensorType,
    UnitAttr,
    VectorType,
    i8,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.lowering.structured.retype import retype
from silad.lowering.structured.vector_cells import PaddedCell
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.indexing import as_values, shape_of
from silad.passes.expansions.table import Expansions, Replacement, expand_all

_POSITIONS = Expansions()
"""Applied while the types still say what the shapes were."""

_CONTENTS = Expansions()
"""Applied once the types are flat."""


def flat_type(type: Attribute) -> Attribute:
    """The same object, if the type is flat already."""
    if isa(type, ComplexType):
        return VectorType(type.element_type, [2])
    if isa(type, VectorType) and type.get_num_dims() != 1:
        return VectorType(type.element_type, [prod(type.get_shape())])
    if isa(type, MemRefType):
        cell = PaddedCell.of(type.element_type)
        element = flat_type(type.element_type) if cell is None else cell.stored_type
        if element is not type.element_type:
            return MemRefType(element, type.shape, type.layout, type.memory_space)
    return type


def _flat_position(
    emit: Emitter, position: Sequence[int | SSAValue], shape: Sequence[int]
) -> int | SSAValue:
    steps = [(i, prod(shape[axis + 1 :])) for axis, i in enumerate(position)]
    total: int | SSAValue = sum(i * step for i, step in steps if isinstance(i, int))
    for i, step in steps:
        if not isinstance(i, int):
            total = (emit(i) * step + as_values(emit, [total])[0]).value
    return total


@_POSITIONS.of(vector.ExtractOp)
def extract(op: vector.ExtractOp, emit: Emitter) -> Replacement:
    if len(position := op.get_mixed_position()) == 1:
        return None
    flat = _flat_position(emit, position, shape_of(op.vector.type))
    return [emit(vector.ExtractOp(op.vector, [flat], op.result.type))]


@_POSITIONS.of(vector.InsertOp)
def insert(op: vector.InsertOp, emit: Emitter) -> Replacement:
    if len(position := op.get_mixed_position()) == 1:
        return None
    flat = _flat_position(emit, position, shape_of(op.dest.type))
    return [emit(vector.InsertOp(op.source, op.dest, [flat]))]


@_POSITIONS.of(memref.GetGlobalOp)
def view_bytes(op: memref.GetGlobalOp, emit: Emitter) -> Replacement:
    type = op.memref.type
    if not (size := _complex_bytes(type)):
        return None
    assert isa(type, MemRefType)
    raw = emit.value(memref.GetGlobalOp(op.name_, MemRefType(i8, [size])))
    return [emit(memref.ViewOp(raw, emit.index(0), (), type))]


@_CONTENTS.of(arith.ConstantOp)
def constant(op: arith.ConstantOp, emit: Emitter) -> Replacement:
    if isa(op.value, DenseIntOrFPElementsAttr) and isa(op.result.type, VectorType[AnyDenseElement]):
        op.value = DenseIntOrFPElementsAttr(op.result.type, op.value.data)


@_CONTENTS.of(complex.CreateOp)
def create(op: complex.CreateOp, emit: Emitter) -> Replacement:
    pair = emit.value(ub.PoisonOp(op.results[0].type))
    for lane, part in enumerate(op.operands):
        pair = emit.value(vector.InsertOp(part, pair, [lane]))
    return [pair]


@_CONTENTS.of(complex.ReOp, complex.ImOp)
def part(op: complex.ReOp | complex.ImOp, emit: Emitter) -> Replacement:
    return [emit(vector.ExtractOp(op.complex, [int(isinstance(op, complex.ImOp))], op.result.type))]


@_CONTENTS.of(complex.BitcastOp)
def bitcast(op: complex.BitcastOp, emit: Emitter) -> Replacement:
    source, type = op.operand, op.result.type
    if not shape_of(source.type):
        source = emit.value(vector.BroadcastOp(source, VectorType(source.type, [1])))
    if shape_of(type):
        return [emit(vector.BitcastOp(source, type))]
    whole = emit.value(vector.BitcastOp(source, VectorType(type, [1])))
    return [emit(vector.ExtractOp(whole, [0], type))]


def _complex_bytes(buffer: Attribute) -> int:
    element = element_of(buffer)
    return element.compile_time_size * prod(shape_of(buffer)) if isa(element, ComplexType) else 0


def flatten_global(op: memref.GlobalOp) -> None:
    """No attribute holds an array of vectors, so a global of complex numbers becomes bytes."""
    if size := _complex_bytes(op.type):
        op.type = MemRefType(i8, [size])
        op.alignment = op.alignment or IntegerAttr(16, i64)
        if not isinstance(op.initial_value, UnitAttr):
            data = BytesAttr(op.initial_value.data.data)
            op.initial_value = DenseIntOrFPElementsAttr(TensorType(i8, [size]), data)
    else:
        op.type = cast(MemRefType, flat_type(op.type))


def flatten(function: func.FuncOp) -> None:
    expand_all(function, lambda op: _POSITIONS.get(type(op)))
    padded = [
        (op, cell)
        for op in function.walk()
        if isinstance(op, memref.LoadOp | memref.StoreOp)
        and (cell := PaddedCell.of(element_of(op.memref.type)))
    ]
    if retype(function, flat_type):
        for op, cell in padded:
            cell.lower(op)
        expand_all(function, lambda op: _CONTENTS.get(type(op)))
