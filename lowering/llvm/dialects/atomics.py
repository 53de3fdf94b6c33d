"""Updates of a cell that other threads may be updating too."""

from xdsl.dialects import llvm, memref
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion.walk import Conversion, lowers
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import WRAPS
from silad.lowering.llvm.emit.types import bits, is_integer, lanes, size_of
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS

_INSTRUCTIONS: dict[str, type[Operation]] = {
    "addf": llvm.FAddOp,
    "mulf": llvm.FMulOp,
    "addi": llvm.AddOp,
    "muli": llvm.MulOp,
    "ori": llvm.OrOp,
    "andi": llvm.AndOp,
    "xori": llvm.XOrOp,
}
_INTRINSICS = {
    "maximumf": "maximum",
    "minimumf": "minimum",
    "maxnumf": "maxnum",
    "minnumf": "minnum",
    "maxs": "smax",
    "mins": "smin",
    "maxu": "umax",
    "minu": "umin",
}


def _updated(b: LLVMBuilder, kind: str, old: SSAValue, value: SSAValue) -> SSAValue:
    if kind == "assign":
        return value
    if kind in _INTRINSICS:
        return b.apply(_INTRINSICS[kind], old, value)
    return b.binary(_INSTRUCTIONS[kind], old, value, WRAPS if kind in ("addi", "muli") else {})


@lowers(memref.AtomicRMWOp)
def read_modify_write(c: Conversion, op: memref.AtomicRMWOp) -> SSAValue:
    """Tries until the cell still holds the bits that the update was computed from."""
    b, value, number = c.b, c[op.value], op.kind.value.data
    if not 0 <= number < len(NUMBERED_KINDS):
        raise compile_error(op, f"there is no atomic operation of kind {number}")
    kind, type = NUMBERED_KINDS[number], value.type
    if lanes(type) or (kind != "assign" and kind.endswith("f") == is_integer(type)):
        raise compile_error(op, f"this kind of update does not apply to '{op.value.type}'")
    if bits(type) > 64:
        raise compile_error(op, "cannot update more than 64 bits atomically")
    address = c.view(op.memref).address(b, c.each(op.indices))
    cell = IntegerType(8 * size_of(type))
    attempt, done = b.new_block([cell]), b.new_block()
    b.jump(attempt, [b.load(address, cell)])
    b.block = attempt
    expected = attempt.args[0]
    old = b.reinterpret(expected, type)
    new = b.reinterpret(_updated(b, kind, old, value), cell)
    found, succeeded = b.compare_exchange(address, expected, new)
    b.branch(succeeded, done, b.edge(attempt, [found]))
    b.block = done
    return old
