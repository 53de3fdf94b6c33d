"""One-dimensional vectors."""

from collections.abc import Sequence

from xdsl.dialects import llvm, vector
from xdsl.dialects.builtin import IntegerType, f32, f64, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion.views import cell_class
from silad.lowering.llvm.conversion.walk import Conversion, lowers
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import STRICT, WRAPS, Int, Properties
from silad.lowering.llvm.emit.types import (
    bits,
    is_integer,
    lanes,
    ptr,
    scalar_bytes,
    scalar_of,
    shaped_like,
)

_INTEGER_STEPS: dict[str, type[Operation]] = {
    "add": llvm.AddOp,
    "mul": llvm.MulOp,
    "and": llvm.AndOp,
    "or": llvm.OrOp,
    "xor": llvm.XOrOp,
}
_EXTREMES = {
    "minui": ("umin", "umin"),
    "minsi": ("smin", "smin"),
    "maxui": ("umax", "umax"),
    "maxsi": ("smax", "smax"),
    "minnumf": ("fmin", "minnum"),
    "maxnumf": ("fmax", "maxnum"),
    "minimumf": ("fminimum", "minimum"),
    "maximumf": ("fmaximum", "maximum"),
}
"""The intrinsics that reduce a vector, and that combine two scalars."""


def _address(
    c: Conversion, base: SSAValue, indices: Sequence[SSAValue], inbounds: bool = True
) -> SSAValue:
    view = c.view(base)
    if view.strides and not lanes(view.element):
        c.require_equal(view.strides[-1], 1, "the lanes of a vector must be adjacent in memory")
    return view.address(c.b, c.each(indices), inbounds)


@lowers(vector.LoadOp)
def load(c: Conversion, op: vector.LoadOp) -> SSAValue:
    type = c.type(op.result.type)
    return c.b.load(_address(c, op.base, op.indices), type, cell_class(type))


@lowers(vector.StoreOp)
def store(c: Conversion, op: vector.StoreOp) -> None:
    value = c[op.vector]
    c.b.store(_address(c, op.base, op.indices), value, cell_class(value.type))


def _alignment(c: Conversion, type: Attribute) -> SSAValue:
    if bits(type) != 8 * scalar_bytes(type):
        raise compile_error(c.op, f"cannot compile a masked access to '{type}'")
    return c.b.constant(min(8, scalar_bytes(type)), i32)


@lowers(vector.MaskedLoadOp)
def masked_load(c: Conversion, op: vector.MaskedLoadOp) -> SSAValue:
    type = c.type(op.result.type)
    address = _address(c, op.base, op.indices, inbounds=False)
    operands = (address, _alignment(c, type), c[op.mask], c[op.pass_thru])
    return c.b.intrinsic("masked.load", operands, type, (type, ptr)).results[0]


@lowers(vector.MaskedStoreOp)
def masked_store(c: Conversion, op: vector.MaskedStoreOp) -> None:
    value = c[op.value_to_store]
    address = _address(c, op.base, op.indices, inbounds=False)
    operands = (value, address, _alignment(c, value.type), c[op.mask])
    c.b.intrinsic("masked.store", operands, None, (value.type, ptr))


@lowers(vector.CreateMaskOp)
def create_mask(c: Conversion, op: vector.CreateMaskOp) -> SSAValue:
    type = shaped_like(c.type(op.mask_vector.type), i64)
    positions = c.b.literal(list(range(lanes(type) or 0)), type)
    return c.b.compare("slt", positions, c.b.splat(c[op.mask_dim_sizes[0]], type))


@lowers(vector.BroadcastOp)
def broadcast(c: Conversion, op: vector.BroadcastOp) -> SSAValue:
    source, type = c[op.source], c.type(op.vector.type)
    if source.type == type:
        return source
    return c.b.splat(c.b.lane(source, 0) if lanes(source.type) else source, type)


def _position(c: Conversion, op: vector.ExtractOp | vector.InsertOp, count: int | None) -> Int:
    (position,) = op.static_position.get_values()
    if op.dynamic_position:
        position = c[op.dynamic_position[0]]
    elif -1 <= position < (count or 0):
        # -1 asks for poison.
        return max(position, 0)
    c.require(c.b.compare("ult", position, count or 0), "index out of range")
    return position


