"""Types and attributes as SIL text: the inverse of `parser`."""

import re
from collections.abc import Iterable, Mapping
from functools import singledispatchmethod
from itertools import groupby, takewhile

from sil_dialect.types import (
    ANY_ERROR,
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
    Spelled,
    SwiftType,
    TupleType,
)
from sil_dialect.types.attributes import KeyPathPattern, Member, TypeList, Words
from sil_dialect.types.cursor import IDENTIFIER, quote, spell_name
from sil_dialect.types.functions import (
    FormalFunctionType,
    FunctionType,
    Slot,
)

_ANY_OBJECT = (NominalType("AnyObject"),)
_KEYWORDS = frozenset(
    "any some repeat each sending inout __owned __shared borrowing consuming isolated _const "
    "let where".split()
)


def _type_name(name: str) -> str:
    """A keyword that can stand before a type would take what follows for that type."""
    return f"`{name}`" if name in _KEYWORDS else spell_name(name)


class Speller:
    """`names` are those of generic parameters. Others are spelled `τ_depth_index`."""

    def __init__(self, names: Mapping[SwiftType, str] = {}):
        self._names = names
        self._known: dict[Spelled, str] = {}

    def __call__(self, thing: Spelled) -> str:
        if (text := self._known.get(thing)) is None:
            text = self._known[thing] = self._spell(thing)
        return text

    def within(self, signature: GenericSignature) -> "Speller":
        """For the inside of a type that has generic parameters of its own."""
        return _CANONICAL

    def parameter_name(self, type: GenericParameter) -> str:
        return _type_name(self._names.get(type) or f"τ_{type.depth}_{type.index}")

    def parameter(self, type: GenericParameter) -> str:
        return self.parameter_name(type)

    def requirement(self, requirement: Requirement) -> str:
        return f"{self(requirement.subject)} {requirement.relation} {self(requirement.constraint)}"

    def nominal(self, type: NominalType) -> str:
        parent = f"{self(type.parent)}." if type.parent else ""
        name = type.identifier if type.identifier.startswith("~") else _type_name(type.identifier)
        return parent + name + self.arguments(type.arguments)

    def member_name(self, name: str) -> str:
        return name if re.fullmatch(IDENTIFIER, name) else quote(name)

    def function_attributes(self, type: FunctionType) -> list[str]:
        words: list[str] = []
        if type.coroutine:
            words.append(f"@{type.coroutine}")
        if type.differentiability:
            words.append(f"@differentiable({type.differentiability})")
        if not type.is_thick:
            words.append(f"@convention({type.representation})")
        if type.noescape:
            words.append("@noescape")
        words += type.attributes
        if type.is_thick:
            words.append(f"@{type.representation}")
        return words

    def box(self, type: BoxType) -> str:
        return f"{{ {'var' if type.mutable else 'let'} {self(type.content)} }}"

    def pattern(self, type: FunctionType, pattern: GenericSignature) -> GenericSignature:
        return pattern

    def encloses_result(self, type: FunctionType, result: str) -> bool:
        return result.startswith("(")

    def joined(self, things: Iterable[Spelled]) -> str:
        return ", ".join(map(self, things))

    def arguments(self, types: tuple[SwiftType, ...]) -> str:
        return f"<{self.joined(types)}>" if types else ""

    def where_clause(self, requirements: Iterable[Requirement]) -> str:
        return f" where {text}" if (text := self.joined(requirements)) else ""

    def operand(self, type: SwiftType) -> str:
        """The type as it is written before a suffix."""
        loose = FunctionType | FormalFunctionType | OpenedType | OpaqueType
        has_prefix = isinstance(type, MetatypeType) and (type.existential or type.representation)
        if isinstance(type, ExistentialType):
            # Without `any`, `(Any).Type` is the same as `Any.Type`.
            return f"(any {self(type).removeprefix('any ')})"
        if isinstance(type, loose) or has_prefix:
            return f"({self(type)})"
        return self(type)

    @singledispatchmethod
    def _spell(self, thing: Spelled) -> str:
        raise TypeError(f"{type(thing).__name__} has no spelling")

    @_spell.register
    def _(self, type: NominalType) -> str:
        return self.nominal(type)

    @_spell.register
    def _(self, type: BuiltinType) -> str:
        return f"Builtin.{spell_name(type.identifier)}{self.arguments(type.arguments)}"

    @_spell.register
    def _(self, type: TupleType) -> str:
        labels = [f"{spell_name(label)}: " if label else "" for label in type.labels]
        pairs = zip(labels or [""] * len(type.elements), type.elements)
        return f"({', '.join(label + self(element) for label, element in pairs)})"

    @_spell.register
    def _(self, type: AddressType) -> str:
        return "*" + self(type.pointee)

    @_spell.register
    def _(self, type: BoxType) -> str:
        return self.box(type)

    @_spell.register
    def _(self, type: MetatypeType) -> str:
        prefix = f"@{type.representation} " if type.representation else ""
        if not type.existential:
            return f"{prefix}{self.operand(type.instance)}.Type"
        instance = self(type.instance).removeprefix("any ")
        if " & " in instance:
            instance = f"({instance})"
        return f"{prefix}any {instance}.Type"

    @_spell.register
    def _(self, type: ExistentialType) -> str:
        if type.members in ((), _ANY_OBJECT):
            return "AnyObject" if type.members else "Any"
        return "any " + " & ".join(map(self, type.members))

    @_spell.register
    def _(self, type: GenericParameter) -> str:
        return self.parameter(type)

    @_spell.register
    def _(self, type: DependentMember) -> str:
        base = (
            self.operand(type.base) if isinstance(type.base, Archetype) else f"({self(type.base)})"
        )
        return f"{base}.{spell_name(type.member)}"

    @_spell.register
    def _(self, type: OpenedType) -> str:
        return f"@opened({quote(type.identity)}, {self(type.existential)}) Self"

    @_spell.register
    def _(self, type: OpaqueType) -> str:
        head = f"@_opaqueReturnTypeOf({quote(type.symbol)}, {type.index})"
        return f"{head} __{self.arguments(type.arguments)}"

    @_spell.register
    def _(self, type: ModifiedType) -> str:
        return f"{type.modifier} {self(type.base)}"

    @_spell.register
    def _(self, type: PackType) -> str:
        return f"Pack{{{self.joined(type.elements)}}}"

    @_spell.register
    def _(self, type: IntegerArgument) -> str:
        return str(type.value)

    @_spell.register
    def _(self, requirement: Requirement) -> str:
        return self.requirement(requirement)

    @_spell.register
    def _(self, signature: GenericSignature) -> str:
        """A requirement goes with the innermost parameters that it mentions."""
        groups = groupby(signature.parameters, lambda parameter: parameter.depth)
        levels = [list(level) for _, level in groups] or [[]]
        remaining, text = list(signature.requirements), ""
        for index, level in enumerate(levels):
            later = {parameter for inner in levels[index + 1 :] for parameter in inner}
            own = list(takewhile(lambda r, later=later: not _mentions(r, later), remaining))
            del remaining[: len(own)]
            names = ", ".join(self._introduced(parameter, signature) for parameter in level)
            text += f"<{names}{self.where_clause(own)}>"
        return text

    def _introduced(self, parameter: GenericParameter, signature: GenericSignature) -> str:
        name = self.parameter_name(parameter)
        if parameter in signature.values:
            return f"let {name} : Int"
        return f"each {name}" if parameter in signature.packs else name

    @_spell.register
    def _(self, slot: Slot) -> str:
        words = ["@noDerivative"] if slot.no_derivative else []
        words += slot.attributes
        if slot.convention:
            words.append(f"@{slot.convention}")
        return " ".join([*words, self(slot.type)])

    @_spell.register
    def _(self, type: FunctionType) -> str:
        return self.function(type, self.within(type.signature) if type.signature else self)

    def function(self, type: FunctionType, generic: "Speller") -> str:
        """`generic` spells what is in the scope of the function's own signature."""
        inner = self.within(type.pattern) if type.pattern else generic
        words = self.function_attributes(type)
        if type.signature:
            words.append(generic(type.signature))
        if type.pattern:
            words += ["@substituted", inner(self.pattern(type, type.pattern))]
        outputs = [f"@yields {inner(slot)}" for slot in type.yields]
        outputs += map(inner, type.results)
        if type.error:
            outputs.append(inner(type.error))
        words += [f"({inner.joined(type.parameters)})", "->"]
        if len(outputs) == 1 and not self.encloses_result(type, outputs[0]):
            words += outputs
        else:
            words.append(f"({', '.join(outputs)})")
        if type.pattern:
            words += ["for", generic.arguments(type.pattern_arguments)]
        return " ".join(words)

    @_spell.register
    def _(self, type: FormalFunctionType) -> str:
        inner = self.within(type.signature) if type.signature else self
        words = [f"@differentiable({type.differentiability})"] if type.differentiability else []
        words += type.attributes
        if type.signature:
            words.append(inner(type.signature))
        words.append(f"({', '.join(map(inner._formal_parameter, type.parameters))})")
        if type.is_async:
            words.append("async")
        if type.error:
            words.append("throws" if type.error is ANY_ERROR else f"throws({inner(type.error)})")
        return " ".join([*words, "->", inner(type.result)])

    def _formal_parameter(self, slot: Slot) -> str:
        marks = ("@noDerivative",) if slot.no_derivative else ()
        return " ".join((slot.convention, *marks, *slot.attributes, self(slot.type))).lstrip()

    @_spell.register
    def _(self, member: Member) -> str:
        names = (
            [*member.owner.split("."), member.identifier] if member.owner else [member.identifier]
        )
        path = ".".join(map(self.member_name, names))
        path += f"({member.labels})" if member.labels else ""
        signature = self.within(member.signature)(member.signature) if member.signature else ""
        suffix = ".".join(
            filter(None, (member.accessor, member.derivative, member.parameters, signature))
        )
        return f"#{path}!{suffix}" if suffix else f"#{path}"

    @_spell.register
    def _(self, types: TypeList) -> str:
        return self.joined(types.types)

    @_spell.register
    def _(self, words: Words) -> str:
        return " ".join(f"[{word}]" for word in words.words)

    @_spell.register
    def _(self, pattern: KeyPathPattern) -> str:
        return pattern.text


def _mentions(requirement: Requirement, parameters: set[GenericParameter]) -> bool:
    return any(type in parameters for side in requirement.children for type in side.walk())


_CANONICAL = Speller()


def spell(thing: Spelled) -> str:
    return _CANONICAL(thing)
