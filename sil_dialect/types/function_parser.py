"""The grammar of SIL's function types, whose parameters and results have conventions."""

import re
from collections.abc import Mapping
from dataclasses import replace

from sil_dialect.types import (
    GenericSignature,
    SwiftType,
)
from sil_dialect.types.cursor import IDENTIFIER
from sil_dialect.types.functions import (
    FunctionType,
    Slot,
)
from sil_dialect.types.signature_parser import SignatureParser
from sil_dialect.types.type_attributes import (
    ATTRIBUTE,
    CONVENTIONS,
    LOWERED_ATTRIBUTES,
    differentiability_in,
    remaining,
    representation_in,
)

NAME = rf"(?:{IDENTIFIER}|`[^`\n]+`)"
_OF_OUTPUTS = ("out", "pack_out", "error", "error_indirect", "error_unowned", "autoreleased")
_OF_PARAMETERS = ("in", "in_guaranteed", "inout_aliasable")
_SLOT_ATTRIBUTES = ("yields", "sil_isolated", "sil_sending", "sil_implicit_leading_param", "_const")
_LIFETIME = re.compile(r"@_?lifetime\([^()\n]*\)")
_FIRST_LABEL = re.compile(rf"\(\s*({NAME})\s*:")
_UNUSED_LABEL = re.compile(rf"_(?:\s+{NAME})?\s*:")
_ARROW = re.compile("->")
METATYPE = re.compile(r"[?!]*\.(?:Type|Protocol)\b")
_MORE_OF_TYPE = re.compile(rf"->|(?<=\))[?!]|{METATYPE.pattern}")


class FunctionTypeParser(SignatureParser):
    def _after_group(self, pattern: re.Pattern[str]) -> bool:
        """Whether parentheses are next, and then this."""
        cursor = self.cursor
        start = cursor.skip()
        if not cursor.at("("):
            return False
        cursor.balanced(one_group=True)
        found = cursor.peek(pattern)
        cursor.offset = start
        return found is not None

    def _at_function(self) -> bool:
        return self._after_group(_ARROW)

    def _slots(self, lowered: bool) -> tuple[Slot, ...]:
        self.cursor.expect("(")
        return self.cursor.separated(lambda: self._slot(lowered), ")")

    def _outputs(self, lowered: bool) -> tuple[Slot, ...]:
        """Parentheses hold the list of them, unless they start the type of a single one."""
        cursor, start = self.cursor, self.cursor.skip()
        label = cursor.peek(_FIRST_LABEL)
        is_named = label is not None and label[1] != "_"
        if cursor.at("(") and not is_named and not self._after_group(_MORE_OF_TYPE):
            slots = self._slots(lowered)
            # `(_: T)` is a tuple of one element.
            if not label or len(slots) > 1 or slots[0].convention:
                return slots
            cursor.offset = start
        return (self._slot(lowered),)

    def _slot(self, lowered: bool) -> Slot:
        cursor = self.cursor
        convention, no_derivative = "", False
        attributes: list[str] = []
        cursor.match(_UNUSED_LABEL)
        cursor.match(_LIFETIME)
        while found := cursor.peek(ATTRIBUTE):
            if found[1] in CONVENTIONS:
                convention = found[1]
            elif found[1] == "noDerivative":
                no_derivative = True
            elif found[1] in _SLOT_ATTRIBUTES:
                attributes.append(found[0])
            else:
                break
            cursor.offset = found.end()
        return Slot(self.type(lowered), convention, no_derivative, tuple(attributes))

    def _function(
        self,
        attributes: list[str],
        signature: GenericSignature | None,
        pattern: GenericSignature | None,
        enclosing: Mapping[str, SwiftType],
        lowered: bool,
    ) -> FunctionType:
        cursor = self.cursor
        start, parameters = cursor.skip(), self._slots(lowered)
        cursor.expect("->")
        cursor.match(_LIFETIME)
        outputs = self._outputs(lowered)
        arguments: tuple[SwiftType, ...] = ()
        if pattern:
            self.names = enclosing
            cursor.expect("for")
            cursor.expect("<")
            if len(arguments := self.arguments()) != len(pattern.parameters):
                cursor.fail(f"expected {len(pattern.parameters)} substitutions", cursor.offset - 1)
        if wrong := next((s for s in parameters if s.convention in _OF_OUTPUTS), None):
            cursor.fail(f"@{wrong.convention} does not apply to a parameter", start)
        results = (slot for slot in outputs if "@yields" not in slot.attributes)
        if wrong := next((s for s in results if s.convention in _OF_PARAMETERS), None):
            cursor.fail(f"@{wrong.convention} does not apply to a result", start)
        errors = [slot for slot in outputs if slot.convention.startswith("error")]
        yields = [slot for slot in outputs if "@yields" in slot.attributes]
        return FunctionType(
            parameters=parameters,
            results=tuple(slot for slot in outputs if slot not in errors and slot not in yields),
            representation=representation_in(attributes),
            yields=tuple(map(_without_yields, yields)),
            error=errors[0] if errors else None,
            coroutine=next((a[1:] for a in attributes if a.startswith("@yield_")), None),
            noescape="@noescape" in attributes,
            differentiability=differentiability_in(attributes),
            attributes=remaining(attributes, LOWERED_ATTRIBUTES),
            signature=signature,
            pattern=pattern,
            pattern_arguments=arguments,
        )


def _without_yields(slot: Slot) -> Slot:
    return replace(slot, attributes=tuple(a for a in slot.attributes if a != "@yields"))
