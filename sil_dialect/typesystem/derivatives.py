"""The types that Swift's ABI gives to JVPs, VJPs, their linear maps, and transposes.

Result indices count `FunctionType.semantic_results`. A generic original must have the signature
under which it is differentiated: see `differentiable_signature` and `FunctionType.constrained`.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import Derivative
from sil_dialect.types import (
    Archetype,
    DependentMember,
    GenericParameter,
    GenericSignature,
    NominalType,
    Requirement,
    SwiftType,
    TupleType,
)
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.unstated import unstated
from sil_dialect.typesystem.context import TypeContext

_INDIRECT = {"guaranteed": "in_guaranteed", "owned": "in", "": "in"}


def differentiable_signature(
    types: TypeContext, original: FunctionType, parameters: Sequence[int], results: Sequence[int]
) -> GenericSignature | None:
    """The original's signature, requiring `Differentiable` of what is differentiated."""
    if (signature := original.signature) is None:
        return None
    body = types.body_type(original)
    slots = [body.parameters[i] for i in parameters] + [body.semantic_results[i] for i in results]
    pending = [slot.type for slot in slots]
    for part in pending:
        part = types.reduce(part, signature)
        if types.conforms(part, "Differentiable", signature):
            continue
        if isinstance(part, Archetype):
            added = Requirement(part, ":", NominalType("Differentiable"))
            signature = replace(signature, requirements=(*signature.requirements, added))
        elif isinstance(part, NominalType | TupleType):
            pending += part.children
    for part in pending:
        if types.conforms(part, "Differentiable", signature):
            continue
        for condition in types.conditions(part, "Differentiable"):
            if isinstance(condition.subject, Archetype) and condition not in signature.requirements:
                signature = replace(signature, requirements=(*signature.requirements, condition))
    return signature


def why_no_transpose(type: FunctionType) -> str | None:
    """The reason, if Swift's convention for transposes has no place for something it does."""
    if type.error or type.coroutine or type.is_async:
        return "a function that can throw, yield or suspend has no transpose"
    if any(slot.is_inout for slot in type.parameters):
        return "a function with an 'inout' parameter has no transpose"
    return None


def _unreduced_tangent(types: TypeContext, type: SwiftType) -> SwiftType | None:
    """As Swift's ABI spells it: `T.TangentVector`, even where that is known to be `T`."""
    if isinstance(type, Archetype):
        return DependentMember(type, "TangentVector")
    if not isinstance(type, NominalType) or not (declared := types.declaration(type)):
        return None
    bound = type.substitutions
    if bound and declared.type.is_concrete:
        return None  # The recovered declaration of a local type has no generic parameters.

    def applied(part: SwiftType) -> SwiftType:
        if isinstance(part, DependentMember) and not (base := applied(part.base)).is_concrete:
            if part.member == "TangentVector":
                return _unreduced_tangent(types, base) or types.member_type(base, part.member)
        if isinstance(part, Archetype):
            return types.substitute(part, bound, lowered=False)
        return part.map(applied)

    tangent = types.member_type(declared.type, "TangentVector")
    return applied(tangent) if isinstance(tangent, NominalType | Archetype) else None


def _undeclared_in(types: TypeContext, type: SwiftType) -> NominalType | None:
    """A type of another module, for want of whose declaration no conformance is known."""
    if isinstance(type, NominalType) and types.kind(type) is None:
        return type
    parts = type.substitutions.values() if isinstance(type, NominalType) else type.children
    return next(filter(None, (_undeclared_in(types, part) for part in parts)), None)


