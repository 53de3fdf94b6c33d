"""Superclasses, and the protocols that a type conforms to."""

from abc import abstractmethod
from collections.abc import Iterator

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from sil_dialect.declarations.ops import TypeDeclOp
from sil_dialect.types import (
    SELF,
    DependentMember,
    GenericSignature,
    NominalType,
    OpenedType,
    Requirement,
    SwiftType,
)
from sil_dialect.types.cursor import MAX_NESTING
from sil_dialect.types.parser import protocols_of
from sil_dialect.typesystem.generics import Generics, Substitution, substitutions_of
from sil_dialect.typesystem.index import Declaration
from sil_dialect.typesystem.memo import memoized

_IMPLICIT = ("Copyable", "Escapable", "Sendable", "~Copyable", "~Escapable")
"""Requirements that are taken to hold, since no declaration lists them."""


class Conformances(Generics):
    @abstractmethod
    def resolve(self, type: SwiftType, scope: Declaration) -> SwiftType: ...

    def superclass(self, type: SwiftType) -> SwiftType | None:
        declared = self.declaration(type)
        if not (declared and declared.kind == "class" and declared.op and declared.op.inherits):
            return None
        first = self.resolve(declared.op.inherits.types[0], declared)
        if self.kind(first) != "class":
            return None
        return self.substitute(first, substitutions_of(type), lowered=False)

    def ancestors(self, type: SwiftType) -> list[SwiftType]:
        """The type, then its superclasses."""
        chain = [type]
        while superclass := self.superclass(chain[-1]):
            if len(chain) > MAX_NESTING:
                raise VerifyException(f"${type.spelling} has too many superclasses")
            chain.append(superclass)
        return chain

    def conforms(
        self, type: SwiftType, protocol: str, signature: GenericSignature | None = None
    ) -> bool:
        """Whether a formal type conforms, given what `signature` says of generic parameters."""
        return protocol in self.protocols(type, signature)

    @memoized
    def protocols(self, type: SwiftType, signature: GenericSignature | None) -> frozenset[str]:
        """The paths of the protocols, and for an archetype the classes, that a type conforms to."""
        return frozenset(
            path
            for bound in self._bounds(type, signature)
            for member in protocols_of(bound)
            if isinstance(member, NominalType)
            for path in self._refined(member.path)
        )

    def refines(self, constraint: SwiftType, protocol: str) -> bool:
        """Whether all that conforms to, or inherits from, `constraint` conforms to the protocol."""
        members = (member for member in protocols_of(constraint) if isinstance(member, NominalType))
        return any(protocol in self._refined(member.path) for member in members)

    @memoized
    def _refined(self, path: str) -> frozenset[str]:
        """A protocol or class, and all that it inherits from."""
        declared = self.index.find(path)
        if not declared or not declared.op:
            return frozenset([path])
        written = declared.op.inherits.types if declared.op.inherits else ()
        inherited = [self.resolve(type, declared) for type in written]
        inherited += [
            r.constraint
            for r in self._constraints(declared.op, declared)
            if r.subject is SELF and r.relation == ":" and declared.kind == "protocol"
        ]
        names = [
            p.path for type in inherited for p in protocols_of(type) if isinstance(p, NominalType)
        ]
        if declared.kind == "protocol":
            # That it allows noncopyable types says nothing about one that conforms.
            names = [name for name in names if not name.startswith("~")]
        own = [path, "AnyObject"] if declared.kind == "class" else [path]
        return frozenset(own).union(*map(self._refined, names))

    def _bounds(self, type: SwiftType, signature: GenericSignature | None) -> Iterator[SwiftType]:
        """What the type is directly said to conform to or inherit from."""
        if signature:
            for requirement in signature.requirements:
                if requirement.relation == ":" and requirement.subject is type:
                    yield requirement.constraint
        if isinstance(type, OpenedType):
            yield type.existential
        elif isinstance(type, DependentMember):
            for protocol in map(self.index.find, self.protocols(type.base, signature)):
                associated = protocol and protocol.associated_types.get(type.member)
                if protocol and associated and associated.inherits:
                    yield from (self.resolve(t, protocol) for t in associated.inherits.types)
        elif declared := self.declaration(type):
            if declared.kind == "class":
                yield NominalType("AnyObject")
            for body in declared.bodies:
                if body.inherits and (
                    body is declared.op or self._applies(body, declared, type, signature)
                ):
                    inherited = (self.resolve(t, declared) for t in body.inherits.types)
                    yield from (t for t in inherited if self.kind(t) not in ("struct", "enum"))
            if superclass := self.superclass(type):
                yield from map(NominalType, self.protocols(superclass, signature))

    def _constraints(self, body: Operation | None, scope: Declaration) -> list[Requirement]:
        if not isinstance(body, TypeDeclOp) or not body.constraints:
            return []
        written = body.constraints.requirements
        return [requirement.map(lambda type: self.resolve(type, scope)) for requirement in written]

    def requirements(self, declared: Declaration) -> tuple[Requirement, ...]:
        """Those on the generic parameters of a type, and of the types around it."""
        return tuple(r for scope in declared.scopes() for r in self._constraints(scope.op, scope))

    def conditions(self, type: SwiftType, protocol: str) -> list[Requirement]:
        """What the extension that makes a generic type conform requires of its arguments."""
        if (declared := self.declaration(type)) is None:
            return []
        bound = substitutions_of(type)
        for body in declared.bodies:
            inherited = body.inherits.types if body.inherits else ()
            if NominalType(protocol) in (self.resolve(each, declared) for each in inherited):
                found = self._constraints(body, declared)
                return [r.map(lambda part: self.substitute(part, bound, False)) for r in found]
        return []

    def _is_own_member(
        self, first: SwiftType, second: SwiftType, signature: GenericSignature | None
    ) -> bool:
        """Whether a protocol makes the two equal, as by `Self == Self.TangentVector`."""
        for base, member in ((first, second), (second, first)):
            if isinstance(member, DependentMember) and member.base is base:
                sides = {SELF, DependentMember(SELF, member.member)}
                protocols = filter(None, map(self.index.find, self.protocols(base, signature)))
                found = (r for protocol in protocols for r in self.requirements(protocol))
                return any(r.relation == "==" and {*r.children} == sides for r in found)
        return False

    def _applies(
        self,
        body: Operation | None,
        scope: Declaration,
        type: SwiftType,
        signature: GenericSignature | None,
    ) -> bool:
        """Whether the `where` clause of an extension holds for the type."""
        bound = substitutions_of(type)
        return all(self.satisfies(r, bound, signature) for r in self._constraints(body, scope))

    def satisfies(
        self,
        requirement: Requirement,
        bound: Substitution,
        signature: GenericSignature | None = None,
    ) -> bool:
        """Whether a requirement holds once substituted, given what `signature` says."""
        subject, constraint = (
            self.reduce(self.substitute(side, bound, lowered=False), signature)
            for side in (requirement.subject, requirement.constraint)
        )
        if requirement.relation == "==":
            return subject is constraint or self._is_own_member(subject, constraint, signature)
        if constraint in self.ancestors(subject):
            return True
        paths = [p.path for p in protocols_of(constraint) if isinstance(p, NominalType)]
        return all(path in _IMPLICIT or self.conforms(subject, path, signature) for path in paths)
