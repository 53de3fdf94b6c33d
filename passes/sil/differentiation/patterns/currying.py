"""
Closures that calls return, as curry thunks do. The callee is copied, and the copy returns the
closure in a bundle, whose derivatives are then found in the usual way.
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ad_dialect.functions import DifferentiableFunctionExtractOp, DifferentiableFunctionOp
from sil_dialect.ops.aggregates import DestructureTupleOp, TupleOp
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, EndBorrowOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.origins import origin_of, producing_call
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.patterns.requests import DerivativeRequest, TransformPattern
from silad.passes.sil.editing.builder import SILBuilder, function_type
from silad.passes.sil.editing.cloner import Cloner
from silad.passes.sil.editing.cursor import erase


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
    copy = state.thunks[callee, config] = state.create(
        name, type, "private", ["ossa"], callee.location
    )
    copy.region.add_block(Cloner(state.types, {}).blocks(callee.body))
    for exit in [op for op in copy.body.walk() if isinstance(op, ReturnOp)]:
        b = SILBuilder(exit, state.types)
        *values, closure = _returned_values(b, exit, len(type.direct_results))
        exit.operands = [b.pack([*values, b.value(DifferentiableFunctionOp(closure, *config))])]
    state.reach([copy], demand)
    return copy


class ThunkCurriedFunction(TransformPattern):
    """A closure that a call returns becomes the original of a bundle that a new thunk returns."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        closure = origin_of(self.state, op.original).value
        if function_type(closure).differentiability:
            return
        found = producing_call(self.state, closure)
        if found is None:
            return
        call, callee = found
        b = self.builder(call)
        thunk = _bundling_copy(self.state, callee, op.goal.config, self.demand(op))
        *values, bundle = b.call(b.reference(thunk), call.arguments, call.generic_arguments)
        borrowed = b.value(BeginBorrowOp(bundle))
        original = DifferentiableFunctionExtractOp(borrowed, "original", function_type(closure))
        values.append(b.copy(b.value(original)))
        b.add(EndBorrowOp(borrowed))
        b.destroy(bundle)
        if isinstance(closure.owner, DestructureTupleOp):
            rewriter.replace(closure.owner, [], values)
            rewriter.erase(call)
        else:
            rewriter.replace(call, [], values[-1:])
        rewriter.notify_op_modified(op)
