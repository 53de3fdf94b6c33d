"""
`linalg.generic` as a nest of `scf.for`, on tensors or memrefs.

xDSL's `convert-linalg-to-loops` takes only memrefs, and keeps the loops in the order written.
"""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineDimExpr, AffineExpr
from xdsl.traits import is_side_effect_free

from ad_dialect.emit import Emitter, Expr, constant_value
from silad.mlir_dialects.facts.indexing_maps import plain_loops
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.polynomial import LONGEST_STRIDE
from silad.passes.expansions.generic import trip_counts
from silad.passes.expansions.indexing import (
    apply_map,
    evaluate,
    extent,
    is_tensor,
    loop_nest,
    read,
    require_equal,
    shape_of,
    up_to,
    write,
)
from silad.passes.expansions.table import Replacement

_MISMATCH = "the shapes of the operands do not agree"

_T = TypeVar("_T")


def body_at(
    emit: Emitter, op: linalg.GenericOp, elements: Sequence[SSAValue], counters: Sequence[SSAValue]
) -> list[SSAValue]:
    """Emits the body for one point of the loops, and gives what it yields."""
    body = op.body.block
    copies: dict[SSAValue, SSAValue] = dict(zip(body.args, elements, strict=True))
    for inner in list(body.ops)[:-1]:
        if isinstance(inner, linalg.IndexOp):
            copies[inner.result] = counters[inner.dim.value.data]
        else:
            emit.insert(inner.clone(copies))
    return [copies.get(value, value) for value in terminator(body).operands]


def _is_order_free(op: linalg.GenericOp) -> bool:
    return all(
        isinstance(inner, linalg.IndexOp | linalg.YieldOp) or is_side_effect_free(inner)
        for inner in op.body.block.ops
    )


def loop_order(op: linalg.GenericOp) -> list[int]:
    """
    The loop that walks memory with the shortest steps goes innermost. Loops that revisit an element
    of an output keep their order, so the result is the same to the last bit.
    """
    inputs, outputs = accesses(op)
    loops = range(op.get_num_loops())
    if not loops:
        return []
    free = [loop for loop in loops if all(loop in plain_loops(map) for _, map in outputs)]
    ordered = [loop for loop in loops if loop not in free]

    def count_strided(loop: int, operands: Sequence[IndexedOperand]) -> int:
        """How many operands the loop steps through along any axis but the last."""
        return sum(
            any(loop in expr.used_dims() for expr in map.results[:-1]) for _, map in operands
        )

    def cost(loop: int) -> tuple[int, bool, int]:
        # An output is both read and written. Ties go to a free loop, and then to the later one.
        strided = count_strided(loop, inputs) + 2 * count_strided(loop, outputs)
        return strided, loop not in free, -loop

    innermost = min((*free, *ordered[-1:]), key=cost)
    others = [loop for loop in (*free, *ordered) if loop != innermost]
    return [*others, innermost]


def slopes_of(expr: AffineExpr, loops: int) -> list[int] | None:
    """What each loop's counter is multiplied by, if the index is linear and cannot wrap around."""
    kinds = {part.kind for part in expr.post_order() if isinstance(part, AffineBinaryOpExpr)}
    if not kinds <= {AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul}:
        return None
    units = ([int(loop == other) for other in range(loops)] for loop in range(loops))
    slopes = [expr.eval(unit, ()) - expr.eval([0] * loops, ()) for unit in units]
    return slopes if all(abs(slope) <= LONGEST_STRIDE for slope in slopes) else None


def _corner(slopes: Sequence[int], sign: int, lasts: Sequence[_T], zero: _T) -> list[_T]:
    """The point of the loops at which an index times `sign` is greatest."""
    return [last if slope * sign > 0 else zero for slope, last in zip(slopes, lasts)]


def _plainly_fits(expr: AffineExpr, size: int, counts: Sequence[SSAValue]) -> bool:
    """Whether constants alone show that an index stays within an axis of this size."""
    known = [int(count) for count in map(constant_value, counts) if count is not None]
    if size == DYNAMIC_INDEX or len(known) < len(counts):
        return False
    if isinstance(expr, AffineDimExpr):
        return known[expr.position] == size
    if (slopes := slopes_of(expr, len(counts))) is None:
        return False
    corners = (_corner(slopes, sign, [count - 1 for count in known], 0) for sign in (-1, 1))
    return all(0 <= expr.eval(corner, ()) < size for corner in corners)


