"""The pattern that turns an active call into a call of the callee's derivative."""

from dataclasses import dataclass, replace

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from sil_dialect.ops.calls import ApplyOp, CallInstruction, TryApplyOp
from sil_dialect.ops.casts import ConvertFunctionOp
from sil_dialect.ops.lifetimes import ArgumentOp, add_argument
from sil_dialect.ops.traits import OwnershipKind
from sil_dialect.types import OpenedType
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.differentiation.context.conventions import same_conventions
from silad.passes.sil.differentiation.context.witnesses import derivative_type_in
from silad.passes.sil.differentiation.linear.recording import Recording
from silad.passes.sil.differentiation.linear.stored_maps import StoredMaps
from silad.passes.sil.differentiation.patterns.requests import (
    ConversionRequest,
    Found,
    Goal,
    LinearMapRequest,
    TransformPattern,
)
from silad.passes.sil.editing.builder import SILBuilder, function_type, generic_properties
from silad.passes.sil.editing.cursor import start_of


@dataclass
class CallDerivativeOfCallee(TransformPattern):
    """Calls the derivative that was found for an active call, and records its linear map."""

    recording: Recording

    def _callable(self, op: ConversionRequest, rewriter: PatternRewriter) -> Found:
        """A derivative that takes the call's arguments. It may cover more than is wanted."""
        call, goal, types = op.call, op.goal, self.state.types
        without_linear_map = replace(op.source, results=op.source.results[:-1])
        lacks_error = isinstance(call, TryApplyOp) and op.source.error is None
        if same_conventions(types, without_linear_map, call.callee_type) and not lacks_error:
            return op.found
        called = replace(
            call.instantiated_type(types), representation="callee_guaranteed", noescape=False
        )
        target = derivative_type_in(op, called, goal.part, goal.config, self.demand(op))
        conversion = ConversionRequest(op.found, op.original, goal, target)
        conversion.location = op.location
        return Found(rewriter.insert(conversion).results[0], goal.config, called)

    def _call(
        self, call: CallInstruction, derivative: SSAValue
    ) -> tuple[CallInstruction, FunctionType]:
        """A call like the given one, and the type of its callee."""
        generics = call.generic_arguments if function_type(derivative).signature else ()
        type = self.state.types.instantiate(function_type(derivative), generics)
        new_call = call.__class__(
            derivative,
            call.arguments,
            call.type_operands,
            type=type.return_type if isinstance(call, ApplyOp) else None,
            flags=call.flags,
            successors=list(call.successors),
            **generic_properties(generics),
        )
        return self.builder(call).add(new_call), type

    def _take_linear_map(
        self, b: SILBuilder, returned: SSAValue, type: FunctionType, original_result: SSAValue
    ) -> SSAValue:
        """Splits it off what the derivative returns. The rest replaces the original's result."""
        *results, linear_map = b.unpack(returned, len(type.direct_results))
        original_result.replace_all_uses_with(b.pack(results))
        return linear_map

    def _as_stored(
        self, b: SILBuilder, linear_map: Found, goal: Goal, rewriter: PatternRewriter
    ) -> SSAValue:
        """The linear map under the convention of the property that is to hold it."""
        source = function_type(linear_map.value)
        stored = StoredMaps(b.types).lowered_type(source)
        if same_conventions(b.types, source, stored):
            return b.convert(linear_map.value, stored)
        whole = goal._replace(config=linear_map.config)
        request = LinearMapRequest(linear_map, whole, b.types.instantiate(stored))
        request.location = b.anchor.location
        rewriter.insert(request, InsertPoint.before(b.anchor))
        # The record needs a value that outlives the request.
        return b.value(ConvertFunctionOp(request.result, type=stored))

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is not None or op.unbound.data:
            return
        call, derivative = op.call, self._callable(op, rewriter)
        new_call, type = self._call(call, derivative.value)
        if isinstance(call, TryApplyOp):
            original_result = call.normal.args[0]
            returned = add_argument(call.normal, type.return_type, OwnershipKind.OWNED)
            for user in [use.operation for use in original_result.uses]:
                if isinstance(user, ArgumentOp):
                    rewriter.erase(user)
            self.builder(start_of(call.error).anchor).destroy(derivative.value)
            b = self.builder(start_of(call.normal).anchor)
        else:
            original_result, returned = call.results[0], new_call.results[0]
            b = self.builder(call)
        b.destroy(derivative.value)
        linear_map = self._take_linear_map(b, returned, type, original_result)
        if any(isinstance(part, OpenedType) for part in function_type(linear_map).walk()):
            raise self.demand(op).error(
                call, "the tangent of an opened existential cannot be recorded"
            )
        layout = derivative.config.layout(derivative.original, op.goal.part)
        stored = self._as_stored(b, derivative._replace(value=linear_map), op.goal, rewriter)
        self.recording.add(call, stored, layout)
        if isinstance(call, TryApplyOp):
            rewriter.erase_block_argument(call.normal.args[0])
        rewriter.erase(call)
        rewriter.erase(op)
