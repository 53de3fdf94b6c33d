"""Finds the sums of products among the `linalg.generic` ops on buffers."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import BlockArgument, Operation, SSAValue

from ad_dialect.contractions import Step
from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import is_positive_zero
from silad.passes.analysis.effect_flags import own_flags
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.nesting import nested_ops
from silad.passes.contractions.arrangement import (
    BEYOND_THE_CACHES,
    BROAD,
    WITH_SHORT_LOOPS,
    Geometry,
    LeastSizes,
    Loop,
    Sides,
    Walk,
    all_of,
    contract,
    has_strides,
    product,
    total,
)
from silad.passes.contractions.factors import with_stored_factors
from silad.passes.contractions.steps import added_products
from silad.passes.editing import erase
from silad.passes.expansions.generic import bound_sources, trip_counts
from silad.passes.expansions.indexing import shape_of
from silad.passes.expansions.loops import check_shapes, loop_order, slopes_of
from silad.passes.expansions.sizes import Size, as_size

_FARTHEST_FILL = 64
"""In ops before the product."""


def _slopes(access: IndexedOperand) -> list[list[int]] | None:
    """For each axis, what each loop's counter is multiplied by."""
    found = [slopes_of(expr, access.map.num_dims) for expr in access.map.results]
    linear = [slopes for slopes in found if slopes is not None]
    return linear if len(linear) == len(found) and has_strides(access.array) else None


def _tells_apart(slopes: Sequence[int], extents: Sequence[Size]) -> bool:
    """Whether an index gives away the counters that it is made of, as `4 * i + j` may."""
    used = [(abs(slope), extent) for slope, extent in zip(slopes, extents) if slope and extent != 1]
    reach: float = 0
    for slope, extent in sorted(used, key=lambda pair: pair[0]):
        if slope <= reach:
            return False
        reach += slope * (extent - 1 if isinstance(extent, int) else float("inf"))
    return True


def _loops(slopes: Sequence[list[list[int]]], extents: Sequence[Size]) -> list[Loop]:
    apart = [axis for axis in slopes[-1] if _tells_apart(axis, extents)]
    loops: list[Loop] = []
    for position, extent in enumerate(extents):
        lhs, rhs, out = (any(axis[position] for axis in operand) for operand in slopes)
        overlaps = out and not any(axis[position] for axis in apart)
        loops.append(Loop(extent, (lhs, rhs, out), overlaps))
    return loops


def _walk(emit: Emitter, access: IndexedOperand, loops: Sequence[Loop]) -> Walk:
    geometry, slopes = Geometry.of(emit, access.array), _slopes(access)
    assert slopes is not None

    def distance(indices: Sequence[int]) -> Size:
        return total(emit, (product(emit, pair) for pair in zip(indices, geometry.strides)))

    first = access.map.eval([0] * len(loops), ())
    strides = {loop: distance([axis[i] for axis in slopes]) for i, loop in enumerate(loops)}
    return Walk(access.array, total(emit, [geometry.offset, distance(first)]), strides)


def _is_zero_fill(op: Operation, buffer: SSAValue) -> bool:
    if not isinstance(op, linalg.GenericOp) or list(op.outputs) != [buffer]:
        return False
    if any(isinstance(type, MemRefType) for type in op.inputs.types):
        return False
    (value,) = terminator(op.body.block).operands
    if isinstance(value, BlockArgument) and value.block is op.body.block:
        value = op.operands[value.index]
    is_plain = all(inner is op.body.block.last_op or not own_flags(inner) for inner in op.body.ops)
    is_whole = once_each(op.indexing_maps.data[-1].data)
    return is_positive_zero(value) and is_whole and is_plain


def _zero_fill(op: linalg.GenericOp, aliases: Aliases) -> Operation | None:
    """The op that fills the output with zeros, if nothing else sees them."""
    (buffer,), earlier = op.outputs, op.prev_op
    for _ in range(_FARTHEST_FILL):
        if earlier is None or _is_zero_fill(earlier, buffer):
            return earlier
        ops = () if isinstance(earlier, memref.DimOp) else (earlier, *nested_ops(earlier.regions))
        for each in ops:
            arrays = (x for x in each.operands if isinstance(x.type, MemRefType))
            if isinstance(each, func.CallOp) or any(aliases.may_be_same(x, buffer) for x in arrays):
                return None
        earlier = earlier.prev_op
    return None


