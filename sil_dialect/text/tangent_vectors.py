"""Declares the `TangentVector` that Swift synthesizes for a type, where a file leaves it out."""

from collections.abc import Iterator

from xdsl.ir import Block, Region

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import IMPLICIT, AliasDeclOp, FieldDeclOp, TypeDeclOp
from sil_dialect.types import DependentMember, GenericSignature, NominalType
from sil_dialect.types.attributes import TypeList
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import Declaration

_NAME = "TangentVector"


def synthesize_tangent_vectors(types: TypeContext) -> None:
    synthesis = _Synthesis(types)
    for declared in list(_own_types(types.index.root)):
        synthesis.complete(declared)


def _own_types(scope: Declaration) -> Iterator[Declaration]:
    for declared in scope.nested.values():
        if declared.is_own:
            yield declared
        yield from _own_types(declared)


class _Synthesis:
    def __init__(self, types: TypeContext):
        self._types = types
        self._seen: set[Declaration] = set()

    def complete(self, declared: Declaration) -> None:
        is_stated = _NAME in declared.nested or _NAME in declared.aliases
        if is_stated or declared in self._seen or declared.kind not in ("struct", "class"):
            return
        self._seen.add(declared)
        body = self._conforming_body(declared)
        if body is None or not self._lacks_tangent(declared):
            return
        conditions = self._types.conditions(declared.type, "Differentiable")
        signature = GenericSignature((), (*self._types.requirements(declared), *conditions))
        if self._is_own_tangent(declared, signature):
            member = AliasDeclOp(identifier=_NAME, type=_written(declared))
        else:
            member = self._struct(declared, signature)
        member.flags = [IMPLICIT]
        for op in member.walk():
            op.location = body.location
        body.members.block.add_op(member)
        declared.add(member, is_own=True)
        self._types.forget()

    def _conforming_body(self, declared: Declaration) -> TypeDeclOp | None:
        """The declaration or extension that makes the type `Differentiable`."""
        for body in declared.bodies:
            for written in body.inherits.types if body.inherits else ():
                if self._types.refines(self._types.resolve(written, declared), "Differentiable"):
                    return body
        return None

    def _lacks_tangent(self, declared: Declaration) -> bool:
        """A class may inherit one, and a protocol may give one."""
        superclass = self._types.superclass(declared.type)
        if superclass and (inherited := self._types.declaration(superclass)):
            self.complete(inherited)
        return isinstance(self._types.member_type(declared.type, _NAME), DependentMember)

    def _is_own_tangent(self, declared: Declaration, signature: GenericSignature) -> bool:
        types = self._types
        if declared.kind != "struct":
            return False
        if not types.conforms(declared.type, "AdditiveArithmetic", signature):
            return False
        for field in types.fields(declared.type):
            if (inner := types.declaration(field.formal_type)) and inner.is_own:
                self.complete(inner)
            tangent = types.tangent_type(field.formal_type, signature)
            if field.no_derivative or tangent is not types.reduce(field.formal_type, signature):
                return False
        return True

    def _struct(self, declared: Declaration, signature: GenericSignature) -> TypeDeclOp:
        """Also marks the properties that it has no part for, as swiftc does."""
        members: list[Entity] = []
        for op, field in zip(declared.fields, self._types.fields(declared.type)):
            if field.no_derivative:
                continue
            can_move = not field.is_let or self._types.kind(field.formal_type) == "class"
            if can_move and self._types.conforms(field.formal_type, "Differentiable", signature):
                assert isinstance(op.type, NominalType)
                tangent = NominalType(_NAME, parent=op.type)
                members.append(FieldDeclOp(kind="var", identifier=op.identifier, type=tangent))
            else:
                op.flags = (*op.flags, "@noDerivative")
        itself = NominalType(_NAME, parent=_written(declared))
        members.append(AliasDeclOp(identifier=_NAME, type=itself))
        return TypeDeclOp(
            kind="struct",
            identifier=_NAME,
            inherits=TypeList((NominalType("AdditiveArithmetic"), NominalType("Differentiable"))),
            region=Region(Block(members)),
        )


def _written(declared: Declaration) -> NominalType:
    """The type as a declaration inside it writes it, with the names of its generic parameters."""
    parent = _written(declared.parent) if declared.parent and declared.parent.identifier else None
    return NominalType(declared.identifier, tuple(map(NominalType, declared.parameters)), parent)
