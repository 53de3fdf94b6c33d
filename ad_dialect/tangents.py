"""Arithmetic on tangents."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, ShapedType, UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Commutative, Pure
from xdsl.utils.exceptions import VerifyException


@irdl_op_definition
class ZeroOp(IRDLOperation):
    """The zero of a tangent type. A tensor takes its unknown extents as operands."""

    name = "ad.zero"
    extents = var_operand_def(IndexType)
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "(`(` $extents^ `)`)? attr-dict `:` type($result)"

    def __init__(self, type: Attribute, extents: Sequence[SSAValue] = ()):
        super().__init__(operands=[extents], result_types=[type])

    def verify_(self) -> None:
        type = self.result.type
        unknown = type.get_shape().count(DYNAMIC_INDEX) if isinstance(type, ShapedType) else 0
        if len(self.extents) != unknown:
            raise VerifyException(f"expected {unknown} extents, got {len(self.extents)}")


@irdl_op_definition
class AddOp(IRDLOperation):
    """The sum of two tangents. Such sums may be taken in any order."""

    name = "ad.add"
    T: ClassVar = VarConstraint("T", AnyAttr())
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure(), Commutative())
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($result)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[lhs.type])


@irdl_op_definition
class ScaleOp(IRDLOperation):
    """
    A tangent times a partial derivative, elementwise. A zero tangent gives zero even if the partial
    is infinite or NaN, so that a discarded value adds nothing. A `plain` one is an ordinary
    product.
    """

    name = "ad.scale"
    T: ClassVar = VarConstraint("T", AnyAttr())
    tangent = operand_def(T)
    partial = operand_def(T)
    plain = opt_prop_def(UnitAttr)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "(`plain` $plain^)? $tangent `by` $partial attr-dict `:` type($result)"

    def __init__(self, tangent: SSAValue, partial: SSAValue, plain: bool = False):
        super().__init__(
            operands=[tangent, partial],
            result_types=[tangent.type],
            properties={"plain": UnitAttr() if plain else None},
        )


@irdl_op_definition
class StopGradientOp(IRDLOperation):
    """Its operand, as a constant to derivatives of every order."""

    name = "ad.stop_gradient"
    T: ClassVar = VarConstraint("T", AnyAttr())
    value = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$value attr-dict `:` type($result)"

    def __init__(self, value: SSAValue):
        super().__init__(operands=[value], result_types=[value.type])


OPS = (AddOp, ScaleOp, StopGradientOp, ZeroOp)
