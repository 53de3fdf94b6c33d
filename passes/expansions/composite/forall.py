"""`scf.forall` as a nest of `scf.for` that carries the shared outputs."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.ops.forall import ForallOp, ParallelInsertSliceOp
from silad.passes.analysis.channels import terminator
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.indexing import as_values, loop_nest, mixed
from silad.passes.expansions.table import Replacement, inline


@COMPOSITE.of(ForallOp)
def forall(op: ForallOp, emit: Emitter) -> Replacement:
    body = op.body.block
    lower, upper, steps = (as_values(emit, mixed(*halves)) for halves in op.bounds)

    def iteration(emit: Emitter, counters: Sequence[SSAValue], outputs: Sequence[SSAValue]):
        copies: dict[SSAValue, SSAValue] = {}
        inline(emit, body, [*counters, *outputs], copies)
        for insert in terminator(body).regions[0].walk():
            assert isinstance(insert, ParallelInsertSliceOp)
            updated = tensor.InsertSliceOp.create(
                operands=[copies.get(value, value) for value in insert.operands],
                result_types=[insert.dest.type],
                properties=dict(insert.properties),
                location=insert.location,
            )
            copies[insert.dest] = emit.value(updated)
        return [copies[output] for output in body.args[len(counters) :]]

    return loop_nest(emit, list(zip(lower, upper, steps)), iteration, op.outputs)
