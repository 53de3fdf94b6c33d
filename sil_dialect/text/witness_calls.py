"""
Mends the calls of swiftc's derivative of a protocol witness, and of the linear map that it returns.

From the wrong generic argument that `witness_arguments` describes, swiftc goes on to state
`Box<Box<Float>>` where it means `Box<Float>`, even in the types of other functions. Those types
stay, and casts say what its binary does: it takes the one for the other. Running such a cast is
refused unless the two are laid out alike.
"""

from xdsl.builder import Builder
from xdsl.dialects.builtin import IntAttr, ModuleOp
from xdsl.ir import Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from sil_dialect.canonical.contents import is_canonical
from sil_dialect.ops.aggregates import TupleExtractOp, TupleOp
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.casts import ConvertFunctionOp, UncheckedAddrCastOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, functions_of
from sil_dialect.text.witness_arguments import calls_witness, self_type, witness_arguments
from sil_dialect.types import AddressType, NominalType, SwiftType, TupleType
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


def mend_witness_calls(body: Region, module: ModuleOp) -> None:
    types, question = TypeContext.of(module), (_conforming_types,)
    if (conforming := types.answers.get(question)) is None:
        conforming = types.answers[question] = _conforming_types(module)
    if not conforming:
        return
    for call in [op for op in body.walk() if isinstance(op, ApplyOp)]:
        if calls_witness(call) and call.arguments:
            _mend_generic_arguments(call, types)
        slots = call.instantiated_type(types).argument_slots
        for index, (argument, slot) in enumerate(zip(call.arguments, slots), start=1):
            found, expected = type_of(argument), slot.value_type
            if types.agree(found, expected) or not isinstance(found, AddressType):
                continue
            if _is_mistaken_for(found, expected, conforming):
                cast = UncheckedAddrCastOp(argument, type=expected, location=call.location)
                Rewriter.insert_op(cast, InsertPoint.before(call))
                call.operands[index] = cast.result


def _conforming_types(module: ModuleOp) -> frozenset[str]:
    """The generic types that have a protocol witness which swiftc has differentiated."""
    if not is_canonical(module):
        return frozenset()
    functions = functions_of(module)
    witnesses = (op for op in module.ops if isinstance(op, DifferentiabilityWitnessOp))
    originals = (functions.get(witness.original.string_value()) for witness in witnesses)
    receivers = (
        self_type(type)
        for type in (original.function_type for original in originals if original)
        if type.representation.startswith("witness_method") and type.signature and type.parameters
    )
    return frozenset(type.path for type in receivers if isinstance(type, NominalType))


def _is_mistaken_for(first: SwiftType, second: SwiftType, conforming: frozenset[str]) -> bool:
    """Whether they differ only in that one has `Box<T>` where the other has `T`."""
    for outer, inner in ((first, second), (second, first)):
        if isinstance(outer, NominalType) and outer.path in conforming:
            if tuple(outer.substitutions.values()) == (inner,):
                return True
    return first.shell is second.shell and all(
        _is_mistaken_for(*parts, conforming) for parts in zip(first.children, second.children)
    )


def _mend_generic_arguments(call: ApplyOp, types: TypeContext) -> None:
    """The users of the result still get the type that swiftc states."""
    if not call.generic_arguments:
        return
    if not (arguments := witness_arguments(call, call.generic_arguments[0])):
        return
    # A witness for `Box<Box<Float>>` is rightly given `<Box<Float>>`.
    if types.agree(
        type_of(call.arguments[-1]), call.instantiated_type(types).parameters[-1].value_type
    ):
        return
    stated, uses = type_of(call.result), tuple(call.result.uses)
    call.substitutions = TypeList(arguments)
    result = Rewriter.replace_value_with_new_type(call.result, *call.infer(types))
    converted = _converted(result, stated, call, Builder(InsertPoint.after(call)))
    for use in uses:
        use.operation.operands[use.index] = converted


def _converted(value: SSAValue, type: SwiftType, call: ApplyOp, builder: Builder) -> SSAValue:
    if value.type is type:
        return value
    if isinstance(type, FunctionType):
        return builder.insert(ConvertFunctionOp(value, type=type, location=call.location)).result
    if not isinstance(type, TupleType):
        return value
    elements: list[SSAValue] = []
    for index, element in enumerate(type.elements):
        part = builder.insert(TupleExtractOp(value, index=IntAttr(index), location=call.location))
        elements.append(_converted(part.result, element, call, builder))
    return builder.insert(TupleOp(elements, location=call.location)).result
