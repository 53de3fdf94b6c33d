"""
Standard input, output and error, and open files: as a `FileHandle`, and as a stream of C.

Either is a descriptor. Nothing is buffered on its way out, so output comes in the program's order.
"""

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i32, i64

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from ad_dialect.runtime.system import OpenMode
from silad.lowering.swift_base.building.bindings import binding_of
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length, set_length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.system import dates
from silad.lowering.swift_library.system.errors import throw_unless_zero
from silad.lowering.swift_library.system.paths import path_of
from silad.lowering.swift_library.system.services import ask, ask_bytes, tell
from silad.lowering.swift_library.text.encodings import bytes_of, c_string, repaired
from silad.lowering.swift_library.text.formatting import formatted
from silad.lowering.swift_library.text.strings import byte, concatenate, literal, owned

_INPUT, _OUTPUT, _ERROR = 0, 1, 2


@representation("FileHandle")
def descriptor(types: Types) -> str:
    return "i64"


define("==(_:_:)", on="FileHandle", body=lambda c, x, y: c(x).eq(y.ssa))


def _stream(c: Context, file: Expr | int) -> Value:
    """An optional `FILE *`, which points into no object."""
    return c.b.case(
        c.result, "some", c.b.null, file, binding_of(c.result.arguments[0].arguments[0])
    )


def _standard(file: int, handle: str, *globals: str) -> None:
    define(handle, on="FileHandle", body=lambda c: file)
    define(*globals, body=lambda c: _stream(c, file))


_standard(_INPUT, "standardInput", "stdin")
_standard(_OUTPUT, "standardOutput", "stdout")
_standard(_ERROR, "standardError", "stderr")


def _opening(mode: OpenMode, at_path: str, at_url: str) -> None:
    @function(f"init({at_path}:)", on="FileHandle")
    def optional(c: Context, path: Value) -> Value:
        file = ask(c, rt.Service.OPEN, path, mode)
        with c.when(file < 0):
            c.returns(c.b.case(c.result, "none"))
        return c.b.case(c.result, "some", file)

    @function(f"init({at_url}:)", on="FileHandle")
    def throwing(c: Context, url: Value) -> Expr:
        return open_or_throw(c, path_of(c, url), mode)


_opening(OpenMode.READ, "forReadingAtPath", "forReadingFrom")
_opening(OpenMode.WRITE, "forWritingAtPath", "forWritingTo")


def open_or_throw(c: Context, path: Value, mode: OpenMode) -> Expr:
    file = ask(c, rt.Service.OPEN, path, mode)
    throw_unless_zero(c, (file < 0).select(-file, 0), path, writes=mode is not OpenMode.READ)
    return file


@function("write(_:)", on="FileHandle")
def write(c: Context, data: Value, handle: Value) -> None:
    """`write(contentsOf:)` throws, and `write(_:)` traps."""
    errno = ask(c, rt.Service.WRITE, handle, bytes_of(c, data))
    if c.call.error:
        throw_unless_zero(c, errno, literal(c, "a file handle"), writes=True)
    else:
        c.b.check(errno.eq(0), "The file cannot be written")


@function("readDataToEndOfFile()", on="FileHandle")
def read_rest(c: Context, handle: Value) -> Value:
    bytes = ask_bytes(c, rt.Service.READ, handle)
    c.b.check(~c(rt.SameOp(bytes.ssa, c.b.null)), "The file cannot be read")
    return bytes


@function("seekToEndOfFile()", "seekToEnd()", on="FileHandle")
def seek_to_end(c: Context, handle: Value) -> Expr:
    position = ask(c, rt.Service.SEEK_TO_END, handle)
    c.b.check(position >= 0, "The file has no end to seek")
    return position


@function("closeFile()", "close()", on="FileHandle")
def close(c: Context, handle: Value) -> None:
    tell(c, rt.Service.CLOSE, handle)


define("synchronizeFile()", "synchronize()", on="FileHandle", body=lambda c, handle: ())


def _file_of(c: Context, stream: Value) -> Expr:
    if stream.type.name == "Optional":
        c.b.check(c.is_case(stream, "some"), "A pointer is null")
        stream = stream["some"]
    _, offset, _ = map(c.b.dynamic, stream.atoms)
    return c(offset)


@function("fopen(_:_:)")
def open_stream(c: Context, path: Value, mode: Value) -> Value:
    letters = concatenate(c, c_string(c, mode), "  ")
    first, second, third = (byte(c, letters, c.b.i64(i)) for i in range(3))
    is_plain = (second.eq(ord(" ")) | second.eq(ord("b"))) & third.eq(ord(" "))
    is_output = first.eq(ord("w")) | first.eq(ord("a"))
    c.b.check(is_plain & is_output, "'fopen' is supported only with the modes 'w' and 'a'")
    how = first.eq(ord("w")).select(int(OpenMode.REPLACE), first.like(int(OpenMode.APPEND)))
    file = ask(c, rt.Service.OPEN, c_string(c, path), how)
    with c.when(file < 0):
        c.returns(c.b.case(c.result, "none"))
    return _stream(c, file)


@function("fclose(_:)")
def close_stream(c: Context, stream: Value) -> int:
    tell(c, rt.Service.CLOSE, _file_of(c, stream))
    return 0


def _put(c: Context, file: Expr | int, text: Value, success: Expr) -> Expr:
    errno = ask(c, rt.Service.WRITE, file, text)
    return c(arith.TruncIOp(errno.eq(0).select(success, -1).value, i32))


@function("fputs(_:_:)")
def put_string(c: Context, text: Value, stream: Value) -> Expr:
    return _put(c, _file_of(c, stream), c_string(c, text), c(c.b.i64(1)))


@function("puts(_:)")
def put_line(c: Context, text: Value) -> Expr:
    line = concatenate(c, c_string(c, text), "\n")
    return _put(c, _OUTPUT, line, length(c, line))


@function("fflush(_:)", "setvbuf(_:_:_:_:)", "setlinebuf(_:)", "setbuf(_:_:)")
def nothing_is_buffered(c: Context, *arguments: Value) -> Value:
    return c.b.zeros(c.result)


@function("NSLog(_:_:)")
def log(c: Context, format: Value, arguments: Value) -> None:
    message = formatted(c, format, arguments)
    time = dates.now(c)
    fraction = c(arith.FPToSIOp(((time - time.apply(math.FloorOp)) * 1000).value, i64))
    milliseconds = owned(c, rt.FormatOp(fraction.value, specifier="%03lld"))
    line = concatenate(c, *dates.calendar_text(c, time), ".", milliseconds, " ", message, "\n")
    tell(c, rt.Service.WRITE, _ERROR, line)


define("readLine(strippingNewline:).default0", body=lambda c: True)


@function("readLine(strippingNewline:)")
def read_line(c: Context, strips: Value) -> Value:
    line = ask_bytes(c, rt.Service.READ_LINE)
    with c.when(length(c, line).eq(0)):
        c.returns(c.b.case(c.result, "none"))

    def ends_with(character: str) -> Expr:
        return byte(c, line, length(c, line) - 1).eq(ord(character))

    with c.when(c(strips) & ends_with("\n")):
        set_length(c, line, length(c, line) - 1)
        with c.when(length(c, line) > 0), c.when(ends_with("\r")):
            set_length(c, line, length(c, line) - 1)
    return c.b.case(c.result, "some", repaired(c, line))