class _Tangents:
    """The slots of a function's linear maps."""

    def __init__(
        self,
        types: TypeContext,
        original: FunctionType,
        parameters: Sequence[int],
        results: Sequence[int],
        environment: GenericSignature | None,
    ):
        self.types = types
        self.own_signature = differentiable_signature(types, original, parameters, results)
        self.signature = self.own_signature or environment
        self.function = types.body_type(original).map(lambda t: types.reduce(t, self.own_signature))
        slots = self.function.parameters
        self.parameters = [slots[index] for index in parameters]
        # Each result, and whether it is also one of `parameters`.
        inouts = [index in parameters for index, slot in enumerate(slots) if slot.is_inout]
        shared = [False] * len(original.results) + inouts + [False] * len(original.yields)
        count = len(shared) - len(original.yields)
        self.results = [
            (self.function.semantic_results[i], shared[i]) for i in results if i < count
        ]
        self.yields = [self.function.semantic_results[i] for i in results if i >= count]

    def tangent(self, slot: Slot) -> SwiftType:
        tangent = self.types.tangent_type(slot.type, self.signature)
        if tangent is None and isinstance(slot.type, Archetype):
            return self.types.member_type(slot.type, "TangentVector")
        if tangent is None and (foreign := _undeclared_in(self.types, slot.type)):
            return unstated(foreign, "TangentVector")
        if tangent is None:
            raise VerifyException(f"${slot.type.spelling} does not conform to Differentiable")
        if self.own_signature and not slot.type.is_concrete:
            return _unreduced_tangent(self.types, slot.type) or tangent
        return tangent

    def _reduced(self, type: SwiftType) -> SwiftType:
        return self.types.reduce(type, self.signature)

    def as_parameter(self, slot: Slot, type: SwiftType) -> Slot:
        if slot.is_indirect:
            return Slot(type, "in_guaranteed")
        return replace(self.types.parameter_slot(self._reduced(type), self.signature), type=type)

    def as_result(self, slot: Slot, type: SwiftType) -> Slot:
        if slot.is_indirect:
            return Slot(type, "out")
        return replace(self.types.result_slot(self._reduced(type), self.signature), type=type)

    def differential(self) -> FunctionType:
        def kept(slot: Slot, indirect: str | None = None) -> Slot:
            tangent = self.tangent(slot)
            is_loadable = not self.types.is_address_only(self._reduced(tangent), self.signature)
            if slot.is_indirect or is_loadable:
                return Slot(tangent, slot.convention)
            return Slot(tangent, indirect or _INDIRECT.get(slot.convention, "in"))

        results = [
            Slot(self.tangent(slot), "out") if slot.is_inout else kept(slot, "out")
            for slot, shared in self.results
            if not shared
        ]
        return self._closure([kept(slot) for slot in self.parameters], results)

    def pullback(self) -> FunctionType:
        seeds = [
            Slot(self.tangent(slot), slot.convention)
            if shared
            else self.as_parameter(slot, self.tangent(slot))
            for slot, shared in self.results
        ]
        results = [self.as_result(s, self.tangent(s)) for s in self.parameters if not s.is_inout]
        return self._closure(seeds, results)

    def _closure(self, parameters: list[Slot], results: list[Slot]) -> FunctionType:
        arguments: list[SwiftType] = []

        def abstracted(slot: Slot) -> Slot:
            if slot.type.is_concrete:
                return slot
            arguments.append(slot.type)
            return replace(slot, type=GenericParameter(0, len(arguments) - 1))

        yields = [Slot(self.tangent(slot), slot.convention) for slot in self.yields]
        groups = [list(map(abstracted, group)) for group in (parameters, results, yields)]
        pattern = tuple(GenericParameter(0, index) for index in range(len(arguments)))
        return FunctionType(
            tuple(groups[0]),
            tuple(groups[1]),
            "callee_guaranteed",
            tuple(groups[2]),
            coroutine=self.function.coroutine,
            pattern=GenericSignature(pattern) if pattern else None,
            pattern_arguments=tuple(arguments),
        )


def linear_map_type(
    types: TypeContext,
    original: FunctionType,
    kind: Derivative,
    parameters: Sequence[int],
    results: Sequence[int],
    environment: GenericSignature | None = None,
) -> FunctionType:
    """The differential ("jvp") or pullback ("vjp").

    `environment` is the signature of the function in which a non-generic `original` is used.
    """
    tangents = _Tangents(types, original, parameters, results, environment)
    return tangents.differential() if kind == "jvp" else tangents.pullback()


def _over_pattern(
    types: TypeContext, type: FunctionType, parameters: Sequence[int], results: Sequence[int]
) -> FunctionType | None:
    """A `@substituted` type as one that is generic in its pattern, if it has derivatives so."""
    if type.pattern is None or type.signature:
        return None
    if any(isinstance(argument, TupleType) for argument in type.pattern_arguments):
        return None
    generic = replace(type, signature=type.pattern, pattern=None, pattern_arguments=())
    signature = differentiable_signature(types, generic, parameters, results)
    slots = [type.parameters[i] for i in parameters] + [type.semantic_results[i] for i in results]
    return generic if all(types.tangent_type(slot.type, signature) for slot in slots) else None


def derivative_type(
    types: TypeContext,
    original: FunctionType,
    kind: Derivative,
    parameters: Sequence[int],
    results: Sequence[int],
    environment: GenericSignature | None = None,
) -> FunctionType:
    """The JVP, VJP or transpose. Raises `VerifyException` if a chosen type has no tangent."""
    if kind != "transpose" and (generic := _over_pattern(types, original, parameters, results)):
        derivative = derivative_type(types, generic, kind, parameters, results)
        return replace(
            derivative,
            signature=None,
            pattern=derivative.signature,
            pattern_arguments=original.pattern_arguments,
        )
    tangents = _Tangents(types, original.unbundled(), parameters, results, environment)
    signature = tangents.own_signature
    if signature and all(types.reduce(p, signature).is_concrete for p in signature.parameters):
        signature = None
    function = replace(tangents.function, signature=signature)
    if function.representation == "c":
        function = replace(function, representation="thin")
    if kind == "transpose":
        others = [slot for i, slot in enumerate(function.parameters) if i not in parameters]
        return replace(
            function,
            parameters=(*others, *(tangents.as_parameter(s, s.type) for s in function.results)),
            results=tuple(tangents.as_result(slot, slot.type) for slot in tangents.parameters),
        )
    linear_map = tangents.differential() if kind == "jvp" else tangents.pullback()
    return replace(function, results=(*function.results, Slot(linear_map, "owned")))
