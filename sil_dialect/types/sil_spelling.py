"""Types as `-t sil` prints them, where swiftc needs more or other words than our own parser."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sil_dialect.types import (
    Archetype,
    BoxType,
    GenericParameter,
    GenericSignature,
    ModifiedType,
    NominalType,
    PackType,
    Requirement,
    SwiftType,
    is_expansion,
    optional_payload,
)
from sil_dialect.types.attributes import Words
from sil_dialect.types.cursor import quote
from sil_dialect.types.functions import (
    IMPLIED_PROTOCOLS,
    UNOWNED_CALLEE,
    FunctionType,
)
from sil_dialect.types.spelling import Speller

_WITH_OWN_ITERATOR = frozenset(
    "Dictionary Dictionary.Keys Dictionary.Values Set String String.UnicodeScalarView "
    "String.UTF16View CollectionOfOne EmptyCollection UnsafeBufferPointer "
    "UnsafeMutableBufferPointer UnsafeRawBufferPointer UnsafeMutableRawBufferPointer".split()
)
"""Our outline of the library gives these an `IndexingIterator`."""


class SILSpeller(Speller):
    """
    `packs` are the parameters in scope that are packs. `variadic` has, for the path of each type
    with a pack among its parameters, the position of that.
    """

    def __init__(
        self,
        names: Mapping[SwiftType, str] = {},
        packs: Iterable[SwiftType] = (),
        variadic: Mapping[str, int] = {},
    ):
        super().__init__(names)
        self._packs = frozenset(packs)
        self._variadic = variadic
        self._inner: dict[tuple[GenericParameter, ...], SILSpeller] = {}

    def named(self, signature: GenericSignature | None, names: Words | None) -> "SILSpeller":
        """For the scope of a signature whose parameters have these names."""
        named = dict[SwiftType, str](
            zip(signature.parameters, names.words) if signature and names else ()
        )
        inner = SILSpeller(named, signature.packs if signature else (), self._variadic)
        inner._inner = self._inner
        return inner

    def with_packs(self, packs: Iterable[SwiftType]) -> "SILSpeller":
        return SILSpeller(self._names, self._packs.union(packs), self._variadic)

    def within(self, signature: GenericSignature) -> "SILSpeller":
        if signature.packs not in self._inner:
            self._inner[signature.packs] = self.named(signature, None)
        return self._inner[signature.packs]

    def parameter(self, type: GenericParameter) -> str:
        return ("each " if type in self._packs else "") + super().parameter(type)

    def requirement(self, requirement: Requirement) -> str:
        is_of_each = any(map(self._has_free_pack, requirement.children))
        is_of_each &= not is_expansion(requirement.subject)
        return ("repeat " if is_of_each else "") + super().requirement(requirement)

    def _has_free_pack(self, type: SwiftType) -> bool:
        is_bound = is_expansion(type) or (
            isinstance(type, NominalType) and type.path in self._variadic
        )
        return type in self._packs or (
            not is_bound and any(map(self._has_free_pack, type.children))
        )

    def operand(self, type: SwiftType) -> str:
        is_element = isinstance(type, ModifiedType) and type.modifier.startswith("@pack_element")
        return f"({self(type)})" if is_element or type in self._packs else super().operand(type)

    def nominal(self, type: NominalType) -> str:
        if type in self._packs:
            return f"each {super().nominal(type)}"
        if type.parent and type.parent in self._packs:
            return f"({self(type.parent)}).{self(replace(type, parent=None))}"
        if (position := self._variadic.get(type.path)) is not None and type.arguments[position:]:
            before, (pack, *after) = type.arguments[:position], type.arguments[position:]
            written = replace(type, arguments=(*before, *_spliced(pack), *after))
            return super().nominal(written) + ("" if written.arguments else "< >")
        if type.path == "IndexingIterator" and type.arguments:
            collection = type.arguments[0]
            if isinstance(collection, NominalType) and collection.path in _WITH_OWN_ITERATOR:
                return f"{self(collection)}.Iterator"
        return super().nominal(type)

    def member_name(self, name: str) -> str:
        return quote(name) if name.startswith("$") else super().member_name(name)

    def function_attributes(self, type: FunctionType) -> list[str]:
        return [word for word in super().function_attributes(type) if word != f"@{UNOWNED_CALLEE}"]

    def pattern(self, type: FunctionType, pattern: GenericSignature) -> GenericSignature:
        """swiftc takes these parameters to be noncopyable, and so refuses `Array<τ_0_0>`."""
        slots = (*type.parameters, *type.results, *type.yields)
        parts = (part for slot in slots for part in slot.type.walk())
        nominals = (p for p in parts if isinstance(p, NominalType) and not optional_payload(p))
        arguments = {part for nominal in nominals for part in nominal.walk()}
        constrained = {r.subject for r in pattern.requirements}
        implied = [
            Requirement(parameter, ":", protocol)
            for parameter in pattern.parameters
            if parameter in arguments and parameter not in constrained
            for protocol in IMPLIED_PROTOCOLS
        ]
        return replace(pattern, requirements=(*pattern.requirements, *implied))

    def encloses_result(self, type: FunctionType, result: str) -> bool:
        """swiftc would give the `for` of the pattern to a function that is the result."""
        has_both = type.pattern and any(isinstance(s.type, FunctionType) for s in type.results)
        return bool(has_both) or super().encloses_result(type, result)

    def box(self, type: BoxType) -> str:
        if type.is_concrete:
            return super().box(type)
        layout, arguments = self.box_layout(type)
        return f"{layout} {self.arguments(arguments)}"

    def box_layout(self, type: BoxType) -> tuple[str, tuple[SwiftType, ...]]:
        """With its generic arguments: a box sees no generic parameters but its own."""
        arguments: list[SwiftType] = []

        def abstracted(part: SwiftType) -> SwiftType:
            if part.is_concrete:
                return part
            # A nominal type may have requirements, which the box would have to repeat.
            if not isinstance(part, Archetype | NominalType) or optional_payload(part):
                return part.map(abstracted)
            arguments.append(part)
            return GenericParameter(0, len(arguments) - 1)

        layout = BoxType(abstracted(type.content), type.mutable)
        own = GenericSignature(tuple(GenericParameter(0, i) for i in range(len(arguments))))
        fields = Speller.box(self.within(own), layout)
        return f"{own.spelling} {fields}", tuple(arguments)


def _spliced(argument: SwiftType) -> tuple[SwiftType, ...]:
    """What Swift writes for the argument of a pack."""
    if isinstance(argument, PackType):
        return argument.elements
    return (argument if is_expansion(argument) else ModifiedType("repeat", argument),)
