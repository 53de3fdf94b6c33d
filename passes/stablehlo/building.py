"""Writes StableHLO, for rewrites that come before the lowering."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import DenseArrayBase, DenseIntOrFPElementsAttr, TensorType, f64, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import StopGradientOp
from silad.mlir_dialects.facts.shaped import part_of
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.attributes import Direction, DirectionAttr
from silad.mlir_dialects.stablehlo.control import ReturnOp, WhileOp
from silad.mlir_dialects.stablehlo.conversions import CompareOp, ConvertOp, SelectOp
from silad.mlir_dialects.stablehlo.movement import BroadcastInDimOp, ConstantOp
from silad.mlir_dialects.stablehlo.reductions import ReduceOp
from silad.mlir_dialects.stablehlo.types import element, shape


def integers(numbers: Iterable[int]) -> Attribute:
    return DenseArrayBase.from_list(i64, list(numbers))


@dataclass(frozen=True)
class Tensor:
    """A value with operators. The right side takes the type of the left, as by `like`."""

    emit: Emitter
    value: SSAValue

    @staticmethod
    def constant(emit: Emitter, numbers: Sequence[float], sizes: Sequence[int] = ()) -> Tensor:
        type = TensorType(f64, sizes)
        value = DenseIntOrFPElementsAttr.from_list(type, [float(x) for x in numbers])
        op = ConstantOp.create(result_types=[type], properties={"value": value})
        return Tensor(emit, emit.value(op))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(shape(self.value))

    def at(self, emit: Emitter) -> Tensor:
        return Tensor(emit, self.value)

    def make(
        self,
        kind: type[Operation],
        *others: Tensor,
        of: Attribute | None = None,
        sizes: Sequence[int] | None = None,
        **properties: Attribute,
    ) -> Tensor:
        """An op on this and the others. Its result has this type, but for what is given."""
        type = TensorType(of or element(self.value), self.shape if sizes is None else sizes)
        operands = [x.value for x in (self, *others)]
        op = kind.create(operands=operands, result_types=[type], properties=properties)
        return Tensor(self.emit, self.emit.value(op))

    def converted(self, to: Attribute) -> Tensor:
        return self if element(self.value) == to else self.make(ConvertOp, of=to)

    def spread(self, sizes: Sequence[int], axes: Iterable[int]) -> Tensor:
        return self.make(BroadcastInDimOp, sizes=sizes, broadcast_dimensions=integers(axes))

    def like(self, other: Tensor | float) -> Tensor:
        """`other` with this type. Its axes are the first of these."""
        given = other if isinstance(other, Tensor) else Tensor.constant(self.emit, [other])
        given = given.at(self.emit).converted(element(self.value))
        is_whole = given.shape == self.shape
        return given if is_whole else given.spread(self.shape, range(len(given.shape)))

    def apply(self, kind: type[hlo.BinaryOp], other: Tensor | float) -> Tensor:
        return self.make(kind, self.like(other))

    def __add__(self, other: Tensor | float) -> Tensor:
        return self.apply(hlo.AddOp, other)

    def __sub__(self, other: Tensor | float) -> Tensor:
        return self.apply(hlo.SubtractOp, other)

    def __mul__(self, other: Tensor | float) -> Tensor:
        return self.apply(hlo.MultiplyOp, other)

    def __truediv__(self, other: Tensor | float) -> Tensor:
        return self.apply(hlo.DivideOp, other)

    def __abs__(self) -> Tensor:
        return self.make(hlo.AbsOp, of=part_of(element(self.value)))

    def __lt__(self, other: Tensor | float) -> Tensor:
        less = DirectionAttr(Direction.LT)
        return self.make(CompareOp, self.like(other), of=i1, comparison_direction=less)

    def where(self, condition: Tensor, otherwise: Tensor | float) -> Tensor:
        sides = self, self.like(otherwise)
        return condition.at(self.emit).make(
            SelectOp, *sides, of=element(self.value), sizes=self.shape
        )

    def frozen(self) -> Tensor:
        return Tensor(self.emit, self.emit.value(StopGradientOp(self.value)))

    def largest(self) -> Tensor:
        """Of the absolute values, in `f64`."""
        sizes, zero = abs(self).converted(f64), Tensor.constant(self.emit, [0])
        op = ReduceOp.create(
            operands=[sizes.value, zero.value],
            result_types=[zero.value.type],
            properties={"dimensions": integers(range(len(self.shape)))},
            regions=[_region(self.emit, [zero, zero], _larger)],
        )
        return Tensor(self.emit, self.emit.value(op))


def _larger(a: Tensor, b: Tensor) -> list[Tensor]:
    return [a.apply(hlo.MaximumOp, b)]


_Body = Callable[..., Sequence[Tensor]]


def _region(emit: Emitter, models: Sequence[Tensor], body: _Body) -> Region:
    inner = emit.at_end(Block(arg_types=[x.value.type for x in models]))
    results = body(*(Tensor(inner, argument) for argument in inner.block.args))
    inner.insert(ReturnOp.create(operands=[x.value for x in results]))
    return Region(inner.block)


def while_below(limit: float, body: _Body, *start: Tensor) -> list[Tensor]:
    """Repeats the body while the first of the values that it carries is below the limit."""

    def goes_on(first: Tensor, *_: Tensor) -> list[Tensor]:
        return [first < limit]

    emit, values = start[0].emit, [x.value for x in start]
    loop = WhileOp.create(
        operands=values,
        result_types=[value.type for value in values],
        regions=[_region(emit, start, goes_on), _region(emit, start, body)],
    )
    return [Tensor(emit, result) for result in emit.insert(loop).results]
