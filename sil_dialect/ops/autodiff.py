"""How the `ad` dialect's function bundles behave as SIL instructions."""

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation

from ad_dialect import functions
from ad_dialect.functions import Derivative
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import FORWARDS, PROJECTS, READS
from sil_dialect.types import SwiftType
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import expect, type_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.derivatives import derivative_type

functions.DifferentiableFunctionOp.traits.add_trait(FORWARDS)
functions.LinearFunctionOp.traits.add_trait(FORWARDS)
functions.DifferentiableFunctionExtractOp.traits.add_trait(PROJECTS)
functions.LinearFunctionExtractOp.traits.add_trait(PROJECTS)
functions.DifferentiabilityWitnessFunctionOp.traits.add_trait(READS)

_INDICES = "{indices:parameter_indices} {indices:result_indices}"
_EXTRACT = "{choice:part} %operand(? as $result?)"

SYNTAX: dict[type[IRDLOperation], str] = {
    functions.DifferentiableFunctionOp: _INDICES + " %original(? with_derivative {%derivatives}?)",
    functions.LinearFunctionOp: (
        "{indices:parameter_indices} %original(? with_transpose %transpose?)"
    ),
    functions.DifferentiableFunctionExtractOp: _EXTRACT,
    functions.LinearFunctionExtractOp: _EXTRACT,
    functions.DifferentiabilityWitnessFunctionOp: "{choice:part} {choice:kind} "
    + _INDICES
    + " {signature} @original : $original_type(? as $result?)",
}


def infer(op: Operation, scope: Operation) -> Attribute:
    """The result type of one of these ops, which is to go into the function `scope`."""
    if isinstance(op, functions.Extraction):
        return op.part_type(op.operand.type, op.part.data, scope)
    if isinstance(op, functions.DifferentiabilityWitnessFunctionOp):
        return op.expected_type(scope)
    original = expect(type_of(op.operands[0]), FunctionType, "a function")
    if isinstance(op, functions.DifferentiableFunctionOp):
        return original.bundled(False, op.parameter_indices.data, op.result_indices.data)
    assert isinstance(op, functions.LinearFunctionOp)
    return original.bundled(True, op.parameter_indices.data, (0,))


@functions.type_of_derivative.register
def _derivative_type(
    original: FunctionType,
    kind: Derivative,
    parameters: Sequence[int],
    results: Sequence[int],
    scope: Operation,
) -> FunctionType:
    return derivative_type_at(scope, original, kind, parameters, results)


@functions.accepts.register
def _accepts(expected: FunctionType, found: Attribute, scope: Operation) -> bool:
    return isinstance(found, SwiftType) and TypeContext.of(scope).agree(expected, found)


@functions.written.register
def _written(type: SwiftType) -> str:
    return f"${type.spelling}"


def derivative_type_at(
    scope: Operation,
    original: FunctionType,
    kind: Derivative,
    parameters: Sequence[int],
    results: Sequence[int],
) -> FunctionType:
    """`derivative_type` in the generic environment of an op."""
    function = scope if isinstance(scope, FuncOp) else scope.parent_op()
    environment = function.function_type.signature if isinstance(function, FuncOp) else None
    return derivative_type(TypeContext.of(scope), original, kind, parameters, results, environment)
