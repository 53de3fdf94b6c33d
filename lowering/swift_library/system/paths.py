"""A `URL` of a file: its absolute path, without a slash at the end."""

from collections.abc import Mapping

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.collections.indexed import each
from silad.lowering.swift_library.system.process import variable
from silad.lowering.swift_library.system.services import ask_bytes
from silad.lowering.swift_library.text.comparison import equal, has_prefix
from silad.lowering.swift_library.text.cutting import components
from silad.lowering.swift_library.text.encodings import repaired
from silad.lowering.swift_library.text.strings import (
    append,
    as_string,
    byte,
    concatenate,
    literal,
    out_of_line,
    rest_from,
    string_type,
    substring,
)

_FILE_PATH = "init(filePath:directoryHint:relativeTo:)"
_APPENDING = ("appending(path:directoryHint:)", "appending(component:directoryHint:)")


@representation("URL")
def file_url(types: Types) -> Mapping[str, Type]:
    return {"path": types.named("String")}


@representation("URL.DirectoryHint")
def no_hint(types: Types) -> tuple[str, ...]:
    """Only the default can be made."""
    return ()


define(*(f"{name}.default1" for name in (_FILE_PATH, *_APPENDING)), on="URL", body=lambda c: ())


@function("path", on="URL")
def path_of(c: Context, place: Value) -> Value:
    """Of a URL, or of text that is a path already."""
    return place["path"] if place.type.name == "URL" else as_string(c, place)


def _last(c: Context, path: Value, character: str) -> Expr:
    """Its position, or -1."""
    found = c.variable(c.types.int, -1)
    for position in c.count(0, length(c, path)):
        found.assign(byte(c, path, position).eq(ord(character)).select(position, found.load().ssa))
    return c(found.load())


def _without_final_slashes(c: Context, path: Value) -> Value:
    end = c.variable(c.types.int, length(c, path))
    with c.loop():
        c.leave_unless(c(end.load()) > 1)
        c.leave_unless(byte(c, path, c(end.load()) - 1).eq(ord("/")))
        end.assign(c(end.load()) - 1)
    return substring(c, path, c(c.b.i64(0)), c(end.load()))


@function("deletingLastPathComponent()", on="URL")
def parent(c: Context, url: Value) -> Value:
    path = path_of(c, url)
    return _without_final_slashes(c, substring(c, path, c(c.b.i64(0)), _last(c, path, "/") + 1))


def _joined(c: Context, path: Value, name: Value) -> Value:
    joined = c.variable(path.type, path)
    with c.unless(c(has_prefix(c, literal(c, "/"), name)) | length(c, path).eq(1)):
        append(c, joined, "/")
    append(c, joined, name)
    return _without_final_slashes(c, joined.load())


@function("appendingPathComponent(_:)", "appendingPathComponent(_:isDirectory:)", on="URL")
@function(*_APPENDING, on="URL")
def child(c: Context, name: Value, *rest: Value) -> Value:
    path = path_of(c, rest[-1])
    return out_of_line(c, _joined, path, as_string(c, name), result=path.type)


@function("currentDirectoryPath", on="FileManager")
def working_directory(c: Context, *manager: Value) -> Value:
    return repaired(c, ask_bytes(c, rt.Service.WORKING_DIRECTORY))


def _absolute(c: Context, path: Value) -> Value:
    """Only a relative path loses its `.` and `..`."""
    with c.when(has_prefix(c, literal(c, "/"), path)):
        c.returns(_without_final_slashes(c, path))
    with c.when(has_prefix(c, literal(c, "~"), path)):
        home = variable(c, literal(c, "HOME"))
        is_own = c(has_prefix(c, literal(c, "~/"), path)) | length(c, path).eq(1)
        c.b.check(is_own & c.is_case(home, "some"), "The home directory is not known")
        c.returns(child(c, rest_from(c, path, c(c.b.i64(1))), home["some"]))
    resolved = c.variable(path.type, working_directory(c))
    for name in each(c, components(c, literal(c, "/"), path)):
        is_parent = equal(c, name, literal(c, ".."))
        with c.when(is_parent):
            resolved.assign(parent(c, resolved.load()))
        with c.unless(is_parent | equal(c, name, literal(c, "."))):
            resolved.assign(child(c, name, resolved.load()))
    return resolved.load()


@function("init(fileURLWithPath:)", "init(fileURLWithPath:isDirectory:)", on="URL")
def from_path(c: Context, path: Value, *is_directory: Value) -> Value:
    return out_of_line(c, _absolute, path, result=path.type)


@function(_FILE_PATH, on="URL")
def from_file_path(c: Context, path: Value, hint: Value, base: Value) -> Value:
    c.b.check(c.is_case(base, "none"), "A URL that is relative to another is not supported")
    return from_path(c, path)


@function("lastPathComponent", on="URL")
def name_of(c: Context, url: Value) -> Value:
    path = url["path"]
    return rest_from(c, path, length(c, path).eq(1).select(0, _last(c, path, "/") + 1))


@function("pathExtension", on="URL")
def extension(c: Context, url: Value) -> Value:
    dot = _last(c, name := name_of(c, url), ".")
    return rest_from(c, name, (dot > 0).select(dot + 1, length(c, name)))


@function("appendingPathExtension(_:)", on="URL")
def with_extension(c: Context, extension: Value, url: Value) -> Value:
    with c.when(length(c, extension).eq(0)):
        c.returns(url)
    return concatenate(c, url["path"], ".", extension)


@function("temporaryDirectory", on=("FileManager", "URL"))
def temporary_directory(c: Context, *manager: Value) -> Value:
    chosen = variable(c, literal(c, "TMPDIR"))
    is_set = c.is_case(chosen, "some")
    path = c.choose(is_set, string_type(c), lambda: chosen["some"], lambda: literal(c, "/tmp"))
    return _without_final_slashes(c, path)


define("NSTemporaryDirectory()", body=lambda c: concatenate(c, temporary_directory(c), "/"))
