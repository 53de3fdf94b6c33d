"""What vectorized and threaded code needs beyond the upstream dialects."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DictionaryAttr,
    FlatSymbolRefAttrConstr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ad_dialect.references import RefType
from ad_dialect.tape import TapeType
from ad_dialect.traits import Reads, Writes

INLINE = "ad.inline"
"""Marks a `func.func` that code generation inlines at every call."""

TUNED = "ad.tuned"
"""Marks an `scf.for` that code generation neither vectorizes nor unrolls further."""

BRIEF = "ad.brief"
"""Marks an `scf.for` that ends too soon to need a poll for interrupts."""

SHORTCUT = "ad.shortcut"
"""Marks an `scf.if` whose first side is right whatever the condition: the other only saves work."""

SCALAR_ONLY: Mapping[str, type[Operation]] = {
    op.name: op
    for op in (
        arith.CmpfOp,
        arith.CmpiOp,
        arith.SelectOp,
        arith.IndexCastOp,
        arith.SIToFPOp,
        arith.UIToFPOp,
        arith.FPToSIOp,
        arith.FPToUIOp,
        arith.ExtSIOp,
        arith.ExtUIOp,
        arith.TruncIOp,
    )
}
"""The `arith` ops that take vectors in MLIR but not in xDSL."""


@irdl_op_definition
class LanewiseOp(IRDLOperation):
    """Applies a comparison, `select` or integer cast of `arith` to each lane of its operands."""

    name = "ad.lanewise"

    inputs = var_operand_def(VectorType)
    result = result_def(VectorType)
    scalar_op = prop_def(StringAttr)
    scalar_properties = prop_def(DictionaryAttr)

    traits = traits_def(Pure())

    assembly_format = (
        "$scalar_op `(` $inputs `)` $scalar_properties attr-dict"
        " `:` type($inputs) `->` type($result)"
    )

    def __init__(
        self,
        scalar_op: str,
        inputs: Sequence[SSAValue],
        result_type: Attribute,
        properties: Mapping[str, Attribute],
    ):
        super().__init__(
            operands=[inputs],
            result_types=[result_type],
            properties={
                "scalar_op": StringAttr(scalar_op),
                "scalar_properties": DictionaryAttr(dict(properties)),
            },
        )

    def verify_(self) -> None:
        if self.scalar_op.data not in SCALAR_ONLY:
            raise VerifyException(f"expected one of {', '.join(SCALAR_ONLY)}")
        shape = self.result.type.shape
        if any(isa(t, VectorType) and t.shape != shape for t in self.inputs.types):
            raise VerifyException("operands and result must have the same number of lanes")

    def unwrapped(self) -> Operation:
        """The `arith` op on whole vectors, as MLIR writes it. xDSL does not verify it."""
        op = SCALAR_ONLY[self.scalar_op.data].create(
            operands=self.inputs,
            result_types=self.result_types,
            properties=dict(self.scalar_properties.data),
        )
        op.location = self.location
        return op


@irdl_op_definition
class ReadCellsOp(IRDLOperation):
    """An `ad.read` per lane, of consecutive cells from `base + offset`."""

    name = "ad.read_cells"
    tape = operand_def(TapeType)
    base = operand_def(IndexType)
    offset = operand_def(IndexType)
    result = result_def(VectorType)
    traits = traits_def(Reads(0))
    assembly_format = "$tape `[` $base `+` $offset `]` attr-dict `:` type($result)"

    def __init__(self, tape: SSAValue, base: SSAValue, offset: SSAValue, type: Attribute):
        super().__init__(operands=[tape, base, offset], result_types=[type])


@irdl_op_definition
class WriteCellsOp(IRDLOperation):
    """An `ad.write` per lane, to consecutive cells from `base + offset`."""

    name = "ad.write_cells"
    value = operand_def(VectorType)
    tape = operand_def(TapeType)
    base = operand_def(IndexType)
    offset = operand_def(IndexType)
    traits = traits_def(Writes(1))
    assembly_format = "$value `,` $tape `[` $base `+` $offset `]` attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, tape: SSAValue, base: SSAValue, offset: SSAValue):
        super().__init__(operands=[value, tape, base, offset])


@irdl_op_definition
class ForkOp(IRDLOperation):
    """
    Calls `callee(k, arguments...)` for each `k` below `count`, in any order or all at once.

    The callee returns nothing, frees what it allocates, and neither grows a tape nor counts
    references. If calls trap, the one with the lowest `k` is reported once all have ended.
    """

    name = "ad.fork"
    callee = prop_def(FlatSymbolRefAttrConstr)
    count = prop_def(IntegerAttr[I64])
    arguments = var_operand_def()
    assembly_format = "$count `times` $callee `(` $arguments `)` attr-dict `:` type($arguments)"

    def __init__(self, count: int, callee: str, arguments: Sequence[SSAValue]):
        super().__init__(
            operands=[arguments],
            properties={"callee": SymbolRefAttr(callee), "count": IntegerAttr(count, 64)},
        )


@irdl_op_definition
class ElementsOp(IRDLOperation):
    """
    The payload of an object as a buffer; that of null is empty. Within one loop nest, buffers with
    different `group` numbers do not overlap, unless both are only read.
    """

    name = "ad.elements"
    object = operand_def(RefType)
    group = prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)
    traits = traits_def(Pure())
    assembly_format = "$object `group` $group attr-dict `:` type($result)"

    def __init__(self, object: SSAValue, element: Attribute, group: int):
        super().__init__(
            operands=[object],
            result_types=[MemRefType(element, [DYNAMIC_INDEX])],
            properties={"group": IntegerAttr(group, 64)},
        )


OPS = (ElementsOp, ForkOp, LanewiseOp, ReadCellsOp, WriteCellsOp)
