"""Calls: to the derivative of the callee's body, to a registered derivative, or to neither."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import not_differentiable, with_notes
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.errors import NotDifferentiableError
from ad_dialect.requests import OFF_MANIFOLD, ON_MANIFOLD, OPAQUE, WitnessOp
from ad_dialect.segments import SEGMENT
from silad.passes.analysis.channels import append_operands, append_results
from silad.passes.analysis.symbols import Symbols, display_name
from silad.passes.autodiff.derive import registered
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, CallSite, Everything, Facts
from silad.passes.autodiff.engine.interfaces import OpRule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.scf.structured import tangent_types, travels_beside

if TYPE_CHECKING:
    from silad.passes.autodiff.checkpoints.plan import Checkpoints

_LONGEST_CHAIN = 20
"""Of callers, in the notes under an error."""

_REVERSE_OVER_SEGMENTS = (
    "cannot checkpoint this: its derivative is differentiated again in reverse mode;"
    " take the outer derivative in forward mode"
)


def active_results(body: Body, activity: Activity) -> list[int]:
    """The results that have a tangent."""
    (returned,) = body.returns
    return [
        index
        for index, (value, result) in enumerate(zip(returned, body.results))
        if activity.is_active(result) and activity.rules.value(value.type) is not None
    ]


def results_with_tangent_or_shadow(body: Body, lin: Linearizer) -> list[int]:
    """The results that a derived function returns a tangent or shadow for."""
    tangents = () if lin.reverse else active_results(body, lin.activity)
    (returned,) = body.returns
    return [i for i, v in enumerate(returned) if i in tangents or lin.activity.has_companion(v)]


class Calls(OpRule[func.CallOp]):
    """
    A derived callee takes its own parameters, then their tangents or shadows, then a tape. It gives
    its results, then their tangents or shadows, then in reverse mode its record.
    """

    is_linear = True

    def __init__(self, symbols: Symbols, copy: Callable[[func.FuncOp], func.FuncOp], suffix: str):
        self._symbols, self._copy, self._suffix = symbols, copy, suffix
        self._copies: dict[str, func.FuncOp] = {}
        self._callees: dict[Operation, func.FuncOp] = {}
        self._witnesses: dict[Operation, WitnessOp | None] = {}
        self._registered = registered.RegisteredCalls(symbols)
        self._first_call: dict[Body, CallSite] = {}
        self.names: dict[Body, tuple[str, str]] = {}
        """The callees to derive, with the names of their derivative and their pullback."""
        self.needed: list[Body] = []
        self.passes_tape = True
        self.is_transposing = False
        """Then only a registered transpose stands in for a body: no pullback need agree with it."""
        self.checkpoints: Checkpoints | None = None

    def add_function(self, function: func.FuncOp) -> None:
        """One that exists only as a working copy."""
        self._symbols.functions[function.sym_name.data] = function
        self._copies[function.sym_name.data] = function

    def calls_to_derive(self, facts: Facts) -> list[Operation]:
        """Those that must be derived even if they are not active."""
        if self.checkpoints is not None:
            return [*self.checkpoints.segments, *self.checkpoints.new_calls]
        if self._suffix != "jvp":
            return []
        # Both runs of a segment must be of the same code, and the second gives nothing.
        return [op for op in facts.calls if SEGMENT in self._callees[op].attributes]

    def _usable_witnesses(self, name: str) -> list[WitnessOp]:
        return [w for w in self._symbols.witnesses[name] if w.transpose or not self.is_transposing]

    def describe(self, op: func.CallOp, facts: Facts) -> None:
        name = op.callee.string_value()
        callee = self._callees[op] = self._symbols.function(name, op)
        if name in self._symbols.witnesses and op not in self._witnesses:
            self._witnesses[op] = next(iter(self._usable_witnesses(name)), None)
        if self._witnesses.get(op) is not None:
            registered.describe(op, facts)
        elif callee.is_declaration or OPAQUE in callee.attributes:
            facts.assume_the_worst(op)
        else:
            if name not in self._copies:
                self._copies[name] = self._copy(callee)
            facts.calls_body(self._copies[name].body, op.operands)

    def choose_witnesses(self, activity: Activity) -> bool:
        """Takes the smallest that covers each call. Tells whether some call has to do without."""
        changed = False
        calls = self._witnesses.items()
        used = {op: witness for op, witness in calls if witness and activity.needs_linearizing(op)}
        leaves_manifold = any(OFF_MANIFOLD in witness.attributes for witness in used.values())
        for op in used:
            differentiable = activity.rules.is_differentiable
            varied = {
                index
                for index, value in enumerate(op.operands)
                if differentiable(value.type) and activity.is_varied(Everything(value))
            }
            useful = {
                index
                for index, value in enumerate(op.results)
                if differentiable(value.type) and activity.is_useful(Everything(value))
            }
            covering = [
                witness
                for witness in self._usable_witnesses(self._callees[op].sym_name.data)
                if varied <= set(witness.parameter_indices)
                and useful <= set(witness.result_indices)
                and not (leaves_manifold and ON_MANIFOLD in witness.attributes)
            ]
            self._witnesses[op] = min(covering, key=self._preference, default=None)
            changed |= not covering
        return changed

    def _preference(self, witness: WitnessOp) -> tuple[bool, int]:
        """Least for one that has the wanted mode, and among those for the smallest."""
        has_mode = witness.jvp if self._suffix == "jvp" else (witness.vjp or witness.pullback)
        return not has_mode, len(witness.parameter_indices)

    def linearize(self, op: func.CallOp, lin: Linearizer) -> None:
        callee = self._callees[op]
        if (witness := self._witnesses.get(op)) is not None:
            self._registered.linearize(op, callee, witness, lin)
        elif lin.reverse and SEGMENT in callee.attributes:
            raise not_differentiable(op, _REVERSE_OVER_SEGMENTS)
        elif (call := lin.activity.facts.calls.get(op)) is not None:
            self._call_derivative(op, call, lin)
        elif op in self._witnesses and self.is_transposing:
            lin.refuse(op, f"'{display_name(callee)}' is not known to be linear")
        elif op in self._witnesses:
            lin.refuse(op, f"no registered derivative of '{display_name(callee)}' covers this call")
        elif callee.is_declaration:
            lin.refuse(op, f"'{display_name(callee)}' has no body and no registered derivative")
        elif isinstance(reason := callee.attributes.get(OPAQUE), StringAttr):
            lin.refuse(op, f"cannot differentiate '{display_name(callee)}': {reason.data}")
        else:
            lin.refuse(op, f"'{display_name(callee)}' is opaque to differentiation")

    def _call_derivative(self, op: func.CallOp, call: CallSite, lin: Linearizer) -> None:
        body, before = call.callee, Emitter.before(op)
        if body not in self.names:
            stem, fresh = self._callees[op].sym_name.data, self._symbols.fresh
            self.names[body] = fresh(f"{stem}_{self._suffix}"), fresh(f"{stem}_pullback")
            self.needed.append(body)
            self._first_call[body] = call
        op.callee = SymbolRefAttr(self.names[body][0])
        pairs = list(zip(call.arguments, body.parameters))
        append_operands(op, [lin.tangent(a, before) for a, p in pairs if travels_beside(lin, p)])
        append_operands(op, [lin.shadow_tape] if self.passes_tape else [])
        results = [op.results[index] for index in results_with_tangent_or_shadow(body, lin)]
        for result, tangent in zip(results, append_results(op, tangent_types(lin, results))):
            lin.set_tangent(result, tangent)
        if lin.reverse:
            (record,) = append_results(op, [INDEX])
            inputs = [a for a, p in pairs if lin.activity.has_tangent(p)]
            checkpoints = self.checkpoints
            if checkpoints is None or (segment := checkpoints.segments.get(op)) is None:
                return lin.in_reverse(lambda tr: self._call_pullback(call, record, inputs, tr))
            position = segment.surround(call, record, lin, checkpoints.writes)

            def pull_back(tr: Transposer) -> None:
                with segment.run_again(call, position, tr) as latest_record:
                    self._call_pullback(call, latest_record, inputs, tr)

            lin.in_reverse(pull_back)

    def lent_parameters(self, body: Body) -> Sequence[int]:
        """Those that a pullback takes after its seeds, rather than from the tape."""
        return () if self.checkpoints is None else self.checkpoints.lent_parameters(body)

    def _call_pullback(
        self, call: CallSite, record: SSAValue, inputs: Sequence[SSAValue], tr: Transposer
    ) -> None:
        active = active_results(call.callee, tr.lin.activity)
        seeds = [tr.take_or_zero(call.op.results[index]) for index in active]
        lent = (call.arguments[index] for index in self.lent_parameters(call.callee))
        operands = [tr.lin.shadow_tape, record, *seeds, *lent]
        pullback = func.CallOp(self.names[call.callee][1], operands, tangent_types(tr, inputs))
        for value, adjoint in zip(inputs, tr.emit.insert(pullback).results):
            tr.accumulate(value, adjoint)

    def with_callers(
        self, error: NotDifferentiableError, body: Body, request: Operation
    ) -> NotDifferentiableError:
        notes: list[tuple[Operation, str]] = []
        while (call := self._first_call.get(body)) is not None and len(notes) < _LONGEST_CHAIN:
            notes.append((call.op, f"in '{display_name(self._callees[call.op])}', called here"))
            body = call.caller
        return with_notes(error, [*notes, (request, "the derivative was asked for here")])