def _static_extents(operands: Sequence[IndexedOperand], unknown: SSAValue) -> list[Size]:
    sources = bound_sources(operands)
    sizes = (shape_of(array.type)[axis] for _, (array, axis) in sorted(sources.items()))
    return [unknown if size == DYNAMIC_INDEX else size for size in sizes]


class _Term(NamedTuple):
    """One of the products that an op adds up."""

    operands: Sequence[IndexedOperand]
    """The factors and the output."""
    slopes: Sequence[list[list[int]]]
    step: Step

    def sides(self, extents: Sequence[Size]) -> Sides:
        return Sides.of(_loops(self.slopes, extents))


def _terms(op: linalg.GenericOp, fastmath: bool) -> list[_Term]:
    """There are none unless the op does nothing but add products of its inputs to its output."""
    body = op.body.block
    if len(op.outputs) != 1 or op.results or op.get_num_loops() < 3:
        return []
    products = added_products(terminator(body).operands[0], body.args[-1], fastmath)
    # A product and a sum for each, and the terminator: any other op might have an effect.
    if not products or len(body.ops) != 2 * len(products) + 1:
        return []
    inputs, (output,) = accesses(op)
    arguments = dict[SSAValue, IndexedOperand](zip(body.args, inputs))
    terms: list[_Term] = []
    for factors, step in products:
        operands = [*(arguments[factor] for factor in factors if factor in arguments), output]
        slopes = [each for each in map(_slopes, operands) if each is not None]
        if len(slopes) != 3:
            return []
        terms.append(_Term(operands, slopes, step))
    return terms


def _sizes_within_reach(op: linalg.GenericOp, terms: Sequence[_Term]) -> list[LeastSizes]:
    """The op is worth blocking if it reaches any of these."""
    inputs, (output,) = accesses(op)
    extents = _static_extents([*inputs, output], output.array)
    for term in terms:
        if term.step.ordered and any(loop.overlaps for loop in _loops(term.slopes, extents)):
            return []
    innermost = extents[loop_order(op)[-1]]
    is_short = isinstance(innermost, int) and innermost < BROAD.side
    choices = [WITH_SHORT_LOOPS] if is_short else [BROAD, BEYOND_THE_CACHES]
    return [x for x in choices if all(term.sides(extents).may_reach(x) for term in terms)]


def _raise(op: linalg.GenericOp, fastmath: bool, aliases: Aliases) -> None:
    terms = _terms(op, fastmath)
    if not terms or not (choices := _sizes_within_reach(op, terms)):
        return
    emit, (inputs, (output,)) = Emitter.before(op), accesses(op)
    counts = trip_counts(emit, [*inputs, output])
    extents = [as_size(count) for count in counts]
    fill = _zero_fill(op, aliases) if output.map.is_projected_permutation() else None
    replaced = [op] if fill is None else [fill, op]

    def blocked(emit: Emitter) -> None:
        check_shapes(emit, [*inputs, output], counts)
        for position, term in enumerate(terms):
            loops = _loops(term.slopes, extents)
            walks = [_walk(emit, operand, loops) for operand in term.operands]
            contract(emit, Sides.of(loops), walks, term.step, fill is not None and position == 0)

    def as_it_is(emit: Emitter) -> None:
        for each in replaced:
            emit.insert(each.clone())

    tests = [[t for term in terms for t in term.sides(extents).tests(emit, x)] for x in choices]
    if all(tests):
        emit.branch(reduce(Expr.__or__, (all_of(emit, x) for x in tests)), blocked, as_it_is)
    else:
        blocked(emit)
    for each in replaced:
        erase(each)


def raise_generics(function: func.FuncOp, fastmath: bool) -> None:
    """For ops whose outputs overlap no other operand."""
    aliases = Aliases()
    for op in nested_ops(function.regions):
        if isinstance(op, linalg.GenericOp):
            _raise(with_stored_factors(op, fastmath), fastmath, aliases)
