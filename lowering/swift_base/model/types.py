"""Concrete Swift types, and the leaves over which their values are spread."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Attribute

from sil_dialect import types as sil
from sil_dialect.declarations.ops import CaseDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.text.namesakes import indistinct
from sil_dialect.types.functions import FormalFunctionType, FunctionType
from sil_dialect.types.unstated import unknown_declaration
from silad.lowering.abi.shapes import REF, TAG
from silad.lowering.swift_base.model.leaves import CORE_TYPES, UNCOUNTED, builtin_leaves, pack
from silad.lowering.swift_base.model.marks import unmarked
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.views import family_of
from silad.lowering.swift_base.source.entities import SILEntities

MAX_LEAVES = 10_000


class TypeKind(Enum):
    PRIMITIVE = auto()
    """Leaves that have no names: a number, a pointer, the one reference of an array or box."""
    RECORD = auto()
    ENUM = auto()
    CLASS = auto()
    FUNCTION = auto()
    EXISTENTIAL = auto()
    OPENED = auto()
    """The type inside an existential. A value of it stays in its box."""
    METATYPE = auto()
    ADDRESS = auto()
    UNKNOWN = auto()
    """A library type that is not modelled. A value of it can be held and copied, but not made."""


class Component(NamedTuple):
    """A stored property, an element of a tuple or the payload of a case, and its leaves."""

    name: str
    type: Type
    start: int
    stop: int
    no_derivative: bool = False


Representation = str | tuple[str, ...] | Mapping[str, "Type"]
"""A leaf, several leaves, or fields by name."""

REPRESENTATIONS: dict[str, Callable[..., Representation]] = {}
"""For the name of a library type, a function of the table and the generic arguments."""

_OUT_OF_REACH = ("Float80", "Mirror")
"""Library types that need what core IR has not: such a number, or Swift's runtime."""
_LANES = re.compile(r"\w+\.SIMD\d+Storage")
"""What canonical SIL shows of a vector. Its one field is known without a toolchain."""
_KINDS: dict[type[sil.SwiftType], TypeKind] = {
    sil.TupleType: TypeKind.RECORD,
    sil.PackType: TypeKind.RECORD,
    sil.ExistentialType: TypeKind.EXISTENTIAL,
    sil.OpenedType: TypeKind.OPENED,
    sil.DependentMember: TypeKind.OPENED,
    sil.MetatypeType: TypeKind.METATYPE,
    sil.AddressType: TypeKind.ADDRESS,
    FunctionType: TypeKind.FUNCTION,
    FormalFunctionType: TypeKind.FUNCTION,
}
_DECLARED = {
    "struct": TypeKind.RECORD,
    "enum": TypeKind.ENUM,
    "class": TypeKind.CLASS,
    "protocol": TypeKind.EXISTENTIAL,
}


def _layout(declaration: TypeDeclOp) -> list[object]:
    stored = (m for m in declaration.members.ops if isinstance(m, FieldDeclOp | CaseDeclOp))
    return [declaration.kind, *(member.properties for member in stored)]


