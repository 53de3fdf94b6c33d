"""Joins the SIL of several Swift files and modules into one text, without parsing their bodies."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from sil_dialect.text.positions import SWIFT_POSITION

_DEFINITION = re.compile(
    r"^(?P<keyword>sil(?:_\w+)?) (?P<header>[^\n]*)(?:(?<=\{)\n(?P<body>(?:(?!\})[^\n]*\n)*+)\})?",
    re.MULTILINE,
)
_SYMBOL = re.compile(r'(?:"[^"]*"|[^"@])*+@("[^"]*"|[^\s:]+)')
_SCOPE = re.compile(rf"\d+ \{{ (?P<position>{SWIFT_POSITION}) parent @(?P<symbol>\S+)")
_COMMENT_LINE = re.compile(r"^[ \t]*//.*\n", re.MULTILINE)
_IMPORT = re.compile(r"^(?:@\w+(?:\(.*?\))?\s+|\w+ )*import .*\n", re.MULTILINE)
_WITNESS = re.compile(r"\[(?:reverse|forward|linear|normal)\] .*?@\S+")
_UNUSED = ("sil_stage", "sil_property", "sil_default_override_table", "sil_coverage_map")


@dataclass
class SILFile:
    module: str
    text: str

    imports: Collection[str] = ()
    """The modules whose types it can use."""


@dataclass
class Definition:
    key: str
    """The same for a declaration, its definition, and each copy of a shared one."""

    text: str

    completeness: int
    """Of those with one key, the most complete is kept."""

    position: str = ""
    """A `sil_scope` that says where a function stands in the Swift source."""


@dataclass
class Piece:
    """A file's SIL, taken apart."""

    file: SILFile
    declarations: str
    definitions: list[Definition] = field(default_factory=list[Definition])


def link(files: Iterable[SILFile], roots: Collection[str] = ()) -> str:
    """If just one of the modules in `roots` is an executable, its entry point becomes `main`."""
    pieces = [_take_apart(file) for file in files]
    kept: dict[str, Definition] = {}
    for piece in pieces:
        for definition in piece.definitions:
            earlier = kept.get(definition.key)
            if earlier is None or earlier.completeness < definition.completeness:
                kept[definition.key] = definition
    entries = [key for root in roots if (key := f"sil {root}_main") in kept]
    if len(entries) == 1 and "sil main" not in kept:
        entry, old = kept[entries[0]], f"@{entries[0].removeprefix('sil ')} "
        entry.text = entry.text.replace(old, "@main ", 1)
        entry.position = entry.position.replace(old, "@main ", 1)
    parts = ["sil_stage raw", *(piece.declarations for piece in pieces)]
    parts += (definition.position + definition.text for definition in kept.values())
    return "\n".join(parts) + "\n"


def _take_apart(file: SILFile) -> Piece:
    text = _COMMENT_LINE.sub("", file.text)
    found = [each for each in _DEFINITION.finditer(text) if each["keyword"] != "sil_stage"]
    head = text[: found[0].start()] if found else text
    piece = Piece(file, _IMPORT.sub("", head.removeprefix("sil_stage raw")).strip())
    positions: dict[str, str] = {}
    for each in found:
        keyword, header = each["keyword"], each["header"]
        if keyword == "sil_scope":
            if scope := _SCOPE.match(header):
                line = f"sil_scope 1 {{ {scope['position']} parent @{scope['symbol']} }}\n"
                positions.setdefault(f"sil {scope['symbol']}", line)
        elif keyword not in _UNUSED:
            key = f"{keyword} {_name(keyword, header) or (id(piece), each.start())}"
            piece.definitions.append(
                Definition(key, each[0], _completeness(each), positions.get(key, ""))
            )
    return piece


def _name(keyword: str, header: str) -> str | None:
    """`None` for a table, which belongs to one file."""
    if keyword in ("sil", "sil_global"):
        return found[1] if (found := _SYMBOL.match(header)) else None
    if keyword == "sil_differentiability_witness":
        return found[0] if (found := _WITNESS.search(header)) else None
    # Each file that uses the conformance of a C type has a copy.
    return header if header.startswith("shared ") else None


def _completeness(definition: re.Match[str]) -> int:
    if definition["body"] is not None:
        is_witness = definition["keyword"] == "sil_differentiability_witness"
        return 2 + (definition["body"].count("\n") if is_witness else 0)
    return 0 if "_external " in definition["header"].partition("@")[0] else 1
