"""Building and taking apart tuples, structs, class instances and enums."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, IntAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.traits import FORWARDS, POINTS_INSIDE, PROJECTS, READS
from sil_dialect.types import (
    AddressType,
    BuiltinType,
    IntegerArgument,
    NominalType,
    SwiftType,
    TupleType,
)
from sil_dialect.types.attributes import Member
from sil_dialect.types.unstated import Unstated
from sil_dialect.types.values import expect, object_type, pointee, tuple_of, type_of
from sil_dialect.typesystem.context import TypeContext, require_type


def _elements(type: SwiftType) -> tuple[SwiftType, ...]:
    return expect(type, TupleType, "a tuple").elements


def _element(type: SwiftType, index: IntAttr) -> SwiftType:
    if not 0 <= index.data < len(_elements(type)):
        raise VerifyException(f"${type.spelling} has no element {index.data}")
    return _elements(type)[index.data]


def _check_parts(types: TypeContext, parts: Sequence[SSAValue], expected: Types) -> None:
    if len(parts) != len(expected):
        raise VerifyException(f"expected {len(expected)} elements, not {len(parts)}")
    for index, (part, type) in enumerate(zip(parts, expected)):
        require_type(types, f"element {index}", type_of(part), type)


def payload_type(types: TypeContext, enum: SwiftType, case: Member) -> SwiftType:
    if (payload := types.case(enum, case.identifier).payload) is None:
        raise VerifyException(f"case '{case.identifier}' of ${enum.spelling} has no payload")
    return payload


@irdl_op_definition
class TupleOp(Instruction):
    name = "sil.tuple"
    SYNTAX: ClassVar = "{tuple}"
    elements = var_operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)

    def check(self, types: TypeContext) -> None:
        for element in self.elements:
            object_type(element)

    def infer(self, types: TypeContext) -> Types:
        return [tuple_of(self.elements)]


@irdl_op_definition
class TupleExtractOp(Instruction):
    name = "sil.tuple_extract"
    SYNTAX: ClassVar = "%operand, {int:index}"
    operand = operand_def()
    index = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(PROJECTS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [_element(type_of(self.operand), self.index)]


@irdl_op_definition
class TupleElementAddrOp(Instruction):
    name = "sil.tuple_element_addr"
    SYNTAX: ClassVar = "%operand, {int:index}"
    operand = operand_def()
    index = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(_element(pointee(self.operand), self.index))]


@irdl_op_definition
class DestructureTupleOp(Instruction):
    name = "sil.destructure_tuple"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    elements = var_result_def()
    traits = traits_def(FORWARDS)

    def infer(self, types: TypeContext) -> Types:
        return [*_elements(type_of(self.operand))]


@irdl_op_definition
class StructOp(Instruction):
    name = "sil.struct"
    SYNTAX: ClassVar = "$result (%elements)"
    elements = var_operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)

    def check(self, types: TypeContext) -> None:
        type = type_of(self.result)
        if types.has_layout(type) and not types.has_unstated_parts(type):
            _check_parts(types, self.elements, [field.type for field in types.fields(type)])


@irdl_op_definition
class StructExtractOp(Instruction):
    name = "sil.struct_extract"
    SYNTAX: ClassVar = "%operand, #field"
    operand = operand_def()
    field = prop_def(Member)
    result = result_def()
    traits = traits_def(PROJECTS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [types.field(object_type(self.operand), self.field.identifier).type]


@irdl_op_definition
class StructElementAddrOp(Instruction):
    name = "sil.struct_element_addr"
    SYNTAX: ClassVar = "%operand, #field"
    operand = operand_def()
    field = prop_def(Member)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(types.field(pointee(self.operand), self.field.identifier).type)]


@irdl_op_definition
class DestructureStructOp(Instruction):
    name = "sil.destructure_struct"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    elements = var_result_def()
    traits = traits_def(FORWARDS)

    def infer(self, types: TypeContext) -> Types:
        type = object_type(self.operand)
        if isinstance(type, NominalType) and types.has_unstated_parts(type):
            types.index.want_library()
            raise Unstated(type)
        return [field.type for field in types.fields(type)]


@irdl_op_definition
class ObjectOp(Instruction):
    """A class instance in the static initializer of a global, and the elements that follow it."""

    name = "sil.object"
    SYNTAX: ClassVar = "$result ({object})"
    elements = var_operand_def()
    tail_start = opt_prop_def(IntAttr)
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class VectorOp(Instruction):
    name = "sil.vector"
    SYNTAX: ClassVar = "(%elements)"
    elements = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [
            BuiltinType(
                "FixedArray",
                (IntegerArgument(len(self.elements)), *map(type_of, self.elements[:1])),
            )
        ]


@irdl_op_definition
class RefElementAddrOp(Instruction):
    name = "sil.ref_element_addr"
    SYNTAX: ClassVar = "[immutable] %operand, #field"
    operand = operand_def()
    field = prop_def(Member)
    result = result_def()
    traits = traits_def(POINTS_INSIDE, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(types.field(object_type(self.operand), self.field.identifier).type)]


@irdl_op_definition
class RefTailAddrOp(Instruction):
    name = "sil.ref_tail_addr"
    SYNTAX: ClassVar = "[immutable] %operand, $element"
    operand = operand_def()
    element = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(POINTS_INSIDE, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.element)]


@irdl_op_definition
class EnumOp(Instruction):
    name = "sil.enum"
    SYNTAX: ClassVar = "$result, #case(?, %payload?)"
    case = prop_def(Member)
    payload = opt_operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)

    def check(self, types: TypeContext) -> None:
        if not types.has_layout(type := type_of(self.result)):
            return
        if self.payload:
            expected = payload_type(types, type, self.case)
            require_type(types, "the payload", type_of(self.payload), expected)
        elif types.case(type, self.case.identifier).payload is not None:
            raise VerifyException(f"case '{self.case.identifier}' needs a payload")


@irdl_op_definition
class UncheckedEnumDataOp(Instruction):
    name = "sil.unchecked_enum_data"
    SYNTAX: ClassVar = "%operand, #case"
    operand = operand_def()
    case = prop_def(Member)
    result = result_def()
    traits = traits_def(FORWARDS)

    def infer(self, types: TypeContext) -> Types:
        return [payload_type(types, object_type(self.operand), self.case)]


class PayloadAddress(Instruction):
    SYNTAX: ClassVar = "%operand, #case"
    operand = operand_def()
    case = prop_def(Member)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(payload_type(types, pointee(self.operand), self.case))]


@irdl_op_definition
class InitEnumDataAddrOp(PayloadAddress):
    name = "sil.init_enum_data_addr"


@irdl_op_definition
class UncheckedTakeEnumDataAddrOp(PayloadAddress):
    name = "sil.unchecked_take_enum_data_addr"


@irdl_op_definition
class InjectEnumAddrOp(Instruction):
    name = "sil.inject_enum_addr"
    SYNTAX: ClassVar = "%operand, #case"
    operand = operand_def()
    case = prop_def(Member)
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.operand)


class Selecting(Instruction):
    """A choice for each case, then maybe one more as the default."""

    SYNTAX: ClassVar = "%operand{cases:choices} : $result"
    operand = operand_def()
    cases = prop_def(ArrayAttr[Member])
    choices = var_operand_def()
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class SelectEnumOp(Selecting):
    name = "sil.select_enum"


@irdl_op_definition
class SelectEnumAddrOp(Selecting):
    name = "sil.select_enum_addr"


OPS = [
    TupleOp,
    TupleExtractOp,
    TupleElementAddrOp,
    DestructureTupleOp,
    StructOp,
    StructExtractOp,
    StructElementAddrOp,
    DestructureStructOp,
    ObjectOp,
    VectorOp,
    RefElementAddrOp,
    RefTailAddrOp,
    EnumOp,
    UncheckedEnumDataOp,
    InitEnumDataAddrOp,
    UncheckedTakeEnumDataAddrOp,
    InjectEnumAddrOp,
    SelectEnumOp,
    SelectEnumAddrOp,
]
