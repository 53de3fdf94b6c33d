"""Gives a library function a derivative that the linker will find."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import GenericSignature, NominalType, SwiftType
from sil_dialect.typesystem.index import is_standard_type
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.config import Config, Part
from silad.passes.sil.differentiation.context.library import is_of_library
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.context.witnesses import (
    add_witness,
    known_witness,
    unmet_requirements,
)
from silad.passes.sil.differentiation.library.exported import exported_witness, widest_config
from silad.passes.sil.differentiation.library.supplied import (
    copy_into_module,
    supplied_derivatives,
)


class Supplied(NamedTuple):
    function: FuncOp
    config: Config


def is_left_to_library(state: TransformState, function: FuncOp, config: Config) -> bool:
    """A derivative that the module registers comes first."""
    if not (function.is_declaration and is_of_library(function)):
        return False
    witness = known_witness(state, function, config)
    return witness is None or witness.is_declaration


def holds_objects(state: TransformState, generics: tuple[SwiftType, ...]) -> bool:
    """`sil-to-core` gives an object one tangent, where Swift gives one to each reference."""

    def parts(type: SwiftType) -> Iterable[SwiftType]:
        if isinstance(type, NominalType) and is_standard_type(type):
            return type.substitutions.values()
        return state.types.parts(type) or ()

    return any(state.types.kind(type) == "class" for type in reachable(generics, parts))


def supply_derivative(
    state: TransformState,
    original: FuncOp,
    part: Part,
    wanted: Config,
    generics: tuple[SwiftType, ...],
    environment: GenericSignature | None,
) -> Supplied | None:
    """One of ours whose requirements the generic arguments meet, copied into the module."""
    type = original.function_type
    for derivative in supplied_derivatives(original.sym_name.data, part):
        signature = derivative.function_type.signature
        config = widest_config(state.types, type.constrained(signature))
        unmet = unmet_requirements(state.types, signature, type.signature, generics, environment)
        if config.covers(wanted) and not unmet:
            return Supplied(copy_into_module(state, derivative), config)
    return None


def declare_exported_witness(
    state: TransformState, original: FuncOp, config: Config, where: Operation, demand: Demand
) -> None:
    if known_witness(state, original, config):
        return
    name = original.sym_name.data
    exported = exported_witness(state.types, name, original.function_type)
    if exported is None or not exported[0].covers(config):
        problem = "the library exports no derivative of it, and none is registered"
        raise demand.error(where, f"cannot differentiate '{readable_name(name)}': {problem}")
    add_witness(state, original, *exported)
