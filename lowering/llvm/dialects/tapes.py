"""The `ad` ops on tapes."""

import math

from xdsl.dialects.builtin import MemRefType, i64
from xdsl.ir import Attribute, SSAValue

from ad_dialect import tape
from ad_dialect.lanes import ReadCellsOp, WriteCellsOp
from silad.lowering.abi.records import WORD, Tape
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import NO_SIGNED_WRAP
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import bits, ptr, shaped_like, size_of
from silad.lowering.llvm.runtime import pool, tapes


@lowers(tape.TapeOp)
def new_tape(c: Conversion, op: tape.TapeOp) -> SSAValue:
    return tapes.new(c.b)


@lowers(tape.FreeTapeOp)
def free_tape(c: Conversion, op: tape.FreeTapeOp) -> None:
    tapes.free.run(c.b, c[op.tape])


@lowers(tape.OwnOp)
def own(c: Conversion, op: tape.OwnOp) -> None:
    if isinstance(op.resource.type, MemRefType):
        tapes.own(c.b, c[op.tape], pool.free, c.view(op.resource).block)
    else:
        tapes.adopt.run(c.b, c[op.tape], c[op.resource])


@routine(ptr, i64, result=i64)
def _reserve(b: LLVMBuilder, owner: SSAValue, count: SSAValue) -> SSAValue:
    return tapes.reserve(b, owner, count)


@lowers(tape.ReserveOp)
def reserve(c: Conversion, op: tape.ReserveOp) -> SSAValue:
    b, count = c.b, c[op.count]
    position = (_reserve if b.is_compact else tapes.reserve)(b, c[op.tape], count)
    if op.zeroed is not None:
        b.clear(tapes.cell(b, c[op.tape], position), b.mul(count, WORD))
    return position


def _cell(c: Conversion, op: tape.ReadOp | tape.WriteOp | ReadCellsOp | WriteCellsOp) -> SSAValue:
    b, owner, base, offset = c.b, c[op.tape], c[op.base], c.integer(op.offset)
    if not isinstance(offset, int):
        return tapes.cell(b, owner, b.add(base, offset, NO_SIGNED_WRAP))
    # Only `base + offset` is sure to be a cell.
    first = b.once(
        (owner, base), lambda: b.offset(b.get(owner, Tape.CELLS), base, i64, inbounds=False)
    )
    return b.offset(first, offset, i64, inbounds=False)


def _cell_count(type: Attribute) -> int:
    return math.ceil(size_of(type) / WORD)


def _lane_per_cell(type: Attribute) -> Attribute:
    return type if bits(type) == 64 else shaped_like(type, i64)


@lowers(WriteCellsOp)
def write_cells(c: Conversion, op: WriteCellsOp) -> None:
    value = c[op.value]
    c.b.store(_cell(c, op), c.b.reinterpret(value, _lane_per_cell(value.type)), tapes.CELL)


@lowers(ReadCellsOp)
def read_cells(c: Conversion, op: ReadCellsOp) -> SSAValue:
    type = c.type(op.result.type)
    return c.b.reinterpret(c.b.load(_cell(c, op), _lane_per_cell(type), tapes.CELL), type)


@lowers(tape.WriteOp)
def write(c: Conversion, op: tape.WriteOp) -> None:
    """A value too wide for its cell goes on a second tape, and the cell says where it ends."""
    b, parts = c.b, c.split([op.value])
    count = sum(_cell_count(part.type) for part in parts)
    if count == 1:
        value = parts[0]
    else:
        wide = tapes.side_tape(b, c[op.tape], Tape.WIDE)
        start = tapes.reserve(b, wide, count)
        pointer = tapes.cell(b, wide, start)
        for part in parts:
            b.store(pointer, part, tapes.CELL)
            pointer = b.offset(pointer, WORD * _cell_count(part.type))
        value = b.add(start, count)
    b.store(_cell(c, op), value, tapes.CELL)


@lowers(tape.ReadOp)
def read(c: Conversion, op: tape.ReadOp) -> Lowered | list[Lowered]:
    b, types, cell = c.b, c.parts(op.result_types), _cell(c, op)
    count = sum(map(_cell_count, types))
    if count == 1:
        return b.load(cell, types[0], tapes.CELL)
    end = b.load(cell, i64, tapes.CELL)
    pointer = b.unless(
        b.compare("eq", end, 0),
        b.data(bytes(WORD * count), WORD),
        lambda: tapes.cell(b, b.get(c[op.tape], Tape.WIDE), b.sub(end, count)),
    )
    parts: list[SSAValue] = []
    for type in types:
        parts.append(b.load(pointer, type, tapes.CELL))
        pointer = b.offset(pointer, WORD * _cell_count(type))
    return c.join(op.result_types, parts)
