"""Rewrite patterns that turn requests for derivatives into calls."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import AnyFloat, FunctionType, MemRefType
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.requests import GradientOp, PullbackOp, RequestOp
from silad.passes.autodiff.derive.derivatives import Derivative, Derivatives
from silad.passes.autodiff.rules.buffers import copy_buffer, with_gaps


def _check_types(op: RequestOp, operands: Sequence[SSAValue], expected: FunctionType) -> None:
    actual = FunctionType.from_lists([value.type for value in operands], op.result_types)
    if actual != expected:
        raise compile_error(op, f"this derivative has type {expected}, not {actual}")


def call_operands(op: RequestOp) -> Sequence[SSAValue]:
    return (op.tape, op.record, *op.seeds) if isinstance(op, PullbackOp) else op.operands


def check_request(op: RequestOp, derivative: Derivative) -> None:
    """Refuses a request whose operands and results do not fit the derivative."""
    type = derivative.function.function_type
    if not isinstance(op, GradientOp):
        return _check_types(op, call_operands(op), type)
    # A VJP takes the arguments, a shadow for each chosen buffer, and one seed. It gives the
    # results, and an adjoint for each other chosen parameter.
    buffers = sum(isinstance(t, MemRefType) for t in op.result_types[1:])
    inputs = type.inputs.data[: len(type.inputs) - buffers - 1]
    adjoints = len(op.parameter_indices) - buffers
    has_one_result = op.result_indices == (0,) and len(type.outputs) - adjoints == 1
    if not has_one_result or not isinstance(type.outputs.data[0], AnyFloat):
        raise not_differentiable(op, "a gradient needs a function with one floating-point result")
    gradients = [type.inputs.data[index] for index in op.parameter_indices]
    _check_types(
        op, op.operands, FunctionType.from_lists(inputs, [type.outputs.data[0], *gradients])
    )


@dataclass(frozen=True)
class _RequestPattern(RewritePattern):
    derivatives: Derivatives
    ready: Container[RequestOp]
    """The requests of the present order. The walker also meets those that use their results."""


class CallDerivative(_RequestPattern):
    """Turns `ad.jvp`, `ad.vjp`, `ad.forward` and `ad.pullback` into a call of the derivative."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: RequestOp, rewriter: PatternRewriter, /) -> None:
        if op not in self.ready or isinstance(op, GradientOp):
            return
        name = self.derivatives.of(op).function.sym_name
        call = func.CallOp(name, call_operands(op), op.result_types)
        call.location = op.location
        rewriter.replace(op, call)


class CallGradient(_RequestPattern):
    """Turns `ad.gradient` into a call of the VJP, seeded with one, that changes no argument."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: GradientOp, rewriter: PatternRewriter, /) -> None:
        if op not in self.ready:
            return
        derivative, emit = self.derivatives.of(op), Emitter.before(op)
        copies = {i: copy_buffer(emit, op.arguments[i], None) for i in sorted(derivative.written)}
        for index, copy in copies.items():
            if isinstance(copy.owner, memref.ReinterpretCastOp) and derivative.program.reinterprets:
                original = with_gaps(emit, op.arguments[index])
                emit.insert(memref.CopyOp(original, with_gaps(emit, copy)))
        shadows = {
            index: derivative.program.new_shadow(op.arguments[index], emit, None)
            for index in op.parameter_indices
            if isinstance(op.arguments[index].type, MemRefType)
        }
        operands = [copies.get(index, value) for index, value in enumerate(op.arguments)]
        operands += [*shadows.values(), emit.constant(1, op.result_types[0])]
        function = derivative.function
        call = func.CallOp(function.sym_name, operands, function.function_type.outputs.data)
        results = iter(emit.insert(call).results)
        for copy in copies.values():
            emit.insert(memref.DeallocOp.get(copy))
        value = next(results)
        gradients = [shadows.get(index) or next(results) for index in op.parameter_indices]
        rewriter.replace(op, [], [value, *gradients])
