"""Function types: as Swift writes them, and lowered to SIL's calling conventions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

from xdsl.ir import Attribute

from ad_dialect.functions import DifferentiableType
from sil_dialect.types import (
    AddressType,
    GenericSignature,
    NominalType,
    SwiftType,
    Transform,
    TupleType,
    TypeHolder,
)
from sil_dialect.types.interning import interned

INDIRECT_CONVENTIONS = frozenset(
    "in in_guaranteed in_constant in_cxx inout inout_aliasable out error_indirect "
    "pack_owned pack_guaranteed pack_inout pack_out".split()
)
DIRECT_CONVENTIONS = frozenset(
    "owned guaranteed unowned_inner_pointer autoreleased error error_unowned".split()
)
IMPLIED_PROTOCOLS = (NominalType("Copyable"), NominalType("Escapable"))
UNOWNED_CALLEE = "callee_unowned"
"""The representation of a closure for which SIL states no convention: `$(Int) -> Int`."""


@interned
class Slot(TypeHolder):
    """A parameter, result, yield or error of a function type.

    `convention` is spelled without its `@`, and is "" for a trivial or unowned direct value.
    In a formal function type it is "" or a specifier such as "inout".
    """

    type: SwiftType
    convention: str = ""
    no_derivative: bool = False
    attributes: tuple[str, ...] = ()

    @property
    def is_indirect(self) -> bool:
        return self.convention in INDIRECT_CONVENTIONS

    @property
    def is_inout(self) -> bool:
        return self.convention in ("inout", "inout_aliasable", "pack_inout")

    @property
    def is_consumed(self) -> bool:
        return self.convention in ("owned", "in", "pack_owned")

    @property
    def value_type(self) -> SwiftType:
        """The type of the SSA value that is passed: an address if the convention is indirect."""
        return AddressType(self.type) if self.is_indirect else self.type


@interned
class FormalFunctionType(SwiftType):
    """`(A, inout B) throws -> C`, as in declarations and generic arguments."""

    parameters: tuple[Slot, ...]
    result: SwiftType
    error: SwiftType | None = None
    is_async: bool = False
    differentiability: str | None = None
    attributes: tuple[str, ...] = ()
    signature: GenericSignature | None = None

    def map(self, transform: Transform) -> Self:
        return self if self.signature else super().map(transform)


@interned
class FunctionType(SwiftType, DifferentiableType):
    """A lowered function type.

    With `@substituted`, the slots are written over the parameters of `pattern`, which stand for
    `pattern_arguments`. The slots and value types of `TypeContext.instantiate(type, arguments)`
    are those that a call really has.
    """

    parameters: tuple[Slot, ...] = ()
    results: tuple[Slot, ...] = ()
    representation: str = "thin"
    """What `@convention(...)` says, or for a closure "callee_guaranteed", "callee_owned"..."""
    yields: tuple[Slot, ...] = ()
    error: Slot | None = None
    coroutine: str | None = None
    """"yield_once", "yield_once_2" or "yield_many"."""
    noescape: bool = False
    differentiability: str | None = None
    """"reverse", "_forward" or "_linear"."""
    attributes: tuple[str, ...] = ()
    """Others, as spelled: `@async`, `@Sendable`..."""
    signature: GenericSignature | None = None
    pattern: GenericSignature | None = None
    pattern_arguments: tuple[SwiftType, ...] = ()

    def map(self, transform: Transform) -> Self:
        """Parameters that the type itself binds are out of reach."""
        if self.signature:
            return self
        if self.pattern:
            return replace(self, pattern_arguments=tuple(map(transform, self.pattern_arguments)))
        return super().map(transform)

    @property
    def is_thick(self) -> bool:
        """Whether a value of this type carries a context."""
        return self.representation.startswith("callee_")

    @property
    def is_async(self) -> bool:
        return "@async" in self.attributes

    @cached_property
    def indirect_results(self) -> tuple[Slot, ...]:
        return tuple(slot for slot in self.results if slot.is_indirect)

    @cached_property
    def direct_results(self) -> tuple[Slot, ...]:
        return tuple(slot for slot in self.results if not slot.is_indirect)

    @cached_property
    def argument_slots(self) -> tuple[Slot, ...]:
        """What a call passes: indirect results, an indirect error, then the parameters."""
        error = (self.error,) if self.error and self.error.is_indirect else ()
        return self.indirect_results + error + self.parameters

    @cached_property
    def argument_types(self) -> tuple[SwiftType, ...]:
        return tuple(slot.value_type for slot in self.argument_slots)

    @cached_property
    def return_type(self) -> SwiftType:
        """The one direct result, or a tuple of them all."""
        types = tuple(slot.type for slot in self.direct_results)
        return types[0] if len(types) == 1 else TupleType(types)

    @cached_property
    def semantic_results(self) -> tuple[Slot, ...]:
        """What result indices count: the results, the `inout` parameters, then the yields."""
        return self.results + tuple(s for s in self.parameters if s.is_inout) + self.yields

    def bundle_kind(self) -> str | None:
        if self.differentiability is None:
            return None
        return "linear" if self.differentiability == "_linear" else "differentiable"

    def bundle_indices(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return (
            tuple(i for i, slot in enumerate(self.parameters) if not slot.no_derivative),
            tuple(i for i, slot in enumerate(self.semantic_results) if not slot.no_derivative),
        )

    def index_limits(self) -> tuple[int, int]:
        return len(self.parameters), len(self.semantic_results)

    def bundled(self, linear: bool, parameters: Sequence[int], results: Sequence[int]) -> Self:
        def marked(slots: tuple[Slot, ...], chosen: Sequence[int]) -> tuple[Slot, ...]:
            return tuple(replace(s, no_derivative=i not in chosen) for i, s in enumerate(slots))

        return replace(
            self,
            parameters=marked(self.parameters, parameters),
            results=marked(self.results, results),
            differentiability="_linear" if linear else "reverse",
        )

    def unbundled(self) -> Self:
        return replace(
            self,
            parameters=tuple(replace(slot, no_derivative=False) for slot in self.parameters),
            results=tuple(replace(slot, no_derivative=False) for slot in self.results),
            differentiability=None,
        )

    def constrained(self, signature: Attribute | None) -> Self:
        if isinstance(signature, GenericSignature):
            return replace(self, signature=signature)
        return self
