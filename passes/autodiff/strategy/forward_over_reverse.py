"""
A derivative with checkpoints has a derivative in forward mode only. So where one in reverse mode is
asked for by a few numbers, it is put together from a direction for each.
"""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import func
from xdsl.dialects.builtin import AnyFloat, MemRefType
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.requests import GradientOp, JVPOp, VJPOp
from ad_dialect.tangents import ScaleOp
from silad.passes.editing import replace

_MOST_DIRECTIONS = 8


def is_by_few_numbers(request: GradientOp | VJPOp, function: func.FuncOp) -> bool:
    """Whether the chosen parameters and results are a few numbers of one type."""
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    wrt, of = request.parameter_indices, request.result_indices
    if not (wrt and of and len(wrt) <= _MOST_DIRECTIONS):
        return False
    if wrt[-1] >= len(inputs) or of[-1] >= len(outputs):
        return False
    if isinstance(request, GradientOp):
        # It would work on copies of its buffers.
        fits = len(outputs) == 1 and not any(isinstance(type, MemRefType) for type in inputs)
    else:
        fits = list(request.seeds.types) == [outputs[index] for index in of]
    first, *others = {*(inputs[index] for index in wrt), *(outputs[index] for index in of)}
    fits &= tuple(request.result_types) == (*outputs, *(first for _ in wrt))
    return fits and isinstance(first, AnyFloat) and not others


def replace_by_directions(request: GradientOp | VJPOp) -> None:
    emit, wrt, of = Emitter.before(request), request.parameter_indices, request.result_indices
    type, count = request.results[-1].type, len(request.results) - len(wrt)
    seeds = request.seeds if isinstance(request, VJPOp) else [emit.constant(1, type)]
    forward = JVPOp(
        request.function_name,
        request.arguments,
        wrt,
        of,
        [*request.result_types[:count], *[type] * (len(wrt) * len(of))],
        tangents=[emit.constant(index == direction, type) for direction in wrt for index in wrt],
        width=len(wrt),
    )
    results = emit.insert(forward).results

    def weighted(tangents: Sequence[SSAValue]) -> SSAValue:
        terms = (emit(ScaleOp(seed, tangent, None)) for seed, tangent in zip(seeds, tangents))
        return reduce(Expr.__add__, terms).value

    starts = range(count, len(results), len(of))
    replace(request, [*results[:count], *(weighted(results[start:]) for start in starts)])
