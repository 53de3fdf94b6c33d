"""What the name of a type means: aliases, nested types and associated types."""

from collections.abc import Iterator

from sil_dialect.declarations.ops import AliasDeclOp
from sil_dialect.types import (
    SELF,
    Archetype,
    DependentMember,
    ExistentialType,
    GenericParameter,
    MetatypeType,
    ModifiedType,
    NominalType,
    Requirement,
    SwiftType,
)
from sil_dialect.types.cursor import MAX_NESTING
from sil_dialect.types.parser import as_written, protocols_of
from sil_dialect.typesystem.conformances import Conformances
from sil_dialect.typesystem.generics import Substitution
from sil_dialect.typesystem.index import SHADOWING, Declaration, is_standard, parameter_name
from sil_dialect.typesystem.memo import memoized

LIBRARY_MODULES = frozenset(
    "Swift _Differentiation _Concurrency _StringProcessing "
    "Foundation FoundationEssentials Glibc Darwin".split()
)


class Names(Conformances):
    @memoized
    def lookup(
        self, parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType:
        """What `parent.name<arguments>` means, with type aliases expanded."""
        scope = self.index.root
        if isinstance(parent, NominalType) and self._is_module(parent, name):
            may_be_own = parent.identifier not in LIBRARY_MODULES
            parent = None
        else:
            may_be_own = parent is None
        if parent is not None:
            return self._member(parent, name, arguments) or as_written(parent, name, arguments)
        if may_be_own and self.index.is_shadowed(name):
            shadowing = scope.nested[SHADOWING]
            if self._fits(shadowing, name, arguments):
                scope = shadowing
        self.index.load(name)
        if aliases := scope.aliases.get(name):
            return self._expand(aliases[0], scope, {}, arguments)
        if name in scope.nested:
            arguments = scope.nested[name].grouped(arguments)
        return NominalType(name, arguments, scope.type if scope.identifier else None)

    @memoized
    def lookup_type(
        self, parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType:
        """`lookup`, for where the name of a protocol means `any` of it."""
        if isinstance(parent, ExistentialType) and len(parent.members) == 1:
            parent = parent.members[0]
        found = self.lookup(parent, name, arguments)
        if parent and self._is_inferred(found, parent, name):
            return DependentMember(parent, name)
        return self.with_existentials(found)

    def _is_inferred(self, found: SwiftType, parent: SwiftType, name: str) -> bool:
        """Whether it is an associated type that Swift works out from the members of `parent`."""
        declared = self.declaration(parent)
        if not (declared and declared.is_own and found is as_written(parent, name, ())):
            return False
        protocols = filter(None, map(self.index.find, self.protocols(parent, None)))
        return not self.kind(found) and any(name in p.associated_types for p in protocols)

    @memoized
    def with_existentials(self, type: SwiftType) -> SwiftType:
        """With `any` wherever it is left out, as in `[P]` and `P.Type`."""
        if isinstance(type, ExistentialType | Archetype):
            return type
        if self.kind(type) == "protocol":
            return ExistentialType((type,))
        if isinstance(type, MetatypeType) and self.kind(type.instance) == "protocol":
            return MetatypeType(ExistentialType((type.instance,)), type.representation, True)
        return type.map(self.with_existentials)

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
        # swiftc writes out the parent of a member, so a bare name is a generic parameter if it can
        # be, even where an alias hides that, and otherwise top-level if it can be.
        for outer in scope.scopes():
            if name in outer.parameters:
                return outer.parameters[name]
        is_outermost = (
            scope.kind != "protocol" and scope.is_own and self.kind(NominalType(name)) is not None
        )
        for outer in scope.scopes():
            # What the program nests in a library type does not hide a type from the library.
            is_nested = name in outer.nested and not (
                outer.nested[name].is_own and is_standard(name)
            )
            if (outer.identifier and not is_outermost) and (
                is_nested or name in outer.aliases or name in outer.associated_types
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
            NominalType(parameter_name(name)): GenericParameter(MAX_NESTING, i)
            for i, name in enumerate(names)
        }

        def marked(type: SwiftType) -> SwiftType:
            if isinstance(type, NominalType) and type.parent:
                if isinstance(base := marked(type.parent), Archetype):
                    return DependentMember(base, type.identifier)
            return own[type] if type in own else type.map(marked)

        resolved = self.resolve(marked(alias.type) if own else alias.type, scope)
        return self.substitute(
            resolved, {**bound, **dict(zip(own.values(), arguments))}, lowered=False
        )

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
            return NominalType(name, declared.nested[name].grouped(arguments), base)
        aliases = declared.aliases.get(name, ())
        for alias in aliases:
            if len(aliases) == 1 or self._applies(alias.parent_op(), declared, base, None):
                return self._expand(alias, declared, base.substitutions, arguments)
        for scope in declared.scopes():
            if name in scope.parameters:
                return base.substitutions.get(scope.parameters[name])
        if superclass := self.superclass(base):
            if inherited := self._member(superclass, name, arguments):
                return inherited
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
                    self.resolve(associated.default, protocol), {SELF: base}, lowered=False
                )
        return None

    def _equated_member(self, base: SwiftType, name: str) -> SwiftType | None:
        """Applies the standard protocols' equations, such as `Iterator.Element == Element`."""
        if not isinstance(base, DependentMember):
            return None
        written = NominalType(name, (), NominalType(base.member, (), NominalType("Self")))
        for equation in self._standard_equations():
            if equation.subject is written and isinstance(equation.constraint, NominalType):
                return self.member_type(base.base, equation.constraint.identifier)
        return None

    def _standard_equations(self) -> Iterator[Requirement]:
        for path in ("Differentiable", "Sequence", "Collection"):
            if (protocol := self.index.find(path)) is None:
                continue
            for associated in protocol.associated_types.values():
                if associated.constraints:
                    yield from associated.constraints.requirements
