"""The `differentiation` pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass
from xdsl.traits import SymbolTable

from ad_dialect.batching import ManyCallsOp
from ad_dialect.diagnostics import combined, not_differentiable
from ad_dialect.errors import NotDifferentiableError
from ad_dialect.requests import LINEAR, NO_JVP, RequestOp, WitnessOp
from silad.mlir_dialects.facts.understood import refuse_what_is_not_understood
from silad.passes.analysis.call_graph import CallGraph, symbol_of
from silad.passes.analysis.module_aliasing import ModuleAliases
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.derivatives import Derivatives
from silad.passes.autodiff.derive.false_circles import cut_false_circle
from silad.passes.autodiff.derive.requests import CallDerivative, CallGradient, check_request
from silad.passes.autodiff.derive.shared_arguments import (
    Pair,
    trap_on_overlap,
    trap_on_unlike_shadows,
)
from silad.passes.autodiff.derive.singularities import mark_singularities
from silad.passes.autodiff.derive.witnesses import fill_witnesses
from silad.passes.expansions.overlapping import order_overlapping_copies, order_overlapping_ops
from silad.passes.expansions.preparation import prepare
from silad.passes.rewriting import rewrite_ops
from silad.passes.stablehlo.pipeline import lower_stablehlo

_DEEPEST_NESTING = 24


def _innermost_requests(module: ModuleOp) -> tuple[list[RequestOp], list[RequestOp]]:
    """Those whose function reaches no other request, and the rest."""
    graph = CallGraph(module)
    requests: list[RequestOp] = []
    requesters: list[func.FuncOp] = []
    for function in graph.functions.values():
        for op in nested_ops(function.regions):
            if isinstance(op, RequestOp):
                requests.append(op)
                requesters.append(function)
    unfinished = {symbol_of(node) for node in graph.leading_to(requesters)}
    ready = [op for op in requests if op.function_name not in unfinished]
    return ready, [op for op in requests if op.function_name in unfinished]


def _withdraw_transposed_jvps(module: ModuleOp, refusals: Mapping[RequestOp, Exception]) -> None:
    """A JVP that transposes a pullback is made before any call needs it, so its error must wait."""
    for witness in [op for op in module.ops if isinstance(op, WitnessOp) and op.pullback]:
        name = witness.jvp.string_value() if witness.jvp else ""
        if (jvp := SymbolTable.lookup_symbol(module, name)) is None:
            continue
        refused = (op for op in refusals if LINEAR in op.attributes and jvp.is_ancestor(op))
        if request := next(refused, None):
            witness.jvp = None
            witness.attributes[NO_JVP] = StringAttr(str(refusals[request]))
            jvp.detach()


def _resolve(module: ModuleOp, requests: list[RequestOp]) -> None:
    """Derives everything before it changes anything, so that a failure leaves nothing behind."""
    symbols = Symbols(module)
    derivatives = Derivatives(symbols)
    refusals: dict[RequestOp, NotDifferentiableError] = {}
    sites: list[tuple[RequestOp, Pair]] = []
    for op in requests:
        try:
            derivative = derivatives.of(op)
            sites += ((op, pair) for pair in derivative.apart(op))
            check_request(op, derivative)
        except NotDifferentiableError as error:
            refusals[op] = error
    if refusals:
        _withdraw_transposed_jvps(module, refusals)
        if errors := [error for op, error in refusals.items() if module.is_ancestor(op)]:
            raise combined(errors)
        return _resolve(module, list(filter(module.is_ancestor, requests)))
    overlaps = cache(lambda: ModuleAliases(module, from_outside=True))
    for op, pair in sites:
        trap_on_overlap(op, pair, overlaps())
    for op in requests:
        trap_on_unlike_shadows(op, derivatives.of(op).written, overlaps)
    module.body.block.add_ops(symbols.generated)
    ready = set(requests)
    patterns = [CallDerivative(derivatives, ready), CallGradient(derivatives, ready)]
    if errors := rewrite_ops(requests, patterns):
        raise combined(errors)


def _answer_batches_within(module: ModuleOp, requests: list[RequestOp]) -> None:
    """A batch has no rule of its own: what is differentiated is the code that answers it."""
    if not any(isinstance(op, ManyCallsOp) for op in nested_ops(module.regions)):
        return
    from silad.passes.batching.pipeline import answer_batches

    graph = CallGraph(module)
    reached = graph.needed_by(function for op in requests for function in graph.run_by(op))
    if any(isinstance(op, ManyCallsOp) for node in reached for op in nested_ops(node.regions)):
        answer_batches(module)


def differentiate(module: ModuleOp, *, simplify_between: bool = False) -> None:
    """Resolves the requests, innermost first."""
    if any(isinstance(op, RequestOp | WitnessOp) for op in module.walk()):
        order_overlapping_copies(module, contiguous=True)
        order_overlapping_ops(module)
    fill_witnesses(module)
    for depth in range(_DEEPEST_NESTING + 1):
        ready, waiting = _innermost_requests(module)
        if not ready and not waiting:
            return
        if not ready and depth < _DEEPEST_NESTING and cut_false_circle(module, waiting):
            continue
        _answer_batches_within(module, ready)
        if not ready or depth == _DEEPEST_NESTING:
            reason = f"derivatives are nested without end, or more than {_DEEPEST_NESTING} deep"
            raise not_differentiable((waiting or ready)[0], reason)
        _resolve(module, ready)
        mark_singularities(module)
        if waiting and simplify_between:
            from silad.passes.simplify.pipeline import simplify

            simplify(module)


@dataclass(frozen=True)
class DifferentiationPass(ModulePass):
    """
    Generates derivatives. In SIL it fills differentiability witnesses and the derivative operands
    of `ad.differentiable_function` and `ad.linear_function`. Elsewhere it fills each `ad.witness`
    that names no derivative, and turns `ad.gradient`, `ad.jvp`, `ad.vjp`, `ad.forward` and
    `ad.pullback` into calls.
    """

    name = "differentiation"

    fold_extracts: bool = True
    """Whether an extract of a known SIL `differentiable_function` becomes that operand."""

    exported_only: bool = True
    """Whether SIL is to link with `_Differentiation`. If not, `sil-to-core` derives the library."""

    simplify_between: bool = False
    """Whether a derivative goes through `ad-simplify` before it is differentiated again."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_what_is_not_understood(op)
        lower_stablehlo(op)
        prepare(op)
        if any(nested.name.startswith("sil.") for nested in op.ops):
            from silad.passes.sil.differentiation.transform import differentiate_sil

            differentiate_sil(op, self.fold_extracts, self.exported_only)
        differentiate(op, simplify_between=self.simplify_between)
