"""Arithmetic on tangents, and tapes."""

from collections.abc import Callable

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import IntegerType, MemRefType, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Block, SSAValue

from ad_dialect import tangents, tape
from ad_dialect.emit import Emitter, Expr
from ad_dialect.lanes import ReadCellsOp, WriteCellsOp
from silad.lowering.abi.records import Tape
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, fastmath, lowers
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import NO_SIGNED_WRAP
from silad.lowering.llvm.emit.types import bits, is_integer, shaped_like, size_of
from silad.lowering.llvm.runtime import pool, tapes
from silad.passes.expansions.singularities import chained, tangent_sum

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
        return _lower_formula(c, lambda emit: tangent_sum(op, emit))
    return c.b.binary(llvm.FAddOp, c[op.lhs], c[op.rhs], _ANY_ORDER)


@lowers(tangents.ScaleOp, tangents.DivideOp)
def scale(c: Conversion, op: tangents.SlopeOp) -> SSAValue:
    if not (isinstance(op, tangents.ScaleOp) and op.is_ordinary):
        return _lower_formula(c, lambda emit: chained(op, emit))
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


@lowers(tape.ReserveOp)
def reserve(c: Conversion, op: tape.ReserveOp) -> SSAValue:
    b, count = c.b, c[op.count]
    position = tapes.reserve(b, c[op.tape], count)
    if op.zeroed is not None:
        b.clear(tapes.cell(b, c[op.tape], position), b.mul(count, 8))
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
    return -(-size_of(type) // 8)


def _retyped(b: LLVMBuilder, value: SSAValue, type: Attribute) -> SSAValue:
    """The low bits of each lane as another type, which may be wider or narrower."""
    if value.type == type:
        return value
    source, target = (shaped_like(type, IntegerType(bits(t))) for t in (value.type, type))
    if not is_integer(value.type):
        value = b.emit(llvm.BitcastOp, [value], source)
    value = b.resize(value, target, signed=False)
    return value if is_integer(type) else b.emit(llvm.BitcastOp, [value], type)


def _lane_per_cell(type: Attribute) -> Attribute:
    return type if bits(type) == 64 else shaped_like(type, i64)


@lowers(WriteCellsOp)
def write_cells(c: Conversion, op: WriteCellsOp) -> None:
    value = c[op.value]
    c.b.store(_cell(c, op), _retyped(c.b, value, _lane_per_cell(value.type)), tapes.CELL)


@lowers(ReadCellsOp)
def read_cells(c: Conversion, op: ReadCellsOp) -> SSAValue:
    type = c.type(op.result.type)
    return _retyped(c.b, c.b.load(_cell(c, op), _lane_per_cell(type), tapes.CELL), type)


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
            pointer = b.offset(pointer, 8 * _cell_count(part.type))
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
        b.data(bytes(8 * count), 8),
        lambda: tapes.cell(b, b.get(c[op.tape], Tape.WIDE), b.sub(end, count)),
    )
    parts: list[SSAValue] = []
    for type in types:
        parts.append(b.load(pointer, type, tapes.CELL))
        pointer = b.offset(pointer, 8 * _cell_count(type))
    return c.join(op.result_types, parts)
