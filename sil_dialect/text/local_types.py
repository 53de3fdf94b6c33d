"""Declarations for the types that `Namesakes` finds, such as those inside function bodies.

The fields of a struct or class are recovered from the getters that every stored property has, the
cases of an enum from the instructions that name them, a superclass from the deinitializer, and the
rest from witness tables. A type that cannot be recovered whole stays undeclared, and its first use
is then an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from ad_dialect.errors import CompileError
from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.mangling.local_names import name_of
from sil_dialect.mangling.tree import Node, Tag
from sil_dialect.ops.aggregates import EnumOp
from sil_dialect.ops.symbols import AssociatedTypeEntryOp, FuncOp, VTableOp, WitnessTableOp
from sil_dialect.text.items import Item
from sil_dialect.text.namesakes import GETTER_SIGNS, LOCAL_MEMBER, Namesakes
from sil_dialect.text.positions import SWIFT_POSITION
from sil_dialect.text.recovered_type import MADE_IN, RecoveredType, set_payload
from sil_dialect.types import NominalType, SwiftType, optional
from sil_dialect.types.cursor import IDENTIFIER, MAX_NESTING
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext

_KINDS = {"V": "struct", "C": "class", "O": "enum", "P": "protocol"}
_CASE = re.compile(
    rf"(?:(?P<local>{LOCAL_MEMBER})|#)(?P<root>{IDENTIFIER})(?P<nested>(?:\.{IDENTIFIER})*)"
    rf"\.(?P<case>{IDENTIFIER})!enumelt(?:: (?P<block>\w+)|(?P<payload>, (?:%|undef)))?"
)
_FIELD = re.compile(
    rf"= (?:struct_extract|struct_element_addr|ref_element_addr) [^#\n]*"
    rf"(?:{LOCAL_MEMBER}|#)(?P<type>{IDENTIFIER}(?:\.{IDENTIFIER})*)\.(?P<field>{IDENTIFIER})"
)
_STRUCT = re.compile(r"= struct \$(?P<type>[^%\n]*?) \((?P<operands>(?:%|undef)[^/\n]*)")
_OPERAND = re.compile(r"%|\bundef\b")
_BEFORE_TYPE = re.compile(r"@(\$s[\w$]+) *:")
_UPCAST = re.compile(r"= upcast %0\b[^\n]*? to (?=\$)")
_BASE_PROTOCOL = re.compile(rf"base_protocol ({IDENTIFIER}):")
_EFFECTS = re.compile(r"\n\[global: ")
_INHERITS = re.compile(r" \[(?:inherited|override)\]")
_CANONICAL = re.compile(r"\bsil_stage\s+(?:canonical|lowered)")
_LAZY_STORAGE = "$__lazy_storage_$_"
_GETTER = re.compile(r"@(\$s[\w$]+vg)\b")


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


def settle_payloads(declarations: Sequence[TypeDeclOp], symbols: Mapping[str, Entity]) -> None:
    """Once bodies can be read, takes each payload that is still unknown from where it is made."""
    cases = (op for root in declarations for op in root.walk() if isinstance(op, CaseDeclOp))
    for case in cases:
        if not case.flags or not case.flags[0].startswith(MADE_IN):
            continue
        maker, types = symbols[case.flags[0].removeprefix(MADE_IN)], TypeContext.of(case)
        assert isinstance(maker, FuncOp)
        case.flags = ()
        # A function that cannot be read is an error when it is called.
        with suppress(CompileError):
            for op in maker.body.walk():
                if (
                    isinstance(op, EnumOp)
                    and op.payload
                    and op.case.identifier == case.identifier.data
                ):
                    declared = types.declaration(type_of(op.result))
                    if declared and declared.op is case.parent_op():
                        set_payload(case, type_of(op.payload))
        types.forget()


class _Recovery:
    def __init__(
        self, text: str, namesakes: Namesakes, read_type: Callable[[Item, int], SwiftType]
    ):
        self._text = text
        self._namesakes = namesakes
        self._read_type = read_type
        self._named: set[str] = set()
        self._is_canonical = _CANONICAL.search(text) is not None
        self.roots = {
            type: RecoveredType(identifier, identifier, _KINDS[type.text])
            for type, identifier in namesakes.identifiers.items()
        }
        self._by_path = {record.path: record for record in self.roots.values()}
        self._by_name = defaultdict[str, list[RecoveredType]](list)
        for type, record in self.roots.items():
            self._by_name[name_of(type)].append(record)

    def run(self, items: Sequence[Item], read_table: Callable[[Item], Entity | None]) -> None:
        functions = [item for item in items if item.keyword == "sil" and item.body]
        for item in functions:
            self._learn_member(item)
            self._named.update(_GETTER.findall(self._text, item.header_end, item.end))
        for item in functions:
            self._learn_cases(item)
            self._check_fields(item)
        unattributed = Counter[tuple[str, str]]()
        for item in items:
            if item.keyword == "sil_vtable" and _INHERITS.search(self._text, item.start, item.end):
                self._require_superclass(read_table(item))
            elif item.keyword == "sil_witness_table":
                table = read_table(item)
                if isinstance(table, WitnessTableOp) and isinstance(table.type, NominalType):
                    self._learn_protocol(item, table)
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
        for record in self._by_path.values():
            record.is_whole &= all(base.can_be_declared for base in self._superclasses(record))

    def _require_superclass(self, table: Entity | None) -> None:
        """A class whose vtable inherits cannot be declared without it."""
        if isinstance(table, VTableOp) and (record := self._by_path.get(table.class_name.data)):
            record.is_whole &= record.superclass is not None

    def _superclasses(self, record: RecoveredType) -> Iterator[RecoveredType]:
        """Those that are recovered too."""
        for _ in range(MAX_NESTING):
            base = record.superclass
            if not isinstance(base, NominalType) or base.path not in self._by_path:
                return
            yield (record := self._by_path[base.path])

    def _record(self, type: Node) -> RecoveredType | None:
        """That of a type in `roots`, or of one that is nested in such a type."""
        if type.tag is Tag.EXTENSION:
            return self._record(type.children[0])
        if type in self.roots or type.tag is not Tag.NOMINAL or type.text not in _KINDS:
            return self.roots.get(type)
        if (outer := self._record(type.children[0])) is None:
            return None
        name = name_of(type)
        record = RecoveredType(name, f"{outer.path}.{name}", _KINDS[type.text])
        return outer.nested.setdefault(name, self._by_path.setdefault(record.path, record))

    def _learn_member(self, item: Item) -> None:
        member = symbol = self._namesakes.symbol(item)
        while member and member.children and member.tag is not Tag.NOMINAL:
            member = member.children[0]
        record = member and self._record(member)
        if not (symbol and record and symbol.tag is Tag.ATTACHED):
            return
        owner = symbol.children[0]
        if symbol.text == "fd" and owner is member:
            self._learn_superclass(item, record)
        elif symbol.text == "g" and owner.tag is Tag.VARIABLE and owner.children[0] is member:
            self._learn_field(item, record, name_of(owner))

    def _learn_superclass(self, item: Item, record: RecoveredType) -> None:
        """A deinitializer ends by calling that of the superclass, unless it is optimized."""
        record.knows_superclass = not _EFFECTS.search(self._text, item.header_end, item.end)
        if casts := list(_UPCAST.finditer(self._text, item.header_end, item.end)):
            record.superclass = self._read_type(item, casts[-1].end())

    def _learn_field(self, item: Item, record: RecoveredType, name: str) -> None:
        text = self._text[item.start : item.end]
        if is_lazy := "[lazy_getter]" in text:
            name = _LAZY_STORAGE + name
        path = re.escape(re.sub(r"\$[0-9]+", "", record.path) + "." + name)
        is_stored = re.search(rf", (?:{LOCAL_MEMBER}|#){path}(?![.!\w])", text)
        header = _BEFORE_TYPE.search(self._text, item.start, item.header_end)
        if not (header and is_stored):
            return
        if isinstance(getter := self._read_type(item, header.end()), FunctionType):
            indirect = getter.indirect_results
            type = indirect[0].type if indirect else getter.return_type
            record.fields[name] = FieldDeclOp(
                kind="var",
                identifier=name,
                type=optional(type) if is_lazy else type,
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
                    name, RecoveredType(name, f"{record.path}.{name}", "enum")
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
            elif " enum " in mnemonic and "<" not in mnemonic:
                if header := _BEFORE_TYPE.search(self._text, item.start, item.header_end):
                    record.makers.setdefault(found["case"], header[1])

    def _check_fields(self, item: Item) -> None:
        """In canonical SIL, a getter that nothing calls is gone."""
        for found in _FIELD.finditer(self._text, item.header_end, item.end):
            if record := self._record_at(item, found["type"]):
                record.is_whole &= found["field"] in record.fields
        for found in _STRUCT.finditer(self._text, item.header_end, item.end):
            if record := self._record_at(item, _without_arguments(found["type"])):
                record.is_whole &= len(_OPERAND.findall(found["operands"])) == len(record.fields)
                if self._is_canonical and len(record.fields) > 1:
                    record.is_in_order = False
                    self._learn_order(item, record, found["operands"])

    def _learn_order(self, item: Item, record: RecoveredType, operands: str) -> None:
        """From a memberwise initializer, since canonical SIL has moved the getters about."""
        symbol = self._namesakes.symbol(item)
        if symbol is None or symbol.tag is not Tag.INITIALIZER:
            return
        labels = [label.text for label in symbol.children[2].children]
        takes_parameters = re.findall(r"%\w+", operands) == [f"%{n}" for n in range(len(labels))]
        is_memberwise = takes_parameters and self._text.find("  store ", item.start, item.end) < 0
        if is_memberwise and sorted(labels) == sorted(record.fields):
            record.positions = {label: (0, index) for index, label in enumerate(labels)}

    def _record_at(self, item: Item, path: str) -> RecoveredType | None:
        """That of a type as a function spells it."""
        root, dot, nested = path.partition(".")
        if root not in self._by_name:
            return None
        return self._by_path.get(self._namesakes.renaming(item).get(root, root) + dot + nested)

    def _learn_protocol(self, item: Item, table: WitnessTableOp) -> None:
        """What a local protocol refines, and whether its existential is a bare reference."""
        if (record := self._by_path.get(table.protocol.data)) is None:
            return
        renaming = self._namesakes.renaming(item)
        for name in _BASE_PROTOCOL.findall(self._text, item.header_end, item.end):
            record.protocols[renaming.get(name) or name] = None
        name = re.escape(record.path.partition("$")[0])
        if re.search(rf"_existential_ref [^\n]*any {name}\b(?! &)", self._text):
            record.protocols["AnyObject"] = None


def _without_arguments(spelling: str) -> str:
    """`Box.TangentVector` for `Box<Array<T>>.TangentVector`."""
    while (shorter := re.sub(r"<(?:->|[^<>])*>", "", spelling)) != spelling:
        spelling = shorter
    return spelling


def _learn_conformance(record: RecoveredType, table: WitnessTableOp) -> None:
    record.protocols[table.protocol.data] = None
    for entry in table.entries.ops:
        if isinstance(entry, AssociatedTypeEntryOp):
            record.associated_types[entry.identifier.data] = entry.type
