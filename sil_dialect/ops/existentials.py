"""Making and opening values of protocol type."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.traits import CONSUMES, FORWARDS, POINTS_INSIDE, PRODUCES, PROJECTS, READS
from sil_dialect.types import AddressType, SwiftType
from sil_dialect.types.values import pointee
from sil_dialect.typesystem.context import TypeContext


@irdl_op_definition
class InitExistentialAddrOp(Instruction):
    name = "sil.init_existential_addr"
    SYNTAX: ClassVar = "%operand, $~concrete_type"
    operand = operand_def()
    concrete_type = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(types.lower(self.concrete_type, opaque=True))]


@irdl_op_definition
class DeinitExistentialAddrOp(Instruction):
    name = "sil.deinit_existential_addr"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class InitExistentialRefOp(Instruction):
    name = "sil.init_existential_ref"
    SYNTAX: ClassVar = "%operand! : $~concrete_type, $result"
    operand = operand_def()
    concrete_type = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)


@irdl_op_definition
class InitExistentialMetatypeOp(Instruction):
    name = "sil.init_existential_metatype"
    SYNTAX: ClassVar = "%operand, $result"
    operand = operand_def()
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class AllocExistentialBoxOp(Instruction):
    name = "sil.alloc_existential_box"
    SYNTAX: ClassVar = "$result, $~concrete_type"
    concrete_type = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)


@irdl_op_definition
class ProjectExistentialBoxOp(Instruction):
    name = "sil.project_existential_box"
    SYNTAX: ClassVar = "$concrete_type in %operand"
    concrete_type = prop_def(SwiftType)
    operand = operand_def()
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.concrete_type)]


@irdl_op_definition
class DeallocExistentialBoxOp(Instruction):
    name = "sil.dealloc_existential_box"
    SYNTAX: ClassVar = "%operand, $~concrete_type"
    operand = operand_def()
    concrete_type = prop_def(SwiftType)
    traits = traits_def(CONSUMES)


@irdl_op_definition
class ExistentialMetatypeOp(Instruction):
    name = "sil.existential_metatype"
    SYNTAX: ClassVar = "$result, %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)


class Opening(Instruction):
    """Defines the `OpenedType` in its result, on which later instructions depend."""

    SYNTAX: ClassVar = "%operand to $result"
    operand = operand_def()
    result = result_def()


@irdl_op_definition
class OpenExistentialAddrOp(Opening):
    name = "sil.open_existential_addr"
    SYNTAX: ClassVar = "{word:access} %operand to $result"
    access = prop_def(StringAttr)
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.operand)


@irdl_op_definition
class OpenExistentialRefOp(Opening):
    name = "sil.open_existential_ref"
    traits = traits_def(FORWARDS)


@irdl_op_definition
class OpenExistentialMetatypeOp(Opening):
    name = "sil.open_existential_metatype"
    traits = traits_def(READS)


@irdl_op_definition
class OpenExistentialBoxOp(Opening):
    name = "sil.open_existential_box"
    traits = traits_def(POINTS_INSIDE)


@irdl_op_definition
class OpenExistentialBoxValueOp(Opening):
    name = "sil.open_existential_box_value"
    traits = traits_def(PROJECTS)


OPS = [
    InitExistentialAddrOp,
    DeinitExistentialAddrOp,
    InitExistentialRefOp,
    InitExistentialMetatypeOp,
    AllocExistentialBoxOp,
    ProjectExistentialBoxOp,
    DeallocExistentialBoxOp,
    ExistentialMetatypeOp,
    OpenExistentialAddrOp,
    OpenExistentialRefOp,
    OpenExistentialMetatypeOp,
    OpenExistentialBoxOp,
    OpenExistentialBoxValueOp,
]
