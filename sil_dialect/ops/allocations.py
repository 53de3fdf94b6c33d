"""Allocating and freeing stack slots, boxes and class instances."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from sil_dialect.ops.instruction import Instruction, Types, segments
from sil_dialect.ops.traits import CONSUMES, POINTS_INSIDE, PRODUCES, READS, Ownership, Use
from sil_dialect.types import AddressType, BoxType, SwiftType
from sil_dialect.types.attributes import TypeList, Words
from sil_dialect.types.values import expect, type_of
from sil_dialect.typesystem.context import TypeContext


@irdl_op_definition
class AllocStackOp(Instruction):
    name = "sil.alloc_stack"
    SYNTAX: ClassVar = (
        "[dynamic_lifetime|non_nested|lexical|var_decl|moveable_value_debuginfo] "
        "$allocated{variable}"
    )
    allocated = prop_def(SwiftType)
    variable = opt_prop_def(Words)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.allocated.object_type)]


@irdl_op_definition
class DeallocStackOp(Instruction):
    name = "sil.dealloc_stack"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class AllocBoxOp(Instruction):
    name = "sil.alloc_box"
    SYNTAX: ClassVar = (
        "[dynamic_lifetime|reflection|pointer_escape|moveable_value_debuginfo|"
        "inferred_immutable] $result{variable}"
    )
    variable = opt_prop_def(Words)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), BoxType, "a box")


@irdl_op_definition
class ProjectBoxOp(Instruction):
    name = "sil.project_box"
    SYNTAX: ClassVar = "%operand, 0"
    operand = operand_def()
    result = result_def()
    traits = traits_def(POINTS_INSIDE, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(expect(type_of(self.operand), BoxType, "a box").content)]


@irdl_op_definition
class DeallocBoxOp(Instruction):
    name = "sil.dealloc_box"
    SYNTAX: ClassVar = "[dead_end] %operand"
    operand = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class AllocRefOp(Instruction):
    name = "sil.alloc_ref"
    SYNTAX: ClassVar = "[objc|bare|stack] {tail} $result"
    tail_types = opt_prop_def(TypeList)
    tail_counts = var_operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(PRODUCES)


@irdl_op_definition
class AllocRefDynamicOp(Instruction):
    name = "sil.alloc_ref_dynamic"
    SYNTAX: ClassVar = "[objc|stack] {tail} %metatype, $result"
    tail_types = opt_prop_def(TypeList)
    tail_counts = var_operand_def()
    metatype = operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(PRODUCES)


@irdl_op_definition
class DeallocRefOp(Instruction):
    name = "sil.dealloc_ref"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class DeallocStackRefOp(Instruction):
    name = "sil.dealloc_stack_ref"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(Ownership(uses=(Use.NONE,)))


@irdl_op_definition
class DeallocPartialRefOp(Instruction):
    name = "sil.dealloc_partial_ref"
    SYNTAX: ClassVar = "%operand, %metatype"
    operand = operand_def()
    metatype = operand_def()
    traits = traits_def(CONSUMES)


OPS = [
    AllocStackOp,
    DeallocStackOp,
    AllocBoxOp,
    ProjectBoxOp,
    DeallocBoxOp,
    AllocRefOp,
    AllocRefDynamicOp,
    DeallocRefOp,
    DeallocStackRefOp,
    DeallocPartialRefOp,
]
