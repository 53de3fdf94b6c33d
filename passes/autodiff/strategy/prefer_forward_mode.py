"""
The `ad-prefer-forward-mode` pass: a gradient by a few numbers, with one direction in each lane.

The reverse of a scalar recurrence is a second recurrence, after the first and fed from a tape.
In forward mode the tangents of all directions fit in one vector beside each scalar, and advance in
the shadow of its latency. So the request becomes a loop over directions, for `ad-vectorize` to run
in lanes; it keeps scalar what does not depend on the direction, which is the function itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr, f32, f64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from ad_dialect.requests import MAY_SPECULATE, SPECULATIVE, JVPOp, VJPOp
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.passes.analysis.accesses import load, store
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.symbols import Symbols
from silad.passes.loops.lanes.ops import register_lanes
from silad.passes.loops.lanes.plan import LanePlan, runs_in_step
from silad.passes.loops.split import LoopSplit

_MOST_REGISTERS = 2
_MOST_OPS = 1000


def _is_scalar_recurrence(function: func.FuncOp, fastmath: bool) -> bool:
    """Whether it has loops, writes no memory, and would gain nothing else from vectors."""
    ops = list(function.body.walk())
    loops = [op for op in ops if isinstance(op, scf.ForOp)]
    if not loops or len(ops) > _MOST_OPS or len(function.body.blocks) != 1:
        return False
    if not all(isinstance(op, memref.LoadOp | func.ReturnOp) or runs_in_step(op) for op in ops):
        return False
    own_ops = (op for op in ops if op.dialect_name() == "ad")
    if not all(isinstance(op, StopGradientOp | WithSlopeOp) for op in own_ops):
        return False
    polynomials = Polynomials()
    for loop in loops:
        if LanePlan.of(loop, polynomials, fastmath) or LoopSplit.of(loop, fastmath):
            return False
    return True


def _replace_by_loop_over_directions(request: VJPOp, lanes: int) -> None:
    emit, wrt = Emitter.before(request), request.parameter_indices
    (seed,), type = request.seeds, request.results[0].type
    values, slopes = (emit.value(memref.AllocOp.get(type, shape=[lanes])) for _ in range(2))

    def direction(emit: Emitter, lane: SSAValue, _: Sequence[SSAValue]) -> None:
        tangents = [emit(lane).eq(number).select(seed, 0).value for number in range(len(wrt))]
        forward = JVPOp(
            request.function_name, request.arguments, wrt, [0], [type, type], tangents=tangents
        )
        for buffer, result in zip((values, slopes), emit.insert(forward).results):
            store(emit, (buffer,), [lane], result)

    emit.loop(emit.index(0), emit.index(lanes), direction)
    value = load(emit, (values,), [emit.index(0)], type)
    gradient = [load(emit, (slopes,), [emit.index(lane)], type) for lane in range(len(wrt))]
    for buffer in (values, slopes):
        emit.insert(memref.DeallocOp.get(buffer))
    Rewriter.replace_op(request, [], [value, *gradient])


def _is_gradient_by_numbers(request: VJPOp, function: func.FuncOp) -> bool:
    """Whether it gives one value and a slope for each parameter, all `f32` or all `f64`."""
    if request.shadows or request.tape or set(request.result_types) not in ({f32}, {f64}):
        return False
    if len(function.function_type.outputs) != 1:
        return False
    return len(request.results) == 1 + len(request.parameter_indices)


@dataclass(frozen=True)
class PreferForwardModePass(ModulePass):
    """
    In a module marked `ad.may_speculate`, turns the `ad.vjp` of a scalar recurrence by at most two
    registers of numbers into a loop of `ad.jvp` over the directions, which needs no tape. The two
    modes differ in where they give a NaN, so the module is then marked `ad.speculative`.
    """

    name = "ad-prefer-forward-mode"

    fastmath: bool = False
    vector_bits: int = 256

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if MAY_SPECULATE not in op.attributes:
            return
        symbols = Symbols(op)
        for request in nested_ops(op.regions):
            if not isinstance(request, VJPOp):
                continue
            function = symbols.function(request.function_name, request)
            if (lanes := self._lanes_for(request, function)) is not None:
                _replace_by_loop_over_directions(request, lanes)
                op.attributes[SPECULATIVE] = UnitAttr()

    def _lanes_for(self, request: VJPOp, function: func.FuncOp) -> int | None:
        """None if reverse mode is the better one."""
        if not _is_gradient_by_numbers(request, function):
            return None
        directions = len(request.parameter_indices)
        width = register_lanes(self.vector_bits, request.result_types)
        registers = ceil(directions / width)
        if registers > _MOST_REGISTERS or not _is_scalar_recurrence(function, self.fastmath):
            return None
        return 1 if directions == 1 else registers * width
