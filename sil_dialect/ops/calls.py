"""Calls, closures and method lookup."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    successor_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.control import check_edge
from sil_dialect.ops.instruction import Instruction, Types, segments
from sil_dialect.ops.traits import READS, Ownership, OwnershipKind, Use
from sil_dialect.types import TOKEN, VOID, AddressType, SwiftType
from sil_dialect.types.attributes import Member, TypeList
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import expect, type_of
from sil_dialect.typesystem.context import TypeContext, require_type


class CallInstruction(Instruction):
    """`arguments` are the indirect results, then the parameters."""

    callee = operand_def()
    arguments = var_operand_def()
    type_operands = var_operand_def()
    substitutions = opt_prop_def(TypeList)
    irdl_options = segments()

    @property
    def callee_type(self) -> FunctionType:
        return expect(type_of(self.operands[0]), FunctionType, "a function")

    @property
    def generic_arguments(self) -> tuple[SwiftType, ...]:
        return self.substitutions.types if self.substitutions else ()

    @property
    def inputs(self) -> tuple[SSAValue, ...]:
        """The arguments of a full call, without the addresses of its results."""
        return self.arguments[len(self.arguments) - len(self.callee_type.parameters) :]

    def instantiated_type(self, types: TypeContext) -> FunctionType:
        """The callee's type with all generic arguments substituted."""
        return types.instantiate(self.callee_type, self.generic_arguments)

    def passed_slots(self, callee: FunctionType) -> tuple[Slot, ...]:
        """The slots of the callee that `arguments` fill."""
        return callee.argument_slots

    def check(self, types: TypeContext) -> None:
        slots = self.passed_slots(self.instantiated_type(types))
        if len(slots) != len(self.arguments):
            raise VerifyException(f"expected {len(slots)} arguments, not {len(self.arguments)}")
        for index, (argument, slot) in enumerate(zip(self.arguments, slots)):
            require_type(types, f"argument {index}", type_of(argument), slot.value_type)


def slot_kind(slot: Slot) -> OwnershipKind:
    """The ownership of a non-trivial value that arrives through a slot."""
    if slot.is_indirect:
        return OwnershipKind.NONE
    if slot.convention in ("owned", "error", "autoreleased"):
        return OwnershipKind.OWNED
    return OwnershipKind.GUARANTEED if slot.convention == "guaranteed" else OwnershipKind.UNOWNED


@dataclass(frozen=True)
class _ByConvention(Ownership):
    """`uses[0]` is the use of what the callee does not consume."""

    def operand_use(self, op: Operation, index: int) -> Use:
        assert isinstance(op, CallInstruction)
        if index == 0:
            consumed = op.callee_type.representation == "callee_owned"
        else:
            consumed = op.callee_type.argument_slots[index - 1].convention == "owned"
        return Use.CONSUME if consumed else self.uses[0]

    def result_kind(self, op: Operation, index: int) -> OwnershipKind:
        assert isinstance(op, CallInstruction)
        callee = op.callee_type
        if isinstance(op, BeginApplyOp):
            if index < len(callee.yields):
                return slot_kind(callee.yields[index])
            return OwnershipKind.GUARANTEED if index == len(callee.yields) else OwnershipKind.NONE
        kinds = {slot_kind(slot) for slot in callee.direct_results}
        return next(
            (
                kind
                for kind in (OwnershipKind.OWNED, OwnershipKind.GUARANTEED, OwnershipKind.UNOWNED)
                if kind in kinds
            ),
            OwnershipKind.NONE,
        )


@dataclass(frozen=True)
class _Captures(Ownership):
    def operand_use(self, op: Operation, index: int) -> Use:
        assert isinstance(op, PartialApplyOp)
        return Use.BORROW if "on_stack" in op.flags and index else Use.CONSUME


_CALL = "%%callee{substitutions}(%%arguments){type_of:callee}"
_EFFECTS = "[nothrow|noasync|callee_isolation=|caller_isolation=] "


@irdl_op_definition
class ApplyOp(CallInstruction):
    name = "sil.apply"
    SYNTAX: ClassVar = _EFFECTS + _CALL
    result = result_def()
    traits = traits_def(_ByConvention())

    def infer(self, types: TypeContext) -> Types:
        return [self.instantiated_type(types).return_type]

    def check(self, types: TypeContext) -> None:
        if self.callee_type.error and "nothrow" not in self.flags:
            raise VerifyException("the callee throws: use try_apply, or say [nothrow]")
        super().check(types)


@irdl_op_definition
class TryApplyOp(CallInstruction):
    name = "sil.try_apply"
    SYNTAX: ClassVar = _EFFECTS + _CALL + ", normal ^normal, error ^error"
    normal = successor_def()
    error = successor_def()
    traits = traits_def(_ByConvention(), IsTerminator())

    def check(self, types: TypeContext) -> None:
        super().check(types)
        callee = self.instantiated_type(types)
        if callee.error is None:
            raise VerifyException("the callee does not throw")
        check_edge(types, self.normal, [callee.return_type])
        check_edge(types, self.error, [] if callee.error.is_indirect else [callee.error.type])


