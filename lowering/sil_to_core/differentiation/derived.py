"""Derivatives that Swift code calls and nobody wrote: requests to the core engine."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.requests import ForwardOp, JVPOp, PullbackOp, VJPOp
from ad_dialect.tape import FreeTapeOp, TapeOp
from sil_dialect.types import BoxType
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.configurations import (
    CallConfiguration,
    Varied,
    direct_types,
)
from silad.lowering.sil_to_core.differentiation.tapes import new_owner
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call, Callee
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.outlining import Interface, outlined, pass_arguments
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.reruns import NOT_REPEATABLE, Rerun
from silad.lowering.swift_base.model.boundary import may_share_state
from silad.lowering.swift_base.model.leaves import CORE_TYPES, TAPE, UNCOUNTED
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value, split


def _check_distinct(b: ValueBuilder, instances: Sequence[Value]) -> None:
    """An instance has one shadow, which cannot hold the derivatives by two references to it."""
    for x, y in combinations(instances, 2):
        if x.type.inherits(y.type) or y.type.inherits(x.type):
            message = f"cannot differentiate by the same instance of '{x.type}' twice"
            b.check(~b(rt.SameOp(x.ssa, y.ssa)), message)


class _Request:
    """The core function for a call of a function value, and arguments that share no array."""

    def __init__(
        self,
        b: ValueBuilder,
        function: Value,
        items: Sequence[Value | Place],
        results: Sequence[Type],
        wrt: Sequence[int],
        of: Sequence[int] | None,
    ):
        self.b = b
        parameters = [(item.type, isinstance(item, Place)) for item in items]
        self.varied = CallConfiguration.of(parameters, results, wrt, of)
        self.places = [item for item in items if isinstance(item, Place)]
        arguments = [Argument(item) for item in items]
        self.inputs: list[Value] = []
        for entry in self.varied.inputs:
            argument = arguments[entry.index]
            self.inputs.append(snapshot := entry.map.snapshot(b, argument.value, unshared=True))
            if isinstance(argument.item, Place):
                argument.item.assign(entry.map.value(snapshot))
            else:
                argument.item = entry.map.value(snapshot)
        pairs = zip(self.varied.inputs, self.inputs)
        _check_distinct(b, [x for entry, value in pairs for x in entry.map.instances(value)])
        signature, self.operands = pass_arguments(b, [Argument(function), *arguments])
        self.interface = Interface(signature, b.types.tuple(*results))
        core, is_new = outlined(
            b, "differentiated", "swift.differentiated", self.interface, "closure"
        )
        if is_new:
            core.define(lambda x: invoke(x.with_arguments(x.arguments[1:]), x.arguments[0].value))
        self.symbol = core.symbol
        self.wrt, self.of = self.varied.listed(self.interface, 1)
        self.types: list[Attribute] = [CORE_TYPES[leaf] for leaf in self.interface.outputs]

    @contextmanager
    def once(self) -> Generator[SSAValue | None]:
        """For a derivative that nothing outlives: a tape if it needs one, and the cleaning up."""
        tape = self.b.value(TapeOp()) if self.varied.uses_shadows else None
        yield tape
        self.b.destroy(*self.inputs)
        if tape is not None:
            self.b.insert(FreeTapeOp(tape))

    def result(self, outputs: Sequence[SSAValue]) -> Value:
        """Updates the `inout` arguments, and gives the owned result."""
        result, *updated = split(outputs, self.interface.returned)
        for place, value in zip(self.places, updated):
            place.store(value)
        return result

    def snapshots(self, outputs: Sequence[SSAValue]) -> list[Value]:
        values = self.varied.output_values(outputs)
        return [
            e.map.snapshot(self.b, x, unshared=False) for e, x in zip(self.varied.outputs, values)
        ]


def add_all(
    b: ValueBuilder,
    tape: SSAValue | None,
    varied: Sequence[Varied],
    snapshots: Iterable[Value],
    tangents: Iterable[Value],
) -> list[SSAValue]:
    triples = zip(varied, snapshots, tangents, strict=True)
    return [x for entry, value, tangent in triples for x in entry.map.add(b, tape, value, tangent)]


def read_all(
    b: ValueBuilder,
    tape: SSAValue | None,
    varied: Sequence[Varied],
    snapshots: Iterable[Value],
    direct: Iterable[SSAValue],
    take: bool = False,
) -> list[Value]:
    numbers = iter(direct)
    return [e.map.read(b, tape, value, numbers, take) for e, value in zip(varied, snapshots)]


def _tangent_arguments(call: Call, varied: Sequence[Varied]) -> list[Value]:
    atoms = (atom for argument in call.arguments for atom in argument.value.atoms)
    return split(atoms, [entry.map.tangent for entry in varied])


def _return_tangents(call: Call, varied: Sequence[Varied], tangents: Sequence[Value]) -> None:
    """A linear map takes and gives the tangent of an `inout` parameter as one of its own."""
    places = (argument.item for argument in call.arguments if isinstance(argument.item, Place))
    for entry, tangent in zip(varied, tangents):
        if entry.is_inout:
            next(places).replace(tangent)
    call.finish(
        [x for e, tangent in zip(varied, tangents) if not e.is_inout for x in tangent.atoms]
    )


def value_and_gradient(
    b: ValueBuilder, function: Value, points: Sequence[Value], result: Type
) -> tuple[Value, list[Value]]:
    """Both sweeps at once, for a result that is one number. All that it gives is owned."""
    request = _Request(b, function, points, [result], range(len(points)), [0])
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
        gradients = read_all(b, tape, varied.inputs, request.inputs, adjoints, take=True)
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
    request = _Request(b, function, items, results, wrt, of)
    varied = request.varied
    if is_rerun:
        given = (function, *(x.load() if isinstance(x, Place) else x for x in items))
        b.program.reruns.append(Rerun(request.symbol, b.location, any(map(_may_be_shared, given))))
    with request.once() as tape:
        op = JVPOp(
            request.symbol,
            request.operands,
            request.wrt,
            request.of,
            request.types + direct_types(varied.outputs),
            tangents=add_all(b, tape, varied.inputs, request.inputs, tangents),
            tapes=[tape] if tape else [],
        )
        outputs = b.insert(op).results
        snapshots = request.snapshots(outputs)
        found = read_all(b, tape, varied.outputs, snapshots, outputs[len(request.types) :])
        b.destroy(*snapshots)
    return request.result(outputs), found


@dataclass(frozen=True)
class _Pullback(Callee):
    """Its parts are snapshots of the inputs and outputs, then the tape's owner, tape and record."""

    symbol: str
    wrt: tuple[int, ...]
    of: tuple[int, ...]
    varied: CallConfiguration

    def call(self, call: Call, this: Static) -> None:
        b, varied = call.b, self.varied
        *snapshots, state = this.parts
        inputs, outputs = snapshots[: len(varied.inputs)], snapshots[len(varied.inputs) :]
        _, tape, record = map(b.dynamic, state.atoms)
        b.insert(rt.ClearShadowsOp(tape))
        seeds = add_all(b, tape, varied.outputs, outputs, _tangent_arguments(call, varied.outputs))
        types = direct_types(varied.inputs)
        op = PullbackOp(self.symbol, record, self.wrt, self.of, types, tape=tape, seeds=seeds)
        adjoints = read_all(b, tape, varied.inputs, inputs, b.insert(op).results)
        _return_tangents(call, varied.inputs, adjoints)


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
        given = _tangent_arguments(call, varied.inputs)
        result, tangents = push_forward(
            b, function, items, self.results, wrt, of, given, is_rerun=True
        )
        b.destroy(result)
        for variable in variables:
            variable.destroy()
        _return_tangents(call, varied.outputs, tangents)


