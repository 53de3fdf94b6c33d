"""Lowers a SIL function, and all that it reaches, to core IR."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr

from ad_dialect.errors import CompileError
from sil_dialect.ops.symbols import FuncOp
from silad.entries.core import Core
from silad.lowering.sil_to_core.differentiation.boundary import Derivative
from silad.lowering.sil_to_core.entry import Lowered, lower_function, lower_main
from silad.lowering.sil_to_core.pipeline import SILToCorePass
from silad.lowering.swift_base.building.program import Doubts
from silad.lowering.swift_base.source.entities import SILEntities
from silad.passes.analysis.call_graph import symbol_of
from silad.passes.sil.definite_init import DefiniteInitPass, resolve_initialization
from silad.plans.settings import Settings
from silad.plans.steps import Conversion, Jacobian, Pushforward, Target
from silad.plans.steps import Derivative as DerivativeStep

T = TypeVar("T")


def _is_forward(step: DerivativeStep) -> bool:
    return step.forward if isinstance(step, Jacobian) else isinstance(step, Pushforward)


def _differentiated_early(
    module: ModuleOp, symbol: str, steps: Sequence[DerivativeStep], doubts: Doubts | None = None
) -> AbstractContextManager[Sequence[FuncOp]]:
    """
    Meanwhile the function has a witness, whose JVP or VJP the first step will find. With `doubts`,
    it goes only as far as the late order needs help.
    """
    from silad.passes.sil.differentiation.context.config import PARTS
    from silad.passes.sil.differentiation.transform import differentiated_entry

    first = steps[0] if steps else None
    argnums = () if first is None or isinstance(first, Conversion) else first.argnums
    arguments = (argnums,) if isinstance(argnums, int) else argnums
    is_forward = first is not None and _is_forward(first)
    may_turn = isinstance(first, Jacobian) and first.runs_once
    parts = PARTS if len(steps) != 1 or may_turn else ("jvp",) if is_forward else ("vjp",)
    if doubts is None:
        return differentiated_entry(module, symbol, arguments, parts)
    only_parts = PARTS if is_forward or doubts.has_differentials else ("vjp",)
    return differentiated_entry(module, symbol, arguments, parts, only_parts)


def _lower(module: ModuleOp, target: Target, doubts: Doubts | None = None) -> Lowered:
    if target.symbol == "main":
        return lower_main(module, resolve_initialization, doubts)
    is_forward = any(map(_is_forward, target.derivatives))
    derivative = Derivative(is_forward, not target.stored_tangents) if target.derivatives else None
    return lower_function(
        module, target.symbol, resolve_initialization, doubts=doubts, derivative=derivative
    )


def _refuse_checkpoints(
    settings: Settings,
    steps: Sequence[DerivativeStep],
    reversed_early: Sequence[FuncOp],
    reason: str,
) -> None:
    is_forward = len(steps) > 1 and all(map(_is_forward, steps))
    if settings.checkpoint and not is_forward:
        from silad.passes.sil.differentiation.checkpoints import refuse_checkpoints

        refuse_checkpoints(reversed_early, reason)


def _as_swift_does(
    module: ModuleOp,
    target: Target,
    settings: Settings,
    doubts: Doubts,
    lower: Callable[[Doubts | None], T],
) -> T | None:
    """In the early order, as far as the late one is in doubt, unless the early one refuses."""
    if doubts.has_requests:
        # Swift takes no derivative of a derivative, so the steps are left to the late order.
        steps, is_needed = (), doubts.of_requests or doubts.of_witnesses
    else:
        steps = target.derivatives
        is_needed = len(steps) == 1 and (doubts.of_witnesses or doubts.of_entry)
    if not is_needed:
        return None
    try:
        with _differentiated_early(module, target.symbol, steps, doubts) as reversed_early:
            lowered = lower(None)
    except CompileError:
        return None
    reason = "only the early order differentiates it as Swift does, and that order tapes every step"
    _refuse_checkpoints(settings, steps, reversed_early, reason)
    return lowered


def in_fitting_order(
    module: ModuleOp,
    target: Target,
    settings: Settings,
    doubts: Doubts,
    lower: Callable[[Doubts | None], T],
) -> T:
    """Runs `lower`, and again if the `doubts` that it fills call for the early order."""
    if settings.order == "early":
        with _differentiated_early(module, target.symbol, target.derivatives) as reversed_early:
            reason = "the early order tapes every step; use the late order"
            _refuse_checkpoints(settings, target.derivatives, reversed_early, reason)
            return lower(None)
    try:
        late = lower(doubts)
    except CompileError:
        if (lowered := _as_swift_does(module, target, settings, doubts, lower)) is None:
            raise
        return lowered
    return _as_swift_does(module, target, settings, doubts, lower) or late


def swift_entry(module: ModuleOp, target: Target, settings: Settings) -> Core:
    doubts = Doubts()
    lowered = in_fitting_order(module, target, settings, doubts, partial(_lower, module, target))
    functions = {symbol_of(op): op for op in lowered.module.ops if isinstance(op, func.FuncOp)}
    for function in functions.values():
        function.sym_visibility = StringAttr("private")
    depends_on_steps = doubts.of_witnesses or lowered.depends_on_derivative
    return Core(
        lowered.module,
        functions[lowered.symbol],
        lowered.signature,
        target.name,
        tangents=lowered.tangents,
        serves_any_steps=settings.order == "late" and not depends_on_steps,
    )


def without_sil(context: Context, module: ModuleOp) -> ModuleOp:
    """A copy in which the SIL functions that other dialects call are core functions."""
    lowered = module.clone()
    DefiniteInitPass().apply(context, lowered)
    SILToCorePass(tuple(SILEntities(lowered).imported_by_core)).apply(context, lowered)
    return lowered
