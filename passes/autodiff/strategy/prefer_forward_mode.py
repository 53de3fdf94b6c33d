"""
Gradients by a few numbers, in forward mode with one direction in each lane.

The reverse of a scalar recurrence is a second recurrence, after the first and fed from a tape.
In forward mode the tangents of all directions fit in one vector beside each scalar, and advance in
the shadow of its latency. So the request becomes a loop over directions, for `ad-vectorize` to run
in lanes; it keeps scalar what does not depend on the direction, which is the function itself.
"""

from collections.abc import Sequence

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, f32, f64
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from ad_dialect.requests import JVPOp, VJPOp
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.passes.analysis.accesses import load, store
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.lanes.plan import Plan, runs_in_step
from silad.passes.loops.split import Fission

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
    return not any(
        Plan.of(loop, polynomials, fastmath) or Fission.of(loop, fastmath) for loop in loops
    )


def _rewrite(request: VJPOp, lanes: int) -> None:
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
    cells = [(values, 0), *((slopes, number) for number in range(len(wrt)))]
    results = [load(emit, (buffer,), [emit.index(lane)], type) for buffer, lane in cells]
    for buffer in (values, slopes):
        emit.insert(memref.DeallocOp.get(buffer))
    Rewriter.replace_op(request, [], results)


def prefer_forward_mode(module: ModuleOp, fastmath: bool, vector_bits: int) -> bool:
    """
    Rewrites the requests where that pays, and says whether there were any. The two modes differ in
    where they give a NaN, so this is a speculation like that of `drop_guards`.
    """
    functions: dict[str, Operation] = {
        op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)
    }
    changed = False
    for request in [op for op in module.walk() if isinstance(op, VJPOp)]:
        function, count = functions[request.function_name], len(request.parameter_indices)
        assert isinstance(function, func.FuncOp)
        types = set(request.result_types)
        if request.shadows or request.tape or types not in ({f32}, {f64}):
            continue
        if len(function.function_type.outputs) != 1 or len(request.results) != count + 1:
            continue
        width = vector_bits // (32 if types == {f32} else 64)
        registers = -(-count // width)
        if registers <= _MOST_REGISTERS and _is_scalar_recurrence(function, fastmath):
            _rewrite(request, 1 if count == 1 else registers * width)
            changed = True
    return changed
