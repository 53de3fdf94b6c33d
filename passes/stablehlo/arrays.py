"""
What stands for a tensor of StableHLO while it is lowered.

An array says how to get its element at an index. So a broadcast, a transposition or cheap
arithmetic needs no op of its own, and becomes part of the `linalg.generic` that reads it.
Integers have no sign here, and a stored tensor has no axis of extent one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TypeVar

from xdsl.dialects import tensor
from xdsl.dialects.builtin import IntegerType, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineExpr
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, constant_value
from silad.mlir_dialects.facts.shaped import element_of
from silad.mlir_dialects.stablehlo.types import Shape

T = TypeVar("T")

Index = tuple[AffineExpr, ...]
"""For each axis, a function of the loops around the place where an element is needed."""

ZERO = AffineConstantExpr(0)

FEW = 8
"""Up to this many elements are computed one by one, and kept in registers."""


def signless(type: Attribute) -> Attribute:
    """The type that `arith` has for this type's elements."""
    element = element_of(type)
    return IntegerType(element.bitwidth) if isa(element, IntegerType) else element


def squeezed(entries: Sequence[T], shape: Sequence[int]) -> list[T]:
    """Of an entry for each axis, those that a stored tensor has an axis for."""
    return [entry for entry, size in zip(entries, shape, strict=True) if size != 1]


def stored_type(element: Attribute, shape: Sequence[int]) -> TensorType:
    return TensorType(element, squeezed(shape, shape))


def every_index(shape: Shape) -> Iterator[Index]:
    return product(*([AffineConstantExpr(i) for i in range(size)] for size in shape))


def constant_index(index: Sequence[AffineExpr]) -> list[int] | None:
    known = [expr.value for expr in index if isinstance(expr, AffineConstantExpr)]
    return known if len(known) == len(index) else None


def offset_of(index: Sequence[int], shape: Sequence[int]) -> int:
    return sum(i * prod(shape[axis + 1 :]) for axis, i in enumerate(index))


class Point(ABC):
    """A place in the code at which single elements are read and computed."""

    def __init__(self, emit: Emitter, outside: Emitter):
        self.emit = emit
        self.outside = outside
        """Emits before the loops."""
        self._known: dict[tuple[Array, Index], SSAValue] = {}

    def __call__(self, array: Array, index: Sequence[AffineExpr]) -> SSAValue:
        key = array, tuple(ZERO if size == 1 else i for i, size in zip(index, array.shape))
        if key not in self._known:
            self._known[key] = array.at(self, key[1])
        return self._known[key]

    @abstractmethod
    def read(self, source: SSAValue, index: Sequence[AffineExpr]) -> SSAValue:
        """An element of a tensor from outside the loops, or without an index a number."""

    @abstractmethod
    def position(self, expr: AffineExpr) -> SSAValue:
        """The value of an index here."""


@dataclass(eq=False)
class Array(ABC):
    shape: Shape
    element: Attribute

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def sources(self) -> frozenset[SSAValue]:
        """The tensors and variable numbers that reading it reads."""
        return frozenset()

    @property
    def steps(self) -> frozenset[object]:
        """The arithmetic that each read of an element does."""
        return frozenset()

    @abstractmethod
    def at(self, point: Point, index: Index) -> SSAValue: ...


@dataclass(eq=False)
class Splat(Array):
    """One number everywhere. Each array of one element is such."""

    scalar: SSAValue

    @property
    def sources(self) -> frozenset[SSAValue]:
        return frozenset([self.scalar] if constant_value(self.scalar) is None else ())

    def at(self, point: Point, index: Index) -> SSAValue:
        return point.read(self.scalar, ())


@dataclass(eq=False)
class Stored(Array):
    tensor: SSAValue

    @property
    def sources(self) -> frozenset[SSAValue]:
        return frozenset([self.tensor])

    def at(self, point: Point, index: Index) -> SSAValue:
        return point.read(self.tensor, squeezed(index, self.shape))


@dataclass(eq=False)
class Listed(Array):
    """A few numbers, in row-major order."""

    scalars: Sequence[SSAValue]

    @property
    def sources(self) -> frozenset[SSAValue]:
        return frozenset(self.scalars[:1])

    def gathered(self, emit: Emitter) -> SSAValue:
        type = stored_type(self.element, self.shape)
        if not self.scalars:
            return emit.value(tensor.EmptyOp((), type))
        return emit.value(tensor.FromElementsOp.create(operands=self.scalars, result_types=[type]))

    def at(self, point: Point, index: Index) -> SSAValue:
        if (known := constant_index(index)) is not None and self.scalars:
            return point.read(self.scalars[offset_of(known, self.shape)], ())
        return point.read(self.gathered(point.outside), squeezed(index, self.shape))


@dataclass(eq=False)
class Deferred(Array):
    """Elements that are found where they are read."""

    compute: Callable[[Point, Index], SSAValue]
    all_sources: frozenset[SSAValue] = frozenset()
    all_steps: frozenset[object] = frozenset()

    @property
    def sources(self) -> frozenset[SSAValue]:
        return self.all_sources

    @property
    def steps(self) -> frozenset[object]:
        return self.all_steps

    def at(self, point: Point, index: Index) -> SSAValue:
        return self.compute(point, index)


def scalar(value: SSAValue, shape: Shape = ()) -> Splat:
    return Splat(shape, value.type, value)


def listed(shape: Shape, element: Attribute, scalars: Sequence[SSAValue]) -> Array:
    return scalar(scalars[0], shape) if len(scalars) == 1 else Listed(shape, element, scalars)


def stored(emit: Emitter, source: SSAValue, shape: Shape) -> Array:
    """`source` lacks the axes of extent one."""
    element = element_of(source.type)
    if prod(shape) == 1:
        return scalar(emit.value(tensor.ExtractOp(source, (), element)), shape)
    return Stored(shape, element, source)


def view(source: Array, shape: Shape, locate: Callable[[Index], Sequence[AffineExpr]]) -> Array:
    """`locate` takes an index of the view to one of the source."""
    if isinstance(source, Splat):
        return scalar(source.scalar, shape)

    def compute(point: Point, index: Index) -> SSAValue:
        return point(source, locate(index))

    return Deferred(shape, source.element, compute, source.sources, source.steps)


def mapped(
    operands: Sequence[Array],
    shape: Shape,
    element: Attribute,
    formula: Callable[[Emitter, Sequence[SSAValue]], SSAValue],
) -> Array:
    """An operand has this shape, or none."""

    def compute(point: Point, index: Index) -> SSAValue:
        return formula(point.emit, [point(operand, index) for operand in operands])

    sources = frozenset[SSAValue]().union(*(operand.sources for operand in operands))
    steps = frozenset[object]([formula]).union(*(operand.steps for operand in operands))
    return Deferred(shape, element, compute, sources, steps)


def reversed_along(source: Array, axes: Sequence[int]) -> Array:
    def locate(index: Index) -> list[AffineExpr]:
        pairs = enumerate(zip(index, source.shape))
        return [i * -1 + (size - 1) if axis in axes else i for axis, (i, size) in pairs]

    return view(source, source.shape, locate) if axes else source


def transposed(source: Array, axes: Sequence[int]) -> Array:
    """`axes` are those of the source, in their new order."""
    places = [axes.index(axis) for axis in range(len(axes))]
    shape = tuple(source.shape[axis] for axis in axes)
    return (
        source
        if places == sorted(places)
        else view(source, shape, lambda at: [at[i] for i in places])
    )
