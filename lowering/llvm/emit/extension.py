"""The LLVM instructions that xDSL's `llvm` dialect lacks, or has for scalars only."""

from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, StringAttr, VectorType, i64
from xdsl.dialects.llvm import LLVMPointerType, LLVMStructType
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_result_def,
    prop_def,
    result_def,
    successor_def,
    traits_def,
    var_operand_def,
    var_successor_def,
)
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

ALIAS_CLASS = "adllvm.tbaa"
"""On a load, store or call: memory is never accessed under two different names."""

NO_BUILTIN = "adllvm.nobuiltin"
"""On a call of an intrinsic: LLVM must neither evaluate it nor replace it by a formula."""

NO_INLINE = "adllvm.noinline"
"""On a call: LLVM must not inline it."""

TUNED = "adllvm.tuned"
"""On the branch back to a loop's header: LLVM must neither vectorize nor unroll the loop."""


class ConversionOp(IRDLOperation):
    arg = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "$arg attr-dict `:` type($arg) `to` type($result)"


@irdl_op_definition
class FPToSIOp(ConversionOp):
    """`fptosi`, frozen: out of range, the result is some integer rather than poison."""

    name = "adllvm.fptosi"


@irdl_op_definition
class FPToUIOp(ConversionOp):
    """`fptoui`, frozen: out of range, the result is some integer rather than poison."""

    name = "adllvm.fptoui"


@irdl_op_definition
class UIToFPOp(ConversionOp):
    """`uitofp`."""

    name = "adllvm.uitofp"


@irdl_op_definition
class ExtractElementOp(IRDLOperation):
    """`extractelement`."""

    name = "adllvm.extractelement"

    vector = operand_def(VectorType)
    index = operand_def(IntegerType)
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "$vector `[` $index `]` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class FCmpOp(IRDLOperation):
    """`fcmp`, lane by lane."""

    name = "adllvm.fcmp"

    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    result = result_def(VectorType)
    predicate = prop_def(StringAttr)

    traits = traits_def(Pure())

    assembly_format = "$predicate $lhs `,` $rhs attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class SelectOp(IRDLOperation):
    """`select`, lane by lane."""

    name = "adllvm.select"

    cond = operand_def(VectorType)
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())

    assembly_format = "$cond `,` $lhs `,` $rhs attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class SwitchOp(IRDLOperation):
    """`switch`, to blocks without arguments."""

    name = "adllvm.switch"

    flag = operand_def(IntegerType)
    values = prop_def(DenseArrayBase.constr(i64))
    default = successor_def()
    cases = var_successor_def()

    traits = traits_def(IsTerminator())

    def verify_(self) -> None:
        if len(self.values) != len(self.cases):
            raise VerifyException("expected one value for each case")
        if any(block.args for block in self.successors):
            raise VerifyException("expected successors without arguments")


@irdl_op_definition
class CallIndirectOp(IRDLOperation):
    """`call`, through a pointer."""

    name = "adllvm.call_indirect"

    callee = operand_def(LLVMPointerType)
    args = var_operand_def()
    result = opt_result_def()

    assembly_format = "$callee `(` $args `)` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class CmpXchgOp(IRDLOperation):
    """`cmpxchg acq_rel monotonic`. It gives what the memory held, and whether that was expected."""

    name = "adllvm.cmpxchg"

    T: ClassVar = VarConstraint("T", base(IntegerType))

    pointer = operand_def(LLVMPointerType)
    expected = operand_def(T)
    value = operand_def(T)
    result = result_def(LLVMStructType)

    assembly_format = "operands attr-dict `:` functional-type(operands, results)"


ADLLVM = Dialect(
    "adllvm",
    [
        *(FPToSIOp, FPToUIOp, UIToFPOp, ExtractElementOp, FCmpOp, SelectOp),
        *(SwitchOp, CallIndirectOp, CmpXchgOp),
    ],
)
