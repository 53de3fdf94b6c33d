"""Swift's types, formal and lowered. Function types are in `functions`.

Types are canonical: sugar is expanded, and a generic parameter is its depth and index, whatever
the source called it. Equal types are one object. `type.spelling` is the text that SIL uses.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, cast

from xdsl.ir import TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from sil_dialect.types.interning import Interned, interned

Transform = Callable[["SwiftType"], "SwiftType"]


def _mapped(part: Any, transform: Transform) -> Any:
    if isinstance(part, SwiftType):
        return transform(part)
    if isinstance(part, TypeHolder):
        return part.map(transform)
    if isinstance(part, tuple):
        return tuple(_mapped(item, transform) for item in cast(tuple[Any, ...], part))
    return part


class Spelled(Interned):
    """A type or other attribute of SIL. MLIR shows it as its SIL spelling, in quotes."""

    @property
    def spelling(self) -> str:
        """How SIL writes it."""
        from sil_dialect.types.spelling import spell

        return spell(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.spelling})"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Any:
        from sil_dialect.types.attribute_parser import parse_quoted

        return parse_quoted(cls, parser)

    def print_parameter(self, printer: Printer) -> None:
        escaped = self.spelling.replace("\\", "\\\\").replace('"', '\\"')
        printer.print_string(f'<"{escaped}">')


class TypeHolder(Spelled):
    """Something with types inside."""

    def map(self, transform: Transform) -> Self:
        """The same, with each type directly inside replaced."""
        return type(self)(*_mapped(self.data, transform))

    @cached_property
    def children(self) -> tuple["SwiftType", ...]:
        found: list[SwiftType] = []

        def note(child: SwiftType) -> SwiftType:
            found.append(child)
            return child

        self.map(note)
        return tuple(found)


class SwiftType(TypeHolder, TypeAttribute):
    name = "sil.type"

    def walk(self) -> Iterator["SwiftType"]:
        """This type and every distinct type within it."""
        seen: set[SwiftType] = {self}
        pending: list[SwiftType] = [self]
        while pending:
            yield (current := pending.pop())
            fresh = [child for child in current.children if child not in seen]
            seen.update(fresh)
            pending += fresh

    @cached_property
    def is_concrete(self) -> bool:
        """Whether it is free of generic parameters, archetypes and unresolved members."""
        return not isinstance(self, Archetype) and all(c.is_concrete for c in self.children)

    @property
    def shell(self) -> "SwiftType":
        """The type with the types inside it blanked out."""
        return self.map(lambda _: NominalType(""))

    @property
    def object_type(self) -> "SwiftType":
        """What an address points at; any other type itself."""
        return self


def types_in(attribute: object) -> tuple[SwiftType, ...]:
    """A type itself, or the outermost types in any other attribute."""
    if isinstance(attribute, SwiftType):
        return (attribute,)
    return attribute.children if isinstance(attribute, TypeHolder) else ()


@interned
class NominalType(SwiftType):
    """A struct, enum, class or protocol. `Array<Double>.Index` has `Array<Double>` as `parent`."""

    identifier: str
    arguments: tuple[SwiftType, ...] = ()
    parent: "NominalType | None" = None

    @cached_property
    def path(self) -> str:
        """The name of its declaration, such as `Array.DifferentiableView`."""
        return f"{self.parent.path}.{self.identifier}" if self.parent else self.identifier

    @property
    def source_path(self) -> str:
        """`path` without the number by which the reader tells types of one name apart."""
        return re.sub(r"\$[0-9]+\b", "", self.path)

    @cached_property
    def substitutions(self) -> dict["SwiftType", "SwiftType"]:
        """The argument for each generic parameter of its declaration and of those around that."""
        outer = self.parent.substitutions if self.parent else {}
        depth = 1 + max((cast(GenericParameter, key).depth for key in outer), default=-1)
        return outer | {GenericParameter(depth, i): a for i, a in enumerate(self.arguments)}


@interned
class BuiltinType(SwiftType):
    """`Builtin.Int64` has the identifier `Int64`."""

    identifier: str
    arguments: tuple[SwiftType, ...] = ()


@interned
class TupleType(SwiftType):
    """`labels` is empty, or has an entry for each element: "" where that has no label."""

    elements: tuple[SwiftType, ...] = ()
    labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not any(self.labels):
            object.__setattr__(self, "labels", ())


@interned
class AddressType(SwiftType):
    pointee: SwiftType

    @property
    def object_type(self) -> SwiftType:
        return self.pointee


@interned
class BoxType(SwiftType):
    """`{ var T }`. A generic layout is kept with its arguments substituted."""

    content: SwiftType
    mutable: bool = True


@interned
class MetatypeType(SwiftType):
    """`T.Type`: "thin" or "thick" once lowered. `any P.Type` is `existential`."""

    instance: SwiftType
    representation: str | None = None
    existential: bool = False


@interned
class ExistentialType(SwiftType):
    """`any P & Q`. `Any` has no members."""

    members: tuple[SwiftType, ...] = ()


class Archetype(SwiftType):
    """A type that stands for another, which is not known here."""


@interned
class GenericParameter(Archetype):
    """`τ_depth_index`. A protocol's `Self` is `τ_0_0`."""

    depth: int
    index: int


