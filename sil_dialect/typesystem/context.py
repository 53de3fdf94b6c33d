"""Everything that can be asked about the types of one module."""

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from sil_dialect.types import (
    DependentMember,
    ExistentialType,
    GenericSignature,
    MetatypeType,
    ModifiedType,
    NominalType,
    OpaqueType,
    PackType,
    SwiftType,
    TupleType,
)
from sil_dialect.types.functions import FormalFunctionType, FunctionType, Slot
from sil_dialect.types.unstated import is_unstated
from sil_dialect.typesystem.index import LibraryDeclarations
from sil_dialect.typesystem.layout import TypeLayout
from sil_dialect.typesystem.memo import memoized

_KEY = "_sil_types"


class TypeContext(TypeLayout):
    @staticmethod
    def of(op: Operation) -> "TypeContext":
        """The context of the module around an op. `declare` tells it of later declarations."""
        while parent := op.parent_op():
            op = parent
        if _KEY not in vars(op):
            context = vars(op)[_KEY] = TypeContext()
            for region in op.regions:
                if len(region.blocks) == 1:
                    for child in region.ops:
                        context.declare(child)
        return vars(op)[_KEY]

    def serve(self, module: Operation) -> None:
        """Makes it the context of another module too."""
        vars(module)[_KEY] = self

    def use_library(self, library: LibraryDeclarations) -> None:
        self.index.use_library(library)
        self.forget()

    @memoized
    def tangent_type(
        self, type: SwiftType, signature: GenericSignature | None = None
    ) -> SwiftType | None:
        """`TangentVector`; for a tuple, the tangents of the elements that have one."""
        if isinstance(type, ModifiedType) and type.modifier in ("@dynamic_self", "@moveOnly"):
            return self.tangent_type(type.base, signature)
        if isinstance(type, TupleType):
            tangents = [self.tangent_type(element, signature) for element in type.elements]
            labels = tuple(label for label, tangent in zip(type.labels, tangents) if tangent)
            kept = tuple(tangent for tangent in tangents if tangent)
            return kept[0] if len(kept) == 1 else TupleType(kept, labels)
        type = self.reduce(type, signature)
        if not self.conforms(type, "Differentiable", signature):
            return None
        return self.reduce(self.member_type(type, "TangentVector"), signature)

    @memoized
    def agree(self, first: SwiftType, second: SwiftType) -> bool:
        """Whether two types may be the same, however each is abstracted or labelled.

        A type that only a generic signature or another module could resolve agrees with any.
        """
        first, second = self._essence(first), self._essence(second)
        if first is second or _is_undetermined(first) or _is_undetermined(second):
            return True
        if isinstance(first, FunctionType) and isinstance(second, FunctionType):
            return self._functions_agree(first, second)
        if isinstance(first, TupleType | PackType) and any(
            map(_is_undetermined, first.children + second.children)
        ):
            return True
        if isinstance(first, MetatypeType) and isinstance(second, MetatypeType):
            representations = {first.representation, second.representation} - {None}
            return len(representations) < 2 and self.agree(first.instance, second.instance)
        return first.shell is second.shell and all(map(self.agree, first.children, second.children))

    def _essence(self, type: SwiftType) -> SwiftType:
        match type:
            case ModifiedType("@dynamic_self" | "@moveOnly", base):
                return self._essence(base)
            case TupleType(elements):
                return self._essence(elements[0]) if len(elements) == 1 else TupleType(elements)
            case FormalFunctionType():
                return self._essence(self.lower(type, opaque=True))
            case FunctionType():
                return self.body_type(type)
            case ExistentialType(members):
                return ExistentialType(tuple(sorted(members, key=lambda member: member.spelling)))
            case NominalType() if self.kind(type) == "protocol":
                return ExistentialType((type,))
            case _:
                return type

    def _functions_agree(self, first: FunctionType, second: FunctionType) -> bool:
        def outline(type: FunctionType) -> tuple[object, ...]:
            counts = len(type.parameters), len(type.results), len(type.yields), type.error is None
            convention = type.representation.split(":")[0]
            return counts, convention, type.noescape, type.is_async, type.differentiability

        def slots(type: FunctionType) -> tuple[Slot, ...]:
            return (
                type.parameters + type.results + type.yields + ((type.error,) if type.error else ())
            )

        return outline(first) == outline(second) and all(
            map(self._slots_agree, slots(first), slots(second))
        )

    def _slots_agree(self, first: Slot, second: Slot) -> bool:
        if first.no_derivative != second.no_derivative or not self.agree(first.type, second.type):
            return False
        if first.convention == second.convention:
            return True
        if not (self.is_known(first.type) and self.is_known(second.type)):
            return True
        if first.is_indirect or second.is_indirect:
            return not (first.type.is_concrete and second.type.is_concrete)
        return self.is_trivial(first.type)


def _is_undetermined(type: SwiftType) -> bool:
    if isinstance(type, ModifiedType):
        return type.modifier.startswith(("repeat", "@pack_element", "some"))
    return isinstance(type, DependentMember | OpaqueType | PackType) or is_unstated(type)


def require_type(types: TypeContext, what: str, found: SwiftType, expected: SwiftType) -> None:
    if found is not expected and not types.agree(found, expected):
        raise VerifyException(f"{what} has type ${found.spelling}, expected ${expected.spelling}")
