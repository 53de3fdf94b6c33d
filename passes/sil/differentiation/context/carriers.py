"""Which types can hold a real number."""

from sil_dialect.types import (
    AddressType,
    BoxType,
    BuiltinType,
    MetatypeType,
    NominalType,
    SwiftType,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import is_standard_type


class Carriers:
    def __init__(self, types: TypeContext):
        self._types = types
        self._carries: dict[SwiftType, bool] = {}

    def carries(self, type: SwiftType) -> bool:
        """Whether a value of the type can depend on a real number smoothly. An integer cannot."""
        if type not in self._carries:
            self._carries[type] = True  # For a type that contains itself.
            self._carries[type] = self._may_hold_numbers(type)
        return self._carries[type]

    def _may_hold_numbers(self, type: SwiftType) -> bool:
        match type:
            case AddressType() | BoxType():
                return self.carries(type.children[0])
            case MetatypeType():
                return False
            case FunctionType():
                return type.is_thick
            case BuiltinType():
                return not type.identifier.startswith(("Int", "Word", "SILToken"))
            case NominalType() if type.substitutions and is_standard_type(type):
                return any(map(self.carries, type.substitutions.values()))
            case _:
                parts = self._types.parts(type)
                return parts is None or any(map(self.carries, parts))