class Type:
    """There is one for each type, so they compare with `is`. All is worked out on demand."""

    def __init__(self, table: Types, swift: sil.SwiftType):
        self.table = table
        self.swift = swift
        self.path = swift.path if isinstance(swift, sil.NominalType) else ""
        declared = table.context.declaration(swift) if self.path else None
        self.is_own = declared is not None and declared.is_own
        """Whether the program declares it, rather than the library."""
        library = table.source.library
        is_unmodelled = bool(library.unmodelled) and family_of(swift) in library.unmodelled
        self.name = f"Swift.{self.path}" if is_unmodelled else self.path
        """That by which the model knows it, if it does."""
        self.is_toolchains = (
            declared is not None
            and (declared.is_toolchains or bool(_LANES.fullmatch(self.path)))
            and declared.kind in ("struct", "class")
            and self.name not in REPRESENTATIONS
            and self.name not in _OUT_OF_REACH
        )
        """Whether it has the fields and the functions that the toolchain's library gives it."""
        self.is_users = self.is_own or self.is_toolchains
        """Whether the model knows it only by its declaration, as it does the program's types."""

    def __str__(self) -> str:
        return self.swift.spelling

    @cached_property
    def arguments(self) -> tuple[Type, ...]:
        """Generic arguments, outermost first; or what a box, address or metatype is of."""
        if isinstance(self.swift, sil.NominalType):
            return tuple(map(self.table.of, self.swift.substitutions.values()))
        return tuple(map(self.table.of, self.swift.children))

    @cached_property
    def _representation(self) -> Representation | None:
        if isinstance(self.swift, sil.BuiltinType):
            return builtin_leaves(self.swift.identifier)
        if isinstance(self.swift, sil.IntegerArgument):
            return ()
        if isinstance(self.swift, sil.BoxType):
            return REF
        if isinstance(self.swift, sil.ModifiedType):
            return UNCOUNTED if self.swift.modifier == "@sil_unmanaged" else REF
        if self.is_users or self.name not in REPRESENTATIONS:
            return None
        return REPRESENTATIONS[self.name](self.table, *self.arguments)

    @cached_property
    def kind(self) -> TypeKind:
        if (representation := self._representation) is not None:
            return TypeKind.RECORD if isinstance(representation, Mapping) else TypeKind.PRIMITIVE
        if isinstance(self.swift, sil.DependentMember) and not self.opened:
            return TypeKind.UNKNOWN
        if kind := _KINDS.get(type(self.swift)):
            return kind
        kind = _DECLARED.get(self.table.context.kind(self.swift) or "")
        if kind is None or not (self.is_users or kind in (TypeKind.ENUM, TypeKind.EXISTENTIAL)):
            self.table.source.library.require()
            return TypeKind.UNKNOWN
        declared = self.table.context.declaration(self.swift)
        if declared and declared.op and kind is not TypeKind.EXISTENTIAL:
            if any(_layout(other) != _layout(declared.op) for other in declared.namesakes):
                raise Unsupported(indistinct(self.name))
        if self.has_value_deinit and kind is not TypeKind.RECORD:
            raise Unsupported(f"the 'deinit' of the noncopyable type '{self}' is not supported")
        if self.has_value_deinit and self.table.source.is_canonical:
            raise Unsupported(f"the noncopyable '{self}' has a 'deinit', which needs raw SIL")
        return TypeKind.CLASS if self.has_value_deinit else kind

    @property
    def has_value_deinit(self) -> bool:
        """Whether it is a noncopyable struct with a `deinit`, which is kept as an instance is."""
        return self.name in self.table.source.values_with_deinit

    def require_known(self) -> None:
        if self.kind is TypeKind.UNKNOWN:
            message = f"the type '{self}' is not supported"
            if self.path and self.table.source.library.opened:
                if self.table.context.kind(self.swift) is None:
                    message += f": {unknown_declaration(self.swift)}"
            raise Unsupported(self.table.source.library.explain(message))

    @property
    def is_tuple(self) -> bool:
        return isinstance(self.swift, sil.TupleType | sil.PackType)

    @cached_property
    def superclass(self) -> Type | None:
        parent = self.table.context.superclass(self.swift) if self.is_users else None
        return parent and self.table.of(parent)

    def _members(self) -> list[tuple[str, Type, bool]]:
        context, of = self.table.context, self.table.of
        if isinstance(self._representation, Mapping):
            return [(name, type, False) for name, type in self._representation.items()]
        if isinstance(self.swift, sil.PackType):
            return [("", type, False) for type in self.arguments]
        if isinstance(self.swift, sil.TupleType):
            labels = self.swift.labels or [""] * len(self.swift.elements)
            return [(name, of(type), False) for name, type in zip(labels, self.swift.elements)]
        if self.kind is TypeKind.ENUM:
            return [(c.name, of(c.payload or sil.VOID), False) for c in context.cases(self.swift)]
        self.require_known()
        if self.kind not in (TypeKind.RECORD, TypeKind.CLASS):
            return []
        inherited = self.superclass._members() if self.superclass else []
        return inherited + [
            (f.name, of(f.type), f.no_derivative) for f in context.fields(self.swift)
        ]

    @cached_property
    def fields(self) -> tuple[Component, ...]:
        """
        The stored properties, elements or cases. Those of a class, inherited ones first, are
        positions among the leaves of the instance and not of the reference to it.
        """
        found: list[Component] = []
        # The tag of an enum comes first.
        start = 1 if self.kind is TypeKind.ENUM else 0
        for name, type, no_derivative in self._members():
            stop = start + len(type.leaves)
            found.append(Component(name, type, start, stop, no_derivative))
            start = stop
        if start > MAX_LEAVES:
            raise Unsupported(f"a value of more than {MAX_LEAVES} scalars is not supported")
        return tuple(found)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {field.name: index for index, field in enumerate(self.fields)}

    def index(self, name: str) -> int:
        """The position of a field, or the tag of a case."""
        if name not in self._indices:
            raise Unsupported(f"the member '{name}' of '{self}' is not supported")
        return self._indices[name]

    def field(self, key: int | str) -> Component:
        return self.fields[self.index(key) if isinstance(key, str) else key]

    @cached_property
    def field_leaves(self) -> tuple[str, ...]:
        return tuple(leaf for field in self.fields for leaf in field.type.leaves)

    @cached_property
    def leaves(self) -> tuple[str, ...]:
        match self.kind:
            case TypeKind.PRIMITIVE:
                leaves = self._representation
                return (leaves,) if isinstance(leaves, str) else tuple(leaves or ())
            case TypeKind.RECORD:
                return self.field_leaves
            case TypeKind.ENUM:
                return (TAG, *self.field_leaves)
            case TypeKind.ADDRESS:
                return (UNCOUNTED, "i64")
            case TypeKind.METATYPE:
                instance = self.arguments[0]
                return (TAG,) if instance.is_tagged else ()
            case _:
                return (REF,)

    @property
    def is_tagged(self) -> bool:
        """Whether a value is a reference to an object that begins with the tag of its type."""
        if self.name and not self.is_users:
            return self.table.context.kind(self.swift) == "protocol"
        return self.kind in (TypeKind.CLASS, TypeKind.EXISTENTIAL, TypeKind.OPENED)

    @cached_property
    def counted(self) -> tuple[int, ...]:
        """The positions of the leaves that a copy must retain."""
        return tuple(index for index, leaf in enumerate(self.leaves) if leaf == REF)

    @cached_property
    def leaf_types(self) -> tuple[Type, ...]:
        """For each leaf, the innermost type that it belongs to."""
        if self.kind not in (TypeKind.RECORD, TypeKind.ENUM):
            return (self,) * len(self.leaves)
        inner = tuple(part for field in self.fields for part in field.type.leaf_types)
        return (self, *inner) if self.kind is TypeKind.ENUM else inner

    @cached_property
    def core_types(self) -> tuple[Attribute, ...]:
        return tuple(CORE_TYPES[leaf] for leaf in self.leaves)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        return pack(self.leaves)[0]

    @cached_property
    def stride(self) -> int:
        return pack(self.leaves)[1]

    @cached_property
    def opened(self) -> tuple[sil.OpenedType, ...]:
        """The opened existentials that it depends on."""
        inner = () if self.swift.is_concrete else self.swift.walk()
        return tuple(type for type in inner if isinstance(type, sil.OpenedType))

    def member(self, name: str) -> Type:
        """An associated or nested type, such as `Element`."""
        return self.table.of(self.table.context.member_type(self.swift, name))

    def conforms(self, protocol: str) -> bool:
        return bool(self.table.context.conforms(self.swift, protocol))

    def inherits(self, other: Type) -> bool:
        return self is other or (self.superclass is not None and self.superclass.inherits(other))

    @property
    def metatype(self) -> Type:
        return self.table.of(sil.MetatypeType(self.swift))

    @property
    def optional(self) -> Type:
        return self.table.named("Optional", self)

    @cached_property
    def function(self) -> FunctionType:
        """The parameters and results of a function type, with nothing left to substitute."""
        context, type = self.table.context, self.swift
        lowered = context.lower(type) if isinstance(type, FormalFunctionType) else type
        if not isinstance(lowered, FunctionType) or lowered.signature:
            raise Unsupported(f"a value of type '{self}' cannot be used as a closure")
        return context.instantiate(lowered, ())


