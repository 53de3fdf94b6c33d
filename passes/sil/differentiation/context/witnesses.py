"""Finds the differentiability witness that serves a request, or makes a new one."""

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import Derivative, IndexSubset
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.autodiff import derivative_type_at
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.types import (
    GenericSignature,
    Requirement,
    SwiftType,
    TupleType,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.derivatives import derivative_type, differentiable_signature
from silad.passes.sil.differentiation.context.config import Config, Part
from silad.passes.sil.differentiation.context.library import is_of_library
from silad.passes.sil.differentiation.context.state import Demand, TransformState


def config_of(witness: DifferentiabilityWitnessOp) -> Config:
    return Config(witness.parameter_indices.data, witness.result_indices.data)


def derivative_function_type(
    state: TransformState, witness: DifferentiabilityWitnessOp, part: Part, demand: Demand
) -> FunctionType:
    if (witness, part) not in state.derivative_types:
        original = state.functions[witness.original.string_value()].function_type
        try:
            state.derivative_types[witness, part] = derivative_type(
                state.types, original.constrained(witness.signature), part, *config_of(witness)
            )
        except VerifyException as error:
            raise demand.error(witness, str(error)) from None
    return state.derivative_types[witness, part]


def derivative_type_in(
    where: Operation, original: FunctionType, part: Derivative, config: Config, demand: Demand
) -> FunctionType:
    """The type of a derivative, in the generic environment of the op `where`."""
    try:
        return derivative_type_at(where, original, part, *config)
    except VerifyException as error:
        raise demand.error(where, str(error)) from None


def is_inlinable_closure(function: FuncOp) -> bool:
    """Or a thunk, as in a default argument. Each client copies it, and so its derivatives too."""
    return (
        function.linkage.data == "shared"
        and "serialized" in function.flags
        and "reabstraction_thunk" not in function.flags
    )


def _check_types(
    types: TypeContext, function: FuncOp, config: Config, signature: GenericSignature | None
) -> str | None:
    body = types.body_type(function.function_type)
    for what, slots, indices in (
        ("parameter", body.parameters, config.parameters),
        ("result", body.semantic_results, config.results),
    ):
        for index in indices:
            if types.tangent_type(slots[index].type, signature) in (None, TupleType()):
                type = slots[index].type.spelling
                return f"its {what} {index} has the type '{type}', which is not Differentiable"
    return None


def _create(
    state: TransformState, function: FuncOp, config: Config, where: Operation, demand: Demand
) -> DifferentiabilityWitnessOp:
    name, type = function.sym_name.data, function.function_type
    signature = differentiable_signature(state.types, type, *config)
    problem = _check_types(state.types, function, config, signature)
    if "autodiff.opaque" in function.semantics:
        problem = "it is marked as opaque to differentiation"
    elif function.is_declaration and not is_of_library(function):
        problem = "it is defined elsewhere, and no derivative is registered for it"
    elif type.coroutine or type.is_async:
        problem = f"it is {'async' if type.is_async else 'a coroutine'}"
    if problem:
        raise demand.error(where, f"cannot differentiate '{readable_name(name)}': {problem}")
    witness = add_witness(state, function, config, signature)
    state.created.add(witness)
    return witness


def add_witness(
    state: TransformState, function: FuncOp, config: Config, signature: GenericSignature | None
) -> DifferentiabilityWitnessOp:
    """That of a function without a body is a declaration."""
    name = function.sym_name.data
    linkage, flags = "private", []
    if function.is_declaration:
        linkage, flags = "public_external", ["declaration"]
    elif is_inlinable_closure(function):
        linkage, flags = "shared", ["serialized"]
    witness = DifferentiabilityWitnessOp(
        original=SymbolRefAttr(name),
        linkage=linkage,
        kind="reverse",
        parameter_indices=IndexSubset.of(config.parameters),
        result_indices=IndexSubset.of(config.results),
        signature=signature,
        flags=flags,
        location=function.location,
    )
    state.add(witness)
    state.witnesses[name].append(witness)
    return witness


def known_witness(
    state: TransformState, function: FuncOp, config: Config
) -> DifferentiabilityWitnessOp | None:
    """The one with these very indices, else the smallest declared one that covers them."""
    covering = [
        witness
        for witness in state.witnesses[function.sym_name.data]
        if config_of(witness) == config
        or (config_of(witness).covers(config) and witness not in state.created)
    ]
    return min(covering, key=lambda w: sum(map(len, config_of(w))), default=None)


def witness_for(
    state: TransformState, function: FuncOp, config: Config, where: Operation, demand: Demand
) -> DifferentiabilityWitnessOp:
    return known_witness(state, function, config) or _create(state, function, config, where, demand)


def unmet_requirements(
    types: TypeContext,
    signature: GenericSignature | None,
    own: GenericSignature | None,
    arguments: tuple[SwiftType, ...],
    scope: GenericSignature | None,
) -> list[Requirement]:
    """Those that the derivative adds to the original's `own`, which the call has met already."""
    if signature is None or not arguments:
        return []
    bound = signature.bind(arguments)
    added = [r for r in signature.requirements if not own or r not in own.requirements]
    unmet = [requirement for requirement in added if not types.satisfies(requirement, bound, scope)]
    return [r.map(lambda type: types.substitute(type, bound, False)) for r in unmet]
