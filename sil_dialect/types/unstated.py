"""
The parts of types whose declarations SIL does not print, such as those of an imported module.

An instruction names a field or a case, but not its type. That gets a name only, and agrees with
any other type.
"""

from typing import TypeGuard

from xdsl.utils.exceptions import VerifyException

from sil_dialect.types import NominalType, SwiftType

_PREFIX = "TypeOf$_"


def unknown_declaration(type: SwiftType) -> str:
    has_namesakes = isinstance(type, NominalType) and type.path != type.source_path
    advice = "; rename it, as others have its name" if has_namesakes else ""
    return f"the declaration of ${type.spelling} is not known{advice}"


class Unstated(VerifyException):
    """An instruction looks into a type that SIL does not state, so its results have no types."""

    def __init__(self, type: NominalType):
        super().__init__(unknown_declaration(type))
        self.type = type


def unstated(whole: NominalType, part: str) -> NominalType:
    return NominalType(_PREFIX + part, parent=whole)


def is_unstated(type: SwiftType) -> TypeGuard[NominalType]:
    return isinstance(type, NominalType) and type.identifier.startswith(_PREFIX)
