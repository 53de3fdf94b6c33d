"""`scf.parallel` as a nest of `scf.for`."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.expansions.indexing import loop_nest
from silad.passes.expansions.table import Expansions, Replacement, inline

PARALLEL = Expansions()


@PARALLEL.of(scf.ParallelOp)
def parallel(op: scf.ParallelOp, emit: Emitter) -> Replacement:
    body = op.body.block

    def iteration(emit: Emitter, counters: Sequence[SSAValue], totals: Sequence[SSAValue]):
        # The regions of `scf.reduce` may use the body's values, so they are copied with it.
        copies: dict[SSAValue, SSAValue] = {}
        terms = inline(emit, body, counters, copies)
        return [
            inline(emit, combiner.block, pair, copies)[0]
            for combiner, *pair in zip(terminator(body).regions, totals, terms)
        ]

    return loop_nest(emit, list(zip(op.lowerBound, op.upperBound, op.step)), iteration, op.initVals)