@irdl_op_definition
class BeginApplyOp(CallInstruction):
    """Its results are the yielded values, a token, and for `@yield_once_2` an allocation."""

    name = "sil.begin_apply"
    SYNTAX: ClassVar = _EFFECTS + _CALL
    outputs = var_result_def()
    traits = traits_def(_ByConvention(uses=(Use.BORROW,)))

    @property
    def yielded(self) -> Sequence[SSAValue]:
        return self.results[: len(self.callee_type.yields)]

    @property
    def token(self) -> SSAValue:
        return self.results[len(self.callee_type.yields)]

    def infer(self, types: TypeContext) -> Types:
        callee = self.instantiated_type(types)
        if not callee.coroutine:
            raise VerifyException("the callee is not a coroutine")
        allocation = [AddressType(TOKEN)] if callee.coroutine == "yield_once_2" else []
        return [*(slot.value_type for slot in callee.yields), TOKEN, *allocation]


@irdl_op_definition
class EndApplyOp(Instruction):
    name = "sil.end_apply"
    SYNTAX: ClassVar = "%operand(? as $result?)"
    operand = operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.OWNED, (Use.END_BORROW,)))

    def infer(self, types: TypeContext) -> Types:
        begin = self.operand.owner
        return [
            begin.instantiated_type(types).return_type if isinstance(begin, BeginApplyOp) else VOID
        ]


@irdl_op_definition
class AbortApplyOp(Instruction):
    name = "sil.abort_apply"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(Ownership(uses=(Use.END_BORROW,)))


@irdl_op_definition
class PartialApplyOp(CallInstruction):
    """Binds the last parameters."""

    name = "sil.partial_apply"
    SYNTAX: ClassVar = "[callee_guaranteed|isolated_any|on_stack|non_nested] " + _CALL
    result = result_def()
    traits = traits_def(_Captures(OwnershipKind.OWNED))

    def passed_slots(self, callee: FunctionType) -> tuple[Slot, ...]:
        return callee.parameters[max(0, len(callee.parameters) - len(self.arguments)) :]

    def infer(self, types: TypeContext) -> Types:
        callee = types.specialize(self.callee_type, self.generic_arguments)
        if len(self.arguments) > len(callee.parameters):
            raise VerifyException(f"the callee has only {len(callee.parameters)} parameters")
        guaranteed = "callee_guaranteed" in self.flags
        isolated = ("@isolated(any)",) if "isolated_any" in self.flags else ()
        closure = replace(
            callee,
            parameters=callee.parameters[: len(callee.parameters) - len(self.arguments)],
            representation="callee_guaranteed" if guaranteed else "callee_owned",
            noescape="on_stack" in self.flags,
            attributes=isolated + callee.attributes,
        )
        return [closure]


@dataclass(frozen=True)
class _ByBuiltin(Ownership):
    def operand_use(self, op: Operation, index: int) -> Use:
        assert isinstance(op, BuiltinOp)
        return Use.CONSUME if op.builtin.data in _CONSUMING_BUILTINS else Use.READ


_CONSUMING_BUILTINS = frozenset(
    "createAsyncTask unexpectedError errorInMain "
    "COWBufferForReading resumeThrowingContinuationThrowing".split()
)


_TYPE_SUFFIX = re.compile(r"(?:_(?:(?:Vec\d+x)?(?:Int\d+|Word|FPIEEE\d+)|IntLiteral|RawPointer))*$")


@irdl_op_definition
class BuiltinOp(Instruction):
    name = "sil.builtin"
    SYNTAX: ClassVar = "{string:builtin}{substitutions}(%arguments) : $result"
    builtin = prop_def(StringAttr)
    substitutions = opt_prop_def(TypeList)
    arguments = var_operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(_ByBuiltin(OwnershipKind.OWNED))

    @property
    def operation(self) -> str:
        """Its name without the types: `fmul` for `fmul_FPIEEE64`."""
        return _TYPE_SUFFIX.sub("", self.builtin.data)


class MethodLookup(Instruction):
    SYNTAX: ClassVar = "%operand, #member{formal_type}, $result"
    operand = operand_def()
    member = prop_def(Member)
    formal_type = opt_prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), FunctionType, "a function type")


@irdl_op_definition
class ClassMethodOp(MethodLookup):
    name = "sil.class_method"


@irdl_op_definition
class SuperMethodOp(MethodLookup):
    name = "sil.super_method"


@irdl_op_definition
class ObjcMethodOp(MethodLookup):
    name = "sil.objc_method"


@irdl_op_definition
class ObjcSuperMethodOp(MethodLookup):
    name = "sil.objc_super_method"


@irdl_op_definition
class WitnessMethodOp(Instruction):
    """Overloaded requirements have one `member`, and differ in `formal_type`."""

    name = "sil.witness_method"
    SYNTAX: ClassVar = "$~lookup_type, #member{formal_type}{opened} : $result"
    lookup_type = prop_def(SwiftType)
    member = prop_def(Member)
    formal_type = opt_prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), FunctionType, "a function type")


OPS = [
    ApplyOp,
    TryApplyOp,
    BeginApplyOp,
    EndApplyOp,
    AbortApplyOp,
    PartialApplyOp,
    BuiltinOp,
    ClassMethodOp,
    SuperMethodOp,
    ObjcMethodOp,
    ObjcSuperMethodOp,
    WitnessMethodOp,
]
