"""Fills differentiability witnesses, and the derivatives and transposes of function bundles."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ad_dialect.diagnostics import combined, not_differentiable
from ad_dialect.functions import FOR_BUNDLES, DifferentiabilityWitnessFunctionOp
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.types import VOID, MetatypeType
from sil_dialect.types.functions import Slot
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.context.class_bounds import name_class_bound_derivatives
from silad.passes.sil.differentiation.context.config import PARTS, Config, Part
from silad.passes.sil.differentiation.context.from_swiftc import forget_unfit_derivatives
from silad.passes.sil.differentiation.context.serialization import expose_helpers
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.context.witnesses import config_of, witness_for
from silad.passes.sil.differentiation.patterns.answering import answering_patterns
from silad.passes.sil.differentiation.patterns.bundles import (
    CompleteDifferentiableFunction,
    CompleteLinearFunction,
    ReferenceTranspose,
    is_incomplete,
)
from silad.passes.sil.differentiation.patterns.folding import fold_extracts_in
from silad.passes.sil.differentiation.patterns.requests import Request
from silad.passes.sil.differentiation.patterns.witnesses import (
    DifferentiateBody,
    TransposeRegisteredDerivative,
    UseRegisteredDerivative,
)
from silad.passes.sil.editing.ownership_removal import GuaranteeEscapingClosure, remove_ownership


def _run(state: TransformState, fold_extracts: bool) -> None:
    """Rewrites all that is in demand. If it raises, the module is as it was."""
    try:
        while state.unfilled or state.unvisited:
            if state.unfilled:
                _fill_witness(state, state.unfilled.popleft())
            else:
                _complete_bundles(state, state.unvisited.popleft(), fold_extracts)
        if state.errors:
            raise combined(state.errors)
    except BaseException:
        state.roll_back()
        raise


def _fill_witness(state: TransformState, witness: DifferentiabilityWitnessOp) -> None:
    patterns = [
        UseRegisteredDerivative(state),
        TransposeRegisteredDerivative(state),
        DifferentiateBody(state),
    ]
    if errors := rewrite_ops([witness], patterns):
        state.refuse(witness, errors)


def _complete_bundles(state: TransformState, function: FuncOp, fold_extracts: bool) -> None:
    ops = list(function.body.walk())
    # A curry thunk may be the copy of a function whose requests were still open.
    if open_ops := [op for op in ops if is_incomplete(op) or isinstance(op, Request)]:
        resolve_initialization(function)
        state.will_change(function)
        patterns = [
            CompleteDifferentiableFunction(state, function),
            CompleteLinearFunction(state, function),
            ReferenceTranspose(state, function),
            *answering_patterns(state),
        ]
        state.errors += rewrite_ops(open_ops, patterns)
        if fold_extracts and not state.errors:
            fold_extracts_in(function, state.types)
        remove_ownership(function, state.types)
    if function.has_ownership and state.is_canonical and (open_ops or function in state.made):
        guarantee = GuaranteeEscapingClosure(function, state.types)
        state.errors += rewrite_ops(function.body.walk(), [guarantee])
    for op in ops:
        _demand_what_is_named(state, op, state.demands[function])


def _demand_what_is_named(state: TransformState, op: Operation, demand: Demand) -> None:
    state.reach(state.callees.referenced_by(op), demand)
    if not isinstance(op, DifferentiabilityWitnessFunctionOp) or op.part.data == "transpose":
        return
    config = Config(op.parameter_indices.data, op.result_indices.data)
    part = "jvp" if op.part.data == "jvp" else "vjp"
    for witness in state.witnesses[op.original.string_value()]:
        if config_of(witness) == config:
            state.need(witness, (part,), demand)


def differentiate_sil(
    module: ModuleOp, fold_extracts: bool = True, exported_only: bool = True
) -> None:
    """All errors are raised as one, and then the module is as it was."""
    state, root = TransformState(module), Demand(module.location, "")
    state.exported_only = exported_only
    for witnesses in state.witnesses.values():
        for witness in witnesses:
            state.need(witness, PARTS, root)
    state.reach(state.functions.values(), root)
    _run(state, fold_extracts)
    name_class_bound_derivatives(state)
    expose_helpers(state)


@contextmanager
def differentiated_entry(
    module: ModuleOp,
    symbol: str,
    arguments: Sequence[int] | None,
    parts: Sequence[Part] = PARTS,
    only_parts: Sequence[Part] | None = None,
) -> Generator[Sequence[FuncOp]]:
    """
    Within the context, all that one function reaches is differentiated. Unless `arguments` is
    empty, the function has a witness for them. They count the parameters that are not metatypes;
    None is all that have a tangent.

    `only_parts` leaves all else to the late order: other parts, and derivatives of other functions.
    Gives the functions whose bodies have been differentiated in reverse mode.
    """
    state, root = TransformState(module), Demand(module.location, "")
    function, state.only_parts, witness = state.functions[symbol], only_parts, None
    state.reach([function], root)
    if arguments is None or arguments:
        config = _entry_config(state, function, arguments)
        witness = witness_for(state, function, config, function, root)
        if only_parts is None:
            forget_unfit_derivatives(state, witness, needs_jvps="vjp" not in parts)
        state.need(witness, parts, root)
    _run(state, fold_extracts=True)
    if only_parts:
        for generated in {made for made, _ in state.generated} - {witness}:
            if generated.original.string_value() not in state.registered:
                state.mark(generated, FOR_BUNDLES)
    try:
        names = {made.original.string_value() for made, part in state.generated if part == "vjp"}
        yield [state.functions[name] for name in sorted(names - state.registered)]
    finally:
        state.roll_back()


def _entry_config(
    state: TransformState, function: FuncOp, arguments: Sequence[int] | None
) -> Config:
    type, name = state.types.body_type(function.function_type), function.sym_name.data

    def has_tangent(slot: Slot) -> bool:
        return state.types.tangent_type(slot.type) not in (None, VOID)

    slots = dict(enumerate(type.parameters))
    passed = [index for index, slot in slots.items() if not isinstance(slot.type, MetatypeType)]
    if any(not -len(passed) <= argument < len(passed) for argument in arguments or ()):
        raise not_differentiable(function, f"'{readable_name(name)}' has {len(passed)} parameters")
    parameters = {passed[argument] for argument in arguments or ()}
    parameters |= {
        index
        for index, slot in slots.items()
        if has_tangent(slot) and (slot.is_inout or arguments is None)
    }
    results = tuple(i for i, slot in enumerate(type.semantic_results) if has_tangent(slot))
    if not results or not parameters:
        problem = f"has no {'parameter' if results else 'result'} that is Differentiable"
        raise not_differentiable(function, f"'{readable_name(name)}' {problem}")
    return Config(tuple(sorted(parameters)), results)
