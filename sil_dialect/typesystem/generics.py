"""
Substituting generic arguments.

`TypeContext` is built up in steps, a class for each: `Generics`, `Conformances`, `Names` and
`TypeLayout`. What a step needs of a later one is an abstract method.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from sil_dialect.types import (
    AddressType,
    Archetype,
    BoxType,
    DependentMember,
    GenericSignature,
    IntegerArgument,
    ModifiedType,
    NominalType,
    PackType,
    SwiftType,
    TupleType,
    is_expansion,
    optional_payload,
    pack_position,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.index import Declaration, Index
from sil_dialect.typesystem.memo import Memoizing, memoized

Substitution = Mapping[SwiftType, SwiftType]


class Generics(Memoizing, ABC):
    def __init__(self) -> None:
        super().__init__()
        self.index = Index()

    @abstractmethod
    def lower(self, type: SwiftType, opaque: bool = False) -> SwiftType: ...

    @abstractmethod
    def member_type(self, base: SwiftType, name: str) -> SwiftType: ...

    def declare(self, op: Operation) -> None:
        """Makes known a declaration that was added to the module."""
        self.index.add(op)
        self.forget()

    def declaration(self, type: SwiftType) -> Declaration | None:
        while isinstance(type, ModifiedType) and type.modifier in ("@dynamic_self", "@moveOnly"):
            type = type.base
        return self.index.find(type.path) if isinstance(type, NominalType) else None

    def kind(self, type: SwiftType) -> str | None:
        """ "struct", "class", "enum" or "protocol"; None for other types and unknown ones."""
        declared = self.declaration(type)
        return declared and declared.kind

    def substitute(self, type: SwiftType, bound: Substitution, lowered: bool = True) -> SwiftType:
        """Replaces archetypes by formal types, which are lowered where `type` is."""
        if type.is_concrete:
            return type
        if (replacement := bound.get(type)) is None and isinstance(type, DependentMember):
            replacement = self.member_type(
                self.substitute(type.base, bound, lowered=False), type.member
            )
        if replacement is not None:
            return self.lower(replacement, opaque=True) if lowered else replacement
        if isinstance(type, ModifiedType):
            if isinstance(position := bound.get(pack_position(type.modifier)), IntegerArgument):
                return self._at_position(type.base, bound, position.value, lowered)
            if is_expansion(type) and (packs := _packs_in(type.base, bound)):
                positions = range(len(next(iter(packs.values())).elements))
                return PackType(
                    tuple(self._at_position(type.base, bound, i, lowered) for i in positions)
                )
        inner = _holds_lowered(type, lowered)
        return _spliced(type.map(lambda child: self.substitute(child, bound, inner)))

    def _at_position(
        self, pattern: SwiftType, bound: Substitution, position: int, lowered: bool
    ) -> SwiftType:
        """With each pack replaced by one of its elements, which may be an expansion itself."""
        chosen = {p: pack.elements[position] for p, pack in _packs_in(pattern, bound).items()}
        patterns = {p: x.children[0] if is_expansion(x) else x for p, x in chosen.items()}
        type = self.substitute(pattern, {**bound, **patterns}, lowered)
        return type if patterns == chosen else ModifiedType("repeat", type)

    @memoized
    def reduce(self, type: SwiftType, signature: GenericSignature | None) -> SwiftType:
        """The simplest type that the same-type requirements of a signature make equal to it."""
        if signature is None or type.is_concrete:
            return type
        equations = [
            sorted((r.subject, r.constraint), key=_complexity, reverse=True)
            for r in signature.requirements
            if r.relation == "=="
        ]
        # A subclass has the tangent of its superclass.
        for requirement in signature.requirements:
            if requirement.relation == ":" and self.kind(requirement.constraint) == "class":
                tangent = self.member_type(requirement.constraint, "TangentVector")
                if not isinstance(tangent, DependentMember):
                    equations.append(
                        [DependentMember(requirement.subject, "TangentVector"), tangent]
                    )
        rules = {sides[0]: sides[1] for sides in equations}
        for _ in equations:
            type = self._rewrite(type, rules)
        return type

    def _rewrite(self, type: SwiftType, rules: Substitution) -> SwiftType:
        if isinstance(type, DependentMember) and type not in rules:
            type = self.member_type(self._rewrite(type.base, rules), type.member)
            return rules.get(type, type)
        return rules.get(type) or type.map(lambda child: self._rewrite(child, rules))

    @memoized
    def specialize(self, type: FunctionType, arguments: tuple[SwiftType, ...]) -> FunctionType:
        """A generic function's type at these arguments. `@substituted` stays as it is."""
        expected = len(type.signature.parameters) if type.signature else 0
        if len(arguments) != expected:
            raise VerifyException(f"expected {expected} generic arguments, not {len(arguments)}")
        if type.signature is None:
            return type
        bound, lowered = type.signature.bind(arguments), type.pattern is None
        return replace(type, signature=None).map(
            lambda child: self.substitute(child, bound, lowered)
        )

    @memoized
    def instantiate(
        self, type: FunctionType, arguments: tuple[SwiftType, ...] = ()
    ) -> FunctionType:
        """The type of a call with these generic arguments: no signature or pattern is left."""
        type = self.specialize(type, arguments)
        if type.pattern is None:
            return type
        bound = type.pattern.bind(type.pattern_arguments)
        plain = replace(type, pattern=None, pattern_arguments=())
        return plain.map(lambda child: self.substitute(child, bound))

    @memoized
    def body_type(self, type: FunctionType) -> FunctionType:
        """A function's type as its own body sees it."""
        if (signature := type.signature) is None:
            return self.instantiate(type)
        plain = self.instantiate(type, signature.parameters)
        return plain.map(lambda part: self.reduce(part, signature))


def substitutions_of(type: SwiftType) -> Substitution:
    while isinstance(type, ModifiedType):
        type = type.base
    return type.substitutions if isinstance(type, NominalType) else {}


def _packs_in(pattern: SwiftType, bound: Substitution) -> dict[SwiftType, PackType]:
    """The packs that a pattern is repeated over. An expansion within it has its own."""
    if isinstance(pack := bound.get(pattern), PackType):
        return {pattern: pack}
    parts = (part for part in pattern.children if not is_expansion(part))
    return {p: pack for part in parts for p, pack in _packs_in(part, bound).items()}


def _spliced(type: SwiftType) -> SwiftType:
    """A tuple or a pack with the elements of the packs in it. A tuple of one is that one."""
    if not isinstance(type, TupleType | PackType):
        return type
    if not any(isinstance(part, PackType) for part in type.elements):
        return type
    groups = [part.elements if isinstance(part, PackType) else (part,) for part in type.elements]
    elements = tuple(element for group in groups for element in group)
    if isinstance(type, PackType):
        return PackType(elements)
    if len(elements) == 1 and not is_expansion(elements[0]):
        return elements[0]
    return TupleType(elements, tuple(x for x, group in zip(type.labels, groups) for _ in group))


def _holds_lowered(type: SwiftType, lowered: bool) -> bool:
    """Whether the types directly inside one are lowered, given whether it is."""
    if isinstance(type, FunctionType):
        return type.pattern is None
    transparent = isinstance(type, AddressType | BoxType | TupleType | ModifiedType | PackType)
    return lowered and (transparent or optional_payload(type) is not None)


def _complexity(type: SwiftType) -> tuple[bool, int, str]:
    return isinstance(type, Archetype), type.spelling.count("."), type.spelling
