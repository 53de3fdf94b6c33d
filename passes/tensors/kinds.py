"""What fusion has to know of single ops."""

from xdsl.dialects import arith, math, tensor
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue

from ad_dialect.tangents import OPS as TANGENT_OPS
from ad_dialect.tangents import AddOp, DivideOp, ScaleOp
from silad.passes.analysis.effect_flags import UNSAFE, class_flags

_INSTRUCTIONS = (
    *(math.AbsFOp, math.AbsIOp, math.CopySignOp, math.FmaOp),
    *(math.CeilOp, math.FloorOp, math.RoundEvenOp, math.TruncOp),
)
_ROOTS = (math.SqrtOp, math.RsqrtOp)
_READERS = (tensor.DimOp, tensor.ExtractOp, tensor.ExtractSliceOp)
_WIDENINGS = (arith.ExtFOp, arith.ExtSIOp, arith.ExtUIOp)
_PRODUCTS = (arith.MulfOp, arith.MuliOp, ScaleOp)
_SUMS = (arith.AddfOp, arith.AddiOp, AddOp)


def is_pure(op: Operation) -> bool:
    """Whether it does nothing but give its results. It may count on a check before it."""
    return not op.regions and not class_flags(type(op)) & ~UNSAFE


def is_arithmetic(op: Operation) -> bool:
    """Whether it acts on each element, if it is given tensors."""
    return op.dialect_name() in ("arith", "math") or type(op) in TANGENT_OPS


def is_elementary_function(op: Operation) -> bool:
    """Whether it costs more than to store its result and load it again."""
    return op.dialect_name() == "math" and not isinstance(op, _INSTRUCTIONS + _ROOTS)


def is_slow(op: Operation) -> bool:
    """Whether it takes many times as long as an addition."""
    if isinstance(op, (arith.DivfOp, DivideOp, *_ROOTS)) or op.name == "arith.remf":
        return True
    is_complex = op.dialect_name() == "complex"
    return is_complex or is_elementary_function(op) or bool(class_flags(type(op)))


def only_reads(user: Operation, operand: int) -> bool:
    """Whether the op would gain nothing from taking over the buffer of a tensor."""
    if isinstance(user, LinalgStructuredOperation):
        return operand < len(user.inputs)
    if isinstance(user, tensor.InsertSliceOp):
        return operand == 0
    return isinstance(user, _READERS) or is_arithmetic(user)


def is_only_read(value: SSAValue) -> bool:
    return all(only_reads(use.operation, use.index) for use in value.uses)


def sums_products(op: linalg.GenericOp) -> bool:
    """Whether the body adds products to its one output, and does no more."""
    *steps, _ = op.body.block.ops
    products = sum(isinstance(step, _PRODUCTS) for step in steps)
    sums = sum(isinstance(step, _SUMS) for step in steps)
    widenings = sum(isinstance(step, _WIDENINGS) for step in steps)
    is_plain = products + sums + widenings == len(steps)
    return len(op.outputs) == 1 and len(op.inputs) > 1 and products == sums > 0 and is_plain
