"""One view of the ops that read or write a single cell, of a memref or of a tape."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import tape
from ad_dialect.emit import Emitter
from ad_dialect.lanes import ElementsOp, ReadCellsOp, WriteCellsOp
from silad.passes.analysis.aliasing import Aliases

ALLOCATIONS = (memref.AllocOp, memref.AllocaOp)

Buffer = tuple[SSAValue, ...]
"""A memref, or a tape and the position of a block of its cells."""


@dataclass(frozen=True, eq=False)
class CellAccess:
    op: Operation
    buffer: Buffer
    indices: Sequence[SSAValue]
    stored: SSAValue | None = None

    @staticmethod
    def of(op: Operation) -> "CellAccess | None":
        match op:
            case memref.LoadOp():
                return CellAccess(op, (op.memref,), op.indices)
            case memref.StoreOp():
                return CellAccess(op, (op.memref,), op.indices, op.value)
            case tape.ReadOp():
                return CellAccess(op, (op.tape, op.base), (op.offset,))
            case tape.WriteOp():
                return CellAccess(op, (op.tape, op.base), (op.offset,), op.value)
            case _:
                return None

    @property
    def element(self) -> Attribute:
        return (self.stored or self.op.results[0]).type

    @property
    def on_tape(self) -> bool:
        return len(self.buffer) == 2

    @property
    def has_dense_rows(self) -> bool:
        """Whether a step in the last index is a step to the next cell in memory."""
        type = self.buffer[0].type
        if not isa(type, MemRefType) or isinstance(type.layout, NoneAttr):
            return True
        return isinstance(type.layout, StridedLayoutAttr) and type.layout.get_strides()[-1] == 1


def load(emit: Emitter, buffer: Buffer, indices: Sequence[SSAValue], type: Attribute) -> SSAValue:
    """Reads one cell, or as many consecutive ones as `type` has lanes."""
    if len(buffer) == 2:
        read = ReadCellsOp if isa(type, VectorType) else tape.ReadOp
        return emit.value(read(buffer[0], buffer[1], indices[0], type))
    if isa(type, VectorType):
        from xdsl.dialects import vector

        return emit.value(vector.LoadOp(buffer[0], indices, type))
    return emit.value(memref.LoadOp.get(buffer[0], indices))


def store(emit: Emitter, buffer: Buffer, indices: Sequence[SSAValue], value: SSAValue) -> None:
    if len(buffer) == 2:
        write = WriteCellsOp if isa(value.type, VectorType) else tape.WriteOp
        emit.insert(write(value, buffer[0], buffer[1], indices[0]))
    elif isa(value.type, VectorType):
        from xdsl.dialects import vector

        emit.insert(vector.StoreOp(value, buffer[0], indices))
    else:
        emit.insert(memref.StoreOp.get(value, buffer[0], indices))


def may_overlap(first: Buffer, second: Buffer) -> bool:
    """For two buffers that one loop nest accesses."""
    if len(first) != len(second):
        return False
    if len(first) == 2:
        reserved = all(isinstance(buffer[1].owner, tape.ReserveOp) for buffer in (first, second))
        return first[1] is second[1] or not reserved
    a, b = first[0], second[0]
    if isinstance(a.owner, ElementsOp) and isinstance(b.owner, ElementsOp):
        return a.type == b.type and a.owner.group == b.owner.group
    return Aliases().may_be_same(a, b)
