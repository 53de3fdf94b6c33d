"""A memref as the separate values that describe it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.types import lanes, mangled, ptr, scalar_of, size_of
from silad.lowering.llvm.runtime import pool


def cell_class(type: Attribute) -> str:
    """The alias class of user data. The lanes of a vector are cells of their own."""
    return f"cell.{mangled(scalar_of(type))}"


def known_or_actual(known: Sequence[Int | None], actual: Sequence[Int]) -> tuple[Int, ...]:
    """Extents or strides as a type fixes them, and as they are at run time where it does not."""
    return tuple(x if fixed is None else fixed for fixed, x in zip(known, actual))


def packed_strides(b: LLVMBuilder, sizes: Sequence[Int]) -> tuple[Int, ...]:
    strides: list[Int] = [1] if sizes else []
    for size in reversed(sizes[1:]):
        strides.append(b.product(strides[-1], size))
    return tuple(reversed(strides))


@dataclass(frozen=True)
class StaticLayout:
    """What a memref's type fixes. The rest, here `None`, travels with the value."""

    element: Attribute
    sizes: tuple[int | None, ...]
    offset: int | None = 0
    strides: tuple[int | None, ...] | None = None
    """`None` for row-major order without gaps."""

    @cached_property
    def parts(self) -> tuple[Attribute, ...]:
        unknown = [self.offset, *self.sizes, *(self.strides or ())].count(None)
        return (ptr, ptr, *[i64] * unknown)

    def split(self, b: LLVMBuilder, view: Descriptor) -> list[SSAValue]:
        fixed = (self.offset, *self.sizes, *(self.strides or ()))
        actual = (view.offset, *view.sizes, *view.strides)
        unknown = [b.value(value) for known, value in zip(fixed, actual) if known is None]
        return [view.block, view.base, *unknown]

    def join(self, b: LLVMBuilder, parts: Iterator[SSAValue]) -> Descriptor:
        def fill(fixed: Sequence[int | None]) -> tuple[Int, ...]:
            return tuple(next(parts) if known is None else known for known in fixed)

        block, base = next(parts), next(parts)
        (offset,), sizes = fill([self.offset]), fill(self.sizes)
        strides = packed_strides(b, sizes) if self.strides is None else fill(self.strides)
        return Descriptor(self.element, block, base, offset, sizes, strides, self.strides is None)


@dataclass(frozen=True)
class Descriptor:
    """A memref while it is lowered. Offset and strides count elements from `base`."""

    element: Attribute
    block: SSAValue
    """What to give back to the pool: null for memory that is not the pool's."""
    base: SSAValue
    offset: Int
    sizes: tuple[Int, ...]
    strides: tuple[Int, ...]
    is_packed: bool
    """Whether it is known to be in row-major order without gaps."""

    @staticmethod
    def packed(
        b: LLVMBuilder, element: Attribute, block: SSAValue, base: SSAValue, sizes: Sequence[Int]
    ) -> Descriptor:
        return Descriptor(element, block, base, 0, tuple(sizes), packed_strides(b, sizes), True)

    def advanced(self, b: LLVMBuilder, elements: Int, inbounds: bool = True) -> SSAValue:
        scalars = b.product(elements, lanes(self.element) or 1)
        return b.offset(self.base, scalars, scalar_of(self.element), inbounds)

    def position(self, b: LLVMBuilder, indices: Sequence[Int]) -> Int:
        position = self.offset
        for index, stride in zip(indices, self.strides):
            position = b.sum(position, b.product(index, stride))
        return position

    def address(self, b: LLVMBuilder, indices: Sequence[Int], inbounds: bool = True) -> SSAValue:
        # `base` itself may lie outside the buffer, which `inbounds` would not allow.
        first = replace(self, base=self.advanced(b, self.offset, inbounds=False), offset=0)
        return first.advanced(b, first.position(b, indices), inbounds)

    def byte_count(self, b: LLVMBuilder) -> Int:
        return b.product(size_of(self.element), *self.sizes)


def checked_bytes(b: LLVMBuilder, element: Attribute, counts: Sequence[Int]) -> Int:
    """The size of so many elements, or one too large to allocate if it is negative or overflows."""
    total: Int = size_of(element)
    for count in counts:
        if isinstance(total, int) and isinstance(count, int):
            total = min(total * count, 1 << 62)
        else:
            total, overflow = b.with_overflow("umul", total, count)
            total = b.select(overflow, -1, total)
    return total


def allocate(
    b: LLVMBuilder,
    layout: StaticLayout,
    sizes: Sequence[Int],
    alignment: int = 1,
    zeroed: bool = False,
) -> Descriptor:
    """A buffer from the pool. What the layout leaves open is as in row-major order."""

    def take(counts: Sequence[Int]) -> tuple[SSAValue, SSAValue]:
        byte_count = checked_bytes(b, layout.element, counts)
        block, base = pool.allocate_aligned(b, byte_count, alignment)
        if zeroed:
            b.clear(base, byte_count)
        return block, base

    strides = packed_strides(b, sizes)
    if layout.strides is None:
        block, base = take(sizes)
        return Descriptor(layout.element, block, base, 0, tuple(sizes), strides, True)
    chosen: list[Int] = []
    span: Int = 1
    for size, known in zip(sizes[::-1], layout.strides[::-1]):
        chosen.insert(0, span if known is None else known)
        steps = b.apply("usub.sat", b.value(size), b.constant(1))
        reach, overflow = b.with_overflow("umul", steps, chosen[0])
        span = b.apply("uadd.sat", b.value(span), b.select(overflow, -1, reach))
    offset = layout.offset or 0
    block, base = take([b.apply("uadd.sat", b.value(span), b.constant(offset))])
    return Descriptor(layout.element, block, base, offset, tuple(sizes), tuple(chosen), False)


def copy(b: LLVMBuilder, source: Descriptor, target: Descriptor) -> None:
    if source.is_packed and target.is_packed:
        start = (view.advanced(b, view.offset, inbounds=False) for view in (target, source))
        b.move(*start, size=source.byte_count(b))
        return
    with ExitStack() as loops:
        indices = [loops.enter_context(b.count(0, size)) for size in source.sizes]
        alias = cell_class(source.element)
        value = b.load(source.address(b, indices), source.element, alias)
        b.store(target.address(b, indices), value, alias)
