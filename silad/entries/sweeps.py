"""Reverse mode as two sweeps with a tape between them, for a cotangent that comes later."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.requests import ForwardOp, PullbackOp
from ad_dialect.tape import ReadOp, ReserveOp, TapeOp, TapeType, WriteOp
from silad.entries import buffers
from silad.entries.core import Core, Wrapper
from silad.entries.request import Request
from silad.lowering.abi.leaves import Leaves, retain
from silad.lowering.abi.shapes import Field, Opaque, field_tangent
from silad.lowering.abi.tangent_forms import Crossing
from silad.plans.steps import Sweeps

_SAVED = Opaque("tape", ("tape", "index"))


def passed_by_value(indices: Sequence[int], types: Sequence[Attribute]) -> list[int]:
    """The leaves whose adjoint is a value, and not in a shadow."""
    return [i for i in indices if not isinstance(types[i], MemRefType | rt.RefType)]


def new_shadows(
    emit: Emitter, request: Request, arguments: Leaves, given: Mapping[int, SSAValue]
) -> dict[int, SSAValue]:
    return {
        leaf: given.get(leaf) or buffers.zeros_like(emit, arguments[leaf])
        for leaf in request.wrt
        if buffers.is_buffer(arguments[leaf])
    }


def temporaries(
    request: Request, arguments: Leaves, shadows: Mapping[int, SSAValue]
) -> list[SSAValue]:
    """The copies of arguments, and the shadows that are no part of the gradient."""
    unwanted = [s for leaf, s in shadows.items() if not any(leaf in r for r in request.spans)]
    return [*(arguments[leaf] for leaf in request.written), *unwanted]


@dataclass(frozen=True)
class SavedState:
    """What the second sweep needs of the first."""

    record: SSAValue
    arguments: Leaves
    results: Leaves
    argument_shadows: Mapping[int, SSAValue]
    result_shadows: Mapping[int, SSAValue]

    def map(self, change: Callable[[SSAValue], SSAValue]) -> "SavedState":
        return SavedState(
            change(self.record),
            [*map(change, self.arguments)],
            [*map(change, self.results)],
            {leaf: change(shadow) for leaf, shadow in self.argument_shadows.items()},
            {leaf: change(shadow) for leaf, shadow in self.result_shadows.items()},
        )


def first_sweep(emit: Emitter, request: Request, tape: SSAValue, arguments: Leaves) -> SavedState:
    core = request.core
    arguments = request.with_copies(emit, arguments)
    shadows = new_shadows(emit, request, arguments, {})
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
    return SavedState(
        record, arguments, outputs[:count], shadows, dict(zip(returned, outputs[count:]))
    )


def clear_shadows(emit: Emitter, tape: SSAValue, state: SavedState) -> None:
    """Readies a second sweep that may not be the first."""
    for shadow in (*state.argument_shadows.values(), *state.result_shadows.values()):
        buffers.clear(emit, shadow)
    emit.insert(rt.ClearShadowsOp(tape))


def second_sweep(
    emit: Emitter,
    request: Request,
    tape: SSAValue,
    state: SavedState,
    cotangent: Leaves,
    last: bool,
) -> list[SSAValue]:
    """The gradient. Shadows must be zero before, and are reused for it if this is the `last`."""
    core = request.core
    at = Crossing(emit, request.values, tape, is_reverse=True)
    seeds = dict(request.result_form.add(at, state.results, cotangent))
    for leaf, seed in seeds.items():
        extents = buffers.unknown_extents(emit, state.result_shadows.get(leaf, state.results[leaf]))
        buffers.check_extents(emit, seed, extents, "the cotangent")
    for leaf, shadow in state.result_shadows.items():
        buffers.add_into(emit, shadow, seeds.pop(leaf))
    by_value = passed_by_value(request.wrt, core.parameter_types)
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


def add_cotangent_parameter(wrapper: Wrapper, request: Request) -> list[SSAValue]:
    types = request.result_form.types(request.core.result_types)
    return wrapper.parameter(Field("cotangent", request.result_tangent), types)


def sweeps(core: Core, step: Sweeps) -> tuple[Core, Core]:
    """The state between the two goes on the tape, so that one handle stands for all of it."""
    fields = core.signature.parameters
    varied = tuple(index for index, field in enumerate(fields) if field_tangent(field))
    request = Request(core, varied if step.argnums is None else step.argnums)

    first = Wrapper(core, "forward")
    emit = first.emit
    arguments, tape = first.inner_parameters(), emit.value(TapeOp())
    state = first_sweep(emit, request, tape, arguments)
    retain(emit, state.results)
    for result in state.results:
        if result.type == rt.ref:
            emit.insert(rt.KeepOp(tape, result))
    cells: dict[SSAValue, int] = {}

    def assign_cell(value: SSAValue) -> SSAValue:
        cells.setdefault(value, len(cells))
        return value

    state.map(assign_cell)
    base = emit.value(ReserveOp(tape, emit.index(len(cells))))
    for value, cell in cells.items():
        emit.insert(WriteOp(value, tape, base, emit.index(cell)))
    forward = first.finish([request.result_shape, _SAVED], [*state.results, tape, base])

    second = Wrapper(core, "pullback")
    emit = second.emit
    tape, base = second.parameter(Field("tape", _SAVED), [TapeType(), INDEX])
    cotangent = add_cotangent_parameter(second, request)
    state = state.map(lambda v: emit.value(ReadOp(tape, base, emit.index(cells[v]), v.type)))
    clear_shadows(emit, tape, state)
    adjoints = second_sweep(emit, request, tape, state, cotangent, last=False)
    return forward, second.finish([request.gradient_shape], adjoints)
