"""How the `ad` dialect's function bundles behave as SIL instructions."""

from ad_dialect import functions
from sil_dialect.traits import FORWARDS, PROJECTS, READS

functions.DifferentiableFunctionOp.traits.add_trait(FORWARDS)
functions.LinearFunctionOp.traits.add_trait(FORWARDS)
functions.DifferentiableFunctionExtractOp.traits.add_trait(PROJECTS)
functions.LinearFunctionExtractOp.traits.add_trait(PROJECTS)
functions.DifferentiabilityWitnessFunctionOp.traits.add_trait(READS)

_INDICES = "{indices:parameter_indices} {indices:result_indices}"
_EXTRACT = "{choice:part} %operand(? as $result?)"

SYNTAX = {
    functions.DifferentiableFunctionOp: _INDICES + " %original(? with_derivative {%derivatives}?)",
    functions.LinearFunctionOp: "{indices:parameter_indices} %original(? with_transpose %transpose?)",
    functions.DifferentiableFunctionExtractOp: _EXTRACT,
    functions.LinearFunctionExtractOp: _EXTRACT,
    functions.DifferentiabilityWitnessFunctionOp: "{choice:part} {choice:kind} "
    + _INDICES
    + " {signature} @original : $original_type(? as $result?)",
}
