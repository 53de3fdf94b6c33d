"""C's types on a 64-bit Unix, and how each is written in Swift."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from silad.frontends.c.syntax_tree import (
    Node,
    TranslationUnit,
    Untranslatable,
    children,
    has_attribute,
    position_of,
    walk,
)


class Kind(Enum):
    VOID = auto()
    BOOL = auto()
    INTEGER = auto()
    FLOAT = auto()
    POINTER = auto()
    ARRAY = auto()
    STRUCT = auto()
    FUNCTION = auto()


@dataclass(frozen=True)
class CType:
    kind: Kind

    swift: str
    """In translated code. A pointer is mutable, and one to an array points to its first cell."""

    imported: str = field(compare=False)
    """As swiftc imports it, which a field must keep, since the user's code reads it."""

    parts: tuple[CType, ...] = ()
    """A pointer's target, an array's element, or a function's result and parameters."""

    length: int = 0
    is_const: bool = field(default=False, compare=False)

    @property
    def cell(self) -> CType:
        """The innermost element of an array, or else the type itself."""
        return self.parts[0].cell if self.kind is Kind.ARRAY else self

    @property
    def cells(self) -> int:
        return self.length * self.parts[0].cells if self.kind is Kind.ARRAY else 1


def _named(kind: Kind, name: str) -> CType:
    return CType(kind, name, name)


VOID, BOOL, INT = _named(Kind.VOID, "()"), _named(Kind.BOOL, "Bool"), _named(Kind.INTEGER, "Int")

_INTEGERS = {
    "char": "CChar",
    "signed char": "Int8",
    "unsigned char": "UInt8",
    "short": "Int16",
    "unsigned short": "UInt16",
    "int": "Int32",
    "unsigned int": "UInt32",
    "long": "Int",
    "unsigned long": "UInt",
}
_BASIC = {
    "void": VOID,
    "_Bool": BOOL,
    "bool": BOOL,
    "float": _named(Kind.FLOAT, "Float"),
    "double": _named(Kind.FLOAT, "Double"),
    "long long": CType(Kind.INTEGER, "Int", "Int64"),
    "unsigned long long": CType(Kind.INTEGER, "UInt", "UInt64"),
    **{name: _named(Kind.INTEGER, swift) for name, swift in _INTEGERS.items()},
}
_IMPORTED_BY_NAME = {"size_t": "Int", "rsize_t": "Int", "int64_t": "Int64", "uint64_t": "UInt64"}
_IGNORED = re.compile(
    r"\b(?:volatile|(?:__)?restrict|_Nullable|_Null_unspecified)\b|__attribute__\(\(\w+\)\)"
)
_BASE = re.compile(r"([\w ]*)(.*)")
_STAR = re.compile(r"\*( *const\b)?( *_Nonnull\b)?")
_MAX_IMPORTED_LENGTH = 4096
_SIZES = {"Bool": 1, "CChar": 1, "Int8": 1, "Int16": 2, "Int32": 4, "Float": 4}
_LAYOUT_ATTRIBUTES = ("AlignedAttr", "PackedAttr", "MaxFieldAlignmentAttr")


def pointer_to(target: CType, is_optional: bool = True) -> CType:
    if target.kind is Kind.FUNCTION:
        swift, imported = f"({target.swift})", f"({target.imported})"
    else:
        swift = "UnsafeMutable" + (
            "RawPointer" if target == VOID else f"Pointer<{target.cell.swift}>"
        )
        prefix = "Unsafe" if target.cell.is_const else "UnsafeMutable"
        imported = prefix + ("RawPointer" if target == VOID else f"Pointer<{target.imported}>")
    return CType(Kind.POINTER, f"{swift}?", imported + "?" * is_optional, (target,))


def _array_of(element: CType, length: int) -> CType:
    """A length of zero is one that only a run decides."""
    if element.cells == 0:
        raise Untranslatable("an array of arrays of variable length")
    count = length if length <= _MAX_IMPORTED_LENGTH else 0
    imported = f"({', '.join([element.imported] * count)})"
    return CType(Kind.ARRAY, imported, imported, (element,), length)


def _function(result: CType, parameters: list[CType]) -> CType:
    """Swift allows no struct of its own in the type of a C function."""
    if any(part.kind in (Kind.POINTER, Kind.STRUCT) for part in (result, *parameters)):
        raise Untranslatable("a pointer to a function of more than numbers")
    swift = f"@convention(c) ({', '.join(part.swift for part in parameters)}) -> {result.swift}"
    return CType(Kind.FUNCTION, swift, swift, (result, *parameters))


