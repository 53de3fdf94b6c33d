"""Recognizes a function value as one of the two that a linear bundle holds."""

from typing import NamedTuple

from xdsl.ir import SSAValue

from ad_dialect.functions import LinearFunctionExtractOp
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.editing.builder import function_type


class LinearPart(NamedTuple):
    """The original or the transpose of a `@differentiable(_linear)` value."""

    bundle: SSAValue
    name: str

    @property
    def other(self) -> "LinearPart":
        return self._replace(name="transpose" if self.name == "original" else "original")

    @property
    def parameters(self) -> tuple[int, ...]:
        """Those in which it is linear. A transpose takes them last."""
        type = function_type(self.bundle)
        linear, _ = type.bundle_indices()
        if self.name == "original":
            return tuple(linear)
        others = len(type.parameters) - len(linear)
        return tuple(range(others, others + len(type.results)))


def linear_part(state: TransformState, origin: SSAValue) -> LinearPart | None:
    if isinstance(op := origin.owner, LinearFunctionExtractOp):
        return LinearPart(origin_of(state, op.operand).value, op.part.data)
    is_linear = isinstance(origin.type, FunctionType) and origin.type.bundle_kind() == "linear"
    return LinearPart(origin, "original") if is_linear else None
