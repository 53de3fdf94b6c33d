"""
The tape: a growable array of cells, each of which holds one value of any type.

Cells are addressed by index, counted from zero, so a position is an ordinary integer and a tape is
ordinary memory: code that uses one can be differentiated again.
"""

from xdsl.dialects.builtin import IndexType, MemRefType, UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)

from ad_dialect.traits import Allocates, Frees, Reads, Stores, Writes


@irdl_attr_definition
class TapeType(ParametrizedAttribute, TypeAttribute):
    """A reference to a tape."""

    name = "ad.tape"


@irdl_op_definition
class TapeOp(IRDLOperation):
    """A new, empty tape."""

    name = "ad.tape"
    result = result_def(TapeType)
    traits = traits_def(Allocates())
    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[TapeType()])


@irdl_op_definition
class FreeTapeOp(IRDLOperation):
    """Frees a tape and all that it owns."""

    name = "ad.free_tape"
    tape = operand_def(TapeType)
    traits = traits_def(Frees(0))
    assembly_format = "$tape attr-dict"

    def __init__(self, tape: SSAValue):
        super().__init__(operands=[tape])


@irdl_op_definition
class OwnOp(IRDLOperation):
    """Makes a tape free a heap buffer, or another tape, when it is freed itself."""

    name = "ad.own"
    tape = operand_def(TapeType)
    resource = operand_def(MemRefType | TapeType)
    assembly_format = "$tape `,` $resource attr-dict `:` type($resource)"

    def __init__(self, tape: SSAValue, resource: SSAValue):
        super().__init__(operands=[tape, resource])


@irdl_op_definition
class ReserveOp(IRDLOperation):
    """
    Appends `count` cells and gives the position of the first: the number of cells before. If they
    are `zeroed`, a number, vector or complex number read from one before any write is zero.
    """

    name = "ad.reserve"
    tape = operand_def(TapeType)
    count = operand_def(IndexType)
    zeroed = opt_prop_def(UnitAttr)
    position = result_def(IndexType)
    traits = traits_def(Writes(0))
    assembly_format = "(`zeroed` $zeroed^)? $tape `,` $count attr-dict"

    def __init__(self, tape: SSAValue, count: SSAValue, zeroed: bool = False):
        super().__init__(
            operands=[tape, count],
            result_types=[IndexType()],
            properties={"zeroed": UnitAttr() if zeroed else None},
        )


@irdl_op_definition
class WriteOp(IRDLOperation):
    """Puts a value in the cell `base + offset`. Of a memref, only the reference is kept."""

    name = "ad.write"
    value = operand_def()
    tape = operand_def(TapeType)
    base = operand_def(IndexType)
    offset = operand_def(IndexType)
    traits = traits_def(Stores(0), Writes(1))
    assembly_format = "$value `,` $tape `[` $base `+` $offset `]` attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, tape: SSAValue, base: SSAValue, offset: SSAValue):
        super().__init__(operands=[value, tape, base, offset])


@irdl_op_definition
class ReadOp(IRDLOperation):
    """The value last written, at this type, to the cell `base + offset`."""

    name = "ad.read"
    tape = operand_def(TapeType)
    base = operand_def(IndexType)
    offset = operand_def(IndexType)
    result = result_def()
    traits = traits_def(Reads(0))
    assembly_format = "$tape `[` $base `+` $offset `]` attr-dict `:` type($result)"

    def __init__(self, tape: SSAValue, base: SSAValue, offset: SSAValue, type: Attribute):
        super().__init__(operands=[tape, base, offset], result_types=[type])


OPS = (FreeTapeOp, OwnOp, ReadOp, ReserveOp, TapeOp, WriteOp)
