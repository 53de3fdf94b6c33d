"""Conversions between types."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    successor_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import HasCanonicalizationPatternsTrait, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.traits import ALIASES, FORWARDS, PRODUCES, READS, Ownership, OwnershipKind, Use
from sil_dialect.types import INT1, AddressType, BuiltinType, SwiftType, TupleType
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import expect, object_type, pointee, type_of

if TYPE_CHECKING:
    from xdsl.pattern_rewriter import RewritePattern

    from sil_dialect.typesystem.context import TypeContext


class CastInstruction(Instruction):
    SYNTAX: ClassVar = "%operand to $result"
    operand = operand_def()
    type_operands = var_operand_def()
    result = result_def()


class FunctionConversion(CastInstruction):
    def check(self, types: TypeContext) -> None:
        source = expect(type_of(self.operand), FunctionType, "a function")
        target = expect(type_of(self.result), FunctionType, "a function type")
        if len(source.argument_slots) != len(target.argument_slots):
            raise VerifyException("a conversion cannot change the number of arguments")


class _FoldConversions(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        from sil_dialect.ops.folding import FoldConvertFunction

        return (FoldConvertFunction(),)


@irdl_op_definition
class ConvertFunctionOp(FunctionConversion):
    name = "sil.convert_function"
    SYNTAX: ClassVar = "%operand to [without_actually_escaping] $result"
    traits = traits_def(FORWARDS, _FoldConversions())


@irdl_op_definition
class ConvertEscapeToNoescapeOp(FunctionConversion):
    name = "sil.convert_escape_to_noescape"
    SYNTAX: ClassVar = "[not_guaranteed] %operand to $result"
    traits = traits_def(PRODUCES)


@irdl_op_definition
class ThinToThickFunctionOp(FunctionConversion):
    name = "sil.thin_to_thick_function"
    traits = traits_def(READS, Pure())


@irdl_op_definition
class UpcastOp(CastInstruction):
    name = "sil.upcast"
    traits = traits_def(FORWARDS)

    def check(self, types: TypeContext) -> None:
        source, target = type_of(self.operand), type_of(self.result)
        if types.kind(source) != "class" or types.kind(target) != "class":
            return
        if types.declaration(target) not in map(types.declaration, types.ancestors(source)):
            raise VerifyException(f"${target.spelling} is no superclass of ${source.spelling}")


@irdl_op_definition
class UncheckedRefCastOp(CastInstruction):
    name = "sil.unchecked_ref_cast"
    traits = traits_def(FORWARDS)


@irdl_op_definition
class UncheckedValueCastOp(CastInstruction):
    """Between types of one layout. Unlike `unchecked_bitwise_cast`, it keeps ownership."""

    name = "sil.unchecked_value_cast"
    traits = traits_def(FORWARDS)

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)
        object_type(self.result)


@irdl_op_definition
class UncheckedAddrCastOp(CastInstruction):
    name = "sil.unchecked_addr_cast"
    traits = traits_def(READS, Pure())


@irdl_op_definition
class UncheckedTrivialBitCastOp(CastInstruction):
    name = "sil.unchecked_trivial_bit_cast"
    traits = traits_def(READS, Pure())


@irdl_op_definition
class UncheckedBitwiseCastOp(CastInstruction):
    name = "sil.unchecked_bitwise_cast"
    traits = traits_def(ALIASES, Pure())


@irdl_op_definition
class AddressToPointerOp(CastInstruction):
    name = "sil.address_to_pointer"
    SYNTAX: ClassVar = "[stack_protection] %operand to $result"
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        pointee(self.operand)


@irdl_op_definition
class PointerToAddressOp(CastInstruction):
    name = "sil.pointer_to_address"
    SYNTAX: ClassVar = "%operand to [strict|invariant|align=] $result"
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        pointee(self.result)


@irdl_op_definition
class RefToRawPointerOp(CastInstruction):
    name = "sil.ref_to_raw_pointer"
    traits = traits_def(READS)


@irdl_op_definition
class RawPointerToRefOp(CastInstruction):
    name = "sil.raw_pointer_to_ref"
    traits = traits_def(ALIASES)


@irdl_op_definition
class RefToUnownedOp(CastInstruction):
    name = "sil.ref_to_unowned"
    traits = traits_def(ALIASES)


@irdl_op_definition
class UnownedToRefOp(CastInstruction):
    name = "sil.unowned_to_ref"
    traits = traits_def(ALIASES)


@irdl_op_definition
class RefToUnmanagedOp(CastInstruction):
    name = "sil.ref_to_unmanaged"
    traits = traits_def(READS)


@irdl_op_definition
class UnmanagedToRefOp(CastInstruction):
    name = "sil.unmanaged_to_ref"
    traits = traits_def(ALIASES)


@irdl_op_definition
class BridgeObjectToRefOp(CastInstruction):
    name = "sil.bridge_object_to_ref"
    traits = traits_def(FORWARDS)


@irdl_op_definition
class BridgeObjectToWordOp(CastInstruction):
    name = "sil.bridge_object_to_word"
    traits = traits_def(READS)


@irdl_op_definition
class RefToBridgeObjectOp(Instruction):
    name = "sil.ref_to_bridge_object"
    SYNTAX: ClassVar = "%operand, %bits"
    operand = operand_def()
    bits = operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.FORWARDED, (Use.FORWARD, Use.READ)))

    def infer(self, types: TypeContext) -> Types:
        return [BuiltinType("BridgeObject")]


@irdl_op_definition
class ValueToBridgeObjectOp(Instruction):
    name = "sil.value_to_bridge_object"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [BuiltinType("BridgeObject")]


@irdl_op_definition
class ClassifyBridgeObjectOp(Instruction):
    """Whether it is an Objective-C object, and whether a tagged pointer."""

    name = "sil.classify_bridge_object"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [TupleType((INT1, INT1))]


@irdl_op_definition
class VectorBaseAddrOp(Instruction):
    name = "sil.vector_base_addr"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [
            AddressType(types.lower(element, opaque=True))
            for element in expect(pointee(self.operand), BuiltinType, "a fixed array").arguments[1:]
        ]


@irdl_op_definition
class UnconditionalCheckedCastOp(Instruction):
    name = "sil.unconditional_checked_cast"
    SYNTAX: ClassVar = "[prohibit_isolated_conformances] %operand to ~target_type"
    operand = operand_def()
    target_type = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)

    def infer(self, types: TypeContext) -> Types:
        return [types.lower(self.target_type, opaque=True)]


class AddressCast(Instruction):
    SYNTAX: ClassVar = (
        "[prohibit_isolated_conformances] ~source_type in %source to ~target_type in %destination"
    )
    source_type = prop_def(SwiftType)
    source = operand_def()
    target_type = prop_def(SwiftType)
    destination = operand_def()
    type_operands = var_operand_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.source)
        pointee(self.destination)


@irdl_op_definition
class UnconditionalCheckedCastAddrOp(AddressCast):
    name = "sil.unconditional_checked_cast_addr"


@irdl_op_definition
class UncheckedRefCastAddrOp(AddressCast):
    name = "sil.unchecked_ref_cast_addr"


@irdl_op_definition
class CheckedCastAddrBrOp(AddressCast):
    """`consumption` is "take_always", "take_on_success" or "copy_on_success"."""

    name = "sil.checked_cast_addr_br"
    SYNTAX: ClassVar = (
        "[prohibit_isolated_conformances] {word:consumption} ~source_type in %source to "
        "~target_type in %destination, ^success, ^failure"
    )
    consumption = prop_def(StringAttr)
    success = successor_def()
    failure = successor_def()
    traits = traits_def(READS, IsTerminator())


@irdl_op_definition
class CheckedCastBrOp(Instruction):
    name = "sil.checked_cast_br"
    SYNTAX: ClassVar = (
        "[prohibit_isolated_conformances|exact] ~source_type in %operand to ~target_type, "
        "^success, ^failure"
    )
    source_type = prop_def(SwiftType)
    operand = operand_def()
    target_type = prop_def(SwiftType)
    type_operands = var_operand_def()
    success = successor_def()
    failure = successor_def()
    traits = traits_def(FORWARDS, IsTerminator())


OPS = [
    ConvertFunctionOp,
    ConvertEscapeToNoescapeOp,
    ThinToThickFunctionOp,
    UpcastOp,
    UncheckedRefCastOp,
    UncheckedValueCastOp,
    UncheckedAddrCastOp,
    UncheckedTrivialBitCastOp,
    UncheckedBitwiseCastOp,
    AddressToPointerOp,
    PointerToAddressOp,
    RefToRawPointerOp,
    RawPointerToRefOp,
    RefToUnownedOp,
    UnownedToRefOp,
    RefToUnmanagedOp,
    UnmanagedToRefOp,
    BridgeObjectToRefOp,
    BridgeObjectToWordOp,
    RefToBridgeObjectOp,
    ValueToBridgeObjectOp,
    ClassifyBridgeObjectOp,
    VectorBaseAddrOp,
    UnconditionalCheckedCastOp,
    UnconditionalCheckedCastAddrOp,
    UncheckedRefCastAddrOp,
    CheckedCastAddrBrOp,
    CheckedCastBrOp,
]
