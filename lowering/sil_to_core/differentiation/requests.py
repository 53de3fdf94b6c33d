"""A request to the core engine for the derivative of a call, and the pullback that it leaves."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import IndexType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.requests import LINEAR, ForwardOp, PullbackOp
from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.configurations import (
    CallConfiguration,
    Varied,
    direct_types,
)
from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, TangentSite
from silad.lowering.sil_to_core.differentiation.tapes import new_owner
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import (
    Argument,
    Call,
    Callee,
)
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.outlining import Interface, outlined, pass_arguments
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.building.program import Doubts
from silad.lowering.swift_base.model.leaves import CORE_TYPES, TAPE
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Static, Value, split


def _note_doubts(doubts: Doubts, varied: CallConfiguration) -> None:
    doubts.has_requests = True
    try:
        doubts.of_requests |= any(map.has_own_numbers or map.has_own_form for map in varied.maps)
    except NoTangent:
        doubts.of_requests = True
        raise


class Request:
    """The core function for a call of a function value, and arguments that share no array."""

    def __init__(
        self,
        b: ValueBuilder,
        function: Value,
        items: Sequence[Value | Place],
        results: Sequence[Type],
        wrt: Sequence[int],
        of: Sequence[int] | None,
        is_programs: bool = True,
    ):
        self.b = b
        parameters = [(item.type, isinstance(item, Place)) for item in items]
        self.varied = CallConfiguration.of(parameters, results, wrt, of)
        if is_programs:
            _note_doubts(b.program.doubts, self.varied)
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
        TangentMap.check_distinct(b, [(entry.map, entry.map.value(x)) for entry, x in pairs])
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
    site: TangentSite,
    varied: Sequence[Varied],
    snapshots: Iterable[Value],
    tangents: Iterable[Value],
) -> list[SSAValue]:
    triples = zip(varied, snapshots, tangents, strict=True)
    return [x for entry, value, tangent in triples for x in entry.map.add(site, value, tangent)]


def read_all(
    site: TangentSite,
    varied: Sequence[Varied],
    snapshots: Iterable[Value],
    direct: Iterable[SSAValue],
) -> list[Value]:
    numbers = iter(direct)
    return [e.map.read(site, value, numbers) for e, value in zip(varied, snapshots)]


def tangent_arguments(call: Call, varied: Sequence[Varied]) -> list[Value]:
    atoms = (atom for argument in call.arguments for atom in argument.value.atoms)
    return split(atoms, [entry.map.tangent for entry in varied])


def return_tangents(call: Call, varied: Sequence[Varied], tangents: Sequence[Value]) -> None:
    """A linear map takes and gives the tangent of an `inout` parameter as one of its own."""
    places = (argument.item for argument in call.arguments if isinstance(argument.item, Place))
    for entry, tangent in zip(varied, tangents):
        if entry.is_inout:
            next(places).replace(tangent)
    call.finish(
        [x for e, tangent in zip(varied, tangents) if not e.is_inout for x in tangent.atoms]
    )


@dataclass(frozen=True)
class _Pullback(Callee):
    """Its parts are snapshots of the inputs and outputs, then the tape's owner, tape and record."""

    symbol: str
    wrt: tuple[int, ...]
    of: tuple[int, ...]
    varied: CallConfiguration
    is_linear: bool

    def call(self, call: Call, this: Static) -> None:
        b, varied = call.b, self.varied
        *snapshots, state = this.parts
        inputs, outputs = snapshots[: len(varied.inputs)], snapshots[len(varied.inputs) :]
        _, tape, record = map(b.dynamic, state.atoms)
        b.insert(rt.ClearShadowsOp(tape))
        site = TangentSite(b, tape, is_reverse=True, is_of_tangent=self.is_linear)
        seeds = add_all(site, varied.outputs, outputs, tangent_arguments(call, varied.outputs))
        types = direct_types(varied.inputs)
        op = PullbackOp(self.symbol, record, self.wrt, self.of, types, tape=tape, seeds=seeds)
        if self.is_linear:
            op.attributes[LINEAR] = UnitAttr()
        adjoints = read_all(
            replace(site, is_start=True), varied.inputs, inputs, b.insert(op).results
        )
        return_tangents(call, varied.inputs, adjoints)


def with_pullback(
    request: Request, map_type: Type, is_linear: bool = False
) -> tuple[Value, Static]:
    """The first sweep of reverse mode. Both are owned. `is_linear` asks for a proof of that."""
    b = request.b
    tape = b.value(TapeOp())
    types = [*request.types, IndexType()]
    op = ForwardOp(request.symbol, request.operands, request.wrt, request.of, types, tape=tape)
    if is_linear:
        op.attributes[LINEAR] = UnitAttr()
    *outputs, record = b.insert(op).results
    state = Value(b.types.raw(REF, TAPE, "index"), (new_owner(b, tape), tape, record))
    head = _Pullback(
        request.symbol, tuple(request.wrt), tuple(request.of), request.varied, is_linear
    )
    pullback = Static(head, map_type, (*request.inputs, *request.snapshots(outputs), state))
    return request.result(outputs), pullback
