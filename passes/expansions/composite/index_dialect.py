"""The `index` dialect, in `arith`."""

from xdsl.dialects import arith

from ad_dialect.emit import Emitter
from silad.mlir_dialects.ops import index_dialect as index
from silad.mlir_dialects.ops.scalars import IndexCastUIOp
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.table import Replacement


@COMPOSITE.of(index.ConstantOp, index.BoolConstantOp)
def constant(op: index.ConstantOp | index.BoolConstantOp, emit: Emitter) -> Replacement:
    return [emit(arith.ConstantOp(op.value))]


@COMPOSITE.of(index.SizeOfOp)
def size_of(op: index.SizeOfOp, emit: Emitter) -> Replacement:
    return [emit.index(64)]


@COMPOSITE.of(index.CmpOp)
def compare(op: index.CmpOp, emit: Emitter) -> Replacement:
    return [emit(arith.CmpiOp(op.lhs, op.rhs, op.pred.data))]


@COMPOSITE.of(index.CastSOp, index.CastUOp)
def cast(op: index.Cast, emit: Emitter) -> Replacement:
    kind = arith.IndexCastOp if isinstance(op, index.CastSOp) else IndexCastUIOp
    return [emit(kind.create(operands=[op.operand], result_types=op.result_types))]


@COMPOSITE.of(*index.Binary.__subclasses__())
def binary(op: index.Binary, emit: Emitter) -> Replacement:
    return [emit(op.lhs).apply(op.IN_ARITH, op.rhs)]
