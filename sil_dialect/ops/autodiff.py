"""How the `ad` dialect's function bundles behave as SIL instructions."""

from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation

from ad_dialect import functions
from sil_dialect.function_types import FunctionType
from sil_dialect.ops.instruction import expect, type_of
from sil_dialect.traits import FORWARDS, PROJECTS, READS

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