def call_derivative(
    call: Call, function: Value, kind: str, wrt: Sequence[int], of: Sequence[int] | None
) -> None:
    """Emits a call of the "jvp" or "vjp" of a function value."""
    b, items = call.b, [argument.item for argument in call.arguments]
    *results, map_type = call.result.arguments if call.result.is_tuple else [call.result]
    if kind == "vjp":
        request = _Request(b, function, items, results, wrt, of)
        tape = b.value(TapeOp())
        types = [*request.types, IndexType()]
        op = ForwardOp(request.symbol, request.operands, request.wrt, request.of, types, tape=tape)
        *outputs, record = b.insert(op).results
        state = Value(b.types.raw(REF, TAPE, "index"), (new_owner(b, tape), tape, record))
        head = _Pullback(request.symbol, tuple(request.wrt), tuple(request.of), request.varied)
        pullback = Static(head, map_type, (*request.inputs, *request.snapshots(outputs), state))
        return call.finish([*request.result(outputs).atoms, pullback])
    if kind != "jvp":
        raise Unsupported(f"the {kind} of this function is not known")
    parts = tuple(b.copy(x) for x in (function, *(argument.value for argument in call.arguments)))
    if not all(map(_is_immutable, parts)):
        raise Unsupported(NOT_REPEATABLE)
    parameters = [(item.type, isinstance(item, Place)) for item in items]
    inouts = tuple(index for index, (_, is_inout) in enumerate(parameters) if is_inout)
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
