"""
The ops on tapes, as operations on their storage.

A tensor is stored as a buffer, and copied in loops: `bufferization` differs between MLIR versions.
"""

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ad_dialect import tape
from ad_dialect.emit import Emitter
from silad.lowering.upstream.storage import TAPE, Storage
from silad.passes.expansions.indexing import converted
from silad.passes.expansions.table import Expansions, Replacement


def storage_type(type: Attribute) -> Attribute:
    return TAPE if isinstance(type, tape.TapeType) else type


def tape_expansions(storage: Storage) -> Expansions:
    def write_cell(op: tape.WriteOp, emit: Emitter) -> Replacement:
        value = op.value
        if isa(value.type, TensorType):
            value = converted(emit, value, MemRefType(value.type.element_type, value.type.shape))
            storage.own(emit, op.tape, value)
        storage.write(emit, op.tape, emit(op.base) + op.offset, value)
        return ()

    def read_cell(op: tape.ReadOp, emit: Emitter) -> Replacement:
        cell, type = emit(op.base) + op.offset, op.result.type
        if not isa(type, TensorType):
            return [storage.read(emit, op.tape, cell, type)]
        buffer = storage.read(emit, op.tape, cell, MemRefType(type.element_type, type.shape))
        return [converted(emit, buffer.value, type)]

    def new(op: tape.TapeOp, emit: Emitter) -> Replacement:
        return [storage.new(emit)]

    def free(op: tape.FreeTapeOp, emit: Emitter) -> Replacement:
        storage.free(emit, op.tape)
        return ()

    def own(op: tape.OwnOp, emit: Emitter) -> Replacement:
        storage.own(emit, op.tape, op.resource)
        return ()

    def reserve(op: tape.ReserveOp, emit: Emitter) -> Replacement:
        return [storage.reserve(emit, op.tape, op.count, op.zeroed is not None)]

    return Expansions(
        {
            tape.TapeOp: new,
            tape.FreeTapeOp: free,
            tape.OwnOp: own,
            tape.ReserveOp: reserve,
            tape.WriteOp: write_cell,
            tape.ReadOp: read_cell,
        }
    )
