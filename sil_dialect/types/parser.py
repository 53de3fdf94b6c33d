"""The grammar of types and generic signatures."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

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
    GenericParameter,
    GenericSignature,
    IntegerArgument,
    MetatypeType,
    ModifiedType,
    NominalType,
    OpaqueType,
    OpenedType,
    PackType,
    Requirement,
    SwiftType,
    TupleType,
    array,
    is_expansion,
    optional,
)
from sil_dialect.types.cursor import IDENTIFIER, Cursor
from sil_dialect.types.functions import (
    DIRECT_CONVENTIONS,
    IMPLIED_PROTOCOLS,
    INDIRECT_CONVENTIONS,
    UNOWNED_CALLEE,
    FormalFunctionType,
    FunctionType,
    Slot,
)

Lookup = Callable[[SwiftType | None, str, tuple[SwiftType, ...]], SwiftType]
"""What `parent.name<arguments>` means."""

_NAME = rf"(?:{IDENTIFIER}|`[^`\n]+`)"
_ATTRIBUTE = re.compile(rf"@(?!opened\b|_opaqueReturnTypeOf\b)({IDENTIFIER})")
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
_LOWERED_ATTRIBUTES = (*_REPRESENTATIONS, "@yield_", "@noescape", "@substituted", "@escaping")
_FORMAL_ATTRIBUTES = ("@escaping", "@noescape", "@autoclosure", "@thin", "@thick")
_VALUE_ATTRIBUTES = tuple(
    "@thin @thick @objc_metatype @dynamic_self @direct @indirect @lifetime @_lifetime".split()
)
_PARAMETER_ATTRIBUTES = ("@autoclosure", "@escaping")
_CONVENTIONS = INDIRECT_CONVENTIONS | DIRECT_CONVENTIONS
_OF_OUTPUTS = ("out", "pack_out", "error", "error_indirect", "error_unowned", "autoreleased")
_OF_PARAMETERS = ("in", "in_guaranteed", "inout_aliasable")
_KNOWN_CONVENTION = re.compile(
    r"@convention\(\s*(?:thin|thick|swift|c|block|method|witness_method|closure|objc_method"
    r"|cxx_method|keypath_accessor_(?:getter|setter|equals|hash))\b"
)
_SLOT_ATTRIBUTES = ("yields", "sil_isolated", "sil_sending", "sil_implicit_leading_param", "_const")
_SPECIFIER = re.compile(
    r"(inout|__owned|__shared|borrowing|consuming|isolated|sending|_const)\s+(?=[^\s:,)])"
)
_PREFIX = re.compile(r"(any|some|repeat|each|sending|nonisolated\(nonsending\))\s+(?=[^\s:,)=>])")
_LABEL = re.compile(rf"(?:{_NAME}\s+)?({_NAME})\s*:")
_CANONICAL = re.compile(r"τ_([0-9]{1,4})_([0-9]{1,4})")
_LIFETIME = re.compile(r"@_?lifetime\([^()\n]*\)")
_FIRST_LABEL = re.compile(rf"\(\s*({_NAME})\s*:")
_UNUSED_LABEL = re.compile(rf"_(?:\s+{_NAME})?\s*:")
_ARROW = re.compile("->")
_METATYPE = re.compile(r"[?!]*\.(?:Type|Protocol)\b")
_MORE_OF_TYPE = re.compile(rf"->|(?<=\))[?!]|{_METATYPE.pattern}")
_QUALIFIED_SHORTHAND = re.compile(r"\.(Void|AnyObject)\b")
_NUMBER = re.compile(r"-?[0-9]")
_SHORTHANDS = {"Any": ANY, "Void": VOID, "AnyObject": ExistentialType((NominalType("AnyObject"),))}


def as_written(parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]) -> SwiftType:
    """The `Lookup` that knows no declarations."""
    if parent is None or isinstance(parent, NominalType):
        return NominalType(name, arguments, parent)
    return DependentMember(parent, name)


def protocols_of(constraint: SwiftType) -> tuple[SwiftType, ...]:
    return constraint.members if isinstance(constraint, ExistentialType) else (constraint,)


class TypeParser:
    """`names` are the generic parameters in scope."""

    def __init__(
        self, cursor: Cursor, lookup: Lookup = as_written, names: Mapping[str, SwiftType] = {}
    ):
        self.cursor = cursor
        self.lookup = lookup
        self.names = names
        self.outermost_names: tuple[str, ...] = ()
        """The names in the first generic signature that was read."""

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
            start, attributes = cursor.skip(), self._attributes()
            signature = None if "@substituted" in attributes else self.signature()
            attributes += self._attributes()
            enclosing = self.names
            pattern = self._pattern() if "@substituted" in attributes else None
            if cursor.at("{"):
                type = self._box(signature, outer, lowered)
            elif _has_representation(attributes) or (lowered and self._at_function()):
                type = self._function(attributes, signature, pattern, enclosing, lowered)
            else:
                type = self._formal(attributes, signature, lowered)
                if lowered and (unknown := _remaining(attributes, _VALUE_ATTRIBUTES)):
                    cursor.fail(f"{unknown[0]} does not apply to ${type.spelling}", start)
        self.names = outer
        for attribute in reversed(attributes):
            type = self._attributed(attribute, type)
        return type

    def arguments(self, lowered: bool = False) -> tuple[SwiftType, ...]:
        """Generic arguments, after the `<`."""
        return self.cursor.separated(lambda: self.type(lowered), ">")

    def signature(self, first: bool = True) -> GenericSignature | None:
        """
        Reads `<T where ...><U>` if it is next, and brings its names into scope. Only with `first`
        can they be the `outermost_names`.
        """
        cursor = self.cursor
        if not cursor.at("<"):
            return None
        names: dict[str, SwiftType] = {}
        self.names = names
        parameters: list[GenericParameter] = []
        packs: list[GenericParameter] = []
        values: list[GenericParameter] = []
        requirements: list[Requirement] = []
        while cursor.accept("<"):
            depth = parameters[-1].depth + 1 if parameters else 0
            index = 0
            while not cursor.at("where") and (index == 0 or cursor.accept(",")):
                is_pack, is_value = cursor.accept("each"), cursor.accept("let")
                start, name = cursor.skip(), cursor.name("a generic parameter")
                parameter = _canonical(name) or GenericParameter(depth, index)
                if (name in names and name.startswith("τ")) or parameter in parameters:
                    cursor.fail(f"'{name}' is declared twice", start)
                names[name if name not in names else parameter.spelling] = parameter
                parameters.append(parameter)
                if is_pack:
                    packs.append(parameter)
                if is_value:
                    values.append(parameter)
                depth, index = parameter.depth, index + 1
                if cursor.accept(":"):
                    bounds = protocols_of(self.type())
                    if not is_value:
                        requirements += [Requirement(parameter, ":", bound) for bound in bounds]
            requirements += self.where_clause()
            cursor.expect(">")
        if not parameters:
            cursor.fail("expected a generic parameter")
        if first and not self.outermost_names:
            self.outermost_names = tuple(names)
        return GenericSignature(tuple(parameters), tuple(requirements), tuple(packs), tuple(values))

    def _pattern(self) -> GenericSignature | None:
        """That its parameters are `Copyable` and `Escapable` is said only for swiftc's parser."""
        if (pattern := self.signature(first=False)) is None:
            return None
        kept = tuple(r for r in pattern.requirements if r.constraint not in IMPLIED_PROTOCOLS)
        return replace(pattern, requirements=kept)

    def where_clause(self) -> list[Requirement]:
        cursor = self.cursor
        requirements: list[Requirement] = []
        more = cursor.accept("where")
        while more:
            subject = self.type()
            if cursor.accept("=="):
                requirements.append(Requirement(subject, "==", self.type()))
            else:
                cursor.expect(":")
                requirements += [Requirement(subject, ":", p) for p in protocols_of(self.type())]
            more = cursor.accept(",")
        return requirements

    def _attributes(self) -> list[str]:
        cursor = self.cursor
        attributes: list[str] = []
        while found := cursor.match(_ATTRIBUTE):
            if found[1] in _CONVENTIONS:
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

    def _attributed(self, attribute: str, type: SwiftType) -> SwiftType:
        if attribute in ("@thin", "@thick", "@objc_metatype"):
            if not isinstance(type, MetatypeType):
                self.cursor.fail(f"{attribute} applies only to a metatype")
            return replace(type, representation=attribute[1:])
        if attribute == "@dynamic_self" or attribute.startswith("@pack_element"):
            if isinstance(type, MetatypeType):
                return replace(type, instance=ModifiedType(attribute, type.instance))
            return ModifiedType(attribute, type)
        return ModifiedType(attribute, type) if _MODIFIERS.fullmatch(attribute) else type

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
            if not label or len(slots) > 1 or any(slot.convention for slot in slots):
                return slots
            cursor.offset = start
        return (self._slot(lowered),)

    def _slot(self, lowered: bool) -> Slot:
        cursor = self.cursor
        convention, no_derivative = "", False
        attributes: list[str] = []
        cursor.match(_UNUSED_LABEL)
        cursor.match(_LIFETIME)
        while found := cursor.peek(_ATTRIBUTE):
            if found[1] in _CONVENTIONS:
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
            representation=_representation(attributes),
            yields=tuple(map(_without_yields, yields)),
            error=errors[0] if errors else None,
            coroutine=next((a[1:] for a in attributes if a.startswith("@yield_")), None),
            noescape="@noescape" in attributes,
            differentiability=_differentiability(attributes),
            attributes=_remaining(attributes, _LOWERED_ATTRIBUTES),
            signature=signature,
            pattern=pattern,
            pattern_arguments=arguments,
        )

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
        lowered = lowered and not self._after_group(_METATYPE)
        cursor.expect("(")
        says_any = cursor.at("any")
        elements = cursor.separated(lambda: self._element(lowered), ")")
        slots = tuple(slot for _, slot in elements)
        is_async = cursor.accept("async")
        error = self._thrown()
        if cursor.accept("->"):
            others = _remaining(attributes, _FORMAL_ATTRIBUTES)
            kind = _differentiability(attributes)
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
        if found := parameter or _canonical(name) or _SHORTHANDS.get(name):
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
            if not cursor.peek(_METATYPE):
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


