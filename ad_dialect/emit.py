"""Emitting `arith`, `math` and `scf` ops in the notation of formulas."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    TensorType,
    UnknownLoc,
    VectorType,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.lanes import LanewiseOp

OpT = TypeVar("OpT", bound=Operation)
INDEX = IndexType()
_NOWHERE = UnknownLoc()


def is_float(type: Attribute) -> bool:
    """Whether this is a floating-point number, or a vector or tensor of them."""
    if type.name in (VectorType.name, TensorType.name):
        type = get_element_type_or_self(type)
    return isinstance(type, AnyFloat)


@lru_cache(maxsize=4096)
def _integer(number: int, type: IntegerType | IndexType) -> Attribute:
    return IntegerAttr(number, type, truncate_bits=True)


@lru_cache(maxsize=4096)
def _float(bits: bytes, type: AnyFloat) -> Attribute:
    """By its bits, in which -0.0 differs from 0.0."""
    return FloatAttr(struct.unpack("d", bits)[0], type)


def constant_value(value: SSAValue) -> int | float | None:
    """The number that a scalar `arith.constant` gives. A true `i1` is nonzero."""
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr | FloatAttr):
        return op.value.value.data
    return None


def ssa(value: Value) -> SSAValue:
    return value.value if isinstance(value, Expr) else value


class Emitter:
    """Inserts ops before `anchor`, or at the end of `block`, and gives each its `location`."""

    __slots__ = ("anchor", "block", "location")

    def __init__(
        self, block: Block, anchor: Operation | None = None, location: LocationAttr = _NOWHERE
    ):
        self.block = block
        self.anchor = anchor
        self.location = location

    @staticmethod
    def before(op: Operation) -> Emitter:
        assert op.parent is not None
        return Emitter(op.parent, op, op.location)

    @staticmethod
    def after(op: Operation) -> Emitter:
        assert op.parent is not None
        return Emitter(op.parent, op.next_op, op.location)

    def at_start(self, block: Block) -> Emitter:
        return Emitter(block, block.first_op, self.location)

    def at_end(self, block: Block) -> Emitter:
        return Emitter(block, None, self.location)

    def insert(self, op: OpT) -> OpT:
        if isinstance(op.location, UnknownLoc):
            op.location = self.location
        if self.anchor is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.anchor)
        return op

    def value(self, op: Operation) -> SSAValue:
        """Inserts an op and gives its first result."""
        return self.insert(op).results[0]

    def __call__(self, source: Operation | Value) -> Expr:
        """A value as an expression. An op is inserted first."""
        return Expr(self, self.value(source) if isinstance(source, Operation) else ssa(source))

    def constant(self, number: int | float, type: Attribute) -> SSAValue:
        """A number, or a vector or tensor of a known shape filled with it."""
        attribute: Attribute
        if isinstance(type, AnyFloat):
            attribute = _float(struct.pack("d", float(number)), type)
        elif isa(type, IntegerType) or isinstance(type, IndexType):
            attribute = _integer(int(number), type)
        elif isa(type, VectorType[AnyFloat] | TensorType[AnyFloat]):
            attribute = DenseIntOrFPElementsAttr.from_list(type, [float(number)])
        else:
            assert isa(
                type, VectorType[IntegerType] | TensorType[IntegerType] | VectorType[IndexType]
            )
            attribute = DenseIntOrFPElementsAttr.from_list(type, [int(number)])
        return self.value(
            arith.ConstantOp.create(result_types=[type], properties={"value": attribute})
        )

    def constant_like(self, number: int | float, model: SSAValue) -> SSAValue:
        """A constant with the type and the extents of `model`."""
        type = model.type
        if not isa(type, TensorType) or DYNAMIC_INDEX not in type.get_shape():
            return self.constant(number, type)
        element = self.constant(number, type.element_type)
        return self.spread(element, type, self.tensor_extents(model))

    def spread(self, value: SSAValue, type: Attribute, extents: Sequence[SSAValue]) -> SSAValue:
        """A tensor filled with `value`, if that is an element of `type`. Otherwise `value`."""
        if not isa(type, TensorType) or value.type != type.element_type:
            return value
        from xdsl.dialects import tensor

        return self.value(tensor.SplatOp(value, extents, type))

    def tensor_extents(self, value: SSAValue) -> list[SSAValue]:
        """The extents that the type of a tensor leaves unknown."""
        if not isa(value.type, TensorType):
            return []
        from xdsl.dialects import tensor

        return [
            self.value(tensor.DimOp(value, self.index(axis)))
            for axis, extent in enumerate(value.type.get_shape())
            if extent == DYNAMIC_INDEX
        ]

    def index(self, number: int) -> SSAValue:
        return self.constant(number, INDEX)

    def i64(self, number: int) -> SSAValue:
        return self.constant(number, i64)

    def boolean(self, truth: bool) -> SSAValue:
        return self.constant(truth, i1)

    def index_cast(self, value: Value, type: Attribute) -> SSAValue:
        """Converts between `index` and an integer type, if the types differ."""
        value = ssa(value)
        return value if value.type == type else self.value(arith.IndexCastOp(value, type))

    def loop(
        self,
        start: Value,
        stop: Value,
        body: Callable[[Emitter, SSAValue, Sequence[SSAValue]], Sequence[Value] | None],
        carried: Sequence[Value] = (),
        step: Value | None = None,
    ) -> scf.ForOp:
        """An `scf.for`. `body(emitter, counter, carried)` gives the next carried values."""
        start, initial = ssa(start), [ssa(value) for value in carried]
        step = self.constant(1, start.type) if step is None else ssa(step)
        block = Block(arg_types=[start.type, *(value.type for value in initial)])
        inner = self.at_end(block)
        inner.insert(scf.YieldOp(*map(ssa, body(inner, block.args[0], block.args[1:]) or ())))
        return self.insert(scf.ForOp(start, ssa(stop), step, initial, block))

    def branch(
        self,
        condition: Value,
        then: Callable[[Emitter], Sequence[Value] | None],
        otherwise: Callable[[Emitter], Sequence[Value] | None] = lambda _: (),
    ) -> Sequence[SSAValue]:
        """An `scf.if`. Each side gives its results."""
        regions: list[Region] = []
        results: list[SSAValue] = []
        for side in (then, otherwise):
            inner = self.at_end(Block())
            results = [ssa(value) for value in side(inner) or ()]
            inner.insert(scf.YieldOp(*results))
            regions.append(Region(inner.block))
        types = [value.type for value in results]
        return self.insert(scf.IfOp(ssa(condition), types, regions[0], regions[1])).results


_LONGEST_PRODUCT = 8
"""Past this many factors, a product has gathered more rounding than `pow` does."""

_Binary = type[Operation]


class Expr:
    """
    A value with operators, each of which emits an op. A Python number takes the other side's type.
    A number beside a tensor applies to each element.
    Integers are signed; comparisons of floats are false on NaN, but for `ne`.
    """

    __slots__ = ("emit", "value")

    def __init__(self, emit: Emitter, value: SSAValue):
        self.emit = emit
        self.value = value

    @property
    def type(self) -> Attribute:
        return self.value.type

    def like(self, other: Operand) -> Expr:
        """`other`, with this type if it is a Python number."""
        if isinstance(other, int | float):
            return self.emit(self.emit.constant_like(other, self.value))
        return self.emit(other)

    def apply(self, op: Callable[..., Operation], *others: Operand) -> Expr:
        """`x.apply(math.SinOp)`, `x.apply(math.PowFOp, 2)`."""
        return self.emit(op(self.value, *(self.like(other).value for other in others)))

    def spread_over(self, model: SSAValue) -> Expr:
        """This in each element of `model`, if that is a tensor of such values. Otherwise this."""
        if not isa(model.type, TensorType) or isinstance(self.type, TensorType):
            return self
        return self.emit(self.emit.spread(self.value, model.type, self.emit.tensor_extents(model)))

    def _beside(self, other: Operand) -> tuple[SSAValue, SSAValue]:
        """This and `other`, as the operands of an op that takes two of a type."""
        rhs = self.like(other)
        if rhs.value.type is self.value.type:
            return self.value, rhs.value
        return self.spread_over(rhs.value).value, rhs.spread_over(self.value).value

    def _either(self, other: Operand, on_floats: _Binary, on_integers: _Binary) -> Expr:
        floats = isinstance(get_element_type_or_self(self.type), AnyFloat)
        kind = on_floats if floats else on_integers
        return self._create(kind, other)

    def _create(self, kind: _Binary, other: Operand) -> Expr:
        """Without the op's own constructor, which takes twice as long."""
        operands = self._beside(other)
        return self.emit(kind.create(operands=operands, result_types=[operands[0].type]))

    def _compare(self, other: Operand, on_floats: str, on_integers: str) -> Expr:
        lhs, rhs = self._beside(other)
        op: Operation
        if isinstance(get_element_type_or_self(self.type), AnyFloat):
            op = arith.CmpfOp(lhs, rhs, on_floats)
        else:
            op = arith.CmpiOp(lhs, rhs, on_integers)
        if isa(lhs.type, VectorType):
            op = _on_lanes(op, VectorType(i1, lhs.type.shape))
        elif isa(lhs.type, TensorType):
            # xDSL gives every comparison a single `i1`.
            Rewriter.replace_value_with_new_type(op.results[0], TensorType(i1, lhs.type.shape))
        return self.emit(op)

    def __add__(self, other: Operand) -> Expr:
        return self._either(other, arith.AddfOp, arith.AddiOp)

    def __sub__(self, other: Operand) -> Expr:
        return self._either(other, arith.SubfOp, arith.SubiOp)

    def __mul__(self, other: Operand) -> Expr:
        return self._either(other, arith.MulfOp, arith.MuliOp)

    def __truediv__(self, other: Operand) -> Expr:
        return self._either(other, arith.DivfOp, arith.DivSIOp)

    def __mod__(self, other: Operand) -> Expr:
        return self.apply(arith.RemSIOp, other)

    def __pow__(self, exponent: Operand) -> Expr:
        """A whole exponent is right for a base of either sign, and a small one only multiplies."""
        if isinstance(exponent, int | float):
            if float(exponent).is_integer():
                if 0 <= exponent <= _LONGEST_PRODUCT:
                    return self._repeated_product(int(exponent))
            elif not is_float(self.type):
                raise TypeError(f"cannot raise an integer to the power {exponent}")
        from xdsl.dialects import math

        if isinstance(exponent, int | float) or is_float(exponent.type) == is_float(self.type):
            kind = math.PowFOp if is_float(self.type) else math.IPowIOp
            return self.emit(kind(*self._beside(exponent)))
        if not is_float(self.type):
            raise TypeError("cannot raise an integer to a power that is a float")
        count = ssa(exponent)
        if isinstance(count.type, IndexType):
            count = self.emit.index_cast(count, i64)
        if isa(self.type, TensorType):
            counts = TensorType(count.type, self.type.shape)
            count = self.emit.spread(count, counts, self.emit.tensor_extents(self.value))
        return self.apply(math.FPowIOp, count)

    def _repeated_product(self, count: int) -> Expr:
        if count == 0:
            return self.like(1)
        if count == 1:
            return self
        root = self._repeated_product(count // 2)
        square = root * root
        return square * self if count % 2 else square

    def __rpow__(self, base: float) -> Expr:
        if not is_float(self.type) and not isinstance(base, int):
            raise TypeError(f"the base {base} has no type, since its exponent is an integer")
        return self.like(base) ** self

    def __radd__(self, other: float) -> Expr:
        return self.like(other) + self

    def __rsub__(self, other: float) -> Expr:
        return self.like(other) - self

    def __rmul__(self, other: float) -> Expr:
        return self.like(other) * self

    def __rtruediv__(self, other: float) -> Expr:
        return self.like(other) / self

    def __neg__(self) -> Expr:
        return self.apply(arith.NegfOp) if is_float(self.type) else 0 - self

    def __and__(self, other: Operand) -> Expr:
        return self.apply(arith.AndIOp, other)

    def __or__(self, other: Operand) -> Expr:
        return self.apply(arith.OrIOp, other)

    def __xor__(self, other: Operand) -> Expr:
        return self.apply(arith.XOrIOp, other)

    def __invert__(self) -> Expr:
        return self ^ -1

    def __lt__(self, other: Operand) -> Expr:
        return self._compare(other, "olt", "slt")

    def __le__(self, other: Operand) -> Expr:
        return self._compare(other, "ole", "sle")

    def __gt__(self, other: Operand) -> Expr:
        return self._compare(other, "ogt", "sgt")

    def __ge__(self, other: Operand) -> Expr:
        return self._compare(other, "oge", "sge")

    def eq(self, other: Operand) -> Expr:
        return self._compare(other, "oeq", "eq")

    def ne(self, other: Operand) -> Expr:
        return self._compare(other, "une", "ne")

    def select(self, then: Operand, otherwise: Operand) -> Expr:
        """`then` where this is true. One of the two may be a Python number."""
        model = otherwise if isinstance(then, int | float) else then
        if isinstance(model, int | float):
            raise TypeError("one side of a select must have a type, as `x.like(1)` has")
        like = self.emit(model).like
        sides = like(then)._beside(like(otherwise))
        if isa(self.type, TensorType) and not isa(sides[0].type, TensorType):
            shaped = TensorType(sides[0].type, self.type.shape)
            extents = self.emit.tensor_extents(self.value)
            sides = [self.emit.spread(side, shaped, extents) for side in sides]
        op = arith.SelectOp.create(operands=[self.value, *sides], result_types=[sides[0].type])
        return self.emit(_on_lanes(op, sides[0].type) if isa(self.type, VectorType) else op)


def _on_lanes(op: Operation, type: Attribute) -> Operation:
    """xDSL does not verify a comparison or `select` of vectors."""
    lanewise = LanewiseOp(op.name, op.operands, type, op.properties)
    op.erase()
    return lanewise


Value = SSAValue | Expr
Operand = SSAValue | Expr | int | float
