"""The globals of `ml_program` as those of `memref`."""

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import ml_program
from silad.passes.expansions.composite.arrays import as_tensor, deliver
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.table import Replacement


def _buffer_type(tensor: Attribute) -> MemRefType:
    return MemRefType(element_of(tensor), shape_of(tensor))


def _buffer(op: ml_program.Load | ml_program.GlobalStoreOp, emit: Emitter) -> SSAValue:
    (value,) = (*op.operands, *op.results)
    return emit.value(memref.GetGlobalOp(op.symbol, _buffer_type(value.type)))


@COMPOSITE.of(ml_program.GlobalOp)
def define(op: ml_program.GlobalOp, emit: Emitter) -> Replacement:
    initial = UnitAttr() if op.value is None else op.value
    visibility = op.sym_visibility or StringAttr("public")
    constant = None if op.is_mutable else UnitAttr()
    type = _buffer_type(op.type)
    emit.insert(memref.GlobalOp.get(op.sym_name, type, initial, visibility, constant))
    return ()


@COMPOSITE.of(ml_program.GlobalLoadOp, ml_program.GlobalLoadConstOp)
def load(op: ml_program.Load, emit: Emitter) -> Replacement:
    return [as_tensor(emit, _buffer(op, emit))]


@COMPOSITE.of(ml_program.GlobalStoreOp)
def store(op: ml_program.GlobalStoreOp, emit: Emitter) -> Replacement:
    return deliver(emit, [op.value], [_buffer(op, emit)])
