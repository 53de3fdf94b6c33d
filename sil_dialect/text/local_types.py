"""Declarations for the types that `Namesakes` finds, such as those inside function bodies.

The fields of a struct or class are recovered from the getters that every stored property has, the
cases of an enum from the instructions that name them, and the rest from witness tables. A type
that cannot be recovered whole stays undeclared, and its first use is then an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Region

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import AliasDeclOp, CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.mangling.local_names import name_of
from sil_dialect.mangling.tree import Node, Tag
from sil_dialect.ops.symbols import AssociatedTypeEntryOp, VTableOp, WitnessTableOp
from sil_dialect.text.items import Item
from sil_dialect.text.namesakes import GETTER_SIGNS, LOCAL_MEMBER, Namesakes
from sil_dialect.text.positions import SWIFT_POSITION
from sil_dialect.types import BoxType, NominalType, SwiftType
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.cursor import IDENTIFIER
from sil_dialect.types.functions import FunctionType

_KINDS = {"V": "struct", "C": "class", "O": "enum"}
_CASE = re.compile(
    rf"(?:(?P<local>{LOCAL_MEMBER})|#)(?P<root>{IDENTIFIER})(?P<nested>(?:\.{IDENTIFIER})*)"
    rf"\.(?P<case>{IDENTIFIER})!enumelt(?:: (?P<block>\w+)|(?P<payload>, (?:%|undef)))?"
)
_BEFORE_TYPE = re.compile(r"@(\$s[\w$]+) *:")
_GETTER = re.compile(r"@(\$s[\w$]+vg)\b")


@dataclass
class _Record:
    identifier: str
    path: str
    kind: str
    is_whole: bool = True
    is_in_order: bool = True
    """Getters are printed in the order of the fields, unless an earlier function names one."""
    positions: dict[str, tuple[int, int]] = field(default_factory=dict[str, tuple[int, int]])
    fields: dict[str, FieldDeclOp] = field(default_factory=dict[str, FieldDeclOp])
    payloads: dict[str, set[SwiftType | None]] = field(
        default_factory=dict[str, set[SwiftType | None]]
    )
    protocols: dict[str, None] = field(default_factory=dict[str, None])
    associated_types: dict[str, SwiftType] = field(default_factory=dict[str, SwiftType])
    nested: dict[str, "_Record"] = field(default_factory=dict[str, "_Record"])

    @property
    def can_be_declared(self) -> bool:
        has_order = self.is_in_order or self.positions.keys() == self.fields.keys()
        has_payloads = all(len(seen) == 1 for seen in self.payloads.values())
        return self.is_whole and has_order and has_payloads

    def walk(self) -> Iterator["_Record"]:
        yield self
        for nested in self.nested.values():
            yield from nested.walk()

    def declaration(self) -> TypeDeclOp:
        order = (
            self.fields if self.is_in_order else sorted(self.fields, key=self.positions.__getitem__)
        )
        members: list[Entity] = [self.fields[name] for name in order]
        members += (_case(name, *seen) for name, seen in self.payloads.items())
        members += (r.declaration() for r in self.nested.values() if r.can_be_declared)
        members += (
            AliasDeclOp(identifier=name, type=type)
            for name, type in self.associated_types.items()
            if name not in self.nested
        )
        inherits = TypeList(tuple(map(NominalType, self.protocols))) if self.protocols else None
        return TypeDeclOp(
            kind=self.kind,
            identifier=self.identifier,
            inherits=inherits,
            region=Region(Block(members)),
        )


def recover_declarations(
    text: str,
    items: Sequence[Item],
    namesakes: Namesakes,
    read_table: Callable[[Item], Entity | None],
    read_type: Callable[[Item, int], SwiftType],
) -> list[TypeDeclOp]:
    """`read_type` reads the SIL type at an offset in an item."""
    while namesakes.identifiers:
        recovery = _Recovery(text, namesakes, read_type)
        recovery.run(items, read_table)
        roots = recovery.roots
        partial = {
            name_of(type)
            for type, root in roots.items()
            if not all(record.can_be_declared for record in root.walk())
        }
        if not any(map(namesakes.private_types, partial)):
            return [root.declaration() for root in roots.values() if root.can_be_declared]
        for name in partial:
            namesakes.merge(name)
    return []


class _Recovery:
    def __init__(
        self, text: str, namesakes: Namesakes, read_type: Callable[[Item, int], SwiftType]
    ):
        self._text = text
        self._namesakes = namesakes
        self._read_type = read_type
        self._named: set[str] = set()
        self.roots = {
            type: _Record(identifier, identifier, _KINDS[type.text])
            for type, identifier in namesakes.identifiers.items()
        }
        self._by_path = {record.path: record for record in self.roots.values()}
        self._by_name = defaultdict[str, list[_Record]](list)
        for type, record in self.roots.items():
            self._by_name[name_of(type)].append(record)

    def run(self, items: Sequence[Item], read_table: Callable[[Item], Entity | None]) -> None:
        functions = [item for item in items if item.keyword == "sil" and item.body]
        for item in functions:
            self._learn_member(item)
            self._named.update(_GETTER.findall(self._text, item.header_end, item.end))
        for item in functions:
            self._learn_cases(item)
        unattributed = Counter[tuple[str, str]]()
        for item in items:
            if item.keyword in ("sil_vtable", "sil_witness_table"):
                table = read_table(item)
                if isinstance(table, VTableOp):
                    self._learn_vtable(table)
                elif isinstance(table, WitnessTableOp) and isinstance(table.type, NominalType):
                    if record := self._by_path.get(table.type.path):
                        _learn_conformance(record, table)
                    elif table.linkage.data == "private" and not table.methods:
                        unattributed[table.type.path, table.protocol.data] += 1
        # A table without methods has no symbol that would say whose it is.
        for (path, protocol), count in unattributed.items():
            records = self._by_name.get(path.partition(".")[0], [])
            for record in records:
                record.protocols[protocol] = None
                record.is_whole &= count == len(records) and "." not in path

    def _record(self, type: Node) -> _Record | None:
        """That of a type in `roots`, or of one that is nested in such a type."""
        if type.tag is Tag.EXTENSION:
            return self._record(type.children[0])
        if type in self.roots or type.tag is not Tag.NOMINAL or type.text not in _KINDS:
            return self.roots.get(type)
        if (outer := self._record(type.children[0])) is None:
            return None
        name = name_of(type)
        record = _Record(name, f"{outer.path}.{name}", _KINDS[type.text])
        return outer.nested.setdefault(name, self._by_path.setdefault(record.path, record))

    def _learn_member(self, item: Item) -> None:
        member = symbol = self._namesakes.symbol(item)
        while member and member.children and member.tag is not Tag.NOMINAL:
            member = member.children[0]
        record = member and self._record(member)
        if not (symbol and record and symbol.tag is Tag.ATTACHED and symbol.text == "g"):
            return
        if (variable := symbol.children[0]).tag is not Tag.VARIABLE:
            return
        name, text = name_of(variable), self._text[item.start : item.end]
        path = re.escape(re.sub(r"\$[0-9]+", "", record.path) + "." + name)
        is_stored = re.search(rf", (?:{LOCAL_MEMBER}|#){path}(?![.!\w])", text)
        header = _BEFORE_TYPE.search(self._text, item.start, item.header_end)
        if not (header and is_stored and variable.children[0] is member):
            return
        if isinstance(getter := self._read_type(item, header.end()), FunctionType):
            indirect = getter.indirect_results
            record.fields[name] = FieldDeclOp(
                kind="var",
                identifier=name,
                type=indirect[0].type if indirect else getter.return_type,
                flags=[flag for sign, flag in GETTER_SIGNS.items() if sign in text],
            )
            record.is_in_order &= record.kind == "class" or header[1] not in self._named
            if (at := re.search(SWIFT_POSITION, text)) and int(at["line"]):
                record.positions[name] = int(at["line"]), int(at["column"])

    def _learn_cases(self, item: Item) -> None:
        """A payload's type shows where a `switch_enum` passes it to a block."""
        for found in _CASE.finditer(self._text, item.header_end, item.end):
            if found["root"] not in self._by_name:
                continue
            root = self._namesakes.renaming(item).get(found["root"], found["root"])
            if not root:
                continue
            record = self._by_path.get(root)
            for name in found["nested"].split(".")[1:]:
                record = record and record.nested.setdefault(
                    name, _Record(name, f"{record.path}.{name}", "enum")
                )
            if record is None:
                continue
            seen = record.payloads.setdefault(found["case"], set())
            mnemonic = self._text[self._text.rfind("\n", 0, found.start()) : found.start()]
            if found["block"] and " switch_enum " in mnemonic:
                label = re.compile(rf"\n{found['block']}\(%\w+ : [^$\n]*").search(
                    self._text, item.header_end, item.end
                )
                seen.add(label and self._read_type(item, label.end()))
            elif not found["payload"] and " enum " in mnemonic:
                seen.add(None)

    def _learn_vtable(self, table: VTableOp) -> None:
        """Nothing tells what a subclass inherits from."""
        if record := self._by_path.get(table.class_name.data):
            record.is_whole &= not any(
                {"inherited", "override"} & {*entry.flags} for entry in table.methods
            )


def _learn_conformance(record: _Record, table: WitnessTableOp) -> None:
    record.protocols[table.protocol.data] = None
    for entry in table.entries.ops:
        if isinstance(entry, AssociatedTypeEntryOp):
            record.associated_types[entry.identifier.data] = entry.type


def _case(name: str, payload: SwiftType | None) -> CaseDeclOp:
    if isinstance(payload, BoxType):
        return CaseDeclOp(identifier=name, payload=payload.content, flags=["indirect"])
    return CaseDeclOp(identifier=name, payload=payload)