def _check_index(emit: Emitter, index: Expr, size: SSAValue, counts: Sequence[SSAValue]) -> None:
    """Asserts that the index is below `size`, or that one of the `counts` is zero."""
    fits = emit(arith.CmpiOp(index.value, size, "ult"))
    for count in counts:
        fits |= emit(count).eq(0)
    emit.insert(cf.AssertOp(fits.value, _MISMATCH))


def check_shapes(
    emit: Emitter, operands: Sequence[IndexedOperand], counts: Sequence[SSAValue]
) -> None:
    """An index without slopes is left to be checked at each point."""
    for array, map in operands:
        for axis, expr in enumerate(map.results):
            if _plainly_fits(expr, shape_of(array.type)[axis], counts):
                continue
            size = extent(emit, array, axis)
            if isinstance(expr, AffineDimExpr):
                require_equal(emit, size, counts[expr.position], _MISMATCH)
            elif (slopes := slopes_of(expr, len(counts))) is not None:
                lasts = [(emit(count) - 1).value for count in counts]
                for sign in (-1, 1):
                    corner = _corner(slopes, sign, lasts, emit.index(0))
                    _check_index(emit, evaluate(emit, expr, corner, len(counts)), size, counts)


def to_loops(op: linalg.GenericOp, emit: Emitter, as_written: bool = False) -> Replacement:
    inputs, outputs = accesses(op)
    counts = trip_counts(emit, [*inputs, *outputs])
    check_shapes(emit, [*inputs, *outputs], counts)
    is_free = not as_written and _is_order_free(op)
    order = loop_order(op) if is_free else list(range(len(counts)))
    ranges = up_to(emit, (counts[loop] for loop in order))
    # The innermost loops that an output does not depend on carry its element in a register.
    depths = [len(order)] * len(outputs)
    for number, (_, map) in enumerate(outputs if is_free else ()):
        while depths[number] and order[depths[number] - 1] in map.unused_dims():
            depths[number] -= 1
    arguments = op.body.block.args

    def indices(
        emit: Emitter, access: IndexedOperand, counters: Sequence[SSAValue]
    ) -> list[SSAValue]:
        # An output is located outside the loops that it does not depend on: zero does for them.
        known = dict(zip(order, counters))
        point = [known.get(loop, ranges[0][0]) for loop in range(len(order))]
        found = apply_map(emit, access.map, point)
        for axis, expr in enumerate(access.map.results):
            if slopes_of(expr, len(point)) is None:
                _check_index(emit, emit(found[axis]), extent(emit, access.array, axis), ())
        return found

    def step(emit: Emitter, counters: Sequence[SSAValue], running: Sequence[SSAValue]):
        """One point of the loops, from the outputs' elements so far to the next ones."""
        elements = [
            read(emit, access.array, indices(emit, access, counters))
            if argument.uses and element_of(access.array.type) != access.array.type
            else access.array
            for access, argument in zip(inputs, arguments)
        ]
        point = [counters[order.index(loop)] for loop in range(len(order))]
        return body_at(emit, op, [*elements, *running], point)

    def nest(emit: Emitter, counters: Sequence[SSAValue], given: Sequence[SSAValue]):
        """For each output, `given` has its element if an outer loop has read it, or else itself."""
        depth, state = len(counters), list(given)
        here = [number for number, at in enumerate(depths) if at == depth]
        places = {number: indices(emit, outputs[number], counters) for number in here}
        for number, place in places.items():
            old = arguments[len(inputs) + number]
            state[number] = (
                read(emit, given[number], place) if old.uses or depth < len(order) else old
            )
        if depth == len(order):
            state = step(emit, counters, state)
        else:
            carried = [n for n, at in enumerate(depths) if at <= depth or is_tensor(state[n])]

            def iteration(emit: Emitter, inner: Sequence[SSAValue], values: Sequence[SSAValue]):
                new = dict(zip(carried, values))
                after = nest(emit, inner, [new.get(n, old) for n, old in enumerate(state)])
                return [after[number] for number in carried]

            initial = [state[number] for number in carried]
            final = loop_nest(emit, ranges[depth : depth + 1], iteration, initial, counters)
            for number, value in zip(carried, final):
                state[number] = value
        for number, place in places.items():
            state[number] = write(emit, state[number], given[number], place)
        return state

    return list(filter(is_tensor, nest(emit, (), op.outputs)))
