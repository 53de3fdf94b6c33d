"""Wraps a function in its reverse-mode derivatives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.requests import ForwardOp, PullbackOp, VJPOp
from ad_dialect.tape import FreeTapeOp, ReadOp, ReserveOp, TapeOp, TapeType, WriteOp
from silad.entries import buffers
from silad.entries.core import Core, Wrapper
from silad.entries.rank_zero import with_scalar_result
from silad.entries.request import Request, tangent_types
from silad.lowering.abi.leaves import Leaves, release, retain
from silad.lowering.abi.shapes import (
    Buffer,
    Field,
    Opaque,
    Record,
    Scalar,
    Shape,
    field_tangent,
    tangent_parts,
)
from silad.lowering.abi.tangents import add_to_shadows
from silad.plans.describing import describe_shape
from silad.plans.results import tuple_of
from silad.plans.steps import Gradient, Pullback, Sweeps

_SAVED = Opaque("tape", ("tape", "index"))


def _by_value(indices: Sequence[int], types: Sequence[Attribute]) -> list[int]:
    return [i for i in indices if not isinstance(types[i], MemRefType | rt.RefType)]


def _new_shadows(
    emit: Emitter, request: Request, arguments: Leaves, given: Mapping[int, SSAValue]
) -> dict[int, SSAValue]:
    return {
        leaf: given.get(leaf) or buffers.zeros_like(emit, arguments[leaf])
        for leaf in request.wrt
        if buffers.is_buffer(arguments[leaf])
    }


def _temporaries(
    request: Request, arguments: Leaves, shadows: Mapping[int, SSAValue]
) -> list[SSAValue]:
    """The copies of arguments, and the shadows that are no part of the gradient."""
    unwanted = [s for leaf, s in shadows.items() if not any(leaf in r for r in request.spans)]
    return [*(arguments[leaf] for leaf in request.written), *unwanted]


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
    shadows = _new_shadows(emit, request, arguments, given)
    tape = emit.value(TapeOp()) if request.has_objects else None
    by_value = _by_value(request.wrt, core.parameter_types)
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
    request.free_unless_returned(emit, _temporaries(request, arguments, shadows))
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
    else:
        made = wrapper.finish([shape, *([aux] if aux else [])], adjoints + results[1:])
    count = len(core.signature.parameters)
    return replace(made, written=frozenset(range(count, count + len(given))))


@dataclass(frozen=True)
class _Between:
    """What the second sweep needs of the first."""

    record: SSAValue
    arguments: Leaves
    results: Leaves
    argument_shadows: Mapping[int, SSAValue]
    result_shadows: Mapping[int, SSAValue]

    def map(self, change: Callable[[SSAValue], SSAValue]) -> "_Between":
        return _Between(
            change(self.record),
            [*map(change, self.arguments)],
            [*map(change, self.results)],
            {leaf: change(shadow) for leaf, shadow in self.argument_shadows.items()},
            {leaf: change(shadow) for leaf, shadow in self.result_shadows.items()},
        )


def _first_sweep(emit: Emitter, request: Request, tape: SSAValue, arguments: Leaves) -> _Between:
    core = request.core
    arguments = request.with_copies(emit, arguments)
    shadows = _new_shadows(emit, request, arguments, {})
    returned = [leaf for leaf in request.of if isinstance(core.result_types[leaf], MemRefType)]
    *outputs, record = emit.insert(
        ForwardOp(
            core.symbol,
            arguments,
            request.wrt,
            request.of,
            [*core.result_types, *request.result_types(returned), INDEX],
            tape=tape,
            shadows=list(shadows.values()),
        )
    ).results
    count = len(core.result_types)
    return _Between(
        record, arguments, outputs[:count], shadows, dict(zip(returned, outputs[count:]))
    )


def _second_sweep(
    emit: Emitter, request: Request, tape: SSAValue, state: _Between, cotangent: Leaves, last: bool
) -> list[SSAValue]:
    """The gradient. Shadows must be zero before, and are reused for it if this is the `last`."""
    core = request.core
    seeds = add_to_shadows(emit, tape, request.result_shape, state.results, cotangent)
    for leaf, seed in seeds.items():
        extents = buffers.unknown_extents(emit, state.result_shadows.get(leaf, state.results[leaf]))
        buffers.check_extents(emit, seed, extents, "the cotangent")
    for leaf, shadow in state.result_shadows.items():
        buffers.add_into(emit, shadow, seeds.pop(leaf))
    by_value = _by_value(request.wrt, core.parameter_types)
    outputs = emit.insert(
        PullbackOp(
            core.symbol,
            state.record,
            request.wrt,
            request.of,
            request.parameter_types(by_value),
            tape=tape,
            seeds=list(seeds.values()),
        )
    ).results
    adjoints: dict[int, SSAValue] = dict(zip(by_value, outputs))
    for leaf, shadow in state.argument_shadows.items():
        if any(leaf in span for span in request.spans):
            adjoints[leaf] = shadow if last else buffers.copy(emit, shadow)
    return request.gradient(emit, tape, state.arguments, adjoints, take=last)


def _cotangent(wrapper: Wrapper, request: Request) -> list[SSAValue]:
    types = tangent_types(request.result_shape, request.core.result_types)
    return wrapper.parameter(Field("cotangent", request.result_tangent), types)


def pullback(core: Core, step: Pullback) -> Core:
    request, wrapper = Request(core, step.argnums), Wrapper(core, "vjp")
    emit = wrapper.emit
    arguments, cotangent = wrapper.inner_parameters(), _cotangent(wrapper, request)
    parts = tangent_parts(request.result_shape)
    if all(isinstance(part, Scalar) for _, part in parts):
        seeds = {leaf: seed for (leaf, _), seed in zip(parts, cotangent) if leaf in request.of}
        results, adjoints = _both_sweeps(emit, request, arguments, seeds, {})
    else:
        tape = emit.value(TapeOp())
        state = _first_sweep(emit, request, tape, arguments)
        results = state.results
        adjoints = _second_sweep(emit, request, tape, state, cotangent, last=True)
        emit.insert(FreeTapeOp(tape))
        buffers.free(emit, _temporaries(request, state.arguments, state.argument_shadows))
    release(emit, results)
    return wrapper.finish([request.gradient_shape], adjoints)


def sweeps(core: Core, step: Sweeps) -> tuple[Core, Core]:
    """The state between the two goes on the tape, so that one handle stands for all of it."""
    fields = core.signature.parameters
    varied = tuple(index for index, field in enumerate(fields) if field_tangent(field))
    request = Request(core, varied if step.argnums is None else step.argnums)

    first = Wrapper(core, "forward")
    emit = first.emit
    arguments, tape = first.inner_parameters(), emit.value(TapeOp())
    state = _first_sweep(emit, request, tape, arguments)
    retain(emit, state.results)
    for result in state.results:
        if result.type == rt.ref:
            emit.insert(rt.KeepOp(tape, result))
    cells: dict[SSAValue, int] = {}

    def number(value: SSAValue) -> SSAValue:
        cells.setdefault(value, len(cells))
        return value

    state.map(number)
    base = emit.value(ReserveOp(tape, emit.index(len(cells))))
    for value, cell in cells.items():
        emit.insert(WriteOp(value, tape, base, emit.index(cell)))
    forward = first.finish([request.result_shape, _SAVED], [*state.results, tape, base])

    second = Wrapper(core, "pullback")
    emit = second.emit
    tape, base = second.parameter(Field("tape", _SAVED), [TapeType(), INDEX])
    cotangent = _cotangent(second, request)
    state = state.map(lambda v: emit.value(ReadOp(tape, base, emit.index(cells[v]), v.type)))
    for shadow in (*state.argument_shadows.values(), *state.result_shadows.values()):
        buffers.clear(emit, shadow)
    emit.insert(rt.ClearShadowsOp(tape))
    adjoints = _second_sweep(emit, request, tape, state, cotangent, last=False)
    return forward, second.finish([request.gradient_shape], adjoints)
