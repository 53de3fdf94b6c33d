"""Finds declarations by name: those of a module, then those of the standard library."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from pathlib import Path
from typing import Protocol

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from sil_dialect.declarations.ops import (
    AliasDeclOp,
    AssociatedTypeDeclOp,
    CaseDeclOp,
    FieldDeclOp,
    TypeDeclOp,
)
from sil_dialect.declarations.parser import DeclarationParser
from sil_dialect.types import SELF, GenericParameter, ModifiedType, NominalType, PackType, SwiftType
from sil_dialect.types.cursor import Cursor

_SIMD_SCALAR = re.compile(r"struct (\w+) : .*SIMDScalar \{\n  var _value: Builtin\.(\w+)")


def _simd_storage(scalar: str, builtin: str) -> str:
    """The vectors that each `SIMDScalar` declares."""
    vectors = (
        f"struct SIMD{lanes}Storage {{ var _value: Builtin.Vec{lanes}x{builtin} }}"
        for lanes in (2, 4, 8, 16, 32, 64)
    )
    return f"extension {scalar} {{ {'; '.join(vectors)} }}\n"


@cache
def _standard_sources(outline: str) -> tuple[str, dict[str, list[int]]]:
    text = Path(__file__).with_name(f"{outline}.swiftinterface").read_text("utf-8")
    text += "".join(starmap(_simd_storage, _SIMD_SCALAR.findall(text)))
    offsets = defaultdict[str, list[int]](list)
    for found in re.finditer(r"^(?:indirect |final )?[a-z]+ (\w+)", text, re.MULTILINE):
        offsets[found[1]].append(found.start())
    return text, dict(offsets)


def parameter_name(written: str) -> str:
    """Without the keyword of a pack or a value."""
    return written.removeprefix("each ").removeprefix("let ")


def is_standard(name: str) -> bool:
    return name in _standard_sources("standard_library")[1]


def is_standard_type(type: NominalType) -> bool:
    """Whether it is a type of the standard library, or is nested in one."""
    return is_standard(type.path.partition(".")[0])


@cache
def standard_declarations(name: str, outline: str = "standard_library") -> Sequence[Operation]:
    """The top-level declaration of this name, and its extensions."""
    text, offsets = _standard_sources(outline)
    parsers = [DeclarationParser(Cursor(text, offset)) for offset in offsets.get(name, ())]
    return [op for parser in parsers for op in parser.declaration()]


@dataclass(eq=False)
class Declaration:
    """A nominal type with its extensions. The types inside are as written."""

    identifier: str
    parent: "Declaration | None"
    op: TypeDeclOp | None = None
    """None for a type of another module that is only extended here."""
    is_own: bool = False
    """Whether the program declares it, rather than the library."""
    is_toolchains: bool = False
    """Whether it is declared as the library itself declares it, and not by our outline of that."""
    bodies: list[TypeDeclOp] = field(default_factory=list[TypeDeclOp])
    nested: dict[str, "Declaration"] = field(default_factory=dict[str, "Declaration"])
    aliases: dict[str, list[AliasDeclOp]] = field(default_factory=dict[str, list[AliasDeclOp]])
    associated_types: dict[str, AssociatedTypeDeclOp] = field(
        default_factory=dict[str, AssociatedTypeDeclOp]
    )

    @property
    def kind(self) -> str | None:
        return self.op and self.op.kind.data.replace("actor", "class")

    @property
    def parameters(self) -> dict[str, GenericParameter]:
        """Its own generic parameters."""
        if self.kind == "protocol":
            return {"Self": SELF}
        depth = sum(bool(outer.op and outer.op.generic_names) for outer in self.scopes()) - 1
        names = self.op.generic_names.words if self.op and self.op.generic_names else ()
        return {parameter_name(name): GenericParameter(depth, i) for i, name in enumerate(names)}

    def grouped(self, arguments: tuple[SwiftType, ...]) -> tuple[SwiftType, ...]:
        """One for each parameter, although Swift writes out the elements of a pack."""
        names = self.op.generic_names.words if self.op and self.op.generic_names else ()
        start = next((i for i, name in enumerate(names) if name.startswith("each ")), None)
        if start is None:
            return arguments
        stop = len(arguments) - (len(names) - start - 1)
        match elements := arguments[start:stop]:
            case (PackType() as pack,) | (ModifiedType("repeat", GenericParameter() as pack),):
                return (*arguments[:start], pack, *arguments[stop:])
            case _:
                return (*arguments[:start], PackType(elements), *arguments[stop:])

    @property
    def type(self) -> NominalType:
        """The type that it declares, over its own generic parameters."""
        arguments: tuple[SwiftType, ...] = (
            () if self.kind == "protocol" else tuple(self.parameters.values())
        )
        named_parent = self.parent.type if self.parent and self.parent.identifier else None
        return NominalType(self.identifier, arguments, named_parent)

    @property
    def namesakes(self) -> list[TypeDeclOp]:
        """The other declarations of its path: private types of other files."""
        return [op for op in self.bodies if op.kind.data != "extension" and op is not self.op]

    def scopes(self) -> Iterator["Declaration"]:
        """Itself, then the declarations around it."""
        scope: Declaration | None = self
        while scope:
            yield scope
            scope = scope.parent

    @property
    def fields(self) -> list[FieldDeclOp]:
        return [m for m in self.op.members.ops if isinstance(m, FieldDeclOp)] if self.op else []

    @property
    def cases(self) -> list[CaseDeclOp]:
        return [m for m in self.op.members.ops if isinstance(m, CaseDeclOp)] if self.op else []

    def child(self, name: str) -> "Declaration":
        if name not in self.nested:
            self.nested[name] = Declaration(name, self)
        return self.nested[name]

    def add(self, op: Operation, is_own: bool = False) -> None:
        """Records one of its members."""
        if isinstance(op, AliasDeclOp):
            self.aliases.setdefault(op.identifier.data, []).append(op)
        elif isinstance(op, AssociatedTypeDeclOp):
            self.associated_types[op.identifier.data] = op
        elif isinstance(op, TypeDeclOp):
            declared = self
            for name in op.identifier.data.split("."):
                declared = declared.child(name)
            if op.kind.data != "extension":
                declared.op, declared.is_own = op, is_own
            declared.bodies.append(op)
            for member in op.members.ops:
                declared.add(member, is_own)


SHADOWING = "main"
"""The parent given to a module's own type when the standard library has one of that name."""

