"""
Keeps apart the memref arguments of a request. What is written through one reaches another only if
both have shadows, and those overlap too.
"""

from collections.abc import Collection, Iterator
from itertools import combinations

from xdsl.dialects import arith, cf, memref
from xdsl.dialects.builtin import FixedBitwidthType, MemRefType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.requests import GradientOp, PullbackOp, RequestOp, VJPOp
from ad_dialect.support.diagnostics import not_differentiable
from ad_dialect.support.emit import Emitter, Expr
from ad_dialect.support.overlaps import Overlaps
from passes.derive.program import Program
from passes.engine.simple_rules import View

_ADVICE = "pass both in `wrt`, with shadows that overlap in the same way"


def pairs_to_keep_apart(
    op: RequestOp, program: Program, written: Collection[int]
) -> Iterator[tuple[int, int]]:
    count = 0 if isinstance(op, PullbackOp) else len(program.parameters)
    buffers = [i for i, value in enumerate(op.operands[:count]) if isa(value.type, MemRefType)]
    shadowed = () if isinstance(op, GradientOp) else op.parameter_indices
    for a, b in combinations(buffers if written else (), 2):
        if (a in written or b in written) and not (a in shadowed and b in shadowed):
            yield a, b


def _underlying(buffer: SSAValue, program: Program) -> object:
    while isinstance(op := buffer.owner, Operation) and isinstance(program.rules.of(op), View):
        buffer = op.operands[0]
    return op.name_ if isinstance(op, memref.GetGlobalOp) else buffer


def refuse_views_of_one_buffer(op: RequestOp, pair: tuple[int, int], program: Program) -> None:
    a, b = pair
    if _underlying(op.operands[a], program) == _underlying(op.operands[b], program):
        reason = f"arguments {a} and {b} may overlap and one is written; {_ADVICE}"
        raise not_differentiable(op, reason)


def _addresses(emit: Emitter, buffer: SSAValue) -> tuple[Expr, Expr]:
    """That of its lowest element, and one past its highest. An empty buffer has neither."""
    assert isa(buffer.type, MemRefType)
    metadata, element = (
        emit.insert(memref.ExtractStridedMetaDataOp(buffer)),
        buffer.type.element_type,
    )
    low, high = emit(metadata.offset), emit(metadata.offset) + 1
    for size, stride in zip(metadata.sizes, metadata.strides):
        reach = (emit(size) - 1) * stride
        low, high = low + reach.apply(arith.MinSIOp, 0), high + reach.apply(arith.MaxSIOp, 0)
    width = element.size if isinstance(element, FixedBitwidthType) else 1
    base = emit(memref.ExtractAlignedPointerAsIndexOp.get(buffer))
    start, stop = base + low * width, base + high * width
    for size in metadata.sizes:
        stop = emit(size).eq(0).select(emit.index(0), stop)
    return start, stop


def trap_on_overlap(op: RequestOp, pair: tuple[int, int], overlaps: Overlaps) -> None:
    """For buffers that come from a caller or a choice, where only a run can tell."""
    first, second = (op.operands[index] for index in pair)
    is_promised = isinstance(op, VJPOp) and op.distinct is not None
    if not is_promised and overlaps.may_overlap(first, second):
        emit = Emitter.before(op)
        (start, stop), (other_start, other_stop) = _addresses(emit, first), _addresses(emit, second)
        is_apart = (stop <= other_start) | (other_stop <= start)
        message = f"arguments {pair[0]} and {pair[1]} overlap and one is written; {_ADVICE}"
        emit.insert(cf.AssertOp(is_apart.value, message))
