"""
How a linear map struct holds a callee's linear map.

A property is declared with a Swift type, from which its calling convention follows. So what the
map passes in memory is a generic parameter of the struct, and all else is written out.
"""

from sil_dialect.types import GenericParameter, SwiftType, TupleType
from sil_dialect.types.functions import FormalFunctionType, FunctionType, Slot
from sil_dialect.types.values import expect
from sil_dialect.typesystem.context import TypeContext


class StoredMaps:
    """The types of one struct's properties, and the generic arguments that they need."""

    def __init__(self, types: TypeContext):
        self._types = types
        self._parameters: dict[SwiftType, SwiftType] = {}

    @property
    def arguments(self) -> tuple[SwiftType, ...]:
        return tuple(self._parameters)

    def declared_type(self, linear_map: FunctionType) -> FormalFunctionType:
        plain = self._types.instantiate(linear_map)
        parameters = tuple(Slot(self._declared(s), _specifier(s)) for s in plain.parameters)
        results = tuple(map(self._declared, plain.results))
        result = results[0] if len(results) == 1 else TupleType(results)
        return FormalFunctionType(parameters, result)

    def lowered_type(self, linear_map: FunctionType) -> FunctionType:
        """It passes in memory what is generic, even if the map itself does not."""
        lowered = self._types.lower(self.declared_type(linear_map))
        bound = {parameter: argument for argument, parameter in self._parameters.items()}
        return expect(self._types.substitute(lowered, bound), FunctionType, "a linear map")

    def _declared(self, slot: Slot) -> SwiftType:
        if slot.type.is_concrete and (slot.is_inout or not slot.is_indirect):
            return slot.type
        return self._parameters.setdefault(slot.type, GenericParameter(0, len(self._parameters)))


def _specifier(slot: Slot) -> str:
    if slot.is_inout:
        return "inout"
    return "__owned" if slot.is_consumed else ""