ITERATED_BY_INDEX = (
    "Dictionary",
    "Dictionary.Keys",
    "Dictionary.Values",
    "Set",
    "UnsafeBufferPointer",
    "UnsafeMutableBufferPointer",
)
"""Our outline gives these an `IndexingIterator`, which bodies that have been read rely on."""


class LibraryDeclarations(Protocol):
    def declarations(self, name: str) -> Sequence[Operation]:
        """The top-level declaration of this name, and its extensions."""
        ...


class Index:
    def __init__(self) -> None:
        self.root = Declaration("", None)
        self.library: LibraryDeclarations | None = None
        self.want_library: Callable[[], object] = lambda: None
        """Called where a declaration is missing that the library may have."""
        self._loaded: set[str] = set()
        self._added: list[TypeDeclOp | AliasDeclOp] = []
        self._own_names: set[str] = set()

    def use_library(self, library: LibraryDeclarations) -> None:
        """From here on its declarations take the place of our outline of them."""
        added, self._added = self._added, []
        self.root, self._loaded, self.library = Declaration("", None), set(), library
        for op in added:
            self.add(op)

    def hides_from_library(self, name: str) -> bool:
        """Whether the library's type of this name cannot be had, as the program has one too."""
        return name in self._own_names

    def add(self, op: Operation) -> None:
        if not isinstance(op, TypeDeclOp | AliasDeclOp):
            return
        self._added.append(op)
        self._place(op)
        if isinstance(op, AliasDeclOp) and op.generic_names:
            extended = self.root.nested.get(op.identifier.data)
            if extended and extended.op is None:
                for extension in self.root.nested.pop(op.identifier.data).bodies:
                    self._place(extension)

    def _place(self, op: TypeDeclOp | AliasDeclOp) -> None:
        extends = isinstance(op, TypeDeclOp) and op.kind.data == "extension"
        # swiftc names an extension after a generic alias, if the source does.
        for alias in self.root.aliases.get(op.identifier.data, ()) if extends else ():
            if alias.generic_names and isinstance(alias.type, NominalType):
                op.identifier = StringAttr(alias.type.path)
        name = op.identifier.data.split(".")[0]
        if self.is_shadowed(name) if extends else is_standard(name):
            self.root.child(SHADOWING).add(op, is_own=True)
        else:
            if not extends and name == op.identifier.data:
                self._own_names.add(name)
            self._load_standard(name)
            self.root.add(op, is_own=True)

    def is_shadowed(self, name: str) -> bool:
        own = self.root.nested.get(SHADOWING)
        return own is not None and (name in own.nested or name in own.aliases)

    def load(self, name: str) -> None:
        """Brings in what the libraries declare under a top-level name."""
        self._load_standard(name)
        for outline in ("foundation", "library_storage"):
            declarations = standard_declarations(name, outline)
            if declarations and not self._is_declared(name):
                for op in declarations:
                    self.root.add(op)

    def _is_declared(self, name: str) -> bool:
        return name in self.root.aliases or self.root.nested.get(name, self.root).op is not None

    def _load_standard(self, name: str) -> None:
        if name in self._loaded:
            return
        self._loaded.add(name)
        is_open = self.library and name not in self._own_names
        actual = self.library.declarations(name) if self.library and is_open else ()
        for op in actual:
            self.root.add(op)
        if not self._is_declared(name):
            for op in standard_declarations(name):
                self.root.add(op)
        elif actual and name in self.root.nested:
            self._adopt(self.root.nested[name])

    def _adopt(self, declared: Declaration) -> None:
        declared.is_toolchains = True
        if declared.type.path in ITERATED_BY_INDEX:
            declared.nested.pop("Iterator", None)
            declared.aliases.pop("Iterator", None)
        for inner in declared.nested.values():
            self._adopt(inner)

    def find(self, path: str) -> Declaration | None:
        names = path.split(".")
        self.load(names[0])
        found: Declaration | None = self.root
        for name in names:
            found = found and found.nested.get(name)
        return found
