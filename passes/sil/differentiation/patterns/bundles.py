"""Patterns that complete `differentiable_function` and `linear_function`."""

from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ad_dialect.functions import DifferentiableFunctionOp, LinearFunctionOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, DestroyValueOp, EndBorrowOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.ownership.kinds import Kinds
from sil_dialect.types.values import type_of
from silad.passes.sil.differentiation.context.config import Config, Part
from silad.passes.sil.differentiation.context.state import Demand
from silad.passes.sil.differentiation.context.witnesses import derivative_type_in
from silad.passes.sil.differentiation.patterns.requests import (
    DerivativeRequest,
    Goal,
    TransformPattern,
)
from silad.passes.sil.differentiation.patterns.transposes import transposing_closure
from silad.passes.sil.editing.builder import function_type
from silad.passes.sil.editing.lifetimes import after_last_uses

Bundle = DifferentiableFunctionOp | LinearFunctionOp


def is_incomplete_bundle(op: Operation) -> bool:
    return isinstance(op, Bundle) and len(op.operands) == 1


@dataclass
class _Completion(TransformPattern):
    function: FuncOp

    @cached_property
    def _kinds(self) -> Kinds:
        return Kinds(self.function)

    def demand_for(self, op: Bundle, note: str) -> Demand:
        outer = self.state.demands[self.function]
        if not self.function.has_ownership:
            raise outer.error(op, "bundles are completed only in [ossa] functions")
        return Demand(op.location, note, outer)

    def complete(self, op: Bundle, parts: list[SSAValue], rewriter: PatternRewriter) -> None:
        is_borrowed = self._kinds[op.original] is OwnershipKind.GUARANTEED
        op.operands = [op.original, *parts]
        if is_borrowed and not self.state.types.is_trivial(type_of(op.result)):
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
        original, config = function_type(op.original), Config(op.parameter_indices.data, (0,))
        target = derivative_type_in(op, original, "transpose", config, demand)
        if not target.is_thick or target.noescape:
            raise demand.error(op, "only the transpose of an escaping closure can be derived")
        layout = config.layout(original, "vjp")
        transpose, request = transposing_closure(
            self.state, self.builder(op), op.original, config, target, layout, demand
        )
        rewriter.notify_op_modified(request)
        self.complete(op, [transpose], rewriter)
