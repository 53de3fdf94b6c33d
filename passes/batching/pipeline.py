"""The `ad-batch` pass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, TensorType
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.batching import BatchOp, ManyCallsOp, MatrixOp
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from ad_dialect.requests import MAY_SPECULATE, RequestOp
from silad.mlir_dialects.facts.shaped import element_of, rank_of, shape_of
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import nested_ops
from silad.passes.batching.axes import move_axis, with_type
from silad.passes.batching.bands import Tie, Ties
from silad.passes.batching.bodies import NotBatchable, flat_copy, is_plain
from silad.passes.batching.chunks import in_chunks, most_lanes, puts_lanes_last
from silad.passes.batching.diagonals import Diagonals
from silad.passes.batching.directions import Directions
from silad.passes.batching.invariants import tabulate_invariants
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import Loop, Stack, item, part, sizes_if_any
from silad.passes.batching.variation import Variation
from silad.passes.batching.walk import Batcher
from silad.passes.editing import emit_call, inline_block
from silad.passes.expansions.sizes import Size
from silad.passes.expansions.table import replace

_REQUESTS = ManyCallsOp | RequestOp


def _variation(block: Block, arguments: Mapping[SSAValue, Ties]) -> Variation:
    variation = Variation(block, arguments)
    return Variation(block, arguments) if tabulate_invariants(block, variation) else variation


def _batch_size(emit: Emitter, op: BatchOp) -> Size:
    position, axis = next(iter(op.mapped.items()))
    return sizes_if_any(emit, op.arguments[position])[axis]


def _batch_at_once(op: BatchOp, emit: Emitter, block: Block) -> Sequence[SSAValue]:
    variation = _variation(block, {block.args[position]: {} for position in op.mapped})
    total, most = _batch_size(emit, op), most_lanes(block, variation)
    is_last = puts_lanes_last(block, variation, most, is_wanted=False)

    def chunk(inner: Emitter, first: Size, count: Size) -> Sequence[SSAValue]:
        lanes = Lanes(variation, Stack(count, is_last), dict(zip(block.args, op.arguments)))
        for position, axis in op.mapped.items():
            parameter = block.args[position]
            some = part(inner, op.arguments[position], axis, first, count)
            moved = move_axis(inner, some, axis, lanes.axis(parameter))
            lanes.values[parameter] = with_type(inner, moved, lanes.type(parameter.type))
        results = Batcher(lanes).function(block, inner, emit)
        return [move_axis(inner, r, lanes.stack.axis(rank_of(r)), 0) for r in results]

    return in_chunks(emit, Stack(total), most, chunk)


def _batch_in_a_loop(op: BatchOp, emit: Emitter, function: func.FuncOp) -> Sequence[SSAValue]:
    loop = Loop(emit, total := _batch_size(emit, op))
    arguments = list(op.arguments)
    for position, axis in op.mapped.items():
        type = function.function_type.inputs.data[position]
        arguments[position] = item(loop.emit, arguments[position], axis, loop.counter, type)
    for result in emit_call(loop.emit, function, arguments):
        loop.stack_item(result, Stack(total))
    return loop.finish()


def _sizes(op: MatrixOp, type: Attribute) -> list[Size]:
    unknown = iter(op.extents)
    return [next(unknown) if size == DYNAMIC_INDEX else size for size in shape_of(type)]


def _matrix_at_once(
    op: MatrixOp, emit: Emitter, block: Block, module: ModuleOp
) -> Sequence[SSAValue]:
    seed, transposed = block.args[-1], op.transposed is not None
    own = {axis: Tie(axis) for axis in range(rank_of(seed))}
    variation = _variation(block, {seed: own})
    ties = [variation.ties.get(result) for result in terminator(block).operands]
    varying = [each for each in ties if each is not None]
    directions = Directions.serving(element_of(seed.type), _sizes(op, seed.type), varying)
    if directions.are_few and not any(each.name.startswith("scf.") for each in block.ops):
        # To search all those zeros for a NaN would take longer than the guards do.
        module.attributes.pop(MAY_SPECULATE, None)
    # A result that does not vary is zero, and has no band.
    bands = [each or {} for each in ties]
    total, most = directions.count(emit), most_lanes(block, variation)
    width = min(total, most) if isinstance(total, int) else most
    stack = Stack(total, puts_lanes_last(block, variation, width, is_wanted=not transposed))

    def chunk(inner: Emitter, first: Size, count: Size) -> Sequence[SSAValue]:
        lanes = Lanes(variation, stack._replace(total=count), dict(zip(block.args, op.arguments)))
        lanes.values[seed] = directions.seeds(inner, first, lanes.stack)
        return Batcher(lanes, Diagonals(block, directions, first)).function(block, inner, emit)

    return [
        directions.matrix(emit, found, stack.axis(rank_of(found)), each, transposed)
        for found, each in zip(in_chunks(emit, stack, most, chunk), bands)
    ]


def _matrix_in_a_loop(op: MatrixOp, emit: Emitter, function: func.FuncOp) -> Sequence[SSAValue]:
    type = function.function_type.inputs.data[-1]
    directions = Directions(element_of(type), _sizes(op, type), {})
    count = directions.count(emit)
    # Even with no directions there is a call, which tells the extents of the results.
    trips = max(count, 1) if isinstance(count, int) else emit(count).apply(arith.MaxSIOp, 1).value
    loop = Loop(emit, trips)
    seeds = directions.seeds(loop.emit, loop.counter, Stack(1))
    seed = item(loop.emit, seeds, 0, loop.emit.index(0), type)
    for result in emit_call(loop.emit, function, [*op.arguments, seed]):
        loop.stack_item(result, Stack(trips))
    found = [each if trips == count else part(emit, each, 0, 0, count) for each in loop.finish()]
    return [directions.matrix(emit, each, 0, {}, op.transposed is not None) for each in found]


def _check(op: ManyCallsOp, function: func.FuncOp | None) -> func.FuncOp:
    """Refuses an op whose types are not those that its function calls for."""
    if function is None:
        raise compile_error(op, f"there is no function {op.callee}")
    inputs, outputs = list(function.function_type.inputs), function.function_type.outputs.data
    arguments = op.arguments if isinstance(op, MatrixOp) else op.operands
    given = [(element_of(value.type), list(shape_of(value.type))) for value in arguments]
    fits = all(map(is_plain, (*inputs, *outputs)))
    before: Sequence[int] = ()
    after: Sequence[int] = ()
    if isinstance(op, BatchOp):
        before = [given[position][1].pop(axis) for position, axis in op.mapped.items()][:1]
    elif isinstance(op, MatrixOp):
        after = shape_of(inputs.pop()) if inputs else ()
        fits &= bool(after) and after.count(DYNAMIC_INDEX) == len(op.extents)
        before, after = (after, ()) if op.transposed is not None else ((), after)
    results = tuple(TensorType(element_of(t), [*before, *shape_of(t), *after]) for t in outputs)
    fits &= given == [(element_of(type), list(shape_of(type))) for type in inputs]
    if not fits or results != tuple(op.result_types):
        raise compile_error(
            op, f"{op.name} does not fit a function of type {function.function_type}"
        )
    return function


def _as_results(op: ManyCallsOp, emit: Emitter, values: Sequence[SSAValue]) -> list[SSAValue]:
    return [with_type(emit, value, own.type) for value, own in zip(values, op.outputs)]


def _at_once(op: ManyCallsOp, block: Block, module: ModuleOp) -> Block:
    """Takes the operands of `op` as its arguments, so that a failure leaves no trace."""
    draft = Emitter(Block(arg_types=op.operand_types), None, op.location)
    copy = op.clone(dict(zip(op.operands, draft.block.args)))
    if isinstance(copy, BatchOp):
        results = _batch_at_once(copy, draft, block)
    else:
        assert isinstance(copy, MatrixOp)
        results = _matrix_at_once(copy, draft, block, module)
    copy.erase()
    draft.insert(func.ReturnOp(*_as_results(op, draft, results)))
    return draft.block


def _in_a_loop(op: ManyCallsOp, function: func.FuncOp) -> Sequence[SSAValue]:
    if isinstance(op, BatchOp):
        return _batch_in_a_loop(op, Emitter.before(op), function)
    assert isinstance(op, MatrixOp)
    return _matrix_in_a_loop(op, Emitter.before(op), function)


def _answer(op: ManyCallsOp, graph: CallGraph, keeps_derivatives: bool) -> None:
    function = _check(op, graph.functions.get(op.callee.string_value()))
    try:
        batched = _at_once(op, flat_copy(function, graph, keeps_derivatives), graph.module)
    except NotBatchable:
        replace(op, _as_results(op, Emitter.before(op), _in_a_loop(op, function)))
    else:
        inline_block(batched, op, tuple(op.operands))


def answer_batches(module: ModuleOp) -> None:
    """Those whose function asks for no derivative, innermost first."""
    while True:
        graph = CallGraph(module)
        asking = {
            function: found
            for function in graph.functions.values()
            if (found := [o for o in nested_ops(function.regions) if isinstance(o, _REQUESTS)])
        }
        unfinished = graph.leading_to(asking)
        requests = [op for found in asking.values() for op in found]
        ready = [
            op
            for op in requests
            if isinstance(op, ManyCallsOp)
            and graph.functions.get(op.callee.string_value()) not in unfinished
        ]
        if not ready:
            return
        for op in ready:
            _answer(op, graph, any(isinstance(each, RequestOp) for each in requests))


@dataclass(frozen=True)
class BatchPass(ModulePass):
    """
    Answers `ad.batch` and `ad.matrix` with a copy of the function in which each tensor that varies
    from call to call has one more axis, and the rest is computed once. An op without a rule becomes
    a loop, and so does the whole function if what varies reaches memory. Many calls go in chunks.
    """

    name = "ad-batch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        answer_batches(op)
        for each in nested_ops(op.regions):
            if isinstance(each, ManyCallsOp):
                reason = "its function reaches a request for a derivative, or this op itself"
                raise compile_error(each, f"cannot answer {each.name}: {reason}")
