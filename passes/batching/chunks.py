"""How many lanes run at once, where their axis goes, and the loop over such groups of them."""

from collections.abc import Callable, Sequence
from math import ceil, prod

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import tape
from ad_dialect.emit import Emitter, constant_value
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.nesting import nested_ops
from silad.passes.batching.stacking import Loop, Stack
from silad.passes.batching.variation import Variation
from silad.passes.expansions.sizes import Size

# Sizes are in elements, of the largest tensor with all its lanes.
_CACHED = 1 << 18
_LARGEST = 1 << 22
"""A product needs `_WIDE` lanes to run at full speed, and may take this much for them."""

_WIDE = 64
_MOST = 512
_FOR_UNKNOWN_SIZES = 32
_VECTOR = 8
_LONG_ROW = 16


def _iterations(op: Operation) -> int | None:
    """How often the loops around an op run it."""
    total = 1
    while (parent := op.parent_op()) is not None:
        op = parent
        if isinstance(op, scf.WhileOp):
            return None
        if isinstance(op, scf.ForOp):
            start, stop, step = map(constant_value, (op.lb, op.ub, op.step))
            if start is None or stop is None or not step:
                return None
            total *= max(1, ceil((stop - start) / step))
    return total


def _size(value: SSAValue) -> int:
    """With each unknown extent taken for a long one."""
    return prod(_WIDE if n == DYNAMIC_INDEX else n for n in shape_of(value.type))


def _ops(block: Block) -> list[Operation]:
    assert block.parent is not None
    return nested_ops([block.parent])


def most_lanes(block: Block, variation: Variation) -> int:
    """As many as keep the tensors in the cache, and the tapes in proportion."""
    size = max(1, *map(_size, variation.ties))
    lanes = min(_MOST, max(_CACHED // size, min(_WIDE, _LARGEST // size), 1))
    if any(DYNAMIC_INDEX in shape_of(value.type) for value in variation.ties):
        lanes = min(lanes, _FOR_UNKNOWN_SIZES)
    taped = 1
    for op in _ops(block):
        if isinstance(op, tape.WriteOp) and op.value in variation:
            if (count := _iterations(op)) is None:
                return min(lanes, _VECTOR)
            taped += count * _size(op.value)
    return max(1, min(lanes, _LARGEST // taped))


def puts_lanes_last(block: Block, variation: Variation, count: Size, is_wanted: bool) -> bool:
    """
    Vectors run along the last axis. The lanes suit that unless they are few; but unless it
    `is_wanted` in the results, a long row that is there already serves as well.
    """
    if isinstance(count, int) and count < _VECTOR:
        return False
    if is_wanted:
        return True
    by_element = (op for op in _ops(block) if isinstance(op, tensor.ExtractOp | tensor.InsertOp))
    if any(op.parent is not block and variation.any_of(op.results) for op in by_element):
        return True
    row = shape_of(max(variation.ties, key=_size).type)[-1:]
    return not row or 0 <= row[0] < _LONG_ROW


Chunk = Callable[[Emitter, Size, Size], Sequence[SSAValue]]
"""Gives the results for some lanes, from the number of the first and their count."""


def in_chunks(emit: Emitter, stack: Stack, most: int, chunk: Chunk) -> Sequence[SSAValue]:
    total = stack.total
    if isinstance(total, int) and total <= most:
        return chunk(emit, 0, total)
    count: Size
    if isinstance(total, int):
        # All have one size, which types can then state, so the last may overlap another.
        trips = ceil(total / most)
        count = min(most, _VECTOR * ceil(total / trips / _VECTOR))
        loop = Loop(emit, trips)
        first = (loop.emit(loop.counter) * count).apply(arith.MinSIOp, total - count)
    else:
        # Even no lanes make one chunk, which tells the other extents of the results.
        loop = Loop(emit, ((emit(total) + (most - 1)) / most).apply(arith.MaxSIOp, 1).value)
        first = loop.emit(loop.counter) * most
        count = (loop.emit(total) - first).apply(arith.MinSIOp, most).value
    for result in chunk(loop.emit, first.value, count):
        loop.stack_part(result, first.value, stack)
    return loop.finish()
