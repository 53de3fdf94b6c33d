"""Joins the SIL of several Swift files and modules into one text, without parsing their bodies."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from sil_dialect.text.positions import SWIFT_POSITION
from sil_dialect.text.rival_derivatives import Registrations

_DEFINITION = re.compile(
    r"^(?P<keyword>sil(?:_\w+)?) (?P<header>[^\n]*)(?:(?<=\{)\n(?P<body>(?:(?!\})[^\n]*\n)*+)\})?",
    re.MULTILINE,
)
_SYMBOL = re.compile(r'(?:"[^"]*"|[^"@])*+@("[^"]*"|[^\s:]+)')
_SCOPE = re.compile(rf"\d+ \{{ (?P<position>{SWIFT_POSITION}) parent @(?P<symbol>\S+)")
_COMMENT_LINE = re.compile(r"^[ \t]*//.*\n", re.MULTILINE)
_IMPORT_OR_ALIAS = re.compile(
    r"^(?:@\w+(?:\(.*\))?\s|\w+ )*(?:import |typealias ([\w$]+<?)).*\n", re.MULTILINE
)
_TYPE = re.compile(
    r"^(?:@[\w.]+(?:\(.*?\))? |\w+ )*?(?:struct|class|enum|protocol|actor) ([\w$]+)", re.MULTILINE
)
_FORMAL_TYPE = re.compile(r'#[^\s:"]+ ?: [^"\n]*')
_QUALIFIED = re.compile(r"(?<![\w.#])(\w+)\.([\w$]+)")
_WITNESS = re.compile(r"\[(?:reverse|forward|linear|normal)\] .*?@\S+")
_WITNESS_KEYWORD = "sil_differentiability_witness"
_DERIVATIVE = re.compile(r"^  (jvp|vjp): .*\n", re.MULTILINE)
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
    registrations = Registrations()
    for number, (module, file) in enumerate(files):
        text = _COMMENT_LINE.sub("", file).removeprefix("sil_stage raw")
        text = _FORMAL_TYPE.sub(lambda formal: _without_modules(formal[0], homes), text)
        found = list(_DEFINITION.finditer(text))
        declarations.append(text[: found[0].start() if found else None])
        for name in _TYPE.findall(declarations[-1]):
            if name in homes:
                raise Namesake(name)
            homes[name] = module
        definitions = list(_definitions(found, number))
        registrations.add(module, text, {d.key.removeprefix("sil "): d.text for d in definitions})
        for definition in definitions:
            earlier = kept.get(definition.key)
            if earlier is None or earlier.completeness < definition.completeness:
                kept[definition.key] = definition
            if earlier and definition.key.startswith(_WITNESS_KEYWORD):
                kept[definition.key].text = _with_both_derivatives(
                    kept[definition.key].text, earlier.text + definition.text
                )
    for symbol, mark in registrations.marks().items():
        thunk = kept[f"sil {symbol}"]
        thunk.text = thunk.text.replace(f"] @{symbol} : ", f"] {mark} @{symbol} : ", 1)
    entries = [f"{root}_main" for root in roots if f"sil {root}_main" in kept]
    if len(entries) == 1 and "sil main" not in kept:
        entry = kept[f"sil {entries[0]}"]
        entry.text = entry.text.replace(f"@{entries[0]} ", "@main ")
    head = _without_aliases("\n".join(declarations), homes)
    return "\n".join((head, *(definition.text for definition in kept.values()), ""))


def _without_aliases(declarations: str, types: Collection[str]) -> str:
    """
    An alias could hide another module's type. swiftc writes out what it stands for, except that it
    may name an extension after a generic one.
    """
    extended = set(re.findall(r"\bextension ([\w$]+)", declarations))

    def needed(line: re.Match[str]) -> str:
        name, bracket, _ = (line[1] or "").partition("<")
        return line[0] if bracket and name in extended and name not in types else ""

    return _IMPORT_OR_ALIAS.sub(needed, declarations)


def _with_both_derivatives(witness: str, copies: str) -> str:
    """One file may register the JVP of a function, and another its VJP."""
    lines = {line[1]: line[0] for line in _DERIVATIVE.finditer(copies)}
    header = witness.partition("\n")[0]
    return f"{header}\n{''.join(sorted(lines.values()))}}}" if lines else witness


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
    if keyword == _WITNESS_KEYWORD:
        return found[0] if (found := _WITNESS.search(header)) else None
    # Each file that uses the conformance of a C type has a copy.
    return header if header.startswith("shared ") else None


def _completeness(definition: re.Match[str]) -> int:
    if definition["body"] is not None:
        return 2
    return 0 if "_external " in definition["header"].partition("@")[0] else 1
