"""Numbers as Swift prints and parses them."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import f32, f64, i1, i8, i32, i64
from xdsl.ir import Attribute, SSAValue

from silad.lowering.abi.records import WORD, Object
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, objects, traps

_ROOM = 64
"""Bytes enough for any one number."""
_MOST_DIGITS = 17
"""So many always tell a double from every other."""


def _write(b: LLVMBuilder, buffer: SSAValue, format: str, *arguments: Int) -> SSAValue:
    return b.resize(libc.snprintf(b, buffer, _ROOM, b.c_string(format), *arguments), i64)


def _formatted(b: LLVMBuilder, format: str, *arguments: Int) -> SSAValue:
    buffer = b.stack(_ROOM)
    return objects.from_bytes(b, buffer, _write(b, buffer, format, *arguments))


@routine(i64, i1, result=ptr, attributes=COLD)
def format_integer(b: LLVMBuilder, value: SSAValue, unsigned: SSAValue) -> SSAValue:
    with b.when(unsigned):
        b.ret(_formatted(b, "%llu", value))
    return _formatted(b, "%lld", value)


def _rounded(b: LLVMBuilder, value: SSAValue, precision: SSAValue) -> tuple[SSAValue, SSAValue]:
    """`value` as digits times a power of ten. The locale's decimal point is skipped."""
    text = b.stack(_ROOM)
    _write(b, text, "%.*e", b.resize(precision, i32), value)
    digits, cursor = b.variable(0), b.variable(text)
    with b.loop(lambda: b.compare("ne", b.load(cursor.get(), i8), ord("e"))):
        digit = b.sub(b.resize(b.load(cursor.get(), i8), i64), ord("0"))
        longer = b.add(b.mul(digits.get(), 10), digit)
        digits.set(b.select(b.compare("ult", digit, 10), longer, digits.get()))
        cursor.set(b.offset(cursor.get(), 1))
    exponent = b.resize(libc.atoi(b, b.offset(cursor.get(), 1)), i64)
    return digits.get(), b.sub(exponent, precision)


