"""Ops that stop the program."""

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import IntegerType, StringAttr, i1
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, SameOperandsAndResultType
from xdsl.utils.str_enum import StrEnum

from ad_dialect.references import RefType


@irdl_op_definition
class CheckOp(IRDLOperation):
    """
    Traps unless the condition holds, with this op's position and message. `detail` is a string
    object that is added to the message.
    """

    name = "rt.check"
    condition = operand_def(i1)
    detail = opt_operand_def(RefType)
    message = prop_def(StringAttr)
    assembly_format = "$condition `,` $message (`detail` $detail^)? attr-dict"

    def __init__(self, condition: SSAValue, message: str, detail: SSAValue | None = None):
        super().__init__(operands=[condition, detail], properties={"message": StringAttr(message)})


class Checked(StrEnum):
    SADD = auto()
    SSUB = auto()
    SMUL = auto()
    UADD = auto()
    USUB = auto()
    UMUL = auto()


@irdl_attr_definition
class CheckedAttr(EnumAttribute[Checked], SpacedOpaqueSyntaxAttribute):
    """A signed or unsigned integer operation."""

    name = "rt.operation"


@irdl_op_definition
class CheckedOp(IRDLOperation):
    """Integer arithmetic that traps on overflow."""

    name = "rt.checked"
    lhs = operand_def(IntegerType)
    rhs = operand_def(IntegerType)
    kind = prop_def(CheckedAttr)
    result = result_def(IntegerType)
    traits = traits_def(SameOperandsAndResultType())
    assembly_format = (
        "$kind $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"
    )

    def __init__(self, kind: Checked, lhs: SSAValue, rhs: SSAValue):
        super().__init__(
            operands=[lhs, rhs], result_types=[lhs.type], properties={"kind": CheckedAttr(kind)}
        )


@irdl_op_definition
class UnreachableOp(IRDLOperation):
    """Ends a block that is never left, as after a failed check. Traps if it is reached."""

    name = "rt.unreachable"
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__()


@irdl_op_definition
class UnsupportedOp(IRDLOperation):
    """
    Stands for code that a front end could not translate, and traps with its position and message.
    A derivative that would pass from an operand to a result is refused with that message.
    """

    name = "rt.unsupported"
    inputs = var_operand_def()
    message = prop_def(StringAttr)
    outputs = var_result_def()
    assembly_format = "$message `(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)"

    def __init__(self, message: str, inputs: Sequence[SSAValue], types: Sequence[Attribute]):
        super().__init__(
            operands=[inputs], result_types=[types], properties={"message": StringAttr(message)}
        )
