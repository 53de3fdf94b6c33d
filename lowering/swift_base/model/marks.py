"""One spelling for the types that SIL writes in several ways."""

from sil_dialect import types as sil
from silad.lowering.swift_base.model.unsupported import Unsupported


def unmarked(swift: sil.SwiftType) -> sil.SwiftType:
    """Without the marks that change nothing about a value."""
    if isinstance(swift, sil.ModifiedType) and not swift.modifier.startswith("@sil_"):
        if swift.modifier.startswith("@"):
            return unmarked(swift.base)
        raise Unsupported(f"the type '{swift.spelling}' is not supported")
    if isinstance(swift, sil.BuiltinType) and swift.identifier == "FixedArray":
        return sil.NominalType("InlineArray", swift.arguments)
    if isinstance(swift, sil.MetatypeType):
        return sil.MetatypeType(unmarked(swift.instance), None, swift.existential)
    # In Swift 6 a key path is an `any KeyPath & Sendable`, which is opened before each use.
    existential = swift.existential if isinstance(swift, sil.OpenedType) else swift
    match existential.members if isinstance(existential, sil.ExistentialType) else ():
        case (sil.NominalType(name, (_, *_)) as path, sil.NominalType("Sendable")) if name.endswith(
            "KeyPath"
        ):
            return path
        case _:
            return swift
