"""The ops of IREE. Most are those of torch-mlir, with more forms."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.mlir_dialects.ops import iree
from silad.mlir_dialects.syntax.linalg_bodies import Scalars
from silad.passes.expansions.composite import tm_tensor
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.generic import pointwise
from silad.passes.expansions.indexing import allocate, extents, read
from silad.passes.expansions.table import Replacement

COMPOSITE[iree.ScanOp] = tm_tensor.scan
COMPOSITE[iree.ScatterOp] = tm_tensor.scatter
COMPOSITE[iree.SortOp] = tm_tensor.sort


@COMPOSITE.of(iree.FftOp)
def butterflies(op: iree.FftOp, emit: Emitter) -> Replacement:
    stage, *twiddles = op.inputs
    half = emit(emit.index(1)).apply(arith.ShLIOp, emit(stage) - 1)
    type = op.tensors[0].type

    def element(emit: Emitter, _: Sequence[SSAValue]) -> list[Expr]:
        *batch, index = (emit.value(IndexOp(axis)) for axis in range(len(shape_of(type))))
        scalars = Scalars(emit, element_of(type), is_unsigned=False)

        def pair(arrays: Sequence[SSAValue], *at: SSAValue) -> list[Expr]:
            return [emit(scalars.cast(read(emit, array, at))) for array in arrays]

        first = emit(index) & ~emit(half)
        u_re, u_im = pair(op.outputs, *batch, first.value)
        v_re, v_im = pair(op.outputs, *batch, (first + half).value)
        w_re, w_im = pair(twiddles, (first % half).value)
        turned = (w_re * v_re - w_im * v_im, w_re * v_im + w_im * v_re)
        return [first.eq(index).select(u + t, u - t) for u, t in zip((u_re, u_im), turned)]

    results = [allocate(emit, type, extents(emit, output)) for output in op.outputs]
    return pointwise(emit, [], results, element)
