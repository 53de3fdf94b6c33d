"""What forward and reverse mode share: from a choice of parameters to the operands of a request."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.runtime import ref
from silad.entries import buffers
from silad.entries.core import Core
from silad.lowering.abi.leaves import Leaves
from silad.lowering.abi.shapes import Shape
from silad.lowering.abi.tangent_forms import Crossing
from silad.lowering.abi.tangents import Values
from silad.plans.describing import describe_parameter, describe_shape
from silad.plans.results import result_shape, tuple_of
from silad.plans.steps import Argnums, chosen_parameters


class Request:
    """
    A derivative of `core` by the parameters `argnums`.

    A parameter or result is spread over leaves, each one SSA value. `chosen` counts parameters.
    `spans`, `wrt` and `written` count the leaves of the arguments, and `of` those of the results.
    """

    def __init__(self, core: Core, argnums: Argnums) -> None:
        self.core = core
        self.values = Values(core.module)
        parameters, spans = core.signature.parameters, core.leaf_ranges()
        self.chosen = chosen_parameters(argnums, len(parameters), core.name)
        self.spans = [spans[index] for index in self.chosen]
        self.shapes = [parameters[index].shape for index in self.chosen]
        self.forms = [core.parameter_form(index) for index in self.chosen]
        self.tangent_shapes = [self._parameter_tangent(index) for index in self.chosen]
        is_single = isinstance(argnums, int)
        self.gradient_shape = (
            self.tangent_shapes[0] if is_single else tuple_of(*self.tangent_shapes)
        )
        self.result_shape = result_shape(core.signature)
        self.result_form = core.result_form()
        self.result_tangent = self._result_tangent()
        self.of = self.result_form.varying
        self.written = sorted(spans[index].start for index in core.written)
        # A buffer that is written may come to hold varied numbers, so it needs a shadow too.
        varied = {*self.chosen, *core.written}
        self.wrt = sorted(
            spans[index].start + leaf
            for index in varied
            for leaf in core.parameter_form(index).varying
        )

    def _parameter_tangent(self, index: int) -> Shape:
        field = self.core.signature.parameters[index]
        if field.no_derivative or (tangent := self.core.parameter_form(index).tangent) is None:
            kind = "marked @noDerivative" if field.no_derivative else describe_shape(field.shape)
            raise not_differentiable(
                self.core.function,
                f"cannot differentiate '{self.core.name}' by {describe_parameter(index, field)}: "
                f"it is {kind}, which has no derivative",
            )
        return tangent

    def _result_tangent(self) -> Shape:
        if (tangent := self.result_form.tangent) is None:
            raise not_differentiable(
                self.core.function,
                f"cannot differentiate '{self.core.name}': its result is "
                f"{describe_shape(self.result_shape)}, which has no derivative",
            )
        return tangent

    @property
    def has_objects(self) -> bool:
        """Whether some tangent crosses the call in an `rt.shadow`."""
        return ref in self.parameter_types(self.wrt) or ref in self.result_types(self.of)

    def parameter_types(self, indices: Sequence[int]) -> list[Attribute]:
        return [self.core.parameter_types[index] for index in indices]

    def result_types(self, indices: Sequence[int]) -> list[Attribute]:
        return [self.core.result_types[index] for index in indices]

    def with_copies(self, emit: Emitter, arguments: Leaves) -> list[SSAValue]:
        """The arguments, with a copy in place of each buffer that the function may write to."""
        return [
            buffers.copy(emit, value) if index in self.written else value
            for index, value in enumerate(arguments)
        ]

    def free_unless_returned(self, emit: Emitter, temporaries: Sequence[SSAValue]) -> None:
        """A buffer among the results may be a view of one. Then the end of the call frees them."""
        if not any(isinstance(type, MemRefType) for type in self.core.result_types):
            buffers.free(emit, temporaries)

    def gradient(
        self,
        emit: Emitter,
        tape: SSAValue | None,
        arguments: Leaves,
        adjoints: Mapping[int, SSAValue],
        *,
        take: bool,
    ) -> list[SSAValue]:
        """The leaves of a value of `gradient_shape`."""
        gradient: list[SSAValue] = []
        at = Crossing(emit, self.values, tape, is_reverse=True, take=take)
        for form, span in zip(self.forms, self.spans):
            direct = {leaf - span.start: adjoints[leaf] for leaf in span if leaf in adjoints}
            value = arguments[span.start : span.stop]
            gradient += form.read(at, value, direct)
        return gradient
