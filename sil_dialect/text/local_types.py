"""Declarations for the types inside function bodies, of which swiftc prints none.

The fields of a struct or class are recovered from the getters that every stored property has, and
the cases of an enum from the instructions that name them. A type that cannot be recovered whole
stays undeclared, and its first use is then an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Region

from sil_dialect.attributes import TypeList
from sil_dialect.function_types import FunctionType
from sil_dialect.ops.declarations import CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.ops.symbols import Entity
from sil_dialect.text.cursor import IDENTIFIER, Cursor
from sil_dialect.text.items import Item
from sil_dialect.text.type_parser import TypeParser, as_written
from sil_dialect.types import BoxType, NominalType, SwiftType

_LOCAL = r"#<[a-z ]+>"
_GETTER = re.compile(r"\[transparent\][^@\n]*@(\$s[\w$]*L\d*_([VC]))[\w$]*vg : ")
_FIELD = re.compile(rf"{_LOCAL}({IDENTIFIER})\.({IDENTIFIER})(?![.\w])")
_CASE = re.compile(rf"{_LOCAL}({IDENTIFIER})\.({IDENTIFIER})!enumelt(?:: (\w+)|(, (?:%|undef)))?")
_CONFORMANCE = re.compile(rf" ({IDENTIFIER}): ({IDENTIFIER}) module ")


@dataclass
class _Record:
    symbol: str
    """The mangled name, with which those of its members start."""
    name: str
    kind: str
    getters: dict[str, tuple[Item, int]] = field(default_factory=dict[str, tuple[Item, int]])
    identifier: str = ""
    """Its name, made unique in the module."""

    @property
    def scope(self) -> str:
        """The mangled name of the function around it."""
        return re.sub(rf"{len(self.name)}{re.escape(self.name)}L\d*_.$", "", self.symbol)


class LocalTypes:
    def __init__(self, text: str, items: Sequence[Item], is_declared: Callable[[str], bool]):
        self._text = text
        self._items = [item for item in items if item.body] if "#<" in text else []
        self._is_declared = is_declared
        self._records = self._find_records()
        counts = Counter(record.name for record in self._records)
        for number, record in enumerate(self._records, 1):
            clashes = counts[record.name] > 1 or is_declared(record.name)
            record.identifier = f"{record.name}${number}" if clashes else record.name
        self._renamed = [record for record in self._records if record.identifier != record.name]

    def _find_records(self) -> list[_Record]:
        records: dict[str, _Record] = {}
        for item in self._items:
            getter = _GETTER.search(self._text, item.start, item.header_end)
            if getter and (member := _FIELD.search(self._text, item.header_end, item.end)):
                kind = "struct" if getter[2] == "V" else "class"
                record = records.setdefault(getter[1], _Record(getter[1], member[1], kind))
                record.getters.setdefault(member[2], (item, getter.end()))
        return list(records.values())

    def names_in(self, item: Item) -> dict[str, SwiftType]:
        """What the names that several types share mean within one definition."""
        names: dict[str, SwiftType] = {}
        for record in sorted(self._renamed, key=lambda record: len(record.scope)):
            inside = self._text.find(f"@{record.scope}", item.start, item.header_end) >= 0
            if inside or self._text.find(record.symbol[2:], item.start, item.end) >= 0:
                names[record.name] = NominalType(record.identifier)
        return names

    def declarations(self) -> Iterator[TypeDeclOp]:
        protocols = defaultdict[str, list[SwiftType]](list)
        subclasses: set[str] = set()
        for item in self._items:
            header, body = (
                self._text[item.start : item.header_end],
                self._text[item.header_end : item.end],
            )
            if item.keyword == "sil_witness_table" and (found := _CONFORMANCE.search(header)):
                type = self.names_in(item).get(found[1], NominalType(found[1]))
                protocols[type.spelling].append(NominalType(found[2]))
            if item.keyword == "sil_vtable" and ("[inherited]" in body or "[override]" in body):
                subclasses.add(header.split()[-1])

        def declare(kind: str, name: str, members: Sequence[Entity]) -> TypeDeclOp:
            inherits = TypeList(tuple(protocols[name])) if name in protocols else None
            return TypeDeclOp(
                kind=kind, identifier=name, inherits=inherits, region=Region(Block(members))
            )

        for record in self._records:
            if record.name not in subclasses:
                yield declare(record.kind, record.identifier, list(self._fields(record)))
        for name, cases in self._enums().items():
            yield declare("enum", name, [_case(case, payload) for case, payload in cases.items()])

    def _type_at(self, offset: int, item: Item) -> SwiftType:
        return TypeParser(
            Cursor(self._text, offset, item.end), as_written, self.names_in(item)
        ).sil_type()

    def _fields(self, record: _Record) -> Iterator[FieldDeclOp]:
        for name, (item, offset) in record.getters.items():
            if isinstance(getter := self._type_at(offset, item), FunctionType):
                indirect = getter.indirect_results
                yield FieldDeclOp(
                    kind="var",
                    identifier=name,
                    type=indirect[0].type if indirect else getter.return_type,
                )

    def _enums(self) -> dict[str, dict[str, SwiftType | None]]:
        """A payload's type shows where a `switch_enum` passes it to a block."""
        payloads = defaultdict[str, dict[str, set[SwiftType | None]]](dict)
        for item in self._items:
            for found in _CASE.finditer(self._text, item.header_end, item.end):
                seen = payloads[found[1]].setdefault(found[2], set())
                mnemonic = self._text[self._text.rfind("\n", 0, found.start()) : found.start()]
                if found[3] and " switch_enum " in mnemonic:
                    label = re.compile(rf"\n{found[3]}\(%\w+ : [^$\n]*").search(
                        self._text, item.header_end, item.end
                    )
                    seen.add(label and self._type_at(label.end(), item))
                elif not found[4] and " enum " in mnemonic:
                    seen.add(None)
        return {
            name: {case: seen.pop() for case, seen in cases.items()}
            for name, cases in payloads.items()
            if all(len(seen) == 1 for seen in cases.values()) and not self._is_declared(name)
        }


def _case(name: str, payload: SwiftType | None) -> CaseDeclOp:
    if isinstance(payload, BoxType):
        return CaseDeclOp(identifier=name, payload=payload.content, flags=["indirect"])
    return CaseDeclOp(identifier=name, payload=payload)