def _fenced(c: Conversion, element: SSAValue) -> SSAValue:
    """
    Hides which lane a number came from, at no cost in code. LLVM 22 merges the stores of
    neighbouring lanes, and takes the wrong ones from a vector whose length is no power of two.
    """
    as_float = c.b.reinterpret(element, f64 if bits(element.type) > 32 else f32)
    return c.b.reinterpret(c.b.apply("arithmetic.fence", as_float), element.type)


@lowers(vector.ExtractOp)
def extract(c: Conversion, op: vector.ExtractOp) -> SSAValue:
    source = c[op.vector]
    if not len(op.static_position):
        return source
    count = lanes(source.type) or 1
    element = c.b.lane(source, _position(c, op, count))
    if count > 4 and count.bit_count() != 1 and 1 < bits(element.type) <= 64:
        element = _fenced(c, element)
    return c.b.splat(element, c.type(op.result.type))


@lowers(vector.InsertOp)
def insert(c: Conversion, op: vector.InsertOp) -> SSAValue:
    source, target = c[op.source], c[op.dest]
    if not len(op.static_position):
        return source
    return c.b.with_lane(target, _position(c, op, lanes(target.type)), source)


@lowers(vector.ShuffleOp)
def shuffle(c: Conversion, op: vector.ShuffleOp) -> SSAValue:
    """LLVM wants two vectors of one length, so the shorter is padded."""
    b, x, y = c.b, c[op.v1], c[op.v2]
    first, second = lanes(x.type) or 0, lanes(y.type) or 0
    width = max(first, second)

    def padded(part: SSAValue, count: int) -> SSAValue:
        return part if count == width else b.shuffle(part, part, [i % count for i in range(width)])

    x, y = padded(x, first), padded(y, second)
    mask = [max(i, 0) if i < first else i - first + width for i in op.mask.get_values()]
    return b.shuffle(x, y, mask)


@lowers(vector.FMAOp)
def fma(c: Conversion, op: vector.FMAOp) -> SSAValue:
    return c.b.apply("fma", *c.each(op.operands), flags=c.flags(op))


def _bits_from(b: LLVMBuilder, source: SSAValue, start: int, type: Attribute) -> SSAValue:
    """A scalar made of a vector's bits from `start` on."""
    width = bits(source.type)
    wide = IntegerType(max(width, bits(type)))
    gathered = b.zero(wide)
    for lane in range(start // width, (start + bits(type) - 1) // width + 1):
        part, shift = b.reinterpret(b.lane(source, lane), wide), lane * width - start
        moved = b.shift_left(part, shift) if shift >= 0 else b.shift_right(part, -shift)
        gathered = b.either(gathered, moved)
    return b.reinterpret(gathered, type)


@lowers(vector.BitcastOp)
def bitcast(c: Conversion, op: vector.BitcastOp) -> SSAValue:
    b, source, type = c.b, c[op.source], c.type(op.result.type)
    if bits(source.type).bit_count() == bits(type).bit_count() == 1:
        return b.emit(llvm.BitcastOp, [source], type)
    # LLVM's optimizer miscompiles the casts of lanes whose width is not a power of two.
    result = b.zero(type)
    for lane in range(lanes(type) or 0):
        scalar = _bits_from(b, source, lane * bits(type), scalar_of(type))
        result = b.with_lane(result, lane, scalar)
    return result


@lowers(vector.ReductionOp)
def reduction(c: Conversion, op: vector.ReductionOp) -> SSAValue:
    b, source, kind = c.b, c[op.vector], op.kind.data.value
    scalar, start = scalar_of(source.type), None if op.acc is None else c[op.acc]

    def reduce(name: str, *operands: SSAValue) -> SSAValue:
        flags = STRICT if is_integer(scalar) else c.flags(op)
        call = b.intrinsic(f"vector.reduce.{name}", operands, scalar, [source.type], flags)
        return call.results[0]

    if kind in _EXTREMES:
        whole, pair = _EXTREMES[kind]
        result = reduce(whole, source)
        return result if start is None else b.apply(pair, start, result)
    if not is_integer(scalar):
        neutral = b.constant(-0.0 if kind == "add" else 1.0, scalar)
        return reduce(f"f{kind}", neutral if start is None else start, source)
    result = reduce(kind, source)
    flags: Properties = WRAPS if kind in ("add", "mul") else {}
    return result if start is None else b.binary(_INTEGER_STEPS[kind], start, result, flags)
