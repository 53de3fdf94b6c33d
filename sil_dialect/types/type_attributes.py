"""The attributes before a type, such as `@convention(c)`, and what they say."""

import re
from dataclasses import replace

from sil_dialect.types import (
    MetatypeType,
    ModifiedType,
    SwiftType,
)
from sil_dialect.types.cursor import IDENTIFIER, Cursor
from sil_dialect.types.functions import (
    DIRECT_CONVENTIONS,
    INDIRECT_CONVENTIONS,
    UNOWNED_CALLEE,
)

ATTRIBUTE = re.compile(rf"@(?!opened\b|_opaqueReturnTypeOf\b)({IDENTIFIER})")
_WITH_ARGUMENTS = (
    "convention",
    "differentiable",
    "isolated",
    "lifetime",
    "_lifetime",
    "pack_element",
)
_MODIFIERS = re.compile(
    r"@(sil_weak|sil_unowned|sil_unmanaged|moveOnly|block_storage|pack_element.*)"
)
_REPRESENTATIONS = ("@callee_", "@convention")
# The attributes that become fields of a function type, or say nothing. Others are kept as spelled.
LOWERED_ATTRIBUTES = (*_REPRESENTATIONS, "@yield_", "@noescape", "@substituted", "@escaping")
FORMAL_ATTRIBUTES = ("@escaping", "@noescape", "@autoclosure", "@thin", "@thick")
VALUE_ATTRIBUTES = tuple(
    "@thin @thick @objc_metatype @dynamic_self @direct @indirect @lifetime @_lifetime".split()
)
CONVENTIONS = INDIRECT_CONVENTIONS | DIRECT_CONVENTIONS
_KNOWN_CONVENTION = re.compile(
    r"@convention\(\s*(?:thin|thick|swift|c|block|method|witness_method|closure|objc_method"
    r"|cxx_method|keypath_accessor_(?:getter|setter|equals|hash))\b"
)


def read_attributes(cursor: Cursor) -> list[str]:
    attributes: list[str] = []
    while found := cursor.match(ATTRIBUTE):
        if found[1] in CONVENTIONS:
            cursor.fail(f"{found[0]} belongs before a parameter or result", found.start())
        cursor.deepen()
        # Any other attribute may stand right before the parameters of a function.
        applied = found[1] in _WITH_ARGUMENTS and (
            cursor.text.startswith("(", cursor.offset) or found[1] == "convention"
        )
        attributes.append(found[0] + (cursor.on_one_line(one_group=True) if applied else ""))
        if found[1] == "convention" and not _KNOWN_CONVENTION.match(attributes[-1]):
            cursor.fail(f"unknown {attributes[-1]}", found.start())
    return attributes


def attributed(cursor: Cursor, attribute: str, type: SwiftType) -> SwiftType:
    if attribute in ("@thin", "@thick", "@objc_metatype"):
        if not isinstance(type, MetatypeType):
            cursor.fail(f"{attribute} applies only to a metatype")
        return replace(type, representation=attribute[1:])
    if attribute == "@dynamic_self" or attribute.startswith("@pack_element"):
        if isinstance(type, MetatypeType):
            return replace(type, instance=ModifiedType(attribute, type.instance))
        return ModifiedType(attribute, type)
    return ModifiedType(attribute, type) if _MODIFIERS.fullmatch(attribute) else type


def _argument_of(attribute: str) -> str:
    """`c` for `@convention(c)`."""
    return attribute.partition("(")[2].removesuffix(")").strip()


def has_representation(attributes: list[str]) -> bool:
    return any(attribute.startswith(_REPRESENTATIONS) for attribute in attributes)


def representation_in(attributes: list[str]) -> str:
    convention = next((_argument_of(a) for a in attributes if a.startswith("@convention")), "thick")
    if convention != "thick":
        return convention
    return next((a[1:] for a in attributes if a.startswith("@callee_")), UNOWNED_CALLEE)


def differentiability_in(attributes: list[str]) -> str | None:
    for attribute in attributes:
        if attribute.startswith("@differentiable"):
            return _argument_of(attribute) or "reverse"
    return None


def remaining(attributes: list[str], understood: tuple[str, ...]) -> tuple[str, ...]:
    understood += ("@differentiable",)
    return tuple(a for a in attributes if not (a.startswith(understood) or _MODIFIERS.fullmatch(a)))
