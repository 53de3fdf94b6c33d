"""Calls of a linear map that is a Swift closure, and of its transpose."""

from collections.abc import Sequence

from ad_dialect.tape import FreeTapeOp, TapeOp
from sil_dialect.typesystem.derivatives import why_no_transpose
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.configurations import (
    CallConfiguration,
    Varied,
    direct_types,
)
from silad.lowering.sil_to_core.differentiation.requests import Request, read_all, with_pullback
from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import TangentSite
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value, split


def _arguments(b: ValueBuilder, takes: Sequence[Varied], owned: Sequence[Value]) -> list[Argument]:
    arguments = [Argument(tangent, owned=True) for tangent in owned]
    for entry, argument in zip(takes, arguments):
        if entry.is_inout:
            variable = b.variable(argument.type)
            variable.store(argument.take(b))
            argument.item = variable
    return arguments


def apply_map(
    b: ValueBuilder,
    linear_map: Value,
    takes: Sequence[Varied],
    gives: Sequence[Varied],
    tangents: Sequence[Value],
) -> list[Value]:
    """Consumes the tangents and gives owned ones."""
    arguments = _arguments(b, takes, tangents)
    types = [entry.map.tangent for entry in gives if not entry.is_inout]
    call = Call(b, arguments, b.types.tuple(*types))
    invoke(call, linear_map)
    results = iter(split(call.merged().atoms, types))
    updated = (argument.value for argument in arguments if isinstance(argument.item, Place))
    return [next(updated if entry.is_inout else results) for entry in gives]


def transposed(
    b: ValueBuilder,
    pullback: Value,
    varied: CallConfiguration,
    outputs: Sequence[Value],
    must_prove: bool,
) -> Value:
    """
    An owned differential, as the pullback of a pullback at zero. That zero has the structure of
    `outputs`, which are snapshots. With `must_prove`, the engine refuses what is not linear.
    """
    site = TangentSite(b, tape := b.value(TapeOp()), is_reverse=True)
    zeros = [b.constant(0, type) for type in direct_types(varied.outputs)]
    seeds = _arguments(b, varied.outputs, read_all(site, varied.outputs, outputs, zeros))
    b.insert(FreeTapeOp(tape))
    items = [seed.item for seed in seeds]
    results = [entry.map.tangent for entry in varied.inputs if not entry.is_inout]
    request = Request(b, pullback, items, results, range(len(items)), None, is_programs=False)
    adjoints, differential = with_pullback(request, pullback.type, is_linear=must_prove)
    b.destroy(adjoints, *(seed.value for seed in seeds))
    return Value(pullback.type, (differential,))


def apply_transposed(
    b: ValueBuilder, differential: Value, varied: CallConfiguration, tangents: Sequence[Value]
) -> list[Value]:
    """As `apply_map`. It takes the `inout` parameters last, as any pullback does."""
    pairs = sorted(zip(varied.inputs, tangents), key=lambda pair: pair[0].is_inout)
    takes, given = [entry for entry, _ in pairs], [tangent for _, tangent in pairs]
    return apply_map(b, differential, takes, varied.outputs, given)


def _require_own_tangent(type: Type) -> None:
    if type.table.context.tangent_type(type.swift) is not type.swift:
        raise Unsupported(f"cannot transpose this function: '{type}' is not its own TangentVector")


def _origin(b: ValueBuilder, type: Type) -> Value:
    """The zero of a linear parameter, which must tell all about the others but their numbers."""
    if len(TangentMap(type).direct) != len(type.leaves):
        reason = f"a '{type}' has sizes, cases or properties that its zero need not share"
        raise Unsupported(f"cannot transpose this function: {reason}")
    return b.zeros(type)


def call_transpose(call: Call, function: Value, wrt: Sequence[int]) -> None:
    """The arguments are those of `function` that are not in `wrt`, then one for each result."""
    b, type = call.b, function.type.function
    if reason := why_no_transpose(type):
        raise Unsupported(reason)
    count = len(type.parameters) - len(wrt)
    others, seeds = iter(call.arguments[:count]), call.arguments[count:]
    linear = dict(zip(wrt, call.result.arguments if len(wrt) > 1 else [call.result]))
    results = [seed.type for seed in seeds]
    for part in (*linear.values(), *results):
        _require_own_tangent(part)
    items = [
        _origin(b, linear[index]) if index in linear else next(others).item
        for index in range(len(type.parameters))
    ]
    request = Request(b, function, items, results, wrt, None, is_programs=False)
    result, pullback = with_pullback(request, b.types.raw(REF), is_linear=True)
    closure = Value(pullback.type, (pullback,))
    varied = request.varied
    given = [b.copy(seed.value) for seed in seeds]
    adjoints = apply_map(b, closure, varied.outputs, varied.inputs, given)
    b.destroy(result, closure)
    call.finish([atom for adjoint in adjoints for atom in adjoint.atoms])
