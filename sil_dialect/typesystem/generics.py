"""Names, associated types, conformances and substitution."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from sil_dialect.declarations.ops import AliasDeclOp, TypeDeclOp
from sil_dialect.types import (
    SELF,
    AddressType,
    Archetype,
    BoxType,
    DependentMember,
    ExistentialType,
    GenericParameter,
    GenericSignature,
    ModifiedType,
    NominalType,
    OpenedType,
    Requirement,
    SwiftType,
    TupleType,
    optional_payload,
)
from sil_dialect.types.cursor import MAX_NESTING
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.parser import as_written, protocols_of
from sil_dialect.typesystem.index import SHADOWING, Declaration, Index, is_standard
from sil_dialect.typesystem.memo import Memoizing, memoized

Substitution = Mapping[SwiftType, SwiftType]

LIBRARY_MODULES = frozenset(
    "Swift _Differentiation _Concurrency _StringProcessing "
    "Foundation FoundationEssentials Glibc Darwin".split()
)


class Generics(Memoizing, ABC):
    def __init__(self) -> None:
        super().__init__()
        self.index = Index()

    @abstractmethod
    def lower(self, type: SwiftType, opaque: bool = False) -> SwiftType: ...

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

    @memoized
    def lookup(
        self, parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType:
        """What `parent.name<arguments>` means, with type aliases expanded."""
        scope = self.index.root
        if isinstance(parent, NominalType) and self._is_module(parent, name):
            own = parent.identifier not in LIBRARY_MODULES
            parent = None
        else:
            own = parent is None
        if parent is not None:
            return self._member(parent, name, arguments) or as_written(parent, name, arguments)
        if (
            own
            and self.index.is_shadowed(name)
            and self._fits(scope.nested[SHADOWING], name, arguments)
        ):
            scope = scope.nested[SHADOWING]
        self.index.load(name)
        if aliases := scope.aliases.get(name):
            return self._expand(aliases[0], scope, {}, arguments)
        return NominalType(name, arguments, scope.type if scope.identifier else None)

    def _fits(self, scope: Declaration, name: str, arguments: tuple[SwiftType, ...]) -> bool:
        return name in scope.aliases or len(scope.nested[name].type.arguments) == len(arguments)

    def _is_module(self, parent: NominalType, name: str) -> bool:
        if parent.parent or parent.arguments:
            return False
        if parent.identifier in LIBRARY_MODULES or parent.identifier == SHADOWING:
            return self.kind(parent) is None
        return self.declaration(parent) is None and self.index.is_shadowed(name)

    def resolve(self, type: SwiftType, scope: Declaration) -> SwiftType:
        """The meaning of a type as it is written inside a declaration."""
        if isinstance(type, ExistentialType):
            members = (self.resolve(member, scope) for member in type.members)
            return ExistentialType(tuple(p for member in members for p in protocols_of(member)))
        if not isinstance(type, NominalType):
            return type.map(lambda child: self.resolve(child, scope))
        name, arguments = type.identifier, tuple(self.resolve(a, scope) for a in type.arguments)
        if type.parent:
            return self.lookup(self.resolve(type.parent, scope), name, arguments)
        # swiftc writes out the parent of a nested type, so a bare name is top-level if it can be.
        is_outermost = (
            scope.kind != "protocol"
            and not is_standard(scope.type.path.partition(".")[0])
            and self.kind(NominalType(name)) is not None
        )
        for outer in scope.scopes():
            if name in outer.parameters:
                return outer.parameters[name]
            if (outer.identifier and not is_outermost) and (
                name in outer.nested or name in outer.aliases or name in outer.associated_types
            ):
                return self.lookup(
                    SELF if outer.kind == "protocol" else outer.type, name, arguments
                )
        return self.lookup(None, name, arguments)

    def _expand(
        self,
        alias: AliasDeclOp,
        scope: Declaration,
        bound: Substitution,
        arguments: tuple[SwiftType, ...],
    ) -> SwiftType:
        # The alias's own parameters get a depth that no declaration can have.
        names = alias.generic_names.words if alias.generic_names else ()
        own: Substitution = {
            NominalType(name): GenericParameter(MAX_NESTING, i) for i, name in enumerate(names)
        }

        def marked(type: SwiftType) -> SwiftType:
            if isinstance(type, NominalType) and type.parent:
                if isinstance(base := marked(type.parent), Archetype):
                    return DependentMember(base, type.identifier)
            return own[type] if type in own else type.map(marked)

        resolved = self.resolve(marked(alias.type) if own else alias.type, scope)
        return self.substitute(resolved, {**bound, **dict(zip(own.values(), arguments))}, False)

    @memoized
    def member_type(self, base: SwiftType, name: str) -> SwiftType:
        """The associated or nested type `base.name`; a `DependentMember` if it is not known."""
        return self._member(base, name, ()) or DependentMember(base, name)

    def _member(
        self, base: SwiftType, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType | None:
        if isinstance(base, ModifiedType):
            return self._member(base.base, name, arguments)
        if isinstance(base, Archetype):
            return self._equated_member(base, name)
        if not isinstance(base, NominalType) or not (declared := self.declaration(base)):
            return None
        if name in declared.nested:
            return NominalType(name, arguments, base)
        for alias in declared.aliases.get(name, ()):
            if len(declared.aliases[name]) == 1 or self._applies(
                alias.parent_op(), declared, base, None
            ):
                return self._expand(alias, declared, base.substitutions, arguments)
        for scope in declared.scopes():
            if name in scope.parameters:
                return base.substitutions.get(scope.parameters[name])
        if (superclass := self.superclass(base)) and (
            found := self._member(superclass, name, arguments)
        ):
            return found
        return self._default_member(base, name, arguments)

    def _default_member(
        self, base: NominalType, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType | None:
        protocols = [p for p in map(self.index.find, self.protocols(base, None)) if p]
        # A refined protocol's default comes before that of the protocol it refines.
        for protocol in sorted(protocols, key=lambda p: -len(self._refined(p.type.path))):
            if aliases := protocol.aliases.get(name):
                return self._expand(aliases[0], protocol, {SELF: base}, arguments)
            if (associated := protocol.associated_types.get(name)) and associated.default:
                return self.substitute(
                    self.resolve(associated.default, protocol), {SELF: base}, False
                )
        return None

    def _equated_member(self, base: SwiftType, name: str) -> SwiftType | None:
        """Applies the standard protocols' equations, such as `Iterator.Element == Element`."""
        if isinstance(base, DependentMember):
            written = NominalType(name, (), NominalType(base.member, (), NominalType("Self")))
            for path in ("Differentiable", "Sequence", "Collection"):
                protocol = self.index.find(path)
                for associated in protocol.associated_types.values() if protocol else ():
                    for equation in (
                        associated.constraints.requirements if associated.constraints else ()
                    ):
                        if equation.subject is written and isinstance(
                            equation.constraint, NominalType
                        ):
                            return self.member_type(base.base, equation.constraint.identifier)
        return None

    def superclass(self, type: SwiftType) -> SwiftType | None:
        declared = self.declaration(type)
        if not (declared and declared.kind == "class" and declared.op and declared.op.inherits):
            return None
        first = self.resolve(declared.op.inherits.types[0], declared)
        if self.kind(first) != "class":
            return None
        return self.substitute(first, substitutions_of(type), False)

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

    @memoized
    def _refined(self, path: str) -> frozenset[str]:
        declared = self.index.find(path)
        if not declared or not declared.op:
            return frozenset([path])
        inherited = (
            [self.resolve(t, declared) for t in declared.op.inherits.types]
            if declared.op.inherits
            else []
        )
        inherited += [
            r.constraint
            for r in self._constraints(declared.op, declared)
            if r.subject is SELF and r.relation == ":" and declared.kind == "protocol"
        ]
        names = [
            p.path for type in inherited for p in protocols_of(type) if isinstance(p, NominalType)
        ]
        own = [path, "AnyObject"] if declared.kind == "class" else [path]
        return frozenset(own).union(*map(self._refined, names))

    def _bounds(self, type: SwiftType, signature: GenericSignature | None) -> Iterator[SwiftType]:
        for requirement in signature.requirements if signature else ():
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
        written = (
            body.constraints.requirements
            if isinstance(body, TypeDeclOp) and body.constraints
            else ()
        )
        return [requirement.map(lambda type: self.resolve(type, scope)) for requirement in written]

    def _applies(
        self,
        body: Operation | None,
        scope: Declaration,
        type: SwiftType,
        signature: GenericSignature | None,
    ) -> bool:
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
            self.reduce(self.substitute(side, bound, False), signature)
            for side in (requirement.subject, requirement.constraint)
        )
        if requirement.relation == "==" or constraint in self.ancestors(subject):
            return requirement.relation != "==" or subject is constraint
        paths = [p.path for p in protocols_of(constraint) if isinstance(p, NominalType)]
        implicit = ("Copyable", "Escapable", "Sendable", "~Copyable", "~Escapable")
        return all(path in implicit or self.conforms(subject, path, signature) for path in paths)

    def substitute(self, type: SwiftType, bound: Substitution, lowered: bool = True) -> SwiftType:
        """Replaces archetypes by formal types, which are lowered where `type` is."""
        if type.is_concrete:
            return type
        if (replacement := bound.get(type)) is None and isinstance(type, DependentMember):
            replacement = self.member_type(self.substitute(type.base, bound, False), type.member)
        if replacement is not None:
            return self.lower(replacement, opaque=True) if lowered else replacement
        inner = _holds_lowered(type, lowered)
        return type.map(lambda child: self.substitute(child, bound, inner))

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

    def body_type(self, type: FunctionType) -> FunctionType:
        """A function's type as its own body sees it."""
        return self.instantiate(type, type.signature.parameters if type.signature else ())


def substitutions_of(type: SwiftType) -> Substitution:
    while isinstance(type, ModifiedType):
        type = type.base
    return type.substitutions if isinstance(type, NominalType) else {}


def _holds_lowered(type: SwiftType, lowered: bool) -> bool:
    """Whether the types directly inside one are lowered, given whether it is."""
    if isinstance(type, FunctionType):
        return type.pattern is None
    transparent = isinstance(type, AddressType | BoxType | TupleType | ModifiedType)
    return lowered and (transparent or optional_payload(type) is not None)


def _complexity(type: SwiftType) -> tuple[bool, int, str]:
    return isinstance(type, Archetype), type.spelling.count("."), type.spelling
