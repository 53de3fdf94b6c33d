"""Arithmetic on addresses and raw pointers, and the binding of memory to a type."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.traits import READS
from sil_dialect.types import RAW_POINTER, WORD, AddressType, SwiftType
from sil_dialect.types.values import pointee
from sil_dialect.typesystem.context import TypeContext


@irdl_op_definition
class IndexAddrOp(Instruction):
    name = "sil.index_addr"
    SYNTAX: ClassVar = "[stack_protection|projection] %base, %index"
    base = operand_def()
    index = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(pointee(self.base))]


@irdl_op_definition
class TailAddrOp(Instruction):
    name = "sil.tail_addr"
    SYNTAX: ClassVar = "%base, %index, $element"
    base = operand_def()
    index = operand_def()
    element = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.element)]


@irdl_op_definition
class IndexRawPointerOp(Instruction):
    name = "sil.index_raw_pointer"
    SYNTAX: ClassVar = "%base, %index"
    base = operand_def()
    index = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [RAW_POINTER]


@irdl_op_definition
class BindMemoryOp(Instruction):
    name = "sil.bind_memory"
    SYNTAX: ClassVar = "%base, %count to $bound"
    base = operand_def()
    count = operand_def()
    bound = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [WORD]


@irdl_op_definition
class RebindMemoryOp(Instruction):
    name = "sil.rebind_memory"
    SYNTAX: ClassVar = "%base to %token"
    base = operand_def()
    token = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [WORD]


OPS = [IndexAddrOp, TailAddrOp, IndexRawPointerOp, BindMemoryOp, RebindMemoryOp]
