"""Joins the SIL of several Swift files and modules into one text, without parsing their bodies."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from sil_dialect.text.positions import SWIFT_POSITION

_DEFINITION = re.compile(
    r"^(?P<keyword>sil(?:_\w+)?) (?P<header>[^\n]*)(?:(?<=\{)\n(?P<body>(?:(?!\})[^\n]*\n)*+)\})?",
    re.MULTILINE,
)
_SYMBOL = re.compile(r'(?:"[^"]*"|[^"@])*+@("[^"]*"|[^\s:]+)')
_SCOPE = re.compile(rf"\d+ \{{ (?P<position>{SWIFT_POSITION}) parent @(?P<symbol>\S+)")
_COMMENT_LINE = re.compile(r"^[ \t]*//.*\n", re.MULTILINE)
_UNNEEDED = re.compile(r"^(?:@\w+(?:\(.*\))?\s|\w+ )*(?:import|typealias) .*\n", re.MULTILINE)
"""swiftc writes out what a type alias stands for, so the alias could only hide a type."""
_TYPE = re.compile(
    r"^(?:@[\w.]+(?:\(.*?\))? |\w+ )*?(?:struct|class|enum|protocol|actor) ([\w$]+)", re.MULTILINE
)
_FORMAL_TYPE = re.compile(r'#[^\s:"]+ ?: [^"\n]*')
_QUALIFIED = re.compile(r"(?<![\w.#])(\w+)\.([\w$]+)")
_WITNESS = re.compile(r"\[(?:reverse|forward|linear|normal)\] .*?@\S+")
_UNUSED = ("sil_property", "sil_default_override_table", "sil_coverage_map")


@dataclass
class _Definition:
    key: str
    """The same for a declaration, its definition, and each copy of a shared one."""

    text: str

    completeness: int
    """Of those with one key, the most complete is kept."""


class Namesake(Exception):
    """Its text is the name of two types."""


def link(files: Iterable[tuple[str, str]], roots: Collection[str] = ()) -> str:
    """
    Each file is given as its module and its text, dependencies first. If just one of the modules in
    `roots` is an executable, its entry point becomes `main`.
    """
    declarations = ["sil_stage raw"]
    homes: dict[str, str] = {}
    kept: dict[str, _Definition] = {}
    for number, (module, file) in enumerate(files):
        text = _COMMENT_LINE.sub("", file).removeprefix("sil_stage raw")
        text = _FORMAL_TYPE.sub(lambda formal: _without_modules(formal[0], homes), text)
        found = list(_DEFINITION.finditer(text))
        declarations.append(_UNNEEDED.sub("", text[: found[0].start() if found else None]).strip())
        for name in _TYPE.findall(declarations[-1]):
            if name in homes:
                raise Namesake(name)
            homes[name] = module
        for definition in _definitions(found, number):
            earlier = kept.get(definition.key)
            if earlier is None or earlier.completeness < definition.completeness:
                kept[definition.key] = definition
    entries = [f"{root}_main" for root in roots if f"sil {root}_main" in kept]
    if len(entries) == 1 and "sil main" not in kept:
        entry = kept[f"sil {entries[0]}"]
        entry.text = entry.text.replace(f"@{entries[0]} ", "@main ")
    return "\n".join((*declarations, *(definition.text for definition in kept.values()), ""))


def _without_modules(formal_type: str, homes: Mapping[str, str]) -> str:
    """Only the formal type of a method says which module a type is of."""
    return _QUALIFIED.sub(lambda q: q[2] if homes.get(q[2]) == q[1] else q[0], formal_type)


def _definitions(found: Iterable[re.Match[str]], file: int) -> Iterator[_Definition]:
    positions: dict[str, str] = {}
    """For each function, a `sil_scope` that says where it stands in the Swift source."""
    for each in found:
        keyword, header = each["keyword"], each["header"]
        if keyword == "sil_scope":
            if scope := _SCOPE.match(header):
                line = f"sil_scope 1 {{ {scope['position']} parent @{scope['symbol']} }}\n"
                positions.setdefault(f"sil {scope['symbol']}", line)
        elif keyword not in _UNUSED:
            key = f"{keyword} {_name(keyword, header) or (file, each.start())}"
            yield _Definition(key, positions.get(key, "") + each[0], _completeness(each))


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
