"""Patterns that give a differentiability witness the JVP or VJP that is in demand."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntAttr, StringAttr, SymbolRefAttr
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ad_dialect.errors import NotDifferentiableError
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.calls import PartialApplyOp
from sil_dialect.ops.control import CondFailOp
from sil_dialect.ops.literals import FunctionRefOp, IntegerLiteralOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.self_order import misplaces_gradients
from sil_dialect.text.rival_derivatives import rivalry
from sil_dialect.types import INT1
from silad.passes.rewriting import rewrite_ops
from silad.passes.sil.differentiation.context.config import LINEAR_MAP, Part, other_part
from silad.passes.sil.differentiation.context.state import Demand, clear_body
from silad.passes.sil.differentiation.context.witnesses import config_of, derivative_function_type
from silad.passes.sil.differentiation.linear.linearized_copy import linearized_copy
from silad.passes.sil.differentiation.linear.recording import Recording
from silad.passes.sil.differentiation.patterns.answering import answering_patterns
from silad.passes.sil.differentiation.patterns.calls import CallDerivativeOfCallee
from silad.passes.sil.differentiation.patterns.requests import (
    DerivativeRequest,
    Found,
    Goal,
    LinearMapRequest,
    TransformPattern,
)
from silad.passes.sil.differentiation.patterns.transposes import derive_from_other
from silad.passes.sil.editing.builder import FunctionFrame, function_type
from silad.passes.sil.editing.ownership_removal import remove_ownership


class _WitnessPattern(TransformPattern):
    """Meets the first demand on a witness. The walker comes back for the next."""

    def original_of(self, witness: DifferentiabilityWitnessOp) -> FuncOp:
        return self.state.functions[witness.original.string_value()]

    def registered(self, witness: DifferentiabilityWitnessOp, part: Part) -> FuncOp | None:
        """The derivative, if the witness came with it."""
        reference = witness.jvp if part == "jvp" else witness.vjp
        if reference is None or (witness, part) in self.state.generated:
            return None
        return self.state.functions[reference.string_value()]

    def take_demand(self, witness: DifferentiabilityWitnessOp, part: Part) -> Demand:
        original = self.original_of(witness)
        note = f"when differentiating '{readable_name(original.sym_name.data)}'"
        demand = Demand(original.location, note, self.state.unmet[witness].pop(part))
        if reason := rivalry([witness], self.state.functions):
            name = readable_name(original.sym_name.data)
            raise demand.error(original, f"cannot differentiate '{name}': {reason}")
        registered = (self.registered(witness, "jvp"), self.registered(witness, "vjp"))
        self.state.reach(filter(None, registered), demand)
        return demand

    def declare_derivative(
        self, witness: DifferentiabilityWitnessOp, part: Part, demand: Demand, has_ownership: bool
    ) -> FuncOp:
        """Enters a function without a body in the witness, under Swift's name for it."""
        state, original = self.state, self.original_of(witness)
        config = config_of(witness)
        indices = original.function_type, config.parameters, config.results, witness.signature
        name = state.mangler.derivative(part, original.sym_name.data, *indices)
        flags = ["ossa"] if has_ownership else []
        is_private = witness in state.created and "serialized" not in witness.flags
        if "serialized" in original.flags and not is_private:
            flags.insert(0, "serialized")
        type = derivative_function_type(state, witness, part, demand)
        function = state.create(name, type, witness.linkage.data, flags, original.location)
        state.set_property(witness, part, SymbolRefAttr(function.sym_name))
        state.generated.add((witness, part))
        state.demands[function] = demand
        return function


@dataclass
class MendPullback(TransformPattern):
    """Replaces the thunk by which swiftc misplaces the gradients of a mutating method."""

    witness: DifferentiabilityWitnessOp

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: PartialApplyOp, rewriter: PatternRewriter) -> None:
        if not misplaces_gradients(op):
            return
        original = self.state.functions[self.witness.original.string_value()]
        config, reference = config_of(self.witness), op.callee.owner
        assert isinstance(reference, FunctionRefOp)
        pullback = Found(op.arguments[0], config, original.function_type)
        request = LinearMapRequest(pullback, Goal("vjp", config), function_type(op.result))
        request.location = op.location
        rewriter.replace(op, request)
        rewriter.erase(reference)


