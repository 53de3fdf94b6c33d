"""The grammar of types."""

import re
from collections.abc import Mapping

from sil_dialect.types import (
    ANY,
    ANY_ERROR,
    VOID,
    AddressType,
    Archetype,
    BoxType,
    BuiltinType,
    DependentMember,
    ExistentialType,
    GenericSignature,
    IntegerArgument,
    MetatypeType,
    ModifiedType,
    NominalType,
    OpaqueType,
    OpenedType,
    PackType,
    SwiftType,
    TupleType,
    array,
    is_expansion,
    optional,
)
from sil_dialect.types.function_parser import METATYPE, NAME, FunctionTypeParser
from sil_dialect.types.functions import (
    FormalFunctionType,
    Slot,
)
from sil_dialect.types.signature_parser import canonical_parameter, protocols_of
from sil_dialect.types.type_attributes import (
    FORMAL_ATTRIBUTES,
    VALUE_ATTRIBUTES,
    attributed,
    differentiability_in,
    has_representation,
    read_attributes,
    remaining,
)

_PARAMETER_ATTRIBUTES = ("@autoclosure", "@escaping")
_SPECIFIER = re.compile(
    r"(inout|__owned|__shared|borrowing|consuming|isolated|sending|_const)\s+(?=[^\s:,)])"
)
_PREFIX = re.compile(r"(any|some|repeat|each|sending|nonisolated\(nonsending\))\s+(?=[^\s:,)=>])")
_LABEL = re.compile(rf"(?:{NAME}\s+)?({NAME})\s*:")
_QUALIFIED_SHORTHAND = re.compile(r"\.(Void|AnyObject)\b")
_NUMBER = re.compile(r"-?[0-9]")
_SHORTHANDS = {"Any": ANY, "Void": VOID, "AnyObject": ExistentialType((NominalType("AnyObject"),))}