class Structs:
    """The declarations of all units. Each struct that is met is declared once in Swift."""

    def __init__(self) -> None:
        self.fields: dict[str, dict[str, CType]] = {}
        self.enums: dict[str, CType] = {}
        self.irregular: set[str] = set()
        """The structs whose layout an attribute changes."""
        self.names: dict[object, str] = {}
        """By where it is defined, since files may give one name to different structs."""

    def size(self, type: CType) -> int:
        """As `sizeof` gives it. silad lays values out in a way of its own."""
        return self._layout(type)[0]

    def _layout(self, type: CType) -> tuple[int, int]:
        """The size and the alignment."""
        if type.cells == 0 or type.swift in self.irregular or type.kind is Kind.VOID:
            raise Untranslatable("the size of this type")
        if type.kind is Kind.ARRAY:
            size, alignment = self._layout(type.cell)
            return size * type.cells, alignment
        if type.kind is not Kind.STRUCT:
            size = _SIZES.get(type.swift.removeprefix("U"), 8)
            return size, size
        end, widest = 0, 1
        for size, alignment in map(self._layout, self.fields[type.swift].values()):
            end, widest = end + -end % alignment + size, max(widest, alignment)
        return end + -end % widest, widest

    def declarations(self) -> list[str]:
        members = {f"`{name}`": {"rawValue": raw} for name, raw in self.enums.items()} | self.fields
        lines: list[str] = []
        for name, fields in members.items():
            properties = (f"var `{field}`: {type.imported}" for field, type in fields.items())
            lines += (f"struct {name} {{", *properties, "}")
        return lines


class CTypes:
    """Reads the types of a unit, which clang gives as C spells them."""

    def __init__(self, unit: TranslationUnit, structs: Structs):
        self._unit = unit
        self._structs = structs

    def of(self, node: Node, key: str = "type") -> CType:
        spelling = node[key]["qualType"]
        if re.search(r"typeof|__size_t|__ptrdiff_t", spelling):
            spelling = node[key].get("desugaredQualType", spelling)
        return self.parse(spelling)

    def parse(self, spelling: str) -> CType:
        base, declarator = _BASE.findall(_IGNORED.sub("", spelling))[0]
        words = [word for word in base.split() if word != "const"]
        if (type := self._base(words)) is None:
            raise Untranslatable(f"the type '{spelling}'")
        return self._derive(
            replace(type, is_const=type.is_const or "const" in base.split()), declarator, spelling
        )

    def _base(self, words: list[str]) -> CType | None:
        name = " ".join(words)
        if name in _BASIC:
            return _BASIC[name]
        if len(words) == 2 and words[0] in ("struct", "enum"):
            return self.tagged(words[1])
        if typedef := self._unit.typedefs.get(name):
            type = self.of(typedef)
            return replace(type, imported=_IMPORTED_BY_NAME.get(name, type.imported))
        return None

    def _derive(self, type: CType, declarator: str, spelling: str) -> CType:
        """Applies what follows the base type: `*`, `[3]`, `(*)(double)`."""
        if not (declarator := declarator.strip()):
            return type
        if star := _STAR.match(declarator):
            pointer = replace(pointer_to(type, is_optional=not star[2]), is_const=bool(star[1]))
            return self._derive(pointer, declarator[star.end() :], spelling)
        if found := re.fullmatch(r"(.*)\[([^][]*)\]", declarator):
            length = int(found[2]) if found[2].isdigit() else 0
            return self._derive(_array_of(type, length), found[1], spelling)
        if found := re.fullmatch(r"\((\*[^()]*)\)", declarator):
            return self._derive(type, found[1], spelling)
        if found := re.fullmatch(r"(\(\*[^()]*\))?\(([^()]+)\)", declarator):
            parameters = [self.parse(part) for part in found[2].split(",") if part != "void"]
            return self._derive(_function(type, parameters), found[1] or "", spelling)
        raise Untranslatable(f"the type '{spelling}'")

    def tagged(self, name: str) -> CType | None:
        node = self._unit.tags.get(name)
        if node is None or node.get("tagUsed") == "union":
            return None
        return self._enum(name, node) if node["kind"] == "EnumDecl" else self._struct(name, node)

    def _enum(self, name: str, node: Node) -> CType | None:
        values = [self._unit.enumerators[member["name"]] for member in children(node)]
        if has_attribute(node, "EnumExtensibilityAttr", "FlagEnumAttr", "PackedAttr"):
            return None
        if "fixedUnderlyingType" in node:
            raw = self.of(node, "fixedUnderlyingType")
        elif max(map(abs, values)) < 2**31:
            raw = _BASIC["int" if min(values) < 0 else "unsigned int"]
        else:
            return None
        is_first = self._structs.enums.setdefault(name, raw) == raw
        return replace(raw, imported=f"`{name}`") if is_first else raw

    def _struct(self, name: str, node: Node) -> CType:
        names, key = self._structs.names, (name, position_of(node))
        if key not in names:
            is_taken = f"`{name}`" in names.values()
            swift = names[key] = f"`{name}_{len(names)}`" if is_taken else f"`{name}`"
            if any(each.get("kind") in _LAYOUT_ATTRIBUTES for each in walk(node)):
                self._structs.irregular.add(swift)
            known = {*self._structs.fields}, {*names}
            try:
                members = (member for member in children(node) if member["kind"] == "FieldDecl")
                self._structs.fields[swift] = dict(map(self._field, members))
            except Untranslatable:
                # Structs that were declared meanwhile may point to this one.
                for each in self._structs.fields.keys() - known[0]:
                    del self._structs.fields[each]
                for each in {key} | (names.keys() - known[1]):
                    del names[each]
                raise
        return _named(Kind.STRUCT, names[key])

    def _field(self, node: Node) -> tuple[str, CType]:
        if node.get("isBitfield") or "name" not in node:
            raise Untranslatable("a struct with a bit field or an anonymous member")
        type = self.of(node)
        if type.kind is Kind.ARRAY and "()" in type.imported:
            raise Untranslatable(f"the array '{node['name']}' in a struct")
        return node["name"], type
