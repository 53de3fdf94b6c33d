"""Wraps a function in its forward-mode derivative."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.requests import JVPOp
from ad_dialect.runtime import ref
from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.entries import buffers
from silad.entries.core import Core, Wrapper
from silad.entries.request import Request
from silad.lowering.abi.leaves import Leaves, release
from silad.lowering.abi.shapes import Field, Shape
from silad.lowering.abi.tangent_forms import Crossing
from silad.plans.describing import describe_parameter
from silad.plans.steps import Pushforward


def _direction(
    wrapper: Wrapper, request: Request, arguments: Leaves, tape: SSAValue | None
) -> dict[int, SSAValue]:
    """Adds a tangent parameter for each chosen one, and gives the direct tangents by leaf."""
    emit = wrapper.emit
    direct: dict[int, SSAValue] = {}
    at = Crossing(emit, request.values, tape, is_reverse=False)
    for index, span, tangent_shape in zip(request.chosen, request.spans, request.tangent_shapes):
        form = request.core.parameter_form(index)
        field = request.core.signature.parameters[index]
        name = f"the tangent of {describe_parameter(index, field)}"
        value = arguments[span.start : span.stop]
        types = form.types(request.parameter_types(span))
        tangent = wrapper.parameter(Field(f"d_{field.name or index}", tangent_shape), types)
        for leaf, piece in form.add(at, value, tangent).items():
            buffers.check_extents(emit, piece, buffers.unknown_extents(emit, value[leaf]), name)
            direct[span.start + leaf] = piece
    for leaf in request.written:
        if leaf in direct:
            direct[leaf] = buffers.copy(emit, direct[leaf])
        elif leaf in request.wrt:
            direct[leaf] = buffers.zeros_like(emit, arguments[leaf])
    return direct


def pushforward(core: Core, step: Pushforward) -> Core:
    request, wrapper = Request(core, step.argnums), Wrapper(core, "jvp")
    emit = wrapper.emit
    arguments = request.with_copies(emit, wrapper.inner_parameters())
    tapes = [emit.value(TapeOp()) for _ in range(step.width)] if request.has_objects else []
    each_tape: Sequence[SSAValue | None] = tapes or [None] * step.width
    directions = [_direction(wrapper, request, arguments, tape) for tape in each_tape]
    direct_results = [leaf for leaf in request.of if core.result_types[leaf] != ref]
    outputs = iter(
        emit.insert(
            JVPOp(
                core.symbol,
                arguments,
                request.wrt,
                request.of,
                [*core.result_types, *request.result_types(direct_results) * step.width],
                tangents=[direct[leaf] for direct in directions for leaf in sorted(direct)],
                tapes=tapes,
                width=step.width,
            )
        ).results
    )
    results: list[SSAValue] = [next(outputs) for _ in core.result_types]
    tangents: list[SSAValue] = []
    for tape in each_tape:
        direct: dict[int, SSAValue] = {leaf: next(outputs) for leaf in direct_results}
        at = Crossing(emit, request.values, tape, is_reverse=False)
        tangents += request.result_form.read(at, results, direct)
    for tape in tapes:
        emit.insert(FreeTapeOp(tape))
    shadows = [direct[leaf] for direct in directions for leaf in request.written if leaf in direct]
    request.free_unless_returned(emit, [*(arguments[leaf] for leaf in request.written), *shadows])
    shapes: list[Shape] = [request.result_tangent] * step.width
    if step.with_value:
        return wrapper.finish([request.result_shape, *shapes], results + tangents)
    release(emit, results)
    return wrapper.finish(shapes, tangents)