class UseRegisteredDerivative(_WitnessPattern):
    """A derivative that the witness came with is used as it is, but for a faulty thunk."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DifferentiabilityWitnessOp, rewriter: PatternRewriter) -> None:
        state = self.state
        part = state.next_unmet(op)
        if part is None or (derivative := self.registered(op, part)) is None:
            return
        self.take_demand(op, part)
        if faulty := list(filter(misplaces_gradients, derivative.body.walk())):
            state.will_change(derivative)
            patterns = [MendPullback(state, op), *answering_patterns(state)]
            state.errors += rewrite_ops(faulty, patterns)
            remove_ownership(derivative, state.types)
        rewriter.notify_op_modified(op)


class TransposeRegisteredDerivative(_WitnessPattern):
    """Makes a JVP from a registered VJP or the reverse, since the body may mean something else."""

    def _make_trap(self, jvp: FuncOp, original: FuncOp) -> None:
        clear_body(jvp)
        b = FunctionFrame(jvp, self.state.types).entry
        name = readable_name(original.sym_name.data)
        message = f"'{name}' has no JVP: its pullback is not known to be linear"
        always = b.value(IntegerLiteralOp(type=INT1, value=IntAttr(-1)))
        b.add(CondFailOp(always, message=StringAttr(message)))

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DifferentiabilityWitnessOp, rewriter: PatternRewriter) -> None:
        state = self.state
        part = state.next_unmet(op)
        if part is None or (other := self.registered(op, other_part(part))) is None:
            return
        original, demand = self.original_of(op), self.take_demand(op, part)
        function = self.declare_derivative(op, part, demand, has_ownership=True)
        try:
            request = derive_from_other(
                state, function, other, original.function_type, config_of(op), part, demand
            )
            errors = rewrite_ops([request], answering_patterns(state))
        except NotDifferentiableError as error:
            errors = [error]
        if errors and part == "jvp" and state.only_parts is None:
            # A program that never uses this JVP must still compile.
            self._make_trap(function, original)
        elif errors:
            state.refuse(op, errors)
        rewriter.notify_op_modified(op)


class DifferentiateBody(_WitnessPattern):
    """Makes a JVP or VJP from a copy of the original, with a request at each active call."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DifferentiabilityWitnessOp, rewriter: PatternRewriter) -> None:
        state = self.state
        part = state.next_unmet(op)
        if part is None:
            return
        original, demand = self.original_of(op), self.take_demand(op, part)
        name, config = original.sym_name.data, config_of(op)
        function = self.declare_derivative(op, part, demand, original.has_ownership)
        if original.is_declaration:
            raise demand.error(op, f"'{readable_name(name)}' has no body to differentiate")
        if reason := state.erasure.anywhere:
            raise demand.error(original, f"cannot differentiate '{readable_name(name)}': {reason}")
        type = original.function_type.constrained(op.signature)
        lin = linearized_copy(state, original, function, type, config, demand)

        requests: list[DerivativeRequest] = []
        for call in lin.calls:
            note = "when differentiating this call"
            goal = Goal(part, call.config, note, call.op.generic_arguments)
            request = DerivativeRequest(call.op.callee, goal, target=None)
            requests.append(self.builder(call.op).add(request))
        # The linear map can be built only when all its callees' are known, hence a walk of its own.
        recording = Recording(lin, part)
        patterns = [CallDerivativeOfCallee(state, recording), *answering_patterns(state)]
        if errors := lin.errors + rewrite_ops(requests, patterns):
            state.refuse(op, errors)
            return

        indices = original.function_type, config.parameters, config.results, op.signature
        recording.finish(state.mangler.derivative(LINEAR_MAP[part], name, *indices))
        remove_ownership(function, state.types)
        state.reach([function], demand)
        rewriter.notify_op_modified(op)
