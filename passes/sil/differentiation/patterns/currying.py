"""
Closures that calls return, as curry thunks do. The callee is copied, and the copy returns the
closure in a bundle, whose derivatives are then found in the usual way.
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ad_dialect.functions import DifferentiableFunctionExtractOp, DifferentiableFunctionOp
from sil_dialect.ops.aggregates import DestructureTupleOp, TupleExtractOp, TupleOp
from sil_dialect.ops.calls import ApplyOp, TryApplyOp
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.lifetimes import ArgumentOp, BeginBorrowOp, EndBorrowOp, add_argument
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.origins import origin_of, producing_call
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.patterns.requests import DerivativeRequest, TransformPattern
from silad.passes.sil.editing.builder import SILBuilder, function_type, generic_properties
from silad.passes.sil.editing.cloner import Cloner
from silad.passes.sil.editing.cursor import erase, start_of


def _returned_values(b: SILBuilder, exit: ReturnOp, count: int) -> list[SSAValue]:
    """Takes them away from the `return`, with their definitions in plain view if they can be."""
    returned = exit.operand
    if count < 2 or not isinstance(op := returned.owner, TupleOp) or not returned.has_one_use():
        return b.unpack(returned, count)
    values, exit.operands = list(op.elements), []
    erase(op)
    return values


def _bundling_copy(state: TransformState, callee: FuncOp, config: Config, demand: Demand) -> FuncOp:
    """A copy of the callee that returns its closure in a `differentiable_function`."""
    if known := state.thunks.get((callee, config)):
        return known
    resolve_initialization(callee)
    type = replace(
        state.types.body_type(callee.function_type), signature=callee.function_type.signature
    )
    *others, last = type.results
    assert isinstance(last.type, FunctionType)
    type = replace(type, results=(*others, replace(last, type=last.type.bundled(False, *config))))
    parameters = "_".join(map(str, config.parameters))
    results = "_".join(map(str, config.results))
    name = f"AD__{callee.sym_name.data}__differentiable_curry_thunk_src_{results}_wrt_{parameters}"
    copy = state.create(name, type, "private", callee.ownership_flags, callee.location)
    state.thunks[callee, config] = copy
    copy.region.add_block(Cloner(state.types, {}).blocks(callee.body))
    for exit in [op for op in copy.body.walk() if isinstance(op, ReturnOp)]:
        b = SILBuilder(exit, state.types)
        *values, closure = _returned_values(b, exit, len(type.direct_results))
        exit.operands = [b.pack([*values, b.value(DifferentiableFunctionOp(closure, *config))])]
    state.reach([copy], demand)
    return copy


class ThunkCurriedFunction(TransformPattern):
    """A closure that a call returns becomes the original of a bundle that a new thunk returns."""

    def _call_instead(
        self, call: ApplyOp | TryApplyOp, thunk: FuncOp
    ) -> tuple[SILBuilder, list[SSAValue]]:
        """Where the thunk has returned, and its results."""
        b, generics = self.builder(call), call.generic_arguments
        callee = b.reference(thunk)
        if isinstance(call, ApplyOp):
            return b, b.call(callee, call.arguments, generics)
        targets, type = list(call.successors), b.types.instantiate(thunk.function_type, generics)
        b.add(
            TryApplyOp(callee, call.arguments, successors=targets, **generic_properties(generics))
        )
        for user in [use.operation for use in call.normal.args[0].uses]:
            if isinstance(user, ArgumentOp):
                erase(user)
        returned = add_argument(call.normal, type.return_type, OwnershipKind.OWNED)
        b = self.builder(start_of(call.normal).anchor)
        return b, b.unpack(returned, len(type.direct_results))

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        closure = origin_of(self.state, op.original).value
        if function_type(closure).differentiability:
            return
        found = producing_call(self.state, closure)
        if found is None:
            return
        call, callee = found
        thunk = _bundling_copy(self.state, callee, op.goal.config, self.demand(op))
        b, (*values, bundle) = self._call_instead(call, thunk)
        borrowed = b.value(BeginBorrowOp(bundle))
        original = DifferentiableFunctionExtractOp(borrowed, "original", function_type(closure))
        values.append(b.copy(b.value(original)))
        b.add(EndBorrowOp(borrowed))
        b.destroy(bundle)
        if isinstance(closure.owner, DestructureTupleOp):
            rewriter.replace(closure.owner, [], values)
        else:
            if isinstance(closure.owner, TupleExtractOp):
                closure.owner.operand.replace_all_uses_with(b.pack(values))
            closure.replace_all_uses_with(values[-1])
        if isinstance(call, TryApplyOp):
            rewriter.erase_block_argument(call.normal.args[0])
        rewriter.erase(call)
        rewriter.notify_op_modified(op)
