"""Tells apart the types that SIL prints under one name.

A type inside a function, or private to a file, is printed by its bare name. Only the mangled names
of symbols say which one is meant. Where several share a name, the reader calls them `Point$1`,
`Point$2` and so on.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from string import digits

from xdsl.ir import Operation

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import AliasDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.mangling.local_names import (
    file_discriminator,
    is_local_type,
    is_private_type,
    name_of,
    nominals_in,
    try_parse,
)
from sil_dialect.mangling.tree import Node, Tag, identifier, module
from sil_dialect.text.items import Item
from sil_dialect.text.positions import SWIFT_POSITION
from sil_dialect.types import NominalType, types_in
from sil_dialect.types.cursor import IDENTIFIER
from sil_dialect.typesystem.index import SHADOWING, is_standard, standard_declarations
from sil_dialect.typesystem.names import LIBRARY_MODULES

LOCAL_MEMBER = r"#<[a-z -]+>"
"""What is before `Type.member` if the type is local."""

STANDARD = "Swift."
"""Before the name of a standard type where the module has a namesake."""

GETTER_SIGNS = {
    '[_semantics "autodiff.nonvarying"]': "@noDerivative",
    " load_weak ": "weak",
    " strong_copy_unowned_value ": "unowned",
    " strong_copy_unmanaged_value ": "unowned(unsafe)",
}
"""What a getter shows of the declaration of its property."""

_SYMBOL = re.compile(r"@(\$s[\w$]+)")
_WORD = re.compile(IDENTIFIER)
_MEMBER_OWNER = re.compile(rf"(?:({LOCAL_MEMBER})|#)({IDENTIFIER})\.")
_LOCAL_ENUM = re.compile(rf"{LOCAL_MEMBER}({IDENTIFIER})(?:\.{IDENTIFIER})+!enumelt")
_MAY_BE_LOCAL = re.compile(r"L\d*_[VOCP]")
_UNPRINTED = re.compile(r"#<(?<!property #<)(?<!id #<)[a-z -]+>")
"""The printer drops what marks a local member, except in key paths."""
_TYPE_TEST = re.compile("checked_cast|_existential_metatype")
_UNNAMED = module("")


def indistinct(name: str) -> str:
    return f"SIL does not tell apart the types named '{name}'; rename one"


def _is_of_library(type: Node) -> bool:
    return type.children[0].text in LIBRARY_MODULES


def _scope(context: Node) -> Node:
    """The same for the symbol of a function, and for the function as the context of a type."""
    return replace(context, text="") if context.tag is Tag.INITIALIZER else context


def _plain_fields(op: TypeDeclOp) -> tuple[object, ...] | None:
    """What code can observe of a struct that has no generic parameters or nested types."""
    if op.kind.data != "struct" or op.generic_names:
        return None
    if any(isinstance(member, TypeDeclOp) for member in op.members.ops):
        return None
    return tuple(
        (member.identifier, member.type, frozenset(member.flags) & {*GETTER_SIGNS.values()})
        for member in op.members.ops
        if isinstance(member, FieldDeclOp)
    )


class Namesakes:
    """`declarations` are those that the file has, each with its text."""

    def __init__(self, text: str, items: Sequence[Item], declarations: Mapping[Entity, str]):
        self._text = text
        self._items = items
        self._declarations = declarations
        self._trees: dict[str, Node | None] = {}
        self._has_local_members = bool(_UNPRINTED.search(text))
        self._declared = Counter(
            op.identifier.data
            for op in declarations
            if isinstance(op, AliasDeclOp)
            or (isinstance(op, TypeDeclOp) and op.kind.data != "extension")
        )
        self.identifiers: dict[Node, str] = {}
        """The outermost types that have no declaration of their own, and what to call each."""
        self._renamed: dict[str, list[Node]] = {}
        """Each name that several types share, with those of them that get a number."""
        self._in_scope = defaultdict[tuple[Node, str], list[Node]](list)
        self._renamings: dict[Item, Mapping[str, str]] = {}
        self._alike: set[str] = set()
        """The shared names whose types may stand for each other."""
        self._name_all()

    def symbol(self, item: Item) -> Node | None:
        """What the first line of a definition names."""
        found = _SYMBOL.search(self._text, item.start, item.header_end)
        return found and self._tree(found[1])

    def _tree(self, symbol: str) -> Node | None:
        if symbol not in self._trees:
            self._trees[symbol] = try_parse(symbol)
        return self._trees[symbol]

    def _types_by_name(self, symbols: Iterable[str]) -> dict[str, dict[Node, None]]:
        """Those that are printed without a parent."""
        found = defaultdict[str, dict[Node, None]](dict)
        for symbol in symbols:
            for type in nominals_in(self._tree(symbol)):
                if type.children[0].tag is Tag.MODULE or is_local_type(type):
                    found[name_of(type)][type] = None
        return found

    def _name_all(self) -> None:
        headers = (_SYMBOL.search(self._text, item.start, item.header_end) for item in self._items)
        symbols = [found[1] for found in headers if found]
        twice = {name for name, count in self._declared.items() if count > 1}
        self._renamed |= {name: [] for name in self._like_standard}
        if not (twice or self._has_local_members or any(map(_MAY_BE_LOCAL.search, symbols))):
            return
        known = self._types_by_name(symbols)
        if self._has_local_members:
            self._add_enums_without_symbols(known)
        # A number with a leading zero is not the reader's: it was in the Swift source.
        settled = {name.rpartition("$")[0] for name in self._declared if "$0" not in name}
        for name, types in known.items():
            hidden = [type for type in types if is_local_type(type)]
            if name in twice and name not in self._named_in_declarations:
                hidden += filter(is_private_type, types)
            # What the printer writes has the declarations that were recovered when it was read.
            is_printed = name in self._declared and len(types) == 1 and not self._has_local_members
            if hidden and not (is_printed or name in settled):
                self._name(name, hidden)
        for name in twice & self._renamed.keys():
            users = (item for item in self._items if name in self._words(item))
            if not all(self._meant(item, name) for item in users):
                self.merge(name)

    def _add_enums_without_symbols(self, known: dict[str, dict[Node, None]]) -> None:
        """Such an enum has no methods or conformances, and is used in one function only."""
        local = (type for types in known.values() for type in types if is_local_type(type))
        places = {(self._scope_of(type), name_of(type)) for type in local}
        for item in self._items:
            for name in dict.fromkeys(_LOCAL_ENUM.findall(self._text, item.header_end, item.end)):
                scopes = list(self._scopes(item))
                if places.isdisjoint((scope, name) for scope in scopes) and not any(
                    map(is_local_type, self._types_in_item(item).get(name, ()))
                ):
                    own = Node(Tag.DISCRIMINATED_NAME, (identifier(name),), "L_")
                    known.setdefault(name, {})[Node(Tag.NOMINAL, (scopes[0], own), "O")] = None

    def _name(self, name: str, types: list[Node]) -> None:
        if len(types) == 1 and name not in self._declared and not is_standard(name):
            self.identifiers[types[0]] = name
            return
        self._renamed[name] = types
        for number, type in enumerate(types, 1):
            self.identifiers[type] = f"{name}${number}"
            if is_local_type(type):
                self._in_scope[self._scope_of(type), name].append(type)

    def private_types(self, name: str) -> list[Node]:
        return list(filter(is_private_type, self._renamed.get(name, ())))

    def merge(self, name: str) -> None:
        """Gives up on the private types of this name, which then share their declarations."""
        for type in self.private_types(name):
            self._renamed[name].remove(type)
            del self.identifiers[type]
        self._renamings.clear()

    def find_alike(self, recovered: Sequence[TypeDeclOp]) -> None:
        """Where nothing could tell the structs of one name apart, any stands for the others."""
        if not self._renamed or _TYPE_TEST.search(self._text):
            return
        tables = (item for item in self._items if item.keyword == "sil_witness_table")
        headers = " ".join(self._text[table.start : table.header_end] for table in tables)
        conforming = set(_WORD.findall(headers))
        layouts = defaultdict[str, list[object]](list)
        for op in (*self._declarations, *recovered):
            if isinstance(op, TypeDeclOp) and op.kind.data != "extension":
                layouts[op.identifier.data.partition("$")[0]].append(_plain_fields(op))
        for name, types in self._renamed.items():
            found = layouts[name]
            if len(found) == len(types) + self._declared[name] and len({*found}) == 1:
                if None not in found and name not in conforming and not is_standard(name):
                    self._alike.add(name)
        self._renamings.clear()

    @cached_property
    def _like_standard(self) -> set[str]:
        """The module's types that have the name and the arity of a standard one."""

        def arity(op: Operation) -> int | None:
            if isinstance(op, TypeDeclOp) and op.kind.data in ("struct", "class", "enum"):
                return len(op.generic_names.words) if op.generic_names else 0

        types = (op for op in self._declarations if isinstance(op, TypeDeclOp))
        return {
            op.identifier.data
            for op in types
            if arity(op) is not None
            if arity(op) in map(arity, standard_declarations(op.identifier.data))
        }

    @cached_property
    def _named_in_declarations(self) -> set[str]:
        """Declarations do not say which private type they mean."""
        members = (member for op in self._declarations for member in op.walk())
        written = (attribute for member in members for attribute in member.properties.values())
        types = (held for holder in written for held in types_in(holder))
        parts = (part for type in types for part in type.walk())
        return {part.identifier for part in parts if isinstance(part, NominalType)}

    @cached_property
    def _holders(self) -> Mapping[str, set[str]]:
        """For a name, the declared types through whose members a value of that name may come."""
        holders = defaultdict[str, set[str]](set)
        for op, text in self._declarations.items():
            if isinstance(op, TypeDeclOp):
                owner = op.identifier.data.partition(".")[0]
                for name in (self._renamed.keys() & _WORD.findall(text)) - {owner}:
                    holders[name].add(owner)
        return holders

    @cached_property
    def _qualified_names(self) -> set[str]:
        """The printer says so wherever it means the module's type and not the standard one."""
        return set(re.findall(rf"[$*(<]({SHADOWING}\.{IDENTIFIER})", self._text))

    def _is_held(self, item: Item, name: str) -> bool:
        return not self._holders[name].isdisjoint(self._words(item))

    def _words(self, item: Item) -> set[str]:
        return set(_WORD.findall(self._text, item.start, item.end))

    def _types_in_item(self, item: Item) -> dict[str, dict[Node, None]]:
        return self._types_by_name(set(_SYMBOL.findall(self._text, item.start, item.end)))

    def _scopes(self, item: Item) -> Iterator[Node]:
        """A definition, then what is around it."""
        node = self.symbol(item)
        if item.keyword == "sil_vtable":
            # The last entry, the deinitializer, is always the class's own.
            symbols = _SYMBOL.findall(self._text, item.header_end, item.end)
            node = self._tree(symbols[-1]) if symbols else None
        if node is None:
            yield _UNNAMED
        while node and node.children:
            yield _scope(node)
            node = node.children[0]

    def _scope_of(self, type: Node) -> Node:
        """A function whose symbol is not mangled cannot be told from top-level code."""
        scope = _scope(type.children[0])
        return scope if scope in self._functions else _UNNAMED

    @cached_property
    def _functions(self) -> set[Node]:
        return {_scope(symbol) for item in self._items if (symbol := self.symbol(item))}

    def _visible(self, item: Item, name: str) -> Sequence[Node]:
        """The local types that the name can mean in the source of a function."""
        if item.keyword not in ("sil", "sil_vtable"):
            return []
        for scope in self._scopes(item):
            if scope.tag is Tag.NOMINAL and is_local_type(scope) and name_of(scope) == name:
                return [scope]
            if types := self._in_scope.get((scope, name)):
                return types
        return []

    def _in_file(self, item: Item, name: str) -> Iterator[Node]:
        """The private types of this name in the Swift file where a function starts."""
        position = re.compile(SWIFT_POSITION).search(self._text, item.header_end, item.end)
        if position is None:
            return
        for type in self.private_types(name):
            file = file_discriminator(type.children[0].text, position["file"][1:-1])
            if type.children[1].children[1] == file:
                yield type

    def _meant(self, item: Item, name: str) -> set[str]:
        """The identifiers of all the types of this name that a definition may use."""
        types = [*self._types_in_item(item).get(name, ()), *self._visible(item, name)]
        owners = _MEMBER_OWNER.findall(self._text, item.header_end, item.end)
        has_declared = self._has_local_members and ("", name) in owners
        if name in self._like_standard and not self._renamed[name]:
            if f"{SHADOWING}.{name}" in self._qualified_names:
                return {STANDARD + name}
            meant = {STANDARD + name if _is_of_library(type) else name for type in types}
            if self._is_held(item, name):
                meant.add(name)
            return meant
        if self._declared[name] > 1 and (has_declared or not types):
            types += self._in_file(item, name)
        meant = {self.identifiers.get(type, name) for type in types}
        has_one_declaration = self._declared[name] == 1 or (
            self._declared[name] == 0 and is_standard(name)
        )
        if has_one_declaration and (has_declared or self._is_held(item, name)):
            meant.add(name)
        return meant

    def renaming(self, item: Item) -> Mapping[str, str]:
        """What shared names mean within a definition; "" for one that may mean several types."""
        if item not in self._renamings:
            names = self._renamed.keys() & self._words(item) if self._renamed else ()
            meant = ((name, self._meant(item, name)) for name in sorted(names))
            self._renamings[item] = {
                name: min(found) if len(found) == 1 or name in self._alike else ""
                for name, found in meant
                if found
            }
        return self._renamings[item]

    def _takes_arguments(self, name: str) -> bool:
        types = (op for op in self._declarations if isinstance(op, TypeDeclOp))
        return any(op.identifier.data == name and op.generic_names for op in types)

    def unclear_name(self, item: Item, generic_names: Collection[str]) -> str | None:
        """A name that a function may use for several types or generic parameters."""
        for name in generic_names:
            if name in self._declared or is_standard(name):
                if name in self._types_in_item(item) and not self._takes_arguments(name):
                    return name
            # A parameter that shadows `T` is `T1` in the first line, but `T` in the body.
            if (outer := name.rstrip(digits)) != name and outer in generic_names:
                if name not in _WORD.findall(self._text, item.header_end, item.end):
                    return outer
        return next((name for name, meant in self.renaming(item).items() if not meant), None)
