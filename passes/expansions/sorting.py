"""A merge sort of indices. It computes on integers alone, so a derivative need not record it."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.expansions.indexing import allocate, read, write

InOrder = Callable[[Emitter, SSAValue, SSAValue], SSAValue]
"""Whether the element at one index may stay ahead of that at a later index."""


def sorted_order(emit: Emitter, count: SSAValue, in_order: InOrder) -> SSAValue:
    """A tensor of the indices below `count`, in the order of their elements."""
    type, zero = TensorType(INDEX, [DYNAMIC_INDEX]), emit.index(0)

    def merge_runs(emit: Emitter, level: SSAValue, carried: Sequence[SSAValue]):
        (runs,), width = carried, emit(emit.index(1)).apply(arith.ShLIOp, level)

        def merge(emit: Emitter, start: SSAValue, merged: Sequence[SSAValue]):
            middle = (emit(start) + width).apply(arith.MinSIOp, count)
            stop = (middle + width).apply(arith.MinSIOp, count)

            def take(emit: Emitter, at: SSAValue, state: Sequence[SSAValue]) -> list[Expr]:
                merged, left, right = map(emit, state)
                takes_left = emit.branch(
                    (left < middle) & (right < stop),
                    lambda emit: [
                        in_order(emit, *(read(emit, runs, [i.value]) for i in (left, right)))
                    ],
                    lambda emit: [emit(left) < middle],
                )[0]
                chosen = emit(takes_left).select(left, right)
                merged = emit(write(emit, read(emit, runs, [chosen.value]), merged.value, [at]))
                step = emit(takes_left).select(left.like(1), 0)
                return [merged, left + step, right + 1 - step]

            return emit.loop(start, stop, take, [*merged, start, middle]).results[:1]

        return emit.loop(zero, count, merge, [allocate(emit, type, [count])], width * 2).results

    (order,) = emit.loop(
        zero,
        count,
        lambda emit, index, order: [write(emit, index, order[0], [index])],
        [allocate(emit, type, [count])],
    ).results
    last = emit(emit.index_cast(count, i64)).apply(arith.MaxSIOp, 1) - 1
    levels = emit.index_cast(64 - last.apply(math.CountLeadingZerosOp), INDEX)
    return emit.loop(zero, levels, merge_runs, [order]).results[0]
