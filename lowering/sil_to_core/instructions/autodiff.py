"""Making `@differentiable` function values and taking them apart."""

from ad_dialect import functions
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from silad.lowering.sil_to_core.differentiation.array_pullbacks import ArrayVJP
from silad.lowering.sil_to_core.differentiation.bundles import Bundle, BundlePart, is_derived
from silad.lowering.sil_to_core.instructions.calls import static_result
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.functions import Closure, NamedFunction
from silad.lowering.swift_base.emitters.registry import is_library_symbol
from silad.lowering.swift_base.model.values import Static, Value


def _is_reabstraction_thunk(function: Value) -> bool:
    static = function.static
    if static is None or not isinstance(static.head, NamedFunction):
        return False
    symbol = try_demangle(static.head.symbol)
    return symbol is not None and symbol.kind is SymbolKind.REABSTRACTION_THUNK


def _is_converted_derivative(function: Value) -> bool:
    """Whether this is a derived part of a bundle, inside thunks that only change its convention."""
    static = function.static
    if static is None:
        return False
    if isinstance(static.head, Closure):
        callee, *captures = static.parts
        is_conversion = _is_reabstraction_thunk(callee) and len(captures) == 1
        return is_conversion and _is_converted_derivative(captures[0])
    return isinstance(static.head, BundlePart) and is_derived(static.parts[0])


@lowers(functions.DifferentiableFunctionOp)
def differentiable_function(frame: Frame, op: functions.DifferentiableFunctionOp) -> Value:
    op.verify_placeholder()
    derivatives = [frame.value(derivative) for derivative in op.derivatives]
    if all(map(_is_converted_derivative, derivatives)):
        # Deriving the converted original comes to the same, without the thunks.
        while derivatives:
            if not frame.is_uncounted((derivative := derivatives.pop()).type):
                frame.b.destroy(derivative)
    head = Bundle(
        op.parameter_indices.data, op.result_indices.data, ("jvp", "vjp")[: len(derivatives)]
    )
    return static_result(frame, op, head, frame.value(op.original), *derivatives)


@lowers(functions.LinearFunctionOp)
def linear_function(frame: Frame, op: functions.LinearFunctionOp) -> Value:
    head = Bundle(op.parameter_indices.data, (0,), ("transpose",) if op.transpose else ())
    return static_result(frame, op, head, *map(frame.value, op.operands))


@lowers(functions.DifferentiableFunctionExtractOp, functions.LinearFunctionExtractOp)
def extract(frame: Frame, op: functions.Extraction) -> Value:
    bundle = frame.value(op.operand)
    if op.part.data != "original":
        return static_result(frame, op, BundlePart(op.part.data), bundle)
    static = bundle.static
    # A stored bundle can be called as it is.
    original = static.parts[0] if static and isinstance(static.head, Bundle) else bundle
    return original.as_type(frame.type(op.result.type))


@lowers(functions.DifferentiabilityWitnessFunctionOp)
def witness_function(frame: Frame, op: functions.DifferentiabilityWitnessFunctionOp) -> Value:
    symbol, kind = op.original.string_value(), op.part.data
    indices = op.parameter_indices, op.result_indices
    for witness in frame.b.program.source.witnesses.get(symbol, ()):
        derivative = {"jvp": witness.jvp, "vjp": witness.vjp}.get(kind)
        if derivative and (witness.parameter_indices, witness.result_indices) == indices:
            return static_result(frame, op, NamedFunction(derivative.string_value()))
    type = frame.type(op.original_type)
    original = Value(type, (Static(NamedFunction(symbol), type),))
    bundle = Static(Bundle(indices[0].data, indices[1].data), type, (original,))
    derived = static_result(frame, op, BundlePart(kind), Value(type, (bundle,)))
    head = kind == "vjp" and is_library_symbol(symbol) and ArrayVJP.of(symbol, indices[0].data)
    return static_result(frame, op, head, original, derived) if head else derived
