"""Whole files, and `FileManager`."""

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from ad_dialect.runtime.system import OpenMode
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.basics.static_properties import static_constant
from silad.lowering.swift_library.system.errors import CODES, EXISTS, throw, throw_unless_zero
from silad.lowering.swift_library.system.paths import path_of
from silad.lowering.swift_library.system.services import ask, ask_bytes, tell
from silad.lowering.swift_library.system.streams import open_or_throw
from silad.lowering.swift_library.text.encodings import UTF8, decoded, is_encodable
from silad.lowering.swift_library.text.strings import STRINGS, as_string, byte, substring


@representation("FileManager", "Data.ReadingOptions", "Data.WritingOptions")
def stateless(types: Types) -> tuple[str, ...]:
    """No option that can be made changes what is read or written."""
    return ()


static_constant("atomic", "Data.WritingOptions", lambda types: types.void)
define("default", on="FileManager", body=lambda c: ())
define(
    "init(contentsOf:options:).default1",
    "write(to:options:).default1",
    on="Data",
    body=lambda c: (),
)


def _read_and_close(c: Context, file: Expr) -> tuple[Value, Expr]:
    """The bytes, and whether they could not be read."""
    bytes = ask_bytes(c, rt.Service.READ, file)
    tell(c, rt.Service.CLOSE, file)
    return bytes, c(rt.SameOp(bytes.ssa, c.b.null))


@function("init(contentsOf:options:)", on="Data")
def read(c: Context, place: Value, *options: Value) -> Value:
    path = path_of(c, place)
    bytes, has_failed = _read_and_close(c, open_or_throw(c, path, OpenMode.READ))
    with c.when(has_failed):
        throw(c, CODES["fileReadUnknown"], path)
    return bytes


@function("init(contentsOfFile:encoding:)", "init(contentsOf:encoding:)", on="String")
@function("init(contentsOfFile:)", "init(contentsOf:)", on="String")
def read_text(c: Context, place: Value, encoding: Value | None = None) -> Value:
    bytes = read(c, place).as_type(c.types.named("Data"))
    text = decoded(c, bytes, encoding or c.b.make(c.types.int, UTF8))
    with c.unless(c.is_case(text, "some")):
        throw(c, CODES["fileReadCorruptFile"], path_of(c, place))
    return text["some"]


@function("contents(atPath:)", on="FileManager")
def contents(c: Context, path: Value, manager: Value) -> Value:
    file = ask(c, rt.Service.OPEN, path, OpenMode.READ)
    with c.when(file >= 0):
        bytes, has_failed = _read_and_close(c, file)
        with c.unless(has_failed):
            c.returns(c.b.case(c.result, "some", bytes))
    return c.b.case(c.result, "none")


def _write_and_close(c: Context, file: Expr, bytes: Value) -> Expr:
    errno = ask(c, rt.Service.WRITE, file, bytes)
    tell(c, rt.Service.CLOSE, file)
    return errno


@function("write(to:options:)", on="Data")
def write(c: Context, place: Value, options: Value, bytes: Value) -> None:
    path = path_of(c, place)
    errno = _write_and_close(c, open_or_throw(c, path, OpenMode.REPLACE), bytes)
    throw_unless_zero(c, errno, path, writes=True)


@function("write(toFile:atomically:encoding:)", "write(to:atomically:encoding:)", on=STRINGS)
def write_text(c: Context, place: Value, atomically: Value, encoding: Value, text: Value) -> None:
    text = as_string(c, text)
    with c.unless(is_encodable(c, encoding, text)):
        throw(c, CODES["fileWriteInapplicableStringEncoding"], path_of(c, place))
    write(c, place, atomically, text)


def _require_no_attributes(c: Context, attributes: Value) -> None:
    c.b.check(c.is_case(attributes, "none"), "The attributes of a file are not supported")


@function("createFile(atPath:contents:attributes:)", on="FileManager")
def create(c: Context, path: Value, bytes: Value, attributes: Value, manager: Value) -> Expr:
    _require_no_attributes(c, attributes)
    file = ask(c, rt.Service.OPEN, path, OpenMode.REPLACE)
    with c.when(file < 0):
        c.returns(False)
    # The payload of nil is null, which is as long as an empty string.
    return _write_and_close(c, file, bytes["some"]).eq(0)


@function("fileExists(atPath:)", on="FileManager")
def exists(c: Context, path: Value, manager: Value) -> Expr:
    return ask(c, rt.Service.FIND, path).eq(0)


@function("isReadableFile(atPath:)", on="FileManager")
def is_readable(c: Context, path: Value, manager: Value) -> Expr:
    file = ask(c, rt.Service.OPEN, path, OpenMode.READ)
    tell(c, rt.Service.CLOSE, file)
    return file >= 0


@function("removeItem(atPath:)", on="FileManager")
def remove(c: Context, place: Value, manager: Value) -> None:
    path = path_of(c, place)
    errno = ask(c, rt.Service.REMOVE, path)
    # `ENOTEMPTY`, on Linux and on Darwin.
    c.b.check(errno.ne(39) & errno.ne(66), "Removing a directory with contents is not supported")
    throw_unless_zero(c, errno, path, writes=True)


@function("createDirectory(atPath:withIntermediateDirectories:attributes:)", on="FileManager")
def make_directory(
    c: Context, place: Value, makes_parents: Value, attributes: Value, manager: Value
) -> None:
    _require_no_attributes(c, attributes)
    path = path_of(c, place)
    for position in c.count(1, c(makes_parents).select(length(c, path), 0)):
        with c.when(byte(c, path, position).eq(ord("/"))):
            tell(c, rt.Service.MAKE_DIRECTORY, substring(c, path, position.like(0), position))
    errno = ask(c, rt.Service.MAKE_DIRECTORY, path)
    throw_unless_zero(c, (c(makes_parents) & errno.eq(EXISTS)).select(0, errno), path, writes=True)
