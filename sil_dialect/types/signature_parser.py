"""The grammar of generic signatures and arguments."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace

from sil_dialect.types import (
    DependentMember,
    ExistentialType,
    GenericParameter,
    GenericSignature,
    NominalType,
    Requirement,
    SwiftType,
)
from sil_dialect.types.cursor import Cursor
from sil_dialect.types.functions import (
    IMPLIED_PROTOCOLS,
)

Lookup = Callable[[SwiftType | None, str, tuple[SwiftType, ...]], SwiftType]
"""What `parent.name<arguments>` means."""

_CANONICAL = re.compile(r"τ_([0-9]{1,4})_([0-9]{1,4})")


def as_written(parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]) -> SwiftType:
    """The `Lookup` that knows no declarations."""
    if parent is None or isinstance(parent, NominalType):
        return NominalType(name, arguments, parent)
    return DependentMember(parent, name)


def protocols_of(constraint: SwiftType) -> tuple[SwiftType, ...]:
    return constraint.members if isinstance(constraint, ExistentialType) else (constraint,)


def canonical_parameter(name: str) -> GenericParameter | None:
    found = _CANONICAL.fullmatch(name)
    return found and GenericParameter(int(found[1]), int(found[2]))


class SignatureParser(ABC):
    """`names` are the generic parameters in scope."""

    def __init__(
        self, cursor: Cursor, lookup: Lookup = as_written, names: Mapping[str, SwiftType] = {}
    ):
        self.cursor = cursor
        self.lookup = lookup
        self.names = names
        self.outermost_names: tuple[str, ...] = ()
        """The names in the first generic signature that was read."""

    @abstractmethod
    def type(self, lowered: bool = False) -> SwiftType: ...

    def arguments(self, lowered: bool = False) -> tuple[SwiftType, ...]:
        """Generic arguments, after the `<`."""
        return self.cursor.separated(lambda: self.type(lowered), ">")

    def signature(self, first: bool = True) -> GenericSignature | None:
        """
        Reads `<T where ...><U>` if it is next, and brings its names into scope. Only with `first`
        can they be the `outermost_names`.
        """
        cursor = self.cursor
        if not cursor.at("<"):
            return None
        names: dict[str, SwiftType] = {}
        self.names = names
        parameters: list[GenericParameter] = []
        packs: list[GenericParameter] = []
        values: list[GenericParameter] = []
        requirements: list[Requirement] = []
        while cursor.accept("<"):
            depth = parameters[-1].depth + 1 if parameters else 0
            index = 0
            while not cursor.at("where") and (index == 0 or cursor.accept(",")):
                is_pack, is_value = cursor.accept("each"), cursor.accept("let")
                start, name = cursor.skip(), cursor.name("a generic parameter")
                parameter = canonical_parameter(name) or GenericParameter(depth, index)
                if (name in names and name.startswith("τ")) or parameter in parameters:
                    cursor.fail(f"'{name}' is declared twice", start)
                names[name if name not in names else parameter.spelling] = parameter
                parameters.append(parameter)
                if is_pack:
                    packs.append(parameter)
                if is_value:
                    values.append(parameter)
                depth, index = parameter.depth, index + 1
                if cursor.accept(":"):
                    bounds = protocols_of(self.type())
                    if not is_value:
                        requirements += [Requirement(parameter, ":", bound) for bound in bounds]
            requirements += self.where_clause()
            cursor.expect(">")
        if not parameters:
            cursor.fail("expected a generic parameter")
        if first and not self.outermost_names:
            self.outermost_names = tuple(names)
        return GenericSignature(tuple(parameters), tuple(requirements), tuple(packs), tuple(values))

    def _pattern(self) -> GenericSignature | None:
        """That its parameters are `Copyable` and `Escapable` is said only for swiftc's parser."""
        if (pattern := self.signature(first=False)) is None:
            return None
        kept = tuple(r for r in pattern.requirements if r.constraint not in IMPLIED_PROTOCOLS)
        return replace(pattern, requirements=kept)

    def where_clause(self) -> list[Requirement]:
        cursor = self.cursor
        requirements: list[Requirement] = []
        more = cursor.accept("where")
        while more:
            subject = self.type()
            if cursor.accept("=="):
                requirements.append(Requirement(subject, "==", self.type()))
            else:
                cursor.expect(":")
                requirements += [Requirement(subject, ":", p) for p in protocols_of(self.type())]
            more = cursor.accept(",")
        return requirements
