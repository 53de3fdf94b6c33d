"""Derivatives that Swift code calls and nobody wrote: requests to the core engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import UnitAttr

from ad_dialect.requests import IN_DIFFERENTIAL, JVPOp, VJPOp
from sil_dialect.types import BoxType
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.configurations import (
    CallConfiguration,
    direct_types,
)
from silad.lowering.sil_to_core.differentiation.linear_maps import apply_transposed, transposed
from silad.lowering.sil_to_core.differentiation.requests import (
    Request,
    add_all,
    read_all,
    return_tangents,
    tangent_arguments,
    with_pullback,
)
from silad.lowering.sil_to_core.differentiation.tangents.parts import TangentSite
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import (
    Argument,
    Call,
    Callee,
)
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.reruns import Rerun
from silad.lowering.swift_base.model.boundary import may_share_state
from silad.lowering.swift_base.model.leaves import UNCOUNTED
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Static, Value


def value_and_gradient(
    b: ValueBuilder, function: Value, points: Sequence[Value], result: Type
) -> tuple[Value, list[Value]]:
    """Both sweeps at once, for a result that is one number. All that it gives is owned."""
    request = Request(b, function, points, [result], range(len(points)), [0])
    varied = request.varied
    with request.once() as tape:
        op = VJPOp(
            request.symbol,
            request.operands,
            request.wrt,
            request.of,
            request.types + direct_types(varied.inputs),
            seeds=[b.constant(1, request.types[0])],
            tape=tape,
        )
        value, *adjoints = b.insert(op).results
        site = TangentSite(b, tape, is_reverse=True, is_start=True, take=True)
        gradients = read_all(site, varied.inputs, request.inputs, adjoints)
    return Value(result, (value,)), gradients


def push_forward(
    b: ValueBuilder,
    function: Value,
    items: Sequence[Value | Place],
    results: Sequence[Type],
    wrt: Sequence[int],
    of: Sequence[int] | None,
    tangents: Sequence[Value],
    is_rerun: bool = False,
) -> tuple[Value, list[Value]]:
    """Forward mode: the owned result, and the owned tangent of each output that varies."""
    b.program.forward_mode.ask()
    b.program.doubts.has_differentials = True
    request = Request(b, function, items, results, wrt, of)
    varied = request.varied
    if is_rerun:
        given = (function, *(x.load() if isinstance(x, Place) else x for x in items))
        b.program.reruns.append(Rerun(request.symbol, any(map(_may_be_shared, given))))
    with request.once() as tape:
        site = TangentSite(b, tape, is_reverse=False)
        op = JVPOp(
            request.symbol,
            request.operands,
            request.wrt,
            request.of,
            request.types + direct_types(varied.outputs),
            tangents=add_all(replace(site, is_start=True), varied.inputs, request.inputs, tangents),
            tapes=[tape] if tape else [],
        )
        if is_rerun:
            op.attributes[IN_DIFFERENTIAL] = UnitAttr()
        outputs = b.insert(op).results
        snapshots = request.snapshots(outputs)
        found = read_all(site, varied.outputs, snapshots, outputs[len(request.types) :])
        b.destroy(*snapshots)
    return request.result(outputs), found


@dataclass(frozen=True)
class _Differential(Callee):
    """Its parts are the function and its arguments: each call runs the function again."""

    results: tuple[Type, ...]
    varied: CallConfiguration
    inouts: tuple[int, ...]

    def call(self, call: Call, this: Static) -> None:
        b, varied = call.b, self.varied
        function, *values = this.parts
        items: list[Value | Place] = list(values)
        variables = [b.variable(values[index].type) for index in self.inouts]
        for index, variable in zip(self.inouts, variables):
            variable.store(b.copy(values[index]))
            items[index] = variable
        wrt, of = ([entry.index for entry in side] for side in (varied.inputs, varied.outputs))
        given = tangent_arguments(call, varied.inputs)
        result, tangents = push_forward(
            b, function, items, self.results, wrt, of, given, is_rerun=True
        )
        b.destroy(result)
        for variable in variables:
            variable.destroy()
        return_tangents(call, varied.outputs, tangents)


@dataclass(frozen=True)
class _Transposed(Callee):
    """A differential that runs nothing again. Its parts are a pullback and snapshots of outputs."""

    varied: CallConfiguration

    def call(self, call: Call, this: Static) -> None:
        b, varied, (pullback, *outputs) = call.b, self.varied, this.parts
        differential = transposed(b, pullback, varied, outputs, must_prove=False)
        given = [b.copy(tangent) for tangent in tangent_arguments(call, varied.inputs)]
        tangents = apply_transposed(b, differential, varied, given)
        b.destroy(differential)
        return_tangents(call, varied.outputs, tangents)


def call_derivative(
    call: Call, function: Value, kind: str, wrt: Sequence[int], of: Sequence[int] | None
) -> None:
    """Emits a call of the "jvp" or "vjp" of a function value."""
    b, items = call.b, [argument.item for argument in call.arguments]
    *results, map_type = call.result.arguments if call.result.is_tuple else [call.result]
    if kind == "vjp":
        result, pullback = with_pullback(Request(b, function, items, results, wrt, of), map_type)
        return call.finish([*result.atoms, pullback])
    b.program.doubts.has_differentials = True
    parts = (function, *(argument.value for argument in call.arguments))
    parameters = [(item.type, isinstance(item, Place)) for item in items]
    inouts = tuple(index for index, (_, is_inout) in enumerate(parameters) if is_inout)
    if not (b.program.may_rerun and all(map(_is_immutable, parts))):
        request = Request(b, function, items, results, wrt, of)
        result, pullback = with_pullback(request, b.types.raw(REF))
        outputs = map(b.copy, pullback.parts[len(request.inputs) : -1])
        kept = (Value(pullback.type, (pullback,)), *outputs)
        return call.finish([*result.atoms, Static(_Transposed(request.varied), map_type, kept)])
    parts = tuple(map(b.copy, parts))
    head = _Differential(tuple(results), CallConfiguration.of(parameters, results, wrt, of), inouts)
    value = Call(b, [Argument(item) for item in items], b.types.tuple(*results))
    invoke(value, function)
    call.finish([*value.merged().atoms, Static(head, map_type, parts)])


def _may_be_shared(value: Value) -> bool:
    return any(
        any(map(_may_be_shared, atom.parts)) if isinstance(atom, Static) else may_share_state(type)
        for type, atom in zip(value.type.leaf_types, value.atoms)
    )


def _is_immutable(value: Value) -> bool:
    """Whether a later call with this value is sure to see what the first one saw."""
    for type, atom in zip(value.type.leaf_types, value.atoms):
        if isinstance(atom, Static):
            if not all(map(_is_immutable, atom.parts)):
                return False
        elif type.is_tagged or UNCOUNTED in type.leaves or isinstance(type.swift, BoxType):
            return False
    return True
