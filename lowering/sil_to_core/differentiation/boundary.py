"""Tangents of an entry's parameters and results, as the `TangentVector`s that Swift takes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.builtin import LocationAttr

from sil_dialect.ops.symbols import FuncOp
from silad.lowering.abi import shapes
from silad.lowering.abi.tangent_forms import Conversions, OwnTangent, OwnTangents
from silad.lowering.sil_to_core.differentiation.manifolds import constrained_leaves
from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, TangentSite
from silad.lowering.swift_base.building.outlining import CoreFunction, Interface, Parameter
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.boundary import held_types, shape_of
from silad.lowering.swift_base.model.leaves import TAPE
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.values import Template, Value


class Derivative(NamedTuple):
    """What will be asked of an entry."""

    is_forward: bool
    """Whether any order of it is in forward mode."""
    has_own_tangents: bool
    """Whether its tangents are `TangentVector`s, rather than in the form of their values."""


def _spelling(shape: shapes.Shape | None) -> Hashable:
    """What Python can tell of a shape. It may leave out a field that holds nothing."""
    match shape:
        case shapes.Record(fields, None):
            return tuple(_spelling(field.shape) for field in fields)
        case shapes.Record(fields):
            return frozenset((x.name, _spelling(x.shape)) for x in fields if shapes.leaves(x.shape))
        case shapes.Variant(_, cases):
            return ("cases", *((case.name, _spelling(case.shape)) for case in cases))
        case shapes.Array(element):
            return "array", _spelling(element)
        case _:
            return shape


def _is_plain_data(shape: shapes.Shape) -> bool:
    return all(
        _is_plain_data(part.element)
        if isinstance(part, shapes.Array)
        else not isinstance(part, shapes.Opaque)
        for _, part, _ in shapes.parts(shape)
    )


def _own_tangent(type: Type) -> TangentMap | None:
    """The map of a type whose `TangentVector` is not its storage less what has no derivative."""
    shape = shape_of(type)
    stored = shapes.tangent_shape(shape)
    if stored in (None, shapes.Scalar("f64")) or not _is_plain_data(shape):
        return None
    try:
        map = TangentMap(type)
    except NoTangent:
        return None
    tangent = shape_of(map.tangent)
    differs = map.charts or _spelling(tangent) != _spelling(stored)
    return map if differs and map.varying and _is_plain_data(tangent) else None


def _function(
    program: CoreModule,
    emitter: Callable[..., object],
    types: Sequence[Type],
    result: Type,
    location: LocationAttr,
) -> str:
    interface = Interface(tuple(Parameter(Template.dynamic(type)) for type in types), result)
    name = f"swift.{emitter.__name__}_tangent"
    op = program.declare(name, interface.inputs, interface.outputs, location)
    CoreFunction(program, op, interface).define(lambda call: Context(call).run(emitter))
    return op.sym_name.data


def _conversions(
    program: CoreModule, map: TangentMap, is_parameter: bool, location: LocationAttr
) -> OwnTangent:
    """Adds the functions that take such a tangent to the engine and back."""
    types = program.types
    tape = types.raw(TAPE) if map.uses_shadows else types.void
    numbers = types.raw(*(map.type.leaves[leaf] for leaf in map.direct))
    program.doubts.of_entry |= map.has_own_numbers

    def both_ways(is_reverse: bool) -> Conversions:
        def site(c: Context, tape: Value) -> TangentSite:
            return TangentSite(c.b, tape.ssa if tape.atoms else None, is_reverse, is_parameter)

        def add(c: Context, tape: Value, value: Value, tangent: Value) -> object:
            return map.add(site(c, tape), value, tangent)

        def read(c: Context, tape: Value, value: Value, direct: Value) -> Value:
            given = (c.b.dynamic(atom) for atom in direct.atoms)
            return c.own(map.read(site(c, tape), value, given))

        return Conversions(
            _function(program, add, [tape, map.type, map.tangent], numbers, location),
            _function(program, read, [tape, map.type, numbers], map.tangent, location),
        )

    shape, tangent = shape_of(map.type), shape_of(map.tangent)
    return OwnTangent(shape, tangent, map.varying, both_ways(False), both_ways(True))


def own_tangents(
    program: CoreModule, entry: FuncOp, signature: shapes.Signature, derivative: Derivative | None
) -> tuple[shapes.Signature, OwnTangents]:
    """The signature with a mark on what has such a tangent, and the forms for a derivative."""
    type, of = program.source.context.body_type(entry.function_type), program.types.of
    slots = [slot for slot in type.parameters if of(slot.type).kind is not TypeKind.METATYPE]
    returned = [*type.results, *(slot for slot in slots if slot.is_inout)]
    parameters = [_own_tangent(of(slot.type)) for slot in slots]
    results = [_own_tangent(of(slot.type)) for slot in returned]

    converts = derivative is not None and derivative.has_own_tangents
    if derivative:
        stored = (of(x.type) for x, map in zip(slots, parameters) if not (map and converts))
        inside = (part for type in stored for part in held_types(type))
        program.charts.varies_storage = any(constrained_leaves(program, part) for part in inside)
        if derivative.is_forward:
            program.forward_mode.ask()

    def forms(maps: Sequence[TangentMap | None], is_parameter: bool) -> dict[int, OwnTangent]:
        return {
            index: _conversions(program, map, is_parameter, entry.location)
            for index, map in enumerate(maps)
            if map and converts
        }

    pairs = zip(signature.parameters, parameters, strict=True)
    fields = tuple(replace(field, has_own_tangent=map is not None) for field, map in pairs)
    marked = shapes.Signature(fields, signature.results, any(results))
    return marked, OwnTangents(forms(parameters, True), forms(results, False))
