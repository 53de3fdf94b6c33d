"""Wraps a function in a reverse-mode derivative that takes one call."""

from collections.abc import Mapping
from dataclasses import replace

from xdsl.ir import SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.requests import VJPOp
from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.entries import buffers
from silad.entries.core import Core, Wrapper
from silad.entries.rank_zero import with_scalar_result
from silad.entries.request import Request
from silad.entries.sweeps import (
    add_cotangent_parameter,
    first_sweep,
    new_shadows,
    passed_by_value,
    second_sweep,
    temporaries,
)
from silad.lowering.abi.leaves import Leaves, release
from silad.lowering.abi.shapes import Buffer, Field, Record, Scalar, Shape, tangent_parts
from silad.plans.describing import describe_shape
from silad.plans.results import tuple_of
from silad.plans.steps import Gradient, Pullback


def _both_sweeps(
    emit: Emitter,
    request: Request,
    arguments: Leaves,
    seeds: Mapping[int, SSAValue],
    given: Mapping[int, SSAValue],
) -> tuple[list[SSAValue], list[SSAValue]]:
    """The results and the gradient, for seeds that are all numbers. Some shadows may be `given`."""
    core = request.core
    arguments = request.with_copies(emit, arguments)
    shadows = new_shadows(emit, request, arguments, given)
    tape = emit.value(TapeOp()) if request.has_objects else None
    by_value = passed_by_value(request.wrt, core.parameter_types)
    outputs = emit.insert(
        VJPOp(
            core.symbol,
            arguments,
            request.wrt,
            list(seeds),
            [*core.result_types, *request.parameter_types(by_value)],
            seeds=list(seeds.values()),
            shadows=list(shadows.values()),
            tape=tape,
            distinct=True,
        )
    ).results
    count = len(core.result_types)
    adjoints = shadows | dict(zip(by_value, outputs[count:]))
    gradient = request.gradient(emit, tape, arguments, adjoints, take=True)
    if tape is not None:
        emit.insert(FreeTapeOp(tape))
    request.free_unless_returned(emit, temporaries(request, arguments, shadows))
    return list(outputs[:count]), gradient


def _value_and_aux(request: Request, has_aux: bool) -> tuple[Scalar, Shape | None]:
    value, aux = request.result_shape, None
    if has_aux:
        if not isinstance(value, Record) or value.name or len(value.fields) < 2:
            message = f"has_aux needs several results, and '{request.core.name}' has one"
            raise not_differentiable(request.core.function, message)
        value, *others = (field.shape for field in value.fields)
        aux = others[0] if len(others) == 1 else tuple_of(*others)
    if not isinstance(value, Scalar) or value.type not in ("f32", "f64"):
        raise not_differentiable(
            request.core.function,
            f"a gradient is of one real number, and the result of '{request.core.name}' is "
            f"{describe_shape(value)}; use vjp or jacrev, or has_aux if the first result is meant",
        )
    return value, aux


def _gradient_buffers(wrapper: Wrapper, request: Request) -> dict[int, SSAValue]:
    """Adds a parameter for the gradient of each chosen memref, and gives them by its leaf."""
    given: dict[int, SSAValue] = {}
    for shape, span in zip(request.shapes, request.spans):
        if isinstance(shape, Buffer) and shape.kind == "memref":
            types = request.parameter_types(span)
            (given[span.start],) = wrapper.parameter(Field("gradient", shape), types)
            buffers.clear(wrapper.emit, given[span.start])
    return given


def gradient(core: Core, step: Gradient, *, into_arguments: bool) -> Core:
    """
    With `into_arguments`, the gradient of a memref is written to a further argument of the same
    extents, and is an empty tuple in the result. That saves Python a copy.
    """
    core = with_scalar_result(core)
    request, wrapper = Request(core, step.argnums), Wrapper(core, "grad")
    value, aux = _value_and_aux(request, step.has_aux)
    arguments = wrapper.inner_parameters()
    seeds = {0: wrapper.emit.constant(1, core.result_types[0])}
    given = _gradient_buffers(wrapper, request) if into_arguments else {}
    results, adjoints = _both_sweeps(wrapper.emit, request, arguments, seeds, given)
    adjoints = [adjoint for adjoint in adjoints if adjoint not in given.values()]
    parts = [
        tuple_of() if span.start in given else shape
        for shape, span in zip(request.tangent_shapes, request.spans)
    ]
    shape = parts[0] if isinstance(step.argnums, int) else tuple_of(*parts)
    if step.with_value:
        made = wrapper.finish([tuple_of(value, aux) if aux else value, shape], results + adjoints)
    elif aux:
        made = wrapper.finish([shape, aux], adjoints + results[1:])
    else:
        made = wrapper.finish([shape], adjoints)
    count = len(core.signature.parameters)
    return replace(made, written=frozenset(range(count, count + len(given))))


def pullback(core: Core, step: Pullback) -> Core:
    request, wrapper = Request(core, step.argnums), Wrapper(core, "vjp")
    emit = wrapper.emit
    arguments, cotangent = wrapper.inner_parameters(), add_cotangent_parameter(wrapper, request)
    parts = tangent_parts(request.result_shape)
    if not core.tangents.results and all(isinstance(part, Scalar) for _, part in parts):
        seeds = {leaf: seed for (leaf, _), seed in zip(parts, cotangent) if leaf in request.of}
        results, adjoints = _both_sweeps(emit, request, arguments, seeds, {})
    else:
        tape = emit.value(TapeOp())
        state = first_sweep(emit, request, tape, arguments)
        results = state.results
        adjoints = second_sweep(emit, request, tape, state, cotangent, last=True)
        emit.insert(FreeTapeOp(tape))
        buffers.free(emit, temporaries(request, state.arguments, state.argument_shadows))
    release(emit, results)
    return wrapper.finish([request.gradient_shape], adjoints)
