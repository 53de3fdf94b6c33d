"""
Arithmetic on tangents.

A zero tangent times an infinite slope is zero if the path was discarded, and unknown if the zero
was computed. Where that matters, ops have `marks`: they give +0 for the first and -0 for the
second.
"""

from collections.abc import Sequence
from enum import Enum
from typing import ClassVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, ShapedType, StringAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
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

AT_POLE = "ad.at_pole"
"""Marks a plain `ad.scale` that stands for one of a singular kind, in a speculative module."""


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
    """
    The sum of two tangents. Such sums may be taken in any order. `marks` and `resolves` are as for
    `ad.scale`.
    """

    name = "ad.add"
    T: ClassVar = VarConstraint("T", AnyAttr())
    lhs = operand_def(T)
    rhs = operand_def(T)
    marks = opt_prop_def(UnitAttr)
    resolves = opt_prop_def(UnitAttr)
    result = result_def(T)
    traits = traits_def(Pure(), Commutative())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($result)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[lhs.type])


class SlopeKind(Enum):
    """What it means when a slope is infinite or zero. Without a kind, infinity is an overflow."""

    POLE = "pole"
    """The slope is truly infinite, so a computed zero times it is NaN."""
    ROOT = "root"
    """A pole no steeper than that of a square root: that NaN stands for a bounded number."""
    UNDEFINED = "undefined"
    """A pole that gives NaN for infinity too, which later ops would take for an overflow."""
    CONE = "cone"
    """An infinite slope stands for the tip of a cone, where the mean slope is zero."""
    CONSTANT = "constant"
    """The slope does not vary, so a zero one discards the tangent."""
    SATURATING = "saturating"
    """A zero slope is an underflow, which outweighs a tangent that has overflowed."""

    @property
    def is_singular(self) -> bool:
        return self in (SlopeKind.POLE, SlopeKind.ROOT, SlopeKind.UNDEFINED)


class SlopeOp(IRDLOperation):
    """Applies one step of the chain rule to a tangent."""

    T: ClassVar = VarConstraint("T", AnyAttr())
    tangent = operand_def(T)
    partial = operand_def(T)
    kind = opt_prop_def(StringAttr)
    marks = opt_prop_def(UnitAttr)
    resolves = opt_prop_def(UnitAttr)
    result = result_def(T)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)

    def __init__(self, tangent: SSAValue, partial: SSAValue, kind: SlopeKind | None = None):
        super().__init__(operands=[tangent, partial], result_types=[tangent.type])
        self.set_kind(kind)

    def get_kind(self) -> SlopeKind | None:
        return None if self.kind is None else SlopeKind(self.kind.data)

    def set_kind(self, kind: SlopeKind | None) -> None:
        self.kind = None if kind is None else StringAttr(kind.value)

    @property
    def is_ordinary(self) -> bool:
        """Whether it does no more than give zero for a zero tangent."""
        return self.kind is None and self.marks is None and self.resolves is None

    def verify_(self) -> None:
        if self.kind is not None and self.kind.data not in (kind.value for kind in SlopeKind):
            raise VerifyException(f"unknown kind of slope {self.kind}")


@irdl_op_definition
class ScaleOp(SlopeOp):
    """
    A tangent times a partial derivative, elementwise. A zero tangent gives zero even if the partial
    is infinite or NaN, so that a discarded value adds nothing. A `plain` one is an ordinary
    product, which fast math may regroup with its neighbours unless it is `in_order`.

    With `marks`, a zero that was computed rather than discarded is -0. If `kind` says that an
    infinite partial is a pole, such a zero times it is NaN. With `resolves`, the NaN from the pole
    of a square root times a zero partial is zero.
    """

    name = "ad.scale"
    plain = opt_prop_def(UnitAttr)
    in_order = opt_prop_def(UnitAttr)
    assembly_format = "(`plain` $plain^)? $tangent `by` $partial attr-dict `:` type($result)"

    @staticmethod
    def product(tangent: SSAValue, partial: SSAValue) -> "ScaleOp":
        op = ScaleOp(tangent, partial)
        op.plain = UnitAttr()
        return op


@irdl_op_definition
class DivideOp(SlopeOp):
    """As `ad.scale` by the reciprocal of `partial`, which may itself be out of range."""

    name = "ad.divide"
    assembly_format = "$tangent `by` $partial attr-dict `:` type($result)"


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


@irdl_op_definition
class WithSlopeOp(IRDLOperation):
    """`value`, with the derivatives of `formula`. The value of the formula is not used."""

    name = "ad.with_slope"
    T: ClassVar = VarConstraint("T", AnyAttr())
    value = operand_def(T)
    formula = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$value `of` $formula attr-dict `:` type($result)"

    def __init__(self, value: SSAValue, formula: SSAValue):
        super().__init__(operands=[value, formula], result_types=[value.type])


OPS = (AddOp, DivideOp, ScaleOp, StopGradientOp, WithSlopeOp, ZeroOp)
