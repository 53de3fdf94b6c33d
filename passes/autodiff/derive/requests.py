"""Rewrite patterns that turn requests for derivatives into calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import AnyFloat, FunctionType, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.requests import LINEAR, GradientOp, JVPOp, PullbackOp, RequestOp, VJPOp
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.forward_mode import derive_jvp
from silad.passes.autodiff.derive.program import Configuration, Derivation
from silad.passes.autodiff.derive.reverse_mode import derive_split, derive_vjp
from silad.passes.autodiff.derive.shared_arguments import (
    Pair,
    pairs_to_keep_apart,
    refuse_views_of_one_buffer,
)
from silad.passes.autodiff.rules.builtin import copy_buffer, with_gaps


@dataclass(frozen=True)
class Derivative:
    function: func.FuncOp
    written: frozenset[int]
    """The memref parameters of the original that it may write."""
    program: Derivation

    def apart(self, op: RequestOp) -> list[Pair]:
        """The buffers of a request that must not overlap. Refuses those that plainly may."""
        pairs = list(pairs_to_keep_apart(op, self.program, self.written))
        for pair in pairs:
            refuse_views_of_one_buffer(op, pair)
        return pairs


@dataclass
class Derivatives:
    """Derives each configuration once."""

    symbols: Symbols
    _known: dict[object, tuple[Derivation, frozenset[int], Sequence[func.FuncOp]]] = field(
        default_factory=dict[object, tuple[Derivation, frozenset[int], Sequence[func.FuncOp]]]
    )

    def of(self, op: RequestOp) -> Derivative:
        distinct = isinstance(op, VJPOp) and op.distinct is not None
        chosen = Configuration(
            op.function_name,
            op.parameter_indices,
            op.result_indices,
            distinct,
            LINEAR in op.attributes,
        )
        match op:
            case JVPOp():
                mode = op.width.value.data, bool(op.tapes)
            case VJPOp() | GradientOp():
                mode = isinstance(op, VJPOp) and op.tape is not None
            case _:
                mode = None
        if (chosen, mode) not in self._known:
            self._known[chosen, mode] = self._derive(op, chosen, mode)
        program, written, functions = self._known[chosen, mode]
        return Derivative(functions[isinstance(op, PullbackOp)], written, program)

    def _derive(
        self, op: RequestOp, chosen: Configuration, mode: tuple[int, bool] | bool | None
    ) -> tuple[Derivation, frozenset[int], Sequence[func.FuncOp]]:
        program = Derivation(self.symbols, chosen, op, reverse=not isinstance(mode, tuple))
        types = program.original.function_type
        written = frozenset(
            index
            for index, parameter in enumerate(program.parameters)
            if isinstance(parameter.type, MemRefType) and program.writes(parameter)
        )
        chosen_types = [types.outputs.data[index] for index in chosen.of]
        if isinstance(mode, bool) and any(map(program.rules.reference, chosen_types)):
            reason = "a result in memory needs `ad.forward` and `ad.pullback`"
            raise not_differentiable(op, reason)
        chosen_types += [types.inputs.data[index] for index in chosen.wrt]
        has_tape = mode is None or (mode[1] if isinstance(mode, tuple) else mode)
        if rt.ref in chosen_types and not has_tape:
            raise compile_error(op, "the shadows of objects are on a tape, and this has none")
        if isinstance(mode, tuple):
            return program, written, [derive_jvp(program, *mode)]
        functions = derive_split(program) if mode is None else [derive_vjp(program, mode)]
        return program, written, functions


def _check_types(op: RequestOp, operands: Sequence[SSAValue], expected: FunctionType) -> None:
    actual = FunctionType.from_lists([value.type for value in operands], op.result_types)
    if actual != expected:
        raise compile_error(op, f"this derivative has type {expected}, not {actual}")


def call_operands(op: RequestOp) -> Sequence[SSAValue]:
    return (op.tape, op.record, *op.seeds) if isinstance(op, PullbackOp) else op.operands


def check_request(op: RequestOp, derivative: Derivative) -> None:
    type = derivative.function.function_type
    if not isinstance(op, GradientOp):
        return _check_types(op, call_operands(op), type)
    buffers = sum(isinstance(t, MemRefType) for t in op.result_types[1:])
    inputs = type.inputs.data[: len(type.inputs) - buffers - 1]
    values = len(type.outputs) - (len(op.parameter_indices) - buffers)
    if op.result_indices != (0,) or values != 1 or not isinstance(type.outputs.data[0], AnyFloat):
        raise not_differentiable(op, "a gradient needs a function with one floating-point result")
    gradients = [type.inputs.data[index] for index in op.parameter_indices]
    _check_types(
        op, op.operands, FunctionType.from_lists(inputs, [type.outputs.data[0], *gradients])
    )


@dataclass(frozen=True)
class CallDerivative(RewritePattern):
    derivatives: Derivatives

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, RequestOp) and not isinstance(op, GradientOp):
            name = self.derivatives.of(op).function.sym_name
            call = func.CallOp(name, call_operands(op), op.result_types)
            call.location = op.location
            rewriter.replace(op, call)


@dataclass(frozen=True)
class CallGradient(RewritePattern):
    """Seeds with one, makes the shadows, and protects the arguments."""

    derivatives: Derivatives

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, GradientOp):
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
