"""
Mends the generic arguments that swiftc gives to its derivative of a protocol witness.

The requirement takes `Self`, as in `<Box<Float>>`, and the witness the parameters of the conforming
type, as in `<Float>`. swiftc passes the first to the derivative of the second. Its binary works, as
a witness takes its generic arguments from the metadata of `Self`.
"""

from xdsl.rewriter import Rewriter

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp, DifferentiableFunctionOp
from sil_dialect.ops.calls import CallInstruction, PartialApplyOp
from sil_dialect.text.tokens import Tokens
from sil_dialect.types import MetatypeType, NominalType, SwiftType
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.functions import FunctionType


def mend_derivatives(bundle: DifferentiableFunctionOp, tokens: Tokens) -> None:
    original = bundle.original.type
    if not isinstance(original, FunctionType) or not original.parameters:
        return
    for derivative in tuple(bundle.derivatives):
        closure = derivative.owner
        if (
            not isinstance(closure, PartialApplyOp)
            or closure.arguments
            or not calls_witness(closure)
        ):
            continue
        actual = self_type(tokens.types.body_type(original))
        if arguments := witness_arguments(closure, actual):
            closure.substitutions = TypeList(arguments)
            (type,) = closure.infer(tokens.types)
            tokens.pass_name(derivative, Rewriter.replace_value_with_new_type(derivative, type))


def calls_witness(call: CallInstruction) -> bool:
    is_derivative = isinstance(call.callee.owner, DifferentiabilityWitnessFunctionOp)
    return is_derivative and call.callee_type.representation.startswith("witness_method")


def self_type(method: FunctionType) -> SwiftType:
    receiver = method.parameters[-1].type
    return receiver.instance if isinstance(receiver, MetatypeType) else receiver


def witness_arguments(call: CallInstruction, actual: SwiftType) -> tuple[SwiftType, ...]:
    """Empty unless the call is given `actual`, the type of `self`."""
    declared, signature = self_type(call.callee_type), call.callee_type.signature
    if not (signature and isinstance(declared, NominalType) and isinstance(actual, NominalType)):
        return ()
    if declared.path != actual.path or call.generic_arguments[:1] != (actual,):
        return ()
    bound = dict(zip(declared.substitutions.values(), actual.substitutions.values()))
    of_type = (bound[parameter] for parameter in signature.parameters if parameter in bound)
    return (*of_type, *call.generic_arguments[1:])
