"""The builtin types: numbers and their aggregates are values, and a memref has a shadow memref."""

from collections.abc import Hashable

from xdsl.dialects.builtin import (
    ComplexType,
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from silad.passes.autodiff.engine.interfaces import (
    TAPED,
    ReferenceRule,
    Rules,
    ValueRule,
    type_rule,
)
from silad.passes.autodiff.rules.buffers import (
    FLOATS,
    allocate_like,
    clear_buffer,
    has_floats,
    ranked_type,
)

_TAPED_TENSOR = 20 * TAPED
"""Taping a tensor keeps all its elements, so the reverse sweep would rather compute it again."""

type_rule(*FLOATS)(ValueRule)


@type_rule(VectorType, TensorType, ComplexType)
class Aggregate(ValueRule):
    def tangent(self, type: Attribute) -> Attribute | None:
        return type if has_floats(type) else None

    def taping_cost(self, type: Attribute) -> int:
        return _TAPED_TENSOR if isinstance(type, TensorType) else TAPED


@type_rule(MemRefType, UnrankedMemRefType)
class Buffer(ReferenceRule):
    def family(self, type: Attribute) -> Hashable:
        assert isa(type, MemRefType | UnrankedMemRefType)
        return type.element_type

    def holds_numbers(self, type: Attribute, rules: Rules) -> bool:
        assert isa(type, MemRefType | UnrankedMemRefType)
        return rules.is_differentiable(type.element_type)

    def new_shadow(self, reference: SSAValue, emit: Emitter, tape: SSAValue | None) -> SSAValue:
        element = ranked_type(reference, emit).element_type
        if isinstance(element, MemRefType):
            raise not_differentiable(emit.location, "cannot make a shadow of a buffer of buffers")
        shadow = allocate_like(emit, reference, tape)
        clear_buffer(emit, shadow)
        return shadow

    def clear(self, shadow: SSAValue, emit: Emitter) -> None:
        clear_buffer(emit, shadow)