def _shortest(b: LLVMBuilder, value: SSAValue, single: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The fewest digits, and their power of ten, that read back as `value`."""
    text, found = b.stack(_ROOM), b.new_block([i64, i64])
    with b.count(0, _MOST_DIGITS) as precision:
        nearest, exponent = _rounded(b, value, precision)
        # Above a power of two floats lie twice as far apart, so the next decimal up may do.
        with b.count(0, 2) as step:
            digits = b.add(nearest, step)
            _write(b, text, "%llde%lld", digits, exponent)
            narrow = b.emit(llvm.FPExtOp, [libc.strtof(b, text, 0)], f64)
            read = b.select(single, narrow, libc.strtod(b, text, 0))
            with b.when(b.compare_floats("oeq", read, value)):
                b.jump(found, [digits, exponent])
    b.unreachable()
    b.block = found
    return found.args[0], found.args[1]


@routine(f64, i1, result=ptr, attributes=COLD)
def _format_float(b: LLVMBuilder, value: SSAValue, single: SSAValue) -> SSAValue:
    pattern = b.emit(llvm.BitcastOp, [value], i64)
    sign = b.select(b.compare("slt", pattern, 0), b.c_string("-"), b.c_string(""))
    size = b.apply("fabs", value)
    with b.when(b.compare_floats("oeq", size, float("inf"))):
        b.ret(_formatted(b, "%sinf", sign))

    number, exponent = _shortest(b, size, single)
    digits, zeros = b.stack(_ROOM), b.c_string("0" * 20)
    count = _write(b, digits, "%lld", number)
    point = b.add(count, exponent)
    exact_integers = b.select(single, b.constant(2.0**24, f64), 2.0**53)
    with b.when(
        b.either(b.compare("slt", point, -3), b.compare_floats("ogt", size, exact_integers))
    ):
        dot = b.select(b.compare("eq", count, 1), b.c_string(""), b.c_string("."))
        rest = b.offset(digits, 1)
        b.ret(_formatted(b, "%s%.1s%s%se%+03lld", sign, digits, dot, rest, b.sub(point, 1)))
    with b.when(b.compare("sle", point, 0)):
        b.ret(_formatted(b, "%s0.%.*s%s", sign, b.resize(b.sub(0, point), i32), zeros, digits))
    with b.when(b.compare("sge", exponent, 0)):
        b.ret(_formatted(b, "%s%s%.*s.0", sign, digits, b.resize(exponent, i32), zeros))
    return _formatted(b, "%s%.*s.%s", sign, b.resize(point, i32), digits, b.offset(digits, point))


def format_as(b: LLVMBuilder, format: SSAValue, value: SSAValue) -> SSAValue:
    """`value` is a float or an `i64`."""
    wide = b.emit(llvm.FPExtOp, [value], f64) if value.type == f32 else value
    size = b.resize(libc.snprintf(b, 0, 0, format, wide), i64)
    traps.require(b, b.compare("sge", size, 0), "the format is not valid")
    string = objects.new(b, room := b.add(size, 1))
    libc.snprintf(b, b.get(string, Object.PAYLOAD), room, format, wide)
    b.set(string, Object.LENGTH, size)
    return string


@routine(i64, i1, result=ptr, attributes=COLD)
def _format_nan(b: LLVMBuilder, pattern: SSAValue, single: SSAValue) -> SSAValue:
    """From its bits, with their sign extended, since a conversion would make a NaN quiet."""
    quiet = b.select(single, b.constant(1 << 22, i64), 1 << 51)
    sign = b.select(b.compare("slt", pattern, 0), b.c_string("-"), b.c_string(""))
    name = b.select(b.compare("eq", b.both(pattern, quiet), 0), b.c_string("s"), b.c_string(""))
    payload = b.both(pattern, b.sub(b.shift_right(quiet, 1), 1))
    with b.when(b.compare("eq", payload, 0)):
        b.ret(_formatted(b, "%s%snan", sign, name))
    return _formatted(b, "%s%snan(0x%llx)", sign, name, payload)


@routine(f64, i64, i1, result=ptr, attributes=COLD)
def _format_any(b: LLVMBuilder, value: SSAValue, pattern: SSAValue, single: SSAValue) -> SSAValue:
    with b.when(b.compare_floats("uno", value, value)):
        b.ret(_format_nan(b, pattern, single))
    return _format_float(b, value, single)


def format_float(b: LLVMBuilder, value: SSAValue) -> SSAValue:
    if value.type == f64:
        return _format_any(b, value, b.emit(llvm.BitcastOp, [value], i64), 0)
    pattern = b.emit(llvm.SExtOp, [b.emit(llvm.BitcastOp, [value], i32)], i64)
    return _format_any(b, b.emit(llvm.FPExtOp, [value], f64), pattern, 1)


def _parse(b: LLVMBuilder, string: SSAValue, number: SSAValue, type: Attribute) -> SSAValue:
    """Stores the number, and tells whether the whole string is one."""
    copy, end = objects.terminated(b, string), b.stack(WORD)
    start = b.get(copy, Object.PAYLOAD)
    # Whatever the host has chosen, this is the C locale. Apple's library takes null for that.
    locale = b.zero(ptr) if b.unit.options.darwin else libc.newlocale(b, 0, b.c_string("C"), 0)
    b.store(number, (libc.strtod_l if type == f64 else libc.strtof_l)(b, start, end, locale))
    first = b.load(start, i8)
    is_whole = b.both(
        b.compare("ugt", first, ord(" ")), b.compare("eq", b.load(b.load(end, ptr), i8), 0)
    )
    is_signed = b.either(b.compare("eq", first, ord("+")), b.compare("eq", first, ord("-")))
    unsigned = b.offset(start, b.resize(is_signed, i64, signed=False))
    is_signalling = b.compare("eq", libc.strcasecmp(b, unsigned, b.c_string("snan")), 0)
    with b.when(is_signalling):
        b.store(number, b.constant(0x7FF4 << 48) if type == f64 else b.constant(0x7FA << 20, i32))
    objects.release.run(b, copy)
    return b.either(is_whole, is_signalling)


@routine(ptr, ptr, result=i1, attributes=("noinline",))
def _parse_double(b: LLVMBuilder, string: SSAValue, number: SSAValue) -> SSAValue:
    return _parse(b, string, number, f64)


@routine(ptr, ptr, result=i1, attributes=("noinline",))
def _parse_single(b: LLVMBuilder, string: SSAValue, number: SSAValue) -> SSAValue:
    return _parse(b, string, number, f32)


def parse_float(b: LLVMBuilder, string: SSAValue, type: Attribute) -> list[SSAValue]:
    """The number, and whether there is one."""
    number = b.stack(WORD)
    is_number = (_parse_double if type == f64 else _parse_single)(b, string, number)
    return [b.load(number, type), is_number]