class Types:
    """The table of all types."""

    def __init__(self, source: SILEntities, finalizes: bool):
        self.finalizes = finalizes
        """Whether the program can observe the death of an instance."""
        self.context = source.context
        self.source = source
        self._known: dict[sil.SwiftType, Type] = {}
        self.void, self.bool, self.int = map(self.of, (sil.VOID, sil.BOOL, sil.INT))

    def of(self, swift: sil.SwiftType) -> Type:
        found = self._known.get(swift)
        if found is None:
            plain = unmarked(swift if swift.is_concrete else self.source.revealed(swift))
            plain = self._looked_up(plain)
            found = self._known[swift] = Type(self, swift) if plain is swift else self.of(plain)
        return found

    def _looked_up(self, swift: sil.SwiftType) -> sil.SwiftType:
        """A body may have been read before the library's declarations said what a member is."""
        if isinstance(swift, sil.DependentMember) and isinstance(swift.base, sil.NominalType):
            self.source.library.require()
        if not self.source.library.opened:
            return swift
        swift = swift.map(self._looked_up)
        if isinstance(swift, sil.DependentMember):
            return self.context.member_type(swift.base, swift.member)
        if isinstance(swift, sil.NominalType) and not self.context.declaration(swift):
            return self.context.lookup(swift.parent, swift.identifier, swift.arguments)
        return swift

    def named(self, name: str, *arguments: Type) -> Type:
        """`named("Array", element)`. For a nested type, use `Type.member`."""
        return self.of(sil.NominalType(name, tuple(argument.swift for argument in arguments)))

    def tuple(self, *elements: Type) -> Type:
        """The one type if there is one, else a tuple."""
        if len(elements) == 1:
            return elements[0]
        return self.of(sil.TupleType(tuple(element.swift for element in elements)))

    def raw(self, *leaves: str) -> Type:
        """A type that Swift does not have."""
        return self.of(sil.BuiltinType(".".join(("Leaves", *leaves))))

    def address(self, pointee: Type) -> Type:
        return self.of(sil.AddressType(pointee.swift))

    def substitute(self, swift: sil.SwiftType, bindings: Mapping[sil.SwiftType, Type]) -> Type:
        if not bindings or swift.is_concrete:
            return self.of(swift)
        return self.of(self.context.substitute(swift, {k: v.swift for k, v in bindings.items()}))