def _canonical(name: str) -> GenericParameter | None:
    found = _CANONICAL.fullmatch(name)
    return found and GenericParameter(int(found[1]), int(found[2]))


def _is_of_protocols(type: SwiftType) -> bool:
    """Then, unless in parentheses, its `.Type` is the type of any type that conforms."""
    return type.existential if isinstance(type, MetatypeType) else isinstance(type, ExistentialType)


def _existential(type: SwiftType) -> SwiftType:
    if isinstance(type, MetatypeType):
        return MetatypeType(_existential(type.instance), None, True)
    return ExistentialType(protocols_of(type))


def _argument_of(attribute: str) -> str:
    """`c` for `@convention(c)`."""
    return attribute.partition("(")[2].removesuffix(")").strip()


def _has_representation(attributes: list[str]) -> bool:
    return any(attribute.startswith(_REPRESENTATIONS) for attribute in attributes)


def _representation(attributes: list[str]) -> str:
    convention = next((_argument_of(a) for a in attributes if a.startswith("@convention")), "thick")
    if convention != "thick":
        return convention
    return next((a[1:] for a in attributes if a.startswith("@callee_")), UNOWNED_CALLEE)


def _differentiability(attributes: list[str]) -> str | None:
    for attribute in attributes:
        if attribute.startswith("@differentiable"):
            return _argument_of(attribute) or "reverse"
    return None


def _without_yields(slot: Slot) -> Slot:
    return replace(slot, attributes=tuple(a for a in slot.attributes if a != "@yields"))


def _remaining(attributes: list[str], understood: tuple[str, ...]) -> tuple[str, ...]:
    understood += ("@differentiable",)
    return tuple(a for a in attributes if not (a.startswith(understood) or _MODIFIERS.fullmatch(a)))
