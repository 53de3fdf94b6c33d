"""The Swift text of one function, with each line placed where its C stands."""

import re
from collections.abc import Generator
from contextlib import contextmanager
from typing import NamedTuple

from silad.frontends.c.syntax_tree import Position, Untranslatable
from silad.frontends.c.types import BOOL, INT, CType, Kind, Structs, pointer_to

_INTEGER = re.compile(r"U?Int\d*|CChar")


class CValue(NamedTuple):
    text: str
    """An expression without effects, which stays valid as variables change."""

    type: CType


class Location(NamedTuple):
    """What C calls an lvalue."""

    type: CType

    text: str
    """An expression that can be assigned to; for an array, a pointer to its first cell."""

    is_in_memory: bool = False
    """Whether a pointer to it stays valid."""

    is_field: bool = False


class Code:
    def __init__(self, structs: Structs, position: Position | None):
        self.lines: list[str] = []
        self.position = position
        self.structs = structs
        self._names = 0

    def add(self, line: str) -> None:
        if self.position:
            file = self.position.file.replace('"', "?").replace("\\", "?")
            directive = f'#sourceLocation(file: "{file}", line: {self.position.line})'
            line = f"{directive}\n{' ' * (self.position.column - 1)}{line}"
        self.lines.append(line)

    @contextmanager
    def block(self, head: str) -> Generator[None]:
        self.add(f"{head} {{")
        yield
        self.add("}")

    def fresh(self, prefix: str) -> str:
        self._names += 1
        return f"_{prefix}{self._names}"

    def let(self, type: CType, text: str) -> CValue:
        name = self.fresh("t")
        self.add(f"let {name}: {type.swift} = {text}")
        return CValue(name, type)

    def zero(self, type: CType) -> str:
        match type.kind:
            case Kind.STRUCT:
                fields = self.structs.fields[type.swift].items()
                values = (f"`{name}`: {self.zero_of_field(field)}" for name, field in fields)
                return f"{type.swift}({', '.join(values)})"
            case Kind.POINTER:
                return "nil"
            case _:
                return {Kind.BOOL: "false", Kind.VOID: "()"}.get(type.kind, "0")

    def zero_of_field(self, type: CType) -> str:
        if type.kind is Kind.ARRAY:
            return f"({', '.join([self.zero_of_field(type.parts[0])] * type.length)})"
        return as_imported(CValue(f"({self.zero(type)} as {type.swift})", type))

    def convert(self, value: CValue, type: CType) -> CValue:
        """As C converts between arithmetic types."""
        text, source = value.text, value.type.kind
        if value.type.swift == type.swift:
            return CValue(text, type)
        if type == BOOL:
            return self.let(type, f"{text} != {self.zero(value.type)}")
        if {source, type.kind} == {Kind.POINTER}:
            return self.let(type, reinterpreted(text, value.type.swift, type.swift))
        if not {source, type.kind} <= {Kind.BOOL, Kind.INTEGER, Kind.FLOAT}:
            raise Untranslatable("a conversion between a pointer and a number")
        if source is Kind.BOOL:
            return self.let(type, f"{text} ? 1 : 0")
        label = "truncatingIfNeeded: " if {source, type.kind} == {Kind.INTEGER} else ""
        return self.let(type, f"{type.swift}({label}{text})")

    def load(self, location: Location) -> CValue:
        type = location.type
        if location.is_field:
            return self.let(type, reinterpreted(location.text, type.imported, type.swift))
        return self.let(type, location.text)

    def store(self, value: CValue, location: Location) -> CValue:
        value = self.convert(value, location.type)
        self.add(f"{location.text} = {as_imported(value) if location.is_field else value.text}")
        return value

    def address(self, location: Location) -> CValue:
        type = pointer_to(location.type)
        if not location.is_in_memory:
            raise Untranslatable("a pointer to this value")
        if location.type.kind is Kind.ARRAY and not location.is_field:
            return self.let(type, location.text)
        cast = f"unsafeBitCast($0, to: {type.swift[:-1]}.self)"
        return self.let(type, f"withUnsafeMutablePointer(to: &{location.text}) {{ {cast} }}")

    def moved(self, pointer: CValue, count: CValue, sign: str = "+") -> CValue:
        target = pointer.type.parts[0]
        if target.kind in (Kind.VOID, Kind.FUNCTION) or target.cells == 0:
            raise Untranslatable("arithmetic on a pointer to what has no fixed size")
        scale = "" if target.cells == 1 else f" &* {target.cells}"
        steps = self.let(INT, self.convert(count, INT).text + scale)
        return self.let(pointer.type, f"{pointer.text}! {sign} {steps.text}")

    def pointee(self, pointer: CValue) -> Location:
        target = pointer.type.parts[0]
        suffix = "" if target.kind is Kind.ARRAY else "!.pointee"
        return Location(target, pointer.text + suffix, is_in_memory=True)

    def member(self, whole: Location, name: str) -> Location:
        type = self.structs.fields[whole.type.swift][name]
        return Location(type, f"{whole.text}.`{name}`", whole.is_in_memory, is_field=True)

    def members(self, whole: Location) -> list[Location]:
        return [self.member(whole, name) for name in self.structs.fields[whole.type.swift]]

    def element(self, array: Location, index: CValue) -> Location:
        first = CValue(self.address(array).text, pointer_to(array.type.parts[0]))
        return self.pointee(self.moved(first, index))


def as_imported(value: CValue) -> str:
    return reinterpreted(value.text, value.type.swift, value.type.imported)


def reinterpreted(text: str, source: str, target: str) -> str:
    """Between two spellings of a type, such as `Int` and `Int64`, or two kinds of pointer."""
    source, target = map(_plain, (source, target))
    if source == target:
        return text
    if "Pointer" in source or "@convention" in source:
        if source.endswith("?") != target.endswith("?"):
            text = f"{text}!" if source.endswith("?") else f"Optional({text})"
        is_same = source.removesuffix("?") == target.removesuffix("?")
        return text if is_same else f"unsafeBitCast({text}, to: ({target}).self)"
    if not _INTEGER.fullmatch(source):
        return f".init(truncatingIfNeeded: {text}.rawValue)"
    converted = f".init(truncatingIfNeeded: {text})"
    return converted if _INTEGER.fullmatch(target) else f"`{target}`(rawValue: {converted})"


def _plain(type: str) -> str:
    """SIL writes `Optional<T>` for `T?`."""
    if found := re.fullmatch("Optional<(.*)>", type):
        type = f"({found[1]})?" if found[1].startswith("@") else f"{found[1]}?"
    return type.replace("`", "")
