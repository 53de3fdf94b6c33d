"""
Adds argument labels to the calls through a table that SIL does not tell apart without them.

swiftc prints `#Shape.grow` for both `grow(_:)` and `grow(twice:)`. Its syntax tree says which of
the two is meant at each position in the source.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

_OWNER = r"#(?:<[a-z -]+>)*(?:[^\s.!:]+\.)+"
_TABLE = re.compile(r"^sil_(?:vtable|witness_table) .*\n((?: .*\n)*)", re.MULTILINE)
_ENTRY = re.compile(rf"(({_OWNER}[^\s.!:]+)\S*: .*) : @")
_CALL = re.compile(
    rf"= (?P<table>witness|class|super)_method [^#\n]*(?P<member>{_OWNER}(?P<name>[^\s.!:]+))"
    r"(?P<writes>!setter|!modify)?"
    r'(?:[^\n]*, loc (?:\* )?"(?P<file>[^\n]*)":(?P<line>\d+):(?P<column>\d+))?'
)
_OF_THE_LIBRARY = ("#BinaryInteger.init", "#FixedWidthInteger.init")
_FUNCTION = re.compile(r"sil [^@\n]*@(\S+)")

_NODE = re.compile(
    r"(?P<indent> *)\((?P<kind>\w+)_expr (?P<type>.*?)"
    r"location=(?P<file>.*?):(?P<line>\d+):(?P<column>\d+) "
    r"range=\[.*?:(?P<first_line>\d+):(?P<first_column>\d+) - "
    r'(?:.*? decl="[^"@\[]*\.(?P<name>[^\s.("@]+)(?:\((?P<labels>[^\s()"]+)\))?[@ "])?'
)


class _Position(NamedTuple):
    file: str
    line: str
    column: str


class _Reference(NamedTuple):
    position: _Position
    name: str
    labels: str
    is_written: bool


def with_labels(sil: str, syntax_trees: Callable[[Collection[str]], str]) -> str:
    """`syntax_trees` gives what `swiftc -dump-ast` prints of some files."""
    members = {*_overloaded_members(sil), *_OF_THE_LIBRARY}
    # A call of a class's method may name a subclass.
    names = {member.rpartition(".")[2] for member in members.difference(_OF_THE_LIBRARY)}
    calls = [
        call
        for call in _CALL.finditer(sil)
        if call["member"] in members or (call["table"] != "witness" and call["name"] in names)
    ]
    if not calls:
        return sil
    positions = {call: _Position(call["file"], call["line"], call["column"]) for call in calls}
    references = _references(syntax_trees({call["file"] for call in calls if call["file"]}))
    called = {(positions[call], call["name"]) for call in calls}
    parts, end = list[str](), 0
    for call, position in positions.items():
        wanted = call["name"], call["writes"] is not None
        near = [r for r in references[position] if (r.name, r.is_written) == wanted]
        # A subscript in an assignment has the position of an expression around it.
        meant = [r for r in near if r.position == position] or [
            r for r in near if r.name == "subscript" and (r.position, r.name) not in called
        ]
        labels = {r.labels for r in meant} if near else _forwarded_labels(sil, call)
        if len(labels) == 1:
            parts += (sil[end : call.end("member")], f"({labels.pop()})")
            end = call.end("member")
    return "".join(parts) + sil[end:]


def _overloaded_members(sil: str) -> Iterator[str]:
    for table in _TABLE.finditer(sil):
        entries = Counter(_ENTRY.findall(table[1]))
        yield from (member for (_, member), count in entries.items() if count > 1)


def _references(tree: str) -> defaultdict[_Position, set[_Reference]]:
    """For each position, the references within the expressions that are or begin there."""
    found = defaultdict[_Position, set[_Reference]](set)
    around: list[tuple[int, str, _Position]] = []
    for line in tree.splitlines():
        indent = len(line) - len(line.lstrip())
        while line and around and around[-1][0] >= indent:
            around.pop()
        if node := _NODE.match(line):
            position = _Position(node["file"], node["line"], node["column"])
            start = _Position(node["file"], node["first_line"], node["first_column"])
            around += ((indent, node["kind"], position), (indent, node["kind"], start))
            if node["name"]:
                is_loaded = any(kind == "load" for _, kind, _ in around)
                is_written = 'type="@lvalue ' in node["type"] and not is_loaded
                labels = node["labels"] if (node["labels"] or "").strip("_:") else "_:"
                for *_, outer in around:
                    found[outer].add(_Reference(position, node["name"], labels, is_written))
    return found


def _forwarded_labels(sil: str, call: re.Match[str]) -> set[str]:
    """A thunk or accessor that the compiler wrote calls the method that it stands for."""
    from sil_dialect.mangling.labels import labels_of
    from sil_dialect.mangling.symbol import try_demangle

    header = _FUNCTION.match(sil, sil.rfind("\nsil ", 0, call.start()) + 1)
    if header is None or not re.search(r"\[(thunk|transparent)\]", header[0]):
        return set()
    symbol, labels = try_demangle(header[1]), labels_of(header[1])
    return {labels} if labels and (symbol is None or symbol.base_name == call["name"]) else set()
