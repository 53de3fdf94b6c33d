"""
`affine` as `scf`, `memref` and `arith`.

xDSL's `lower-affine` takes no symbols, no computed bounds, no `if` and no `parallel`, and its `mod`
of a negative number is negative.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import islice

from xdsl.dialects import affine, arith, scf, vector
from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS
from silad.passes.expansions.combining import COMBINERS, neutral
from silad.passes.expansions.indexing import apply_map, evaluate, loop_nest, read, write
from silad.passes.expansions.table import Expansions, Replacement, inline

AFFINE = Expansions()

_RELATIONS: dict[AffineConstraintKind, Callable[[Expr, Expr], Expr]] = {
    AffineConstraintKind.ge: Expr.__ge__,
    AffineConstraintKind.le: Expr.__le__,
    AffineConstraintKind.eq: Expr.eq,
}


def _greatest(emit: Emitter, values: Iterable[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: emit.value(arith.MaxSIOp(a, b)), values)


def _least(emit: Emitter, values: Iterable[SSAValue]) -> SSAValue:
    return reduce(lambda a, b: emit.value(arith.MinSIOp(a, b)), values)


def _as_scf_region(region: Region) -> Region:
    for block in region.blocks:
        if isinstance(end := block.last_op, affine.YieldOp):
            Emitter.before(end).insert(scf.YieldOp(*end.operands))
            Rewriter.erase_op(end)
    return Rewriter.move_region_contents_to_new_regions(region)


@AFFINE.of(affine.ApplyOp)
def apply(op: affine.ApplyOp, emit: Emitter) -> Replacement:
    return apply_map(emit, op.map.data, op.operands)


@AFFINE.of(affine.MinOp)
def minimum(op: affine.MinOp, emit: Emitter) -> Replacement:
    return [_least(emit, apply_map(emit, op.map.data, op.operands))]


@AFFINE.of(affine.LoadOp)
def load(op: affine.LoadOp, emit: Emitter) -> Replacement:
    return [read(emit, op.memref, apply_map(emit, op.map.data, op.indices))]


@AFFINE.of(affine.StoreOp)
def store(op: affine.StoreOp, emit: Emitter) -> Replacement:
    write(emit, op.value, op.memref, apply_map(emit, op.map.data, op.indices))
    return ()


@AFFINE.of(affine.VectorLoadOp)
def vector_load(op: affine.VectorLoadOp, emit: Emitter) -> Replacement:
    indices = apply_map(emit, op.map.data, op.indices)
    return [emit(vector.LoadOp(op.memref, indices, op.result.type))]


@AFFINE.of(affine.VectorStoreOp)
def vector_store(op: affine.VectorStoreOp, emit: Emitter) -> Replacement:
    emit.insert(vector.StoreOp(op.value, op.memref, apply_map(emit, op.map.data, op.indices)))
    return ()


@AFFINE.of(affine.ForOp)
def loop(op: affine.ForOp, emit: Emitter) -> Replacement:
    start = _greatest(emit, apply_map(emit, op.lowerBoundMap.data, op.lowerBoundOperands))
    stop = _least(emit, apply_map(emit, op.upperBoundMap.data, op.upperBoundOperands))
    step = emit.index(op.step.value.data)
    counted = emit.insert(scf.ForOp(start, stop, step, op.inits, _as_scf_region(op.body)))
    counted.attributes.update(op.attributes)
    return counted.results


@AFFINE.of(affine.IfOp)
def conditional(op: affine.IfOp, emit: Emitter) -> Replacement:
    domain = op.condition.data
    inside = emit(emit.boolean(True))
    for constraint in domain.constraints:
        sides = (constraint.lhs, constraint.rhs)
        lhs, rhs = (evaluate(emit, side, op.args, domain.num_dims) for side in sides)
        inside &= _RELATIONS[constraint.kind](lhs, rhs)
    then, otherwise = map(_as_scf_region, op.regions)
    return emit.insert(scf.IfOp(inside.value, op.result_types, then, otherwise)).results


def _reduction_kind(op: Operation, kind: Attribute) -> str:
    name = None
    if isinstance(kind, StringAttr):
        name = kind.data
    elif isa(kind, IntegerAttr) and 0 <= kind.value.data < len(NUMBERED_KINDS):
        name = NUMBERED_KINDS[kind.value.data]
    if name is None or name not in COMBINERS:
        raise compile_error(op, f"cannot reduce with {kind}")
    return name


@AFFINE.of(affine.ParallelOp)
def parallel(op: affine.ParallelOp, emit: Emitter) -> Replacement:
    lower, upper = op.lowerBoundsMap.data, op.upperBoundsMap.data
    starts = iter(apply_map(emit, lower, op.operands))
    stops = iter(apply_map(emit, upper, op.operands[lower.num_dims + lower.num_symbols :]))
    ranges = [
        (
            _greatest(emit, islice(starts, below)),
            _least(emit, islice(stops, above)),
            emit.index(step.value.data),
        )
        for below, above, step in zip(
            op.lowerBoundsGroups.get_values(), op.upperBoundsGroups.get_values(), op.steps
        )
    ]
    kinds = [_reduction_kind(op, kind) for kind in op.reductions]

    def iteration(emit: Emitter, counters: Sequence[SSAValue], totals: Sequence[SSAValue]):
        terms = inline(emit, op.body.block, counters)
        return [emit(COMBINERS[kind](*pair)) for kind, *pair in zip(kinds, totals, terms)]

    initial = [emit.constant(neutral(k, type), type) for k, type in zip(kinds, op.result_types)]
    return loop_nest(emit, ranges, iteration, initial)