class TypeParser(FunctionTypeParser):
    def sil_type(self) -> SwiftType:
        self.cursor.expect("$")
        return self.value_type(lowered=True)

    def value_type(self, lowered: bool = False) -> SwiftType:
        is_address = self.cursor.accept("*")
        return AddressType(self.type(lowered)) if is_address else self.type(lowered)

    def type(self, lowered: bool = False) -> SwiftType:
        """Where a type is `lowered`, a function type is one of SIL even without a convention."""
        cursor, outer = self.cursor, self.names
        with cursor.nested():
            start, attributes = cursor.skip(), read_attributes(cursor)
            signature = None if "@substituted" in attributes else self.signature()
            attributes += read_attributes(cursor)
            enclosing = self.names
            pattern = self._pattern() if "@substituted" in attributes else None
            if cursor.at("{"):
                type = self._box(signature, outer, lowered)
            elif has_representation(attributes) or (lowered and self._at_function()):
                type = self._function(attributes, signature, pattern, enclosing, lowered)
            else:
                type = self._formal(attributes, signature, lowered)
                if lowered and (unknown := remaining(attributes, VALUE_ATTRIBUTES)):
                    cursor.fail(f"{unknown[0]} does not apply to ${type.spelling}", start)
        self.names = outer
        for attribute in reversed(attributes):
            type = attributed(cursor, attribute, type)
        return type

    def _box(
        self, layout: GenericSignature | None, outer: Mapping[str, SwiftType], lowered: bool
    ) -> SwiftType:
        cursor = self.cursor
        cursor.expect("{")
        if cursor.at("}"):
            cursor.fail("a box without a field is not supported")
        if not (mutable := cursor.accept("var")):
            cursor.expect("let")
        content = self.type(lowered)
        if cursor.at(","):
            cursor.fail("a box with several fields is not supported")
        cursor.expect("}")
        if layout:
            self.names = outer
            cursor.expect("<")
            content = self._applied(content, layout.bind(self.arguments()))
        return BoxType(content, mutable)

    def _applied(self, type: SwiftType, bound: Mapping[SwiftType, SwiftType]) -> SwiftType:
        if isinstance(type, DependentMember):
            return self.lookup(self._applied(type.base, bound), type.member, ())
        return bound.get(type) or type.map(lambda child: self._applied(child, bound))

    def _element(self, lowered: bool) -> tuple[str, Slot]:
        cursor = self.cursor
        label = found[1].strip("`") if (found := cursor.match(_LABEL)) else ""
        no_derivative, convention = cursor.accept("@noDerivative"), ""
        while found := cursor.match(_SPECIFIER):
            convention = found[1] if convention != "inout" else convention
        no_derivative |= cursor.accept("@noDerivative")
        attributes = tuple(word for word in _PARAMETER_ATTRIBUTES if cursor.accept(word))
        type = self.type(lowered)
        if cursor.accept("..."):
            type = array(type)
        return label, Slot(type, convention, no_derivative, attributes)

    def _formal(
        self, attributes: list[str], signature: GenericSignature | None, lowered: bool
    ) -> SwiftType:
        cursor = self.cursor
        if found := cursor.match(_PREFIX):
            return self._prefixed(found[1])
        if not cursor.at("("):
            return self._composition(self._suffixes(self._primary(lowered)))
        lowered = lowered and not self._after_group(METATYPE)
        cursor.expect("(")
        says_any = cursor.at("any")
        elements = cursor.separated(lambda: self._element(lowered), ")")
        slots = tuple(slot for _, slot in elements)
        is_async = cursor.accept("async")
        error = self._thrown()
        if cursor.accept("->"):
            others = remaining(attributes, FORMAL_ATTRIBUTES)
            kind = differentiability_in(attributes)
            return FormalFunctionType(slots, self.type(), error, is_async, kind, others, signature)
        if len(slots) == 1 and not elements[0][0] and not is_expansion(slots[0].type):
            inner = slots[0].type
            is_bare = not says_any and _is_of_protocols(inner) and inner not in _SHORTHANDS.values()
            return self._composition(self._suffixes(inner, parenthesized=not is_bare))
        labels = tuple(label for label, _ in elements)
        return self._suffixes(TupleType(tuple(slot.type for slot in slots), labels))

    def _thrown(self) -> SwiftType | None:
        cursor = self.cursor
        if not (cursor.accept("throws") or cursor.accept("rethrows")):
            return None
        stated = cursor.separated(self.type, ")") if cursor.accept_adjacent("(") else ()
        return stated[0] if stated else ANY_ERROR

    def _prefixed(self, prefix: str) -> SwiftType:
        type = self.type()
        if prefix == "any":
            return _existential(type)
        if prefix == "each":
            return type
        return ModifiedType(prefix, type) if prefix in ("some", "repeat") else type

    def _composition(self, first: SwiftType) -> SwiftType:
        if not self.cursor.at("&"):
            return first
        members = list(protocols_of(first))
        while self.cursor.accept("&"):
            members += protocols_of(self._suffixes(self._primary()))
        return ExistentialType(tuple(members))

    def _primary(self, lowered: bool = False) -> SwiftType:
        cursor = self.cursor
        if cursor.accept("["):
            first = self.type()
            if cursor.accept(":"):
                type = NominalType("Dictionary", (first, self.type()))
            elif cursor.accept("of"):
                type = NominalType("InlineArray", (first, self.type()))
            else:
                type = array(first)
            cursor.expect("]")
            return type
        if cursor.at("@"):
            return self._archetype()
        if cursor.peek(_NUMBER):
            return IntegerArgument(cursor.integer())
        if cursor.accept("~"):
            return NominalType("~" + cursor.name())
        name = cursor.name("a type")
        # A generic parameter takes no arguments, so a type of that name is meant.
        parameter = None if cursor.text.startswith("<", cursor.offset) else self.names.get(name)
        if found := parameter or canonical_parameter(name) or _SHORTHANDS.get(name):
            return found
        if name == "Builtin" and cursor.accept_adjacent("."):
            if cursor.accept("AnyObject"):
                return _SHORTHANDS["AnyObject"]
            return BuiltinType(cursor.name(), self._optional_arguments())
        if name == "Swift" and (qualified := cursor.match(_QUALIFIED_SHORTHAND)):
            return _SHORTHANDS[qualified[1]]
        if name == "Pack" and cursor.accept_adjacent("{"):
            return PackType(cursor.separated(self.type, "}"))
        if name == "Optional" and lowered and cursor.accept_adjacent("<"):
            start = cursor.offset
            arguments = self.arguments(lowered=True)
            if not cursor.peek(METATYPE):
                return self.lookup(None, name, arguments)
            cursor.offset = start
            return self.lookup(None, name, self.arguments())
        return self.lookup(None, name, self._optional_arguments())

    def _optional_arguments(self) -> tuple[SwiftType, ...]:
        return self.arguments() if self.cursor.accept_adjacent("<") else ()

    def _archetype(self) -> Archetype:
        cursor = self.cursor
        if not ((opened := cursor.accept("@opened")) or cursor.accept("@_opaqueReturnTypeOf")):
            cursor.fail("expected a type, or the name of an attribute right after '@'")
        cursor.expect("(")
        name = cursor.string()
        cursor.expect(",")
        if opened:
            existential = self.type()
            cursor.expect(")")
            cursor.name("'Self'")
            return OpenedType(name, existential)
        index = cursor.integer()
        cursor.expect(")")
        cursor.name("'__'")
        return OpaqueType(name, index, self._optional_arguments())

    def _suffixes(self, type: SwiftType, parenthesized: bool = False) -> SwiftType:
        cursor = self.cursor
        while True:
            if cursor.accept_adjacent("?") or cursor.accept_adjacent("!"):
                type = optional(type)
            elif cursor.text.startswith("..", cursor.offset) or not cursor.accept_adjacent("."):
                return type
            elif (name := cursor.name()) == "Type":
                type = MetatypeType(type, None, _is_of_protocols(type) and not parenthesized)
            elif name == "Protocol":
                type = MetatypeType(_existential(type))
            elif parenthesized:
                type = DependentMember(type, name)
            else:
                type = self.lookup(type, name, self._optional_arguments())
            parenthesized = False
            cursor.deepen()


def _is_of_protocols(type: SwiftType) -> bool:
    """Then, unless in parentheses, its `.Type` is the type of any type that conforms."""
    return type.existential if isinstance(type, MetatypeType) else isinstance(type, ExistentialType)


def _existential(type: SwiftType) -> SwiftType:
    if isinstance(type, MetatypeType):
        return MetatypeType(_existential(type.instance), None, True)
    return ExistentialType(protocols_of(type))
