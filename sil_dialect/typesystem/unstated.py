"""
The parts of types whose declarations SIL does not print, such as those of an imported module.

An instruction names a field or a case, but not its type. That gets a name only, and agrees with
any other type.
"""

from sil_dialect.types import NominalType, SwiftType

_PREFIX = "TypeOf$"


def unstated(whole: NominalType, part: str) -> NominalType:
    return NominalType(_PREFIX + part, parent=whole)


def is_unstated(type: SwiftType) -> bool:
    return isinstance(type, NominalType) and type.identifier.startswith(_PREFIX)
