"""Literals, references to symbols, and instructions that only inform the debugger."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr, SymbolRefAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ad_dialect.functions import Undefined
from sil_dialect.ops.instruction import Instruction, Types, segments
from sil_dialect.ops.traits import READS, TRANSFERS
from sil_dialect.types import RAW_POINTER, BuiltinType, GenericSignature, MetatypeType, SwiftType
from sil_dialect.types.attributes import KeyPathPattern, TypeList, Words
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import expect, pointee, type_of
from sil_dialect.typesystem.context import TypeContext

_INTEGER_TYPE = re.compile(r"Int([0-9]+)|IntLiteral|Word")


@irdl_op_definition
class IntegerLiteralOp(Instruction):
    name = "sil.integer_literal"
    SYNTAX: ClassVar = "$result, {int:value}"
    value = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        type = expect(type_of(self.result), BuiltinType, "a builtin integer type")
        if (found := _INTEGER_TYPE.fullmatch(type.identifier)) is None:
            raise VerifyException(f"expected a builtin integer type, not ${type.spelling}")
        if found[1] and max(self.value.data, ~self.value.data).bit_length() > int(found[1]):
            raise VerifyException("the literal has more bits than its type")


@irdl_op_definition
class FloatLiteralOp(Instruction):
    name = "sil.float_literal"
    SYNTAX: ClassVar = "$result, {hex:bits}"
    bits = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(READS, Pure())

    @property
    def value(self) -> Fraction | float:
        """The exact value; a float only for a zero, an infinity or a NaN."""
        exponent_bits, fraction_bits, explicit_one = self._layout()
        stored = fraction_bits + explicit_one
        significand = self.bits.data & ((1 << stored) - 1)
        exponent = (self.bits.data >> stored) & ((1 << exponent_bits) - 1)
        sign = -1 if (self.bits.data >> (stored + exponent_bits)) & 1 else 1
        if exponent == (1 << exponent_bits) - 1:
            return math.nan if significand & ((1 << fraction_bits) - 1) else sign * math.inf
        if exponent and not explicit_one:
            significand |= 1 << fraction_bits
        scale = max(exponent, 1) - ((1 << (exponent_bits - 1)) - 1) - fraction_bits
        return sign * significand * Fraction(2) ** scale if significand else sign * 0.0

    def _layout(self) -> tuple[int, int, bool]:
        type = type_of(self.result)
        if not isinstance(type, BuiltinType) or type.identifier not in _FLOAT_LAYOUTS:
            raise VerifyException(f"expected a builtin floating-point type, not ${type.spelling}")
        return _FLOAT_LAYOUTS[type.identifier]

    def check(self, types: TypeContext) -> None:
        if self.bits.data >> (1 + sum(self._layout())):
            raise VerifyException("the literal has more bits than its type")


# Bits of exponent, bits of fraction, and whether the leading one is stored.
_FLOAT_LAYOUTS = {
    "FPIEEE16": (5, 10, False),
    "FPIEEE32": (8, 23, False),
    "FPIEEE64": (11, 52, False),
    "FPIEEE80": (15, 63, True),
    "FPIEEE128": (15, 112, False),
}


@irdl_op_definition
class StringLiteralOp(Instruction):
    name = "sil.string_literal"
    SYNTAX: ClassVar = "{word:encoding} {string:value}"
    encoding = prop_def(StringAttr)
    value = prop_def(StringAttr)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [RAW_POINTER]


@irdl_op_definition
class UndefOp(Instruction):
    """Stands for `undef`, which SIL writes in place of an operand."""

    name = "sil.undef"
    SYNTAX: ClassVar = "$result"
    result = result_def()
    traits = traits_def(READS, Pure(), Undefined())


@irdl_op_definition
class MetatypeOp(Instruction):
    name = "sil.metatype"
    SYNTAX: ClassVar = "$result"
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), MetatypeType, "a metatype")


@irdl_op_definition
class ValueMetatypeOp(Instruction):
    name = "sil.value_metatype"
    SYNTAX: ClassVar = "$result, %operand"
    operand = operand_def()
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class TypeValueOp(Instruction):
    name = "sil.type_value"
    SYNTAX: ClassVar = "$result for ~parameter"
    parameter = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())


class FunctionReference(Instruction):
    SYNTAX: ClassVar = "@callee : $result"
    callee = prop_def(SymbolRefAttr)
    result = result_def()
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), FunctionType, "a function type")


@irdl_op_definition
class FunctionRefOp(FunctionReference):
    name = "sil.function_ref"


@irdl_op_definition
class DynamicFunctionRefOp(FunctionReference):
    name = "sil.dynamic_function_ref"


@irdl_op_definition
class PrevDynamicFunctionRefOp(FunctionReference):
    name = "sil.prev_dynamic_function_ref"


@irdl_op_definition
class AllocGlobalOp(Instruction):
    name = "sil.alloc_global"
    SYNTAX: ClassVar = "@symbol"
    symbol = prop_def(SymbolRefAttr)
    traits = traits_def(READS)


@irdl_op_definition
class GlobalAddrOp(Instruction):
    name = "sil.global_addr"
    SYNTAX: ClassVar = "@symbol : $result(? depends_on %%token?)"
    symbol = prop_def(SymbolRefAttr)
    token = opt_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.result)


@irdl_op_definition
class GlobalValueOp(Instruction):
    name = "sil.global_value"
    SYNTAX: ClassVar = "[bare] @symbol : $result"
    symbol = prop_def(SymbolRefAttr)
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class BaseAddrForOffsetOp(Instruction):
    name = "sil.base_addr_for_offset"
    SYNTAX: ClassVar = "$result"
    result = result_def()
    traits = traits_def(READS, Pure())

    def check(self, types: TypeContext) -> None:
        pointee(self.result)


@irdl_op_definition
class KeypathOp(Instruction):
    name = "sil.keypath"
    SYNTAX: ClassVar = "$result, {pattern} {substitutions}(? (%%arguments)?)"
    signature = opt_prop_def(GenericSignature)
    pattern = prop_def(KeyPathPattern)
    substitutions = opt_prop_def(TypeList)
    arguments = var_operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(TRANSFERS)


@irdl_op_definition
class DebugValueOp(Instruction):
    name = "sil.debug_value"
    SYNTAX: ClassVar = "[poison|moveable_value_debuginfo|trace] %operand{variable}"
    operand = operand_def()
    variable = opt_prop_def(Words)
    traits = traits_def(READS)


@irdl_op_definition
class DebugStepOp(Instruction):
    name = "sil.debug_step"
    traits = traits_def(READS)


@irdl_op_definition
class IgnoredUseOp(Instruction):
    name = "sil.ignored_use"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)


OPS = [
    IntegerLiteralOp,
    FloatLiteralOp,
    StringLiteralOp,
    UndefOp,
    MetatypeOp,
    ValueMetatypeOp,
    TypeValueOp,
    FunctionRefOp,
    DynamicFunctionRefOp,
    PrevDynamicFunctionRefOp,
    AllocGlobalOp,
    GlobalAddrOp,
    GlobalValueOp,
    BaseAddrForOffsetOp,
    KeypathOp,
    DebugValueOp,
    DebugStepOp,
    IgnoredUseOp,
]
