"""
The directions in which a linear function is tried, and its matrix from what it gives for them.

Where an axis of the argument is tied to one of each result, indices that lie further apart than
the tie is wide never meet. One direction then serves them all: it has a one at every index with
the same remainder by that width, the *period*. So a stencil needs a few directions however long it
is, and a function of each row of a matrix needs as many as a row has elements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import TypeVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import ZeroOp
from silad.mlir_dialects.facts.shaped import element_of, rank_of
from silad.passes.batching.axes import expand, move_axis
from silad.passes.batching.bands import Ties
from silad.passes.batching.stacking import Stack, new_tensor, sizes_if_any
from silad.passes.expansions.generic import pointwise
from silad.passes.expansions.indexing import as_values, loop_nest, read, up_to, write
from silad.passes.expansions.sizes import Size, size_product, static

T = TypeVar("T")

_FEWEST_TO_SHARE = 24
"""Fewer directions than this cost less than it does to sort out shared ones."""

_SPARSE = 32


def _at_least_one(emit: Emitter, size: Size) -> Expr:
    if isinstance(size, int):
        return emit(emit.index(max(size, 1)))
    return emit(size).apply(arith.MaxSIOp, 1)


def _remainder(number: Expr, divisor: Expr | int) -> Expr:
    return number.apply(arith.RemUIOp, divisor)


@dataclass(frozen=True)
class Directions:
    element: Attribute
    sizes: Sequence[Size]
    """The argument's."""

    shared: dict[int, int]
    """The period of each axis that has a shorter one than its extent."""

    @staticmethod
    def serving(element: Attribute, sizes: Sequence[Size], results: Sequence[Ties]) -> "Directions":
        shape = [*map(static, sizes)]
        shared: dict[int, int] = {}
        if results and (DYNAMIC_INDEX in shape or prod(shape) >= _FEWEST_TO_SHARE):
            for axis, size in enumerate(shape):
                if all(axis in ties for ties in results):
                    period = max(ties[axis].width for ties in results)
                    if size == DYNAMIC_INDEX or 2 * period <= size:
                        shared[axis] = period
        return Directions(element, sizes, shared)

    @property
    def periods(self) -> list[Size]:
        return [self.shared.get(axis, size) for axis, size in enumerate(self.sizes)]

    @property
    def are_few(self) -> bool:
        """Whether the matrix is almost all zeros."""
        shape, periods = [*map(static, self.sizes)], [*map(static, self.periods)]
        return DYNAMIC_INDEX not in shape and prod(periods) * _SPARSE <= prod(shape)

    def count(self, emit: Emitter) -> Size:
        return size_product(emit, self.periods)

    def index_along(self, emit: Emitter, axis: int, direction: Expr) -> Expr:
        """Where a direction has its ones, along an axis that is not shared."""
        stride = _at_least_one(emit, size_product(emit, self.periods[axis + 1 :]))
        quotient = direction.apply(arith.DivUIOp, stride)
        return _remainder(quotient, _at_least_one(emit, self.sizes[axis]))

    def element_at(self, emit: Emitter, indices: Sequence[SSAValue], direction: Expr) -> SSAValue:
        """One or zero."""
        number = emit(emit.index(0))
        for axis, (index, period) in enumerate(zip(indices, self.periods)):
            place = (
                _remainder(emit(index), self.shared[axis]) if axis in self.shared else emit(index)
            )
            number = number * as_values(emit, [period])[0] + place if axis else place
        return number.eq(direction).select(emit.constant(1, self.element), 0).value

    def seeds(self, emit: Emitter, first: Size, stack: Stack) -> SSAValue:
        """The arguments for some directions, from the `first` on."""
        sizes = list(self.sizes)
        sizes.insert(lane := stack.axis(len(sizes) + 1), stack.total)
        (start,) = as_values(emit, [first])

        def body(emit: Emitter, _: Sequence[SSAValue]) -> Sequence[SSAValue]:
            indices = [emit.value(linalg.IndexOp(axis)) for axis in range(len(sizes))]
            direction = emit(indices.pop(lane)) + start
            return [self.element_at(emit, indices, direction)]

        return pointwise(emit, [], [new_tensor(emit, self.element, sizes)], body)[0]

    def matrix(
        self, emit: Emitter, found: SSAValue, lane: int, ties: Ties, transposed: bool
    ) -> SSAValue:
        """From one result for all directions, which lie along the axis `lane`."""
        if self.shared:
            return self._sorted_out(emit, found, lane, ties, transposed)
        rank, own = rank_of(found) - 1, len(self.sizes)
        found = move_axis(emit, found, lane, 0 if transposed else rank)
        sizes = sizes_if_any(emit, found)
        if transposed:
            groups = [range(own), *([own + axis] for axis in range(rank))]
            return expand(emit, found, groups, [*self.sizes, *sizes[1:]])
        groups = [*([axis] for axis in range(rank)), range(rank, rank + own)]
        return expand(emit, found, groups, [*sizes[:-1], *self.sizes])

    def _sorted_out(
        self, emit: Emitter, found: SSAValue, lane: int, ties: Ties, transposed: bool
    ) -> SSAValue:
        """Zeros, but for the band. The loop for a shared axis goes across that."""
        own = sizes_if_any(emit, found)
        del own[lane]

        def in_order(result: Sequence[T], argument: Sequence[T]) -> list[T]:
            return [*argument, *result] if transposed else [*result, *argument]

        sizes = in_order(own, self.sizes)
        type = TensorType(element_of(found.type), [*map(static, sizes)])
        zeros = emit.value(ZeroOp(type, [size for size in sizes if not isinstance(size, int)]))
        if not ties:
            return zeros
        extents, periods = as_values(emit, self.sizes), as_values(emit, self.periods)

        def copy(emit: Emitter, counters: Sequence[SSAValue], matrix: Sequence[SSAValue]):
            split = len(self.sizes) if transposed else len(own)
            first, second = counters[:split], counters[split:]
            at, across = (second, first) if transposed else (first, second)
            direction, indices, conditions = emit(emit.index(0)), list[SSAValue](), list[Expr]()
            for axis, counter in enumerate(across):
                index = place = emit(counter)
                if axis in self.shared:
                    index = index + at[ties[axis].axis] + ties[axis].low
                    place = _remainder(index, self.shared[axis])
                    conditions.append(emit(arith.CmpiOp(index.value, extents[axis], "ult")))
                direction = direction * periods[axis] + place
                indices.append(index.value)

            def move(emit: Emitter) -> list[SSAValue]:
                number = read(emit, found, [*at[:lane], direction.value, *at[lane:]])
                return [write(emit, number, matrix[0], in_order(at, indices))]

            return emit.branch(reduce(Expr.__and__, conditions), move, lambda _: matrix)

        widths = [ties[a].width if a in self.shared else n for a, n in enumerate(self.sizes)]
        return loop_nest(emit, up_to(emit, as_values(emit, in_order(own, widths))), copy, [zeros])[
            0
        ]