@interned
class DependentMember(Archetype):
    """The associated type `base.member`."""

    base: SwiftType
    member: str


@interned
class OpenedType(Archetype):
    """The dynamic type of an existential, named by the instruction that opens it."""

    identity: str
    existential: SwiftType


@interned
class OpaqueType(Archetype):
    """The `index`th `some P` in the result of the declaration `symbol`."""

    symbol: str
    index: int = 0
    arguments: tuple[SwiftType, ...] = ()


@interned
class ModifiedType(SwiftType):
    """A type behind a prefix: `@sil_weak`, `@sil_unowned`, `@dynamic_self`, `repeat`, `each`..."""

    modifier: str
    base: SwiftType


@interned
class PackType(SwiftType):
    elements: tuple[SwiftType, ...] = ()


@interned
class IntegerArgument(SwiftType):
    """A value among generic arguments, as in `InlineArray<3, Double>`."""

    value: int


@interned
class Requirement(TypeHolder):
    """`subject : constraint` or `subject == constraint`, as `relation` says."""

    subject: SwiftType
    relation: str
    constraint: SwiftType


@interned
class GenericSignature(TypeHolder):
    """Parameters of all depths, in the order in which a call lists their arguments."""

    name = "sil.signature"

    parameters: tuple[GenericParameter, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    packs: tuple[GenericParameter, ...] = ()
    values: tuple[GenericParameter, ...] = ()
    """Those that stand for an integer: `let count : Int`."""

    def bind(self, arguments: "tuple[SwiftType, ...]") -> dict[SwiftType, SwiftType]:
        """The substitution that gives the parameters these arguments."""
        return dict(zip(self.parameters, arguments))


def is_expansion(type: SwiftType) -> bool:
    return isinstance(type, ModifiedType) and type.modifier == "repeat"


def pack_position(modifier: str) -> SwiftType:
    """What a substitution binds to an integer, to say which element a `@pack_element` is."""
    return ModifiedType(modifier, VOID)


def optional(wrapped: SwiftType) -> NominalType:
    return NominalType("Optional", (wrapped,))


def array(element: SwiftType) -> NominalType:
    return NominalType("Array", (element,))


def optional_payload(type: SwiftType) -> SwiftType | None:
    if isinstance(type, NominalType) and type.path == "Optional" and len(type.arguments) == 1:
        return type.arguments[0]
    return None


VOID = TupleType()
ANY = ExistentialType()
ANY_ERROR = ExistentialType((NominalType("Error"),))
SELF = GenericParameter(0, 0)
BOOL, INT, FLOAT, DOUBLE, STRING = map(NominalType, ("Bool", "Int", "Float", "Double", "String"))
INT1, WORD, RAW_POINTER = map(BuiltinType, ("Int1", "Word", "RawPointer"))
NATIVE_OBJECT = BuiltinType("NativeObject")
TOKEN = BuiltinType("SILToken")
