"""Patterns that complete `differentiable_function` and `linear_function`, and find transposes."""

from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ad_dialect.functions import (
    DifferentiabilityWitnessFunctionOp,
    DifferentiableFunctionOp,
    LinearFunctionOp,
)
from sil_dialect.ops.lifetimes import BeginBorrowOp, DestroyValueOp, EndBorrowOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.ownership.kinds import Kinds
from sil_dialect.types.values import type_of
from silad.passes.sil.closures import SAME_CLOSURE
from silad.passes.sil.differentiation.context.config import Config, Part
from silad.passes.sil.differentiation.context.state import Demand
from silad.passes.sil.differentiation.context.witnesses import derivative_type_in
from silad.passes.sil.differentiation.patterns.conversions import as_noescape
from silad.passes.sil.differentiation.patterns.requests import (
    DerivativeRequest,
    Goal,
    TransformPattern,
)
from silad.passes.sil.differentiation.patterns.transposes import (
    derived_transpose,
    require_transposable,
    transpose_function,
)
from silad.passes.sil.editing.builder import function_type
from silad.passes.sil.editing.counts import count_new_part
from silad.passes.sil.editing.lifetimes import after_last_uses

Bundle = DifferentiableFunctionOp | LinearFunctionOp


def is_incomplete(op: Operation) -> bool:
    if isinstance(op, DifferentiabilityWitnessFunctionOp):
        return op.part.data == "transpose"
    return isinstance(op, Bundle) and len(op.operands) == 1


@dataclass
class _Completion(TransformPattern):
    function: FuncOp

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds(self.function)

    def demand_for(self, op: Bundle, note: str) -> Demand:
        return Demand(op.location, note, self.state.demands[self.function])

    def complete(self, op: Bundle, parts: list[SSAValue], rewriter: PatternRewriter) -> None:
        is_borrowed = self._kinds[op.original] is OwnershipKind.GUARANTEED
        op.operands = [op.original, *parts]
        if not self.function.has_ownership:
            names = ("jvp", "vjp") if isinstance(op, DifferentiableFunctionOp) else ("transpose",)
            for name, part in zip(names, parts):
                count_new_part(op.result, name, part, self.function, self.state.types)
        elif is_borrowed and not self.state.types.is_trivial(type_of(op.result)):
            self._lend(op)
        rewriter.notify_op_modified(op)

    def _lend(self, op: Bundle) -> None:
        """With new derivatives the bundle is owned, where its users expect a borrowed one."""
        users = [use.operation for use in op.result.uses]
        for user in users:
            values = (*user.results, *(a for block in user.successors for a in block.args))
            lent = (value for value in values if self._kinds[value] is OwnershipKind.GUARANTEED)
            users += [use.operation for value in lent for use in value.uses]
        op.operands[0] = self.builder(op).copy(op.original)
        assert op.next_op is not None
        borrow = self.builder(op.next_op).add(BeginBorrowOp(op.result))
        op.result.replace_uses_with_if(borrow.result, lambda use: use.operation is not borrow)
        for place in after_last_uses(borrow, users):
            place.add(EndBorrowOp(borrow.result))
            place.add(DestroyValueOp(op.result))


class CompleteDifferentiableFunction(_Completion):
    """Gives a `differentiable_function` without derivatives a request for each of them."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DifferentiableFunctionOp, rewriter: PatternRewriter) -> None:
        if op.derivatives:
            op.verify_placeholder()
            return
        demand = self.demand_for(op, "when making this function differentiable")
        config = Config(op.parameter_indices.data, op.result_indices.data)

        def request(part: Part, following: Operation) -> DerivativeRequest:
            target = derivative_type_in(op, function_type(op.original), part, config, demand)
            made = DerivativeRequest(op.original, Goal(part, config, demand.note), target)
            made.location = op.location
            return rewriter.insert(made, InsertPoint.before(following))

        # The walker takes the latest insertion first.
        vjp = request("vjp", op)
        jvp = request("jvp", vjp)
        self.complete(op, [*jvp.results, *vjp.results], rewriter)


class CompleteLinearFunction(_Completion):
    """Gives a `linear_function` without a transpose one that applies a requested pullback."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: LinearFunctionOp, rewriter: PatternRewriter) -> None:
        if op.transpose is not None:
            return
        demand = self.demand_for(op, "when making this function linear")
        state, b = self.state, self.builder(op)
        original, parameters = function_type(op.original), op.parameter_indices.data
        require_transposable(state, original, parameters, op, demand)
        target = derivative_type_in(op, original, "transpose", Config(parameters, (0,)), demand)
        source = op.original
        while isinstance(source.owner, SAME_CLOSURE):
            source = source.owner.operands[0]
        if function_type(source).is_thick or target.noescape:
            transpose, request = derived_transpose(state, op, target, demand)
            rewriter.notify_op_modified(request)
            transpose = as_noescape(b, transpose, target) if target.noescape else transpose
        else:
            # Nothing destroys a bundle of functions that have no context, so it must get none.
            transpose = self._thin_transpose(op, source, demand)
            transpose = b.convert(b.thicken(transpose), target) if target.is_thick else transpose
        self.complete(op, [transpose], rewriter)

    def _thin_transpose(self, op: LinearFunctionOp, function: SSAValue, demand: Demand) -> SSAValue:
        if not isinstance(reference := function.owner, FunctionRefOp):
            raise demand.error(op, "a thin function has a transpose only as a 'function_ref'")
        original = self.state.functions[reference.callee.string_value()]
        config = Config(op.parameter_indices.data, (0,))
        type = derivative_type_in(op, original.function_type, "transpose", config, demand)
        made = transpose_function(self.state, original, config.parameters, type, demand)
        return self.builder(op).reference(made)


class ReferenceTranspose(_Completion):
    """A witness holds no transpose, so a lookup of one becomes a reference to a new function."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: DifferentiabilityWitnessFunctionOp, rewriter: PatternRewriter
    ) -> None:
        if op.part.data != "transpose":
            return
        state = self.state
        demand = Demand(op.location, "when transposing this function", state.demands[self.function])
        original, parameters = (
            state.functions[op.original.string_value()],
            op.parameter_indices.data,
        )
        type = original.function_type.constrained(op.signature)
        require_transposable(state, type, parameters, op, demand)
        transpose = transpose_function(
            state, original, parameters, function_type(op.result), demand
        )
        rewriter.replace(op, [], [self.builder(op).reference(transpose)])
