"""The cast between integers that differ only in their sign, which LLVM's types do not have."""

from xdsl.dialects.builtin import IntegerType, UnrealizedConversionCastOp
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion.walk import Conversion, lowers


@lowers(UnrealizedConversionCastOp)
def change_sign(c: Conversion, op: UnrealizedConversionCastOp) -> SSAValue:
    widths = [
        [t.bitwidth if isa(t, IntegerType) else None for t in types]
        for types in (op.operand_types, op.result_types)
    ]
    if len(op.inputs) != 1 or widths[0] != widths[1] or None in widths[0]:
        raise compile_error(op, f"cannot lower {op.name}, but between integers of one width")
    return c[op.inputs[0]]
