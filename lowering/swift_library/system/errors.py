"""The errors that Foundation throws for files, and the words for any error."""

from collections.abc import Mapping

from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.existentials import box
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, TypeKind, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.buffers import length
from silad.lowering.swift_library.basics.numbers import define, is_integer
from silad.lowering.swift_library.basics.operators import raw_value
from silad.lowering.swift_library.language.casts import cast_value
from silad.lowering.swift_library.numeric.integers import resized
from silad.lowering.swift_library.text.descriptions import DESCRIBERS, Pieces, describe
from silad.lowering.swift_library.text.strings import concatenate, literal, string_type
from silad.lowering.swift_library.text.type_names import type_name

NO_ENTRY, EXISTS = 2, 17
_NOT_PERMITTED, _NO_ACCESS, _NO_SPACE, _READ_ONLY = 1, 13, 28, 30
"""Values of `errno`, which Linux and Darwin share."""

CODES = {
    "fileNoSuchFile": 4,
    "fileReadUnknown": 256,
    "fileReadNoPermission": 257,
    "fileReadInvalidFileName": 258,
    "fileReadCorruptFile": 259,
    "fileReadNoSuchFile": 260,
    "fileWriteUnknown": 512,
    "fileWriteNoPermission": 513,
    "fileWriteInvalidFileName": 514,
    "fileWriteFileExists": 516,
    "fileWriteInapplicableStringEncoding": 517,
    "fileWriteOutOfSpace": 640,
    "fileWriteVolumeReadOnly": 642,
}
_READING = {NO_ENTRY: 260, _NOT_PERMITTED: 257, _NO_ACCESS: 257}
_WRITING = {
    **{NO_ENTRY: 4, _NOT_PERMITTED: 513, _NO_ACCESS: 513},
    **{EXISTS: 516, _NO_SPACE: 640, _READ_ONLY: 642},
}
_REASONS = {
    (4, 260): "The file doesn’t exist.",
    (257, 513): "You don’t have permission.",
    (258, 514): "The file name is invalid.",
    (259,): "The file isn’t in the correct format.",
    (516,): "A file with the same name already exists.",
    (517,): "The specified text encoding isn’t applicable.",
    (640,): "There isn’t enough space.",
    (642,): "The volume is read only.",
}
_FAILED = "The operation could not be completed. "


@representation("CocoaError")
def code_and_path(types: Types) -> Mapping[str, Type]:
    return {"code": types.named("CocoaError").member("Code"), "path": types.named("String")}


@representation("CocoaError.Code")
def code(types: Types) -> Mapping[str, Type]:
    return {"rawValue": types.int}


def _named_code(name: str) -> None:
    define(name, on=("CocoaError", "CocoaError.Code"), body=lambda c: CODES[name])


for _name in CODES:
    _named_code(_name)

define("==(_:_:)", on="CocoaError.Code", body=lambda c, x, y: c(x).eq(y.ssa))


@function("~=(_:_:)", on="CocoaError.Code", when=lambda c, _, error: error.type.is_tagged)
def has_code(c: Context, code: Value, error: Value) -> Expr:
    """A `catch` that names a code."""
    known = cast_value(c, error, c.types.named("CocoaError"))
    return c.is_case(known, "some") & c(known["some"]["code"]).eq(code.ssa)


def throw(c: Context, code: Expr | int, path: Value) -> None:
    error = c.b.copy(c.b.make(c.types.named("CocoaError"), code, path))
    c.throws(box(c.b, error, c.call.error or error.type))


def throw_unless_zero(c: Context, errno: Expr, path: Value, writes: bool) -> None:
    with c.when(errno.ne(0)):
        code = errno.like(512 if writes else 256)
        for number, known in (_WRITING if writes else _READING).items():
            code = errno.eq(number).select(known, code)
        throw(c, length(c, path).eq(0).select(514 if writes else 258, code), path)


def _reason(c: Context, code: Value, otherwise: Value) -> Value:
    reason = c.variable(string_type(c), otherwise)
    for codes, text in _REASONS.items():
        with c.when(c(code).eq(codes[0]) | c(code).eq(codes[-1])):
            reason.assign(literal(c, text))
    return reason.load()


def _described(c: Context, error: Value, debug: bool) -> Pieces:
    number, reason = error["code"]["rawValue"], _reason(c, error["code"], literal(c, "(null)"))
    start = ["Error Domain=NSCocoaErrorDomain Code=", describe(c, number), ' "', reason]
    return [*start, '"UserInfo={NSFilePath=', error["path"], "}"]


DESCRIBERS["CocoaError"] = _described


def _number(c: Context, error: Value) -> Value:
    """An integer raw value, or else the tag, for which cases that have a payload come first."""
    type = error.type
    if type.kind is not TypeKind.ENUM:
        return c.b.make(c.types.int, 1)
    if type.conforms("RawRepresentable") and is_integer(type.member("RawValue")):
        return resized(c, raw_value(c, error), c.types.int)
    number = c(c.b.i64(0))
    for place, case in enumerate(sorted(type.fields, key=lambda case: not case.type.leaves)):
        number = c.is_case(error, case.name).select(place, number)
    return c.b.make(c.types.int, number)


@function("localizedDescription", on="Error")
def localized(c: Context, error: Value) -> Value:
    if error.type.kind is TypeKind.EXISTENTIAL:
        return open_existential(c, error, _localized, result=c.result)
    return _localized(c, error)


def _localized(c: Context, error: Value) -> Value:
    type = error.type
    if type.name == "CocoaError":
        number = describe(c, error["code"]["rawValue"])
        unknown = concatenate(c, "(NSCocoaErrorDomain error ", number, ".)")
        return concatenate(c, _FAILED, _reason(c, error["code"], unknown))
    if type.conforms("LocalizedError"):
        for getter, start in (("errorDescription", ""), ("failureReason", _FAILED)):
            name = f"LocalizedError.{getter}.getter"
            text = c.method(type, name, error, result=c.result.optional)
            with c.when(c.is_case(text, "some")):
                c.returns(concatenate(c, start, text["some"]))
    number = describe(c, _number(c, error))
    return concatenate(c, f"{_FAILED}({type_name(c, type, True)} error ", number, ".)")


@function(
    "errorDescription", "failureReason", "recoverySuggestion", "helpAnchor", on="LocalizedError"
)
def no_words(c: Context, error: Value) -> Value:
    return c.b.case(c.result, "none")
