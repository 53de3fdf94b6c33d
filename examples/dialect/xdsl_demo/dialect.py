"""An ordinary dialect, which knows nothing of derivatives."""

from typing import ClassVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, Float64Type, IndexType, MemRefType, TensorType
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
)
from xdsl.traits import (
    IsTerminator,
    MemoryReadEffect,
    MemoryWriteEffect,
    Pure,
    RecursiveMemoryEffect,
)


@irdl_op_definition
class SoftplusOp(IRDLOperation):
    """`log(1 + exp(x))`."""

    name = "demo.softplus"
    x = operand_def(Float64Type)
    result = result_def(Float64Type)
    traits = traits_def(Pure())
    assembly_format = "$x attr-dict"


@irdl_op_definition
class SoftsignOp(IRDLOperation):
    """`x / sqrt(1 + x²)`, of a number or of each element of a tensor."""

    name = "demo.softsign"
    T: ClassVar = VarConstraint("T", AnyAttr())
    x = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$x attr-dict `:` type($x)"


@irdl_op_definition
class EnergyOp(IRDLOperation):
    """The sum of the squares of a vector's elements."""

    name = "demo.energy"
    x = operand_def(TensorType(Float64Type(), [DYNAMIC_INDEX]))
    result = result_def(Float64Type)
    traits = traits_def(Pure())
    assembly_format = "$x attr-dict"


@irdl_attr_definition
class AngleType(ParametrizedAttribute, TypeAttribute):
    """A point on the circle."""

    name = "demo.angle"


@irdl_op_definition
class DegreesOp(IRDLOperation):
    """The angle of so many degrees."""

    name = "demo.degrees"
    degrees = operand_def(Float64Type)
    result = result_def(AngleType)
    traits = traits_def(Pure())
    assembly_format = "$degrees attr-dict"


@irdl_op_definition
class SlopeOp(IRDLOperation):
    """The rise over the run of a line at an angle."""

    name = "demo.slope"
    angle = operand_def(AngleType)
    result = result_def(Float64Type)
    traits = traits_def(Pure())
    assembly_format = "$angle attr-dict"


@irdl_op_definition
class RepeatOp(IRDLOperation):
    """Applies its region to a value `count` times."""

    name = "demo.repeat"
    T: ClassVar = VarConstraint("T", AnyAttr())
    count = operand_def(IndexType)
    start = operand_def(T)
    result = result_def(T)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$count `from` $start `:` type($start) $body attr-dict"


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "demo.yield"
    value = operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$value attr-dict `:` type($value)"


@irdl_op_definition
class DepositOp(IRDLOperation):
    """Adds an amount to the number in a buffer."""

    name = "demo.deposit"
    amount = operand_def(Float64Type)
    account = operand_def(MemRefType(Float64Type(), []))
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())
    assembly_format = "$amount `into` $account attr-dict"


DEMO = Dialect(
    "demo",
    [SoftplusOp, SoftsignOp, EnergyOp, DegreesOp, SlopeOp, RepeatOp, YieldOp, DepositOp],
    [AngleType],
)
