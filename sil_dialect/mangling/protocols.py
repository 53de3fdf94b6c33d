"""What the mangling of an associated type needs to know of protocols."""

from sil_dialect.types import DependentMember, GenericSignature, NominalType, SwiftType
from sil_dialect.typesystem.context import TypeContext

_MARKERS = frozenset({"AnyObject", "Copyable", "Escapable", "Sendable", "BitwiseCopyable"})


class Protocols:
    def __init__(self, types: TypeContext):
        self._types = types

    def is_plain(self, type: SwiftType) -> bool:
        return self._types.kind(type) == "protocol" and type.spelling != "AnyObject"

    def _all(self, type: SwiftType, scope: GenericSignature | None) -> set[str]:
        equal = {type}
        requirements = scope.requirements if scope else ()
        for requirement in requirements:
            sides = {requirement.subject, requirement.constraint}
            if requirement.relation == "==" and type in sides:
                equal |= sides
        return {path for each in equal for path in self._types.protocols(each, scope)} - _MARKERS

    def _most_refined(self, paths: set[str]) -> list[str]:
        implied = {
            p for path in paths for p in self._types.protocols(NominalType(path), None) - {path}
        }
        return sorted(paths - implied)

    def required(self, type: SwiftType, scope: GenericSignature | None) -> list[str]:
        """The protocols of a type parameter, without those that others imply."""
        return self._most_refined(self._all(type, scope))

    def declaring(
        self, type: DependentMember, scope: GenericSignature | None
    ) -> NominalType | None:
        """The protocol that first declares the associated type; others may restate it."""
        candidates = [
            declared.type
            for declared in map(self._types.index.find, sorted(self._all(type.base, scope)))
            if declared and type.member in declared.associated_types
        ]
        if not candidates and type.member == "TangentVector":
            return NominalType("Differentiable")
        return min(candidates, key=lambda p: len(self._types.protocols(p, None)), default=None)
