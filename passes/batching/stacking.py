"""Loops that gather what each iteration gives along one axis of a tensor."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import INDEX, Emitter
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.expansions.indexing import (
    allocate,
    as_values,
    extent,
    is_tensor,
    read,
    require_equal,
    write,
)
from silad.passes.expansions.sizes import Size, static
from silad.passes.expansions.tensor import Window, extract_slice, insert_slice, sizes_of

_UNEVEN = "the results for two items of a batch differ in shape"


def new_tensor(emit: Emitter, element: Attribute, sizes: Sequence[Size]) -> SSAValue:
    return allocate(emit, TensorType(element, [*map(static, sizes)]), as_values(emit, sizes))


def sizes_if_any(emit: Emitter, value: SSAValue) -> list[Size]:
    """A number has none."""
    return list(sizes_of(emit, value)) if is_tensor(value) else []


def _window(sizes: Sequence[Size], axis: int, start: Size) -> Window:
    return [start if each == axis else 0 for each in range(len(sizes))], sizes, [1] * len(sizes)


def part(emit: Emitter, whole: SSAValue, axis: int, start: Size, count: Size) -> SSAValue:
    """`count` items along one axis."""
    sizes = sizes_if_any(emit, whole)
    sizes[axis] = count
    type = TensorType(element_of(whole.type), [*map(static, sizes)])
    return extract_slice(emit, whole, _window(sizes, axis, start), type)


def item(emit: Emitter, whole: SSAValue, axis: int, index: SSAValue, type: Attribute) -> SSAValue:
    """One item along an axis: a tensor without that axis, or a number."""
    if not isa(type, TensorType):
        return read(emit, whole, [index])
    sizes = sizes_if_any(emit, whole)
    sizes[axis] = 1
    return extract_slice(emit, whole, _window(sizes, axis, index), type)


class Stack(NamedTuple):
    """How the values of the iterations are put together."""

    total: Size
    is_last: bool = False
    """Whether they lie along the last axis, rather than the first."""

    def axis(self, rank: int) -> int:
        return rank - 1 if self.is_last else 0


class Loop:
    """An `scf.for` that is given the values it carries while its body is being built."""

    def __init__(self, emit: Emitter, trips: Size):
        self._outer, self._trips = emit, trips
        self.emit = emit.at_end(Block(arg_types=[INDEX]))
        self.counter: SSAValue = self.emit.block.args[0]
        self._initial: list[SSAValue] = []
        self._next: list[SSAValue] = []

    def carry(self, initial: SSAValue, update: Callable[[SSAValue], SSAValue]) -> None:
        block = self.emit.block
        self._initial.append(initial)
        self._next.append(update(block.insert_arg(initial.type, len(block.args))))

    def stack_item(self, value: SSAValue, stack: Stack) -> None:
        """Gathers one number or tensor from each iteration, along a new axis."""
        sizes = sizes_if_any(self.emit, value)
        axis = stack.axis(len(sizes) + 1)
        sizes.insert(axis, 1)
        self._gather(value, sizes, axis, self.counter, stack.total)

    def stack_part(self, value: SSAValue, start: SSAValue, stack: Stack) -> None:
        """Gathers tensors that have the axis already."""
        sizes = sizes_if_any(self.emit, value)
        self._gather(value, sizes, stack.axis(len(sizes)), start, stack.total)

    def _gather(
        self, value: SSAValue, sizes: Sequence[Size], axis: int, start: SSAValue, total: Size
    ) -> None:
        emit, element = self.emit, element_of(value.type)
        full = [total if each == axis else size for each, size in enumerate(sizes)]
        unknown = [i for i, size in enumerate(full) if i != axis and not isinstance(size, int)]
        # The first iteration tells the extents that the type leaves open.
        empty = [self._outer.index(0) if i in unknown else size for i, size in enumerate(full)]

        def update(whole: SSAValue) -> SSAValue:
            if unknown:
                (whole,) = emit.branch(
                    emit(self.counter).eq(0),
                    lambda first: [new_tensor(first, element, full)],
                    lambda _: [whole],
                )
            for each in unknown:
                (size,) = as_values(emit, [sizes[each]])
                require_equal(emit, extent(emit, whole, each), size, _UNEVEN)
            if not is_tensor(value):
                return write(emit, value, whole, [start])
            return insert_slice(emit, value, whole, _window(sizes, axis, start))

        self.carry(new_tensor(self._outer, element, empty), update)

    def finish(self) -> Sequence[SSAValue]:
        """The final values, in the order in which they were carried or stacked."""
        self.emit.insert(scf.YieldOp(*self._next))
        start, stop, step = as_values(self._outer, [0, self._trips, 1])
        loop = scf.ForOp(start, stop, step, self._initial, self.emit.block)
        return self._outer.insert(loop).results
