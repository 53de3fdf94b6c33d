"""
The form of a Jacobian: the result's tangent, with the argument's in place of each block.

A *block* is a number, a buffer, or arrays of numbers nested to any depth. Where a block of the
result meets one of the argument, the Jacobian has one with the axes of both.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType, i64
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.entries import numbering
from silad.entries.request import Request
from silad.lowering.abi.leaves import Elements, Leaves, leaf_type, retain
from silad.lowering.abi.numbers import as_block
from silad.lowering.abi.shapes import (
    Array,
    Buffer,
    Field,
    Record,
    Scalar,
    Shape,
    Variant,
    leaves,
    members,
)
from silad.lowering.abi.tangents import Values
from silad.passes.expansions.indexing import allocate, extents, loop_nest, up_to, write
from silad.passes.expansions.sizes import as_size, index_product, static
from silad.plans.steps import Jacobian


def _block(shape: Shape) -> tuple[Scalar, tuple[int | None, ...]] | None:
    """The type of its numbers, and its extents."""
    block = as_block(shape)
    return block if block and block[0].is_float else None


def _may_be_ragged(shape: Shape) -> bool:
    return isinstance(shape, Array) and isinstance(shape.element, Array)


class Piece(NamedTuple):
    """A part of a tangent, and the position of its first number."""

    shape: Shape
    value: Leaves
    start: Expr


class _Grid(NamedTuple):
    """The axes that are left of a block that cannot be ragged."""

    sizes: Leaves
    start: Expr

    @staticmethod
    def of(emit: Emitter, block: Piece) -> "_Grid":
        (value,) = block.value
        if isinstance(block.shape, Array):
            return _Grid([numbering.array_length(emit, value).value], block.start)
        return _Grid(extents(emit, value), block.start)


def _arranged(
    pending: Sequence[Shape], forward: bool, blocks: Sequence[Shape] = (), is_inside: bool = False
) -> Shape:
    """
    For the tangents `pending`, below the `blocks` of earlier ones. The numbers have the type of the
    result in `forward` mode, and else of the argument. No tensor `is_inside` an array or a variant.
    """
    if not pending:
        found = [block for block in map(_block, blocks) if block is not None]
        shape: Shape = (number := found[0 if forward else -1][0])
        sizes = tuple(size for _, own in found for size in own)
        if sizes and not (is_inside or any(map(_may_be_ragged, blocks))):
            return Buffer("tensor", number, sizes)
        for _ in sizes:
            shape = Array(shape)
        return shape
    first, *rest = pending
    if _block(first) is not None:
        return _arranged(rest, forward, [*blocks, first], is_inside)
    if isinstance(first, Array):
        return Array(_arranged([first.element, *rest], forward, blocks, True))
    if not isinstance(first, Record | Variant):
        return first
    is_inside |= isinstance(first, Variant)
    fields = tuple(
        replace(field, shape=_arranged([field.shape, *rest], forward, blocks, is_inside))
        for field in members(first)
    )
    return Variant(first.name, fields) if isinstance(first, Variant) else Record(fields, first.name)


def jacobian_shape(request: Request, step: Jacobian) -> Shape:
    """The items for several arguments carry their names, which C and the command line show."""
    by = request.gradient_shape
    if not isinstance(step.argnums, int):
        fields = request.core.signature.parameters
        names = (fields[index].name or f"arg{index}" for index in request.chosen)
        by = Record(tuple(map(Field, names, request.tangent_shapes)))
    return _arranged([request.result_tangent, by], step.forward)


@dataclass(frozen=True)
class Arrangement:
    values: Values

    slope: Callable[[Emitter, Expr, Expr], SSAValue]
    """Gives the derivative of the result's number at one position by the argument's at another."""

    def make(
        self, emit: Emitter, shape: Shape, pending: Sequence[Piece], blocks: Sequence[Piece] = ()
    ) -> list[SSAValue]:
        """The leaves of `shape`, which `jacobian_shape` gave for the same pieces."""
        if not pending and isinstance(shape, Buffer):
            return [self._tensor(emit, shape, [_Grid.of(emit, block) for block in blocks])]
        if not pending:
            return [self._arrays(emit, shape, blocks, ())]
        first, *rest = pending
        if _block(first.shape) is not None:
            return self.make(emit, shape, rest, [*blocks, first])

        def below(emit: Emitter, shape: Shape, piece: Piece) -> list[SSAValue]:
            return self.make(emit, shape, [piece, *rest], blocks)

        if isinstance(first.shape, Array):
            return [self._for_elements(emit, shape, first, below)]
        if not isinstance(first.shape, Record | Variant):
            retain(emit, first.value)
            return list(first.value)
        assert isinstance(shape, Record | Variant)
        made = [first.value[0]] if isinstance(shape, Variant) else []
        leaf, start = len(made), first.start
        for own, field in zip(members(shape), members(first.shape)):
            value = first.value[leaf : (leaf := leaf + len(leaves(field.shape)))]
            made += below(emit, own.shape, Piece(field.shape, value, start))
            start = numbering.count(emit, field.shape, value) + start
        return made

    def _for_elements(
        self,
        emit: Emitter,
        shape: Shape,
        array: Piece,
        make: Callable[[Emitter, Shape, Piece], Leaves],
    ) -> SSAValue:
        assert isinstance(shape, Array)
        assert isinstance(array.shape, Array)
        source, element = array.shape.element, shape.element
        return numbering.mapped_array(
            emit,
            self.values,
            (source, array.value[0]),
            array.start,
            element,
            lambda emit, loaded, at: make(emit, element, Piece(source, loaded, at)),
        )

    def _number(self, emit: Emitter, number: Scalar, positions: Sequence[Expr]) -> SSAValue:
        return numbering.as_type(emit, self.slope(emit, *positions), leaf_type(number.type))

    def _tensor(self, emit: Emitter, shape: Buffer, grids: Sequence[_Grid]) -> SSAValue:
        sizes = [size for grid in grids for size in grid.sizes]
        type = TensorType(leaf_type(shape.element.type), [static(as_size(n)) for n in sizes])

        def put(emit: Emitter, indices: Leaves, tensor: Leaves) -> Leaves:
            rest = iter(indices)
            positions = [
                numbering.position_in(emit, start, own, [next(rest) for _ in own])
                for own, start in grids
            ]
            return [write(emit, self._number(emit, shape.element, positions), tensor[0], indices)]

        return loop_nest(emit, up_to(emit, sizes), put, [allocate(emit, type, sizes)])[0]

    def _arrays(
        self, emit: Emitter, shape: Shape, blocks: Sequence[Piece | _Grid], found: Sequence[Expr]
    ) -> SSAValue:
        """An array for each axis of the blocks. Earlier blocks have `found` their position."""
        if not blocks:
            assert isinstance(shape, Scalar)
            return self._number(emit, shape, found)
        first, *rest = blocks

        def below(emit: Emitter, shape: Shape, block: Piece | _Grid) -> Leaves:
            return [self._arrays(emit, shape, [block, *rest], found)]

        if isinstance(first, Piece) and _may_be_ragged(first.shape):
            return self._for_elements(emit, shape, first, below)
        sizes, start = _Grid.of(emit, first) if isinstance(first, Piece) else first
        if not sizes:
            return self._arrays(emit, shape, rest, [*found, start])
        assert isinstance(shape, Array)
        length, stride = emit.index_cast(sizes[0], i64), index_product(emit, sizes[1:])
        array = Elements(shape.element, self.values.new_array(emit, shape.element, length))

        def fill(emit: Emitter, i: SSAValue, _: Leaves) -> None:
            (element,) = below(emit, shape.element, _Grid(sizes[1:], emit(i) * stride + start))
            array.store(emit, emit.index_cast(i, i64), 0, element)

        emit.loop(emit.index(0), sizes[0], fill)
        return array.array
