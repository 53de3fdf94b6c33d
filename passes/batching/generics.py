"""A `linalg.generic` gains a loop over the lanes, and so does an op on numbers."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap
from xdsl.traits import is_side_effect_free

from ad_dialect.emit import Emitter
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import captured
from silad.passes.batching.bodies import is_number
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import new_tensor
from silad.passes.expansions.generic import generic, pointwise
from silad.passes.expansions.indexing import read


def _has_simple_body(op: linalg.GenericOp, lanes: Lanes) -> bool:
    """Whether it counts, and reads elements of what varies, only outside any region of its own."""
    for inner in nested_ops(op.regions):
        is_direct = inner.parent is op.body.block
        takes_tensor = any(lanes.varies(v) and not is_number(v.type) for v in inner.operands)
        if takes_tensor and not (is_direct and isinstance(inner, tensor.ExtractOp)):
            return False
        if isinstance(inner, linalg.IndexOp) and not is_direct:
            return False
    return True


def renumbered(map: AffineMap, loops: Sequence[AffineExpr]) -> list[AffineExpr]:
    """The indices of a map, with other expressions for its loops."""
    return [index.replace_dims_and_symbols(loops, ()) for index in map.results]


def batch_generic(op: linalg.GenericOp, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue] | None:
    inputs, outputs = accesses(op)
    if not op.results or not _has_simple_body(op, lanes):
        return None
    loops = op.get_num_loops() + 1
    lane = lanes.stack.axis(loops)
    old = [loop for loop in range(loops) if loop != lane]

    def indexed(array: SSAValue, map: AffineMap, varies: bool) -> IndexedOperand:
        indices = renumbered(map, [AffineDimExpr(loop) for loop in old])
        results = lanes.beside(indices, AffineDimExpr(lane)) if varies else indices
        return IndexedOperand(array, AffineMap(loops, 0, tuple(results)))

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
        copies: dict[SSAValue, SSAValue] = dict(zip(op.body.block.args, elements))
        for value in dict.fromkeys(captured(op)):
            copies[value] = lanes[value]
            if lanes.varies(value) and is_number(value.type):
                copies[value] = read(emit, lanes[value], [emit.value(linalg.IndexOp(lane))])
        *inner_ops, end = op.body.block.ops
        for inner in inner_ops:
            if isinstance(inner, linalg.IndexOp):
                copies[inner.result] = emit.value(linalg.IndexOp(old[inner.dim.value.data]))
            elif isinstance(inner, tensor.ExtractOp) and lanes.varies(inner.tensor):
                own = [copies[index] for index in inner.indices]
                indices = lanes.beside(own, emit.value(linalg.IndexOp(lane)))
                copies[inner.result] = read(emit, lanes[inner.tensor], indices)
            else:
                emit.insert(inner.clone(copies))
        return [copies[value] for value in end.operands]

    return generic(
        emit,
        [indexed(lanes[array], map, lanes.varies(array)) for array, map in inputs],
        [indexed(lanes.in_each(emit, array), map, True) for array, map in outputs],
        body,
    )


def is_arithmetic(op: Operation) -> bool:
    """Whether it takes numbers to numbers, and does nothing else."""
    on_numbers = all(is_number(value.type) for value in (*op.operands, *op.results))
    return on_numbers and bool(op.results) and not op.regions and is_side_effect_free(op)


def batch_arithmetic(ops: Sequence[Operation], emit: Emitter, lanes: Lanes) -> None:
    """One generic for all of them, which gives the results that other ops use."""
    members = set(ops)
    inputs = list(dict.fromkeys(v for op in ops for v in op.operands if v.owner not in members))
    results = (result for op in ops for result in op.results)
    wanted = [v for v in results if any(use.operation not in members for use in v.uses)]
    if not wanted:
        return

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
        copies: dict[SSAValue, SSAValue] = dict(zip(varying, elements))
        copies.update((value, lanes[value]) for value in inputs if not lanes.varies(value))
        for op in ops:
            emit.insert(op.clone(copies))
        return [copies[value] for value in wanted]

    varying = list(filter(lanes.varies, inputs))
    outputs = [new_tensor(emit, value.type, [lanes.count]) for value in wanted]
    lanes.values.update(zip(wanted, pointwise(emit, [lanes[v] for v in varying], outputs, body)))
