"""
Stores a factor that a large sum of products computes, so that the sum can be blocked.

Fusion puts `0.2 * w` into a matrix-vector product, where each number is used once. With an axis of
directions or a batch, that becomes a product of matrices, which uses each many times.
"""

from math import prod

from xdsl.dialects import memref
from xdsl.dialects.builtin import AffineMapAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.effect_flags import own_flags
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.reachability import reachable
from silad.passes.contractions.steps import added_products
from silad.passes.editing import erase
from silad.passes.expansions.generic import bound_sources
from silad.passes.expansions.indexing import shape_of

_FEWEST_USES = 32
"""Of each number of the factor. With fewer, storing it costs more than blocks gain."""
_FEWEST_POINTS = 2**18


def _generic(
    inputs: list[IndexedOperand], output: IndexedOperand, body: Block, kinds: list[IteratorTypeAttr]
) -> linalg.GenericOp:
    maps = [AffineMapAttr(operand.map) for operand in (*inputs, output)]
    arrays = [operand.array for operand in inputs]
    return linalg.GenericOp(arrays, [output.array], Region(body), maps, kinds)


def _formula(factor: SSAValue, body: Block) -> list[Operation]:
    """The ops of the body that it is computed with, in their order."""

    def sources(value: SSAValue) -> tuple[SSAValue, ...]:
        op = value.owner
        return tuple(op.operands) if isinstance(op, Operation) and op.parent is body else ()

    owners = {value.owner for value in reachable([factor], sources)}
    return [op for op in body.ops if op in owners]


def _store(op: linalg.GenericOp, factor: SSAValue) -> linalg.GenericOp | None:
    """Gives the op that reads the factor from a buffer, if that pays."""
    body, (inputs, (output,)) = op.body.block, accesses(op)
    formula = _formula(factor, body)
    if any(x.regions or own_flags(x) or isinstance(x, linalg.IndexOp) for x in formula):
        return None
    used = {value for each in formula for value in each.operands}
    read = [(argument, operand) for argument, operand in zip(body.args, inputs) if argument in used]
    if not read or not all(operand.map.is_projected_permutation() for _, operand in read):
        return None
    sources = sorted(bound_sources([*inputs, output]).items())
    extents = [shape_of(array.type)[axis] for _, (array, axis) in sources]
    # In the order of the first operand's axes, so that storing is no transposition.
    axes = list(dict.fromkeys(axis for _, operand in read for axis in operand.map.results))
    place = AffineMap(len(extents), 0, tuple(axes))
    shape = place.eval(extents, ())
    if not axes or min(extents) <= 0:
        return None
    if prod(extents) < max(_FEWEST_POINTS, _FEWEST_USES * prod(shape)):
        return None

    emit = Emitter.before(op)
    buffer = emit.value(memref.AllocOp.get(factor.type, shape=shape))
    computing = Block(arg_types=[*(argument.type for argument, _ in read), factor.type])
    values = dict[SSAValue, SSAValue](zip((argument for argument, _ in read), computing.args))
    computing.add_ops(each.clone(values) for each in formula)
    computing.add_op(linalg.YieldOp(values[factor]))

    def renumbered(operand: IndexedOperand) -> IndexedOperand:
        results = tuple(AffineExpr.dimension(axes.index(axis)) for axis in operand.map.results)
        return IndexedOperand(operand.array, AffineMap(len(axes), 0, results))

    stored = IndexedOperand(buffer, place)
    parallel = [IteratorTypeAttr.parallel()] * len(axes)
    emit.insert(_generic([renumbered(x) for _, x in read], renumbered(stored), computing, parallel))

    factor.replace_all_uses_with(body.insert_arg(factor.type, len(inputs)))
    for each in reversed(formula):
        if not any(result.uses for result in each.results):
            erase(each)
    kinds = list(op.iterator_types)
    reading = emit.insert(_generic([*inputs, stored], output, op.body.detach_block(0), kinds))
    emit.insert(memref.DeallocOp.get(buffer))
    erase(op)
    return reading


def with_stored_factors(op: linalg.GenericOp, fastmath: bool) -> linalg.GenericOp:
    """For an op on buffers whose output overlaps no other operand. Static shapes only."""
    if len(op.outputs) != 1 or op.results or op.get_num_loops() < 3:
        return op
    body = op.body.block
    products = added_products(terminator(body).operands[0], body.args[-1], fastmath) or ()
    for factor in dict.fromkeys(factor for factors, _ in products for factor in factors):
        op = _store(op, factor) or op
    return op
