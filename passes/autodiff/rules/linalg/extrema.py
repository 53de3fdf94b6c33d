"""
A reduction to a maximum or minimum, restated so that tied elements share its slope equally.

The extremum itself has no derivative then. It takes that of the mean of the elements that attain
it, which is a sum, and so needs no table of running values.
"""

from collections.abc import Callable, Sequence

from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import AddOp, StopGradientOp
from silad.mlir_dialects.facts.indexing_maps import once_each, projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.reductions import extremum_step
from silad.passes.autodiff.rules.linalg.structure import ArrayBuilder
from silad.passes.expansions.generic import Body, pointwise, trip_counts
from silad.passes.expansions.indexing import extents
from silad.passes.expansions.ties import attains, is_repeatable, with_mean_slope


def reducing_extremum(op: linalg.GenericOp) -> Operation | None:
    """The maximum or minimum that combines each term into the one output, if there is one."""
    _, outputs = accesses(op)
    if len(outputs) != 1:
        return None
    map = outputs[0].map
    if once_each(map) or not map.is_projected_permutation():
        return None
    return extremum_step(op.body.block)


def _tabulated_term(emit: Emitter, elements: Sequence[SSAValue]) -> Expr:
    return emit(elements[0])


def share_ties(op: linalg.GenericOp, step: Operation, emit: Emitter) -> Sequence[SSAValue]:
    block, builder = op.body.block, ArrayBuilder(emit, bool(op.results))
    inputs, ((start, map),) = accesses(op)
    (original_term,) = (value for value in step.operands if value is not block.args[-1])

    def compute(emit: Emitter, elements: Sequence[SSAValue]) -> Expr:
        values: dict[SSAValue, SSAValue] = dict(zip(block.args[:-1], elements))
        for inner in block.ops:
            if inner is not step and inner is not block.last_op:
                emit.insert(inner.clone(values))
        return emit(values.get(original_term, original_term))

    term: Callable[[Emitter, Sequence[SSAValue]], Expr] = compute
    computed = (inner for inner in block.ops if inner is not step and inner is not block.last_op)
    if not all(is_repeatable(inner) for inner in computed):
        # Computed a second time, a term might round another way, and none would attain the result.
        loops, counts = op.get_num_loops(), trip_counts(emit, [*inputs, IndexedOperand(start, map)])
        table = IndexedOperand(
            builder.new(original_term.type, counts), projection(loops, range(loops))
        )
        (terms,) = builder.generic(inputs, [table], lambda emit, x: [compute(emit, x)])
        inputs = [IndexedOperand(terms, table.map)]
        term = _tabulated_term

    def new() -> SSAValue:
        return builder.new(element_of(start.type), extents(emit, start))

    def mapped(arrays: Sequence[SSAValue], body: Body, into: SSAValue) -> SSAValue:
        results = pointwise(emit, arrays, [into], body)
        return results[0] if results else into

    # In these bodies, `x` has an element of each input and then the output's running value.
    def combine(emit: Emitter, x: Sequence[SSAValue]) -> list[SSAValue]:
        fixed = term(emit, x).apply(StopGradientOp).value
        return [emit.value(step.clone({original_term: fixed, block.args[-1]: x[-1]}))]

    def sum_of_winners(counts: bool) -> SSAValue:
        """The sum of the terms that attain the extremum or, with `counts`, their number."""

        def share(x: Expr, best: SSAValue) -> Expr:
            return attains(x, x.emit(best)).select(x.like(1) if counts else x, 0)

        first = mapped([start, best], lambda emit, x: [share(emit(x[0]), x[1])], new())
        (total,) = builder.generic(
            [*inputs, IndexedOperand(best, map)],
            [IndexedOperand(first, map)],
            lambda emit, x: [emit(x[-1]).apply(AddOp, share(term(emit, x), x[-2]))],
        )
        return total

    fixed_start = mapped([start], lambda emit, x: [emit(StopGradientOp(x[0]))], new())
    (best,) = builder.generic(inputs, [IndexedOperand(fixed_start, map)], combine)
    parts = [best, sum_of_winners(counts=False), sum_of_winners(counts=True)]
    result = mapped(parts, lambda emit, x: [with_mean_slope(*(emit(v) for v in x[:3]))], start)
    builder.close()
    return [result] if op.results else []
