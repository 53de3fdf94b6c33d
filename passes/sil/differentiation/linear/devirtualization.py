"""Finds what a method call in a derivative runs, where the method has no derivative of its own."""

from dataclasses import replace

from xdsl.ir import Operation

from sil_dialect.ops.calls import CallInstruction, ClassMethodOp, PartialApplyOp, WitnessMethodOp
from sil_dialect.ops.symbols import FuncOp, WitnessTableOp
from sil_dialect.types import SELF, DependentMember, GenericSignature, NominalType, Requirement
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.index import is_standard
from silad.passes.sil.differentiation.context.accessors import is_plain_class_setter
from silad.passes.sil.differentiation.context.methods import derivative_members
from silad.passes.sil.differentiation.context.objects import is_initializer
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.editing.builder import Generics

_SIMD_SUMS = {
    "+": "$ss4SIMDPsSF6ScalarRpzrlE1poiyxx_xtFZ",
    "-": "$ss4SIMDPsSF6ScalarRpzrlE1soiyxx_xtFZ",
}
_FLOATING_SIMD = GenericSignature(
    (SELF,),
    (
        Requirement(SELF, ":", NominalType("SIMD")),
        Requirement(DependentMember(SELF, "Scalar"), ":", NominalType("FloatingPoint")),
    ),
)


def simd_witness(state: TransformState, call: CallInstruction) -> FuncOp | None:
    """The operator by which a SIMD vector is `AdditiveArithmetic`, whose table is the library's."""
    method = call.callee.owner
    if not isinstance(method, WitnessMethodOp) or method.member.owner != "AdditiveArithmetic":
        return None
    name, vector = _SIMD_SUMS.get(method.member.identifier), method.lookup_type
    if not (name and isinstance(vector, NominalType) and is_standard(vector.path)):
        return None
    if not state.types.conforms(vector, "SIMD") or len(call.callee_type.parameters) != 3:
        return None
    type = replace(call.callee_type, representation="method", signature=_FLOATING_SIMD)
    return state.library_function(name, type)


def concrete_witness(
    state: TransformState, call: CallInstruction, scope: FuncOp
) -> tuple[FuncOp, Generics] | None:
    """The thunk by which a known type meets a requirement that is not `@differentiable`."""
    method, types = call.callee.owner, state.types
    if not isinstance(method, WitnessMethodOp) or not isinstance(method.lookup_type, NominalType):
        return None
    called, signature = call.instantiated_type(types), scope.function_type.signature
    if not any(types.tangent_type(slot.type, signature) for slot in called.semantic_results):
        return None
    if derivative_members(state, method, "vjp"):
        return None
    generics = (*method.lookup_type.substitutions.values(), *call.generic_arguments[1:])
    found: list[FuncOp] = []
    for entry in state.callees.entries_for(method):
        table, thunk = entry.parent_op(), state.callees.function_in(entry)
        if not (isinstance(table, WitnessTableOp) and isinstance(table.type, NominalType)):
            continue
        if thunk is None or table.type.path != method.lookup_type.path:
            continue
        own = thunk.function_type.signature
        if len(own.parameters if own else ()) == len(generics):
            type = types.instantiate(thunk.function_type, generics)
            if (type.parameters, type.results) == (called.parameters, called.results):
                found.append(thunk)
    return (found[0], generics) if len(found) == 1 else None


def changing_callee(state: TransformState, call: Operation, scope: FuncOp) -> FuncOp | None:
    """The one function that a call runs, if it changes a Differentiable object that it is given."""
    if not isinstance(call, CallInstruction) or isinstance(call, PartialApplyOp):
        return None
    objects, signature = state.effects.objects, scope.function_type.signature
    passed = [
        index
        for index, value in enumerate(call.arguments)
        if objects.is_object(value) and state.types.tangent_type(type_of(value), signature)
    ]
    callees = state.callees.implementations(call.callee) if passed else []
    if len(callees) != 1 or callees[0].function_type is not call.callee_type:
        return None
    callee = callees[0]
    if callee.semantics or is_initializer(callee.sym_name.data):
        return None
    traced = (objects.parameter(callee, index) for index in passed)
    if not any(each and each.writes for each in traced):
        return None
    is_direct = not isinstance(call.callee.owner, ClassMethodOp)
    return None if is_direct and is_plain_class_setter(state, callee) else callee
