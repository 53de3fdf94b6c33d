"""
Mends an ill-typed instruction that `swiftc -Onone -emit-sil` prints.

A late pass replaces a generic function of the library by a specialization, which takes and returns
in registers. Where that function is the original of a `differentiable_function`, the derivatives
and the users of the bundle keep the types of the generic one. So that one is put back.
"""

from xdsl.rewriter import Rewriter

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp, DifferentiableFunctionOp
from sil_dialect.ops.calls import PartialApplyOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.text.tokens import Tokens
from sil_dialect.types import SwiftType


def restore_generic_original(bundle: DifferentiableFunctionOp, tokens: Tokens) -> None:
    if not bundle.derivatives:
        return
    closure, derivative = bundle.original.owner, bundle.derivatives[0].owner
    if not (isinstance(closure, PartialApplyOp) and isinstance(derivative, PartialApplyOp)):
        return
    if closure.arguments or closure.substitutions or not derivative.substitutions:
        return
    callee, witness = closure.callee.owner, derivative.callee.owner
    if not isinstance(callee, FunctionRefOp):
        return
    if not isinstance(witness, DifferentiabilityWitnessFunctionOp):
        return
    if not callee.callee.string_value().startswith(witness.original.string_value()):
        return
    assert isinstance(witness.original_type, SwiftType)
    generic = FunctionRefOp(
        callee=witness.original, type=witness.original_type, location=callee.location
    )
    restored = PartialApplyOp(
        generic.result,
        flags=closure.flags,
        substitutions=derivative.substitutions,
        types=tokens.types,
        location=closure.location,
    )
    tokens.pass_name(closure.result, restored.result)
    Rewriter.replace_op(closure, (generic, restored))
