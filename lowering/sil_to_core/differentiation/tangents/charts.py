"""
Tangents that are coordinates around a value, as an angle is around a point on a circle.

The derivative of `move(by:)` at zero is a matrix J with a row for each stored number and a column
for each coordinate. J takes a tangent to storage, and its transpose takes an adjoint back. The two
other ways use the pseudo-inverse, so that what one registered derivative gives, the next receives.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr, f32, f64
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Expr
from ad_dialect.requests import JVPOp
from silad.lowering.sil_to_core.differentiation.tangents.parts import (
    Kept,
    Numbers,
    Part,
    TangentSite,
    scope,
    zero_of,
)
from silad.lowering.swift_base.building.calls import values_as_arguments
from silad.lowering.swift_base.building.outlining import Interface, outlined, pass_arguments
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Value

Vector = Sequence[Expr]

_NEAR = 2.0**-9
"""A step that is longer than those which a `move(by:)` ignores, and short enough to extrapolate."""

_NEGLIGIBLE = 1e-4
"""As a share of a vector's length."""


def _dot(x: Vector, y: Vector) -> Expr:
    return reduce(Expr.__add__, (a * b for a, b in zip(x, y, strict=True)))


def _combination(vectors: Sequence[Vector], weights: Vector) -> Vector:
    return [_dot(row, weights) for row in zip(*vectors)]


def _is_significant(part: Vector, whole: Vector, share: float = _NEGLIGIBLE) -> Expr:
    return _dot(part, part) > _dot(whole, whole) * share**2


def _widened(c: Context, atom: Atom) -> Expr:
    number = c.b.dynamic(atom)
    return c(arith.ExtFOp(number, f64) if number.type == f32 else number)


def _narrowed(c: Context, number: Expr, type: Attribute) -> SSAValue:
    return c.b.value(arith.TruncFOp(number.value, f32)) if type == f32 else number.value


class Chart(Part):
    """The leaves `columns` of the tangent are coordinates for the leaves `rows` of the value."""

    def __init__(
        self,
        type: Type,
        tangent: Type,
        rows: Sequence[int],
        columns: Sequence[int],
        shares_names: bool,
    ):
        super().__init__(type, tangent, rows)
        self.rows, self.columns = rows, columns
        self.is_constrained = len(columns) < len(rows)
        self.shares_names = shares_names
        """Whether Swift would take a coordinate for the tangent of a stored property."""

    def _vector(self, count: int) -> Type:
        return self.type.table.raw(*["f64"] * count)

    def _function(
        self, c: Context, emitter: Callable[..., object], count: int, items: Sequence[Value]
    ) -> tuple[str, list[SSAValue]]:
        """A function that gives `count` numbers, and its operands. A type has one of each."""
        parameters, operands = pass_arguments(c.b, values_as_arguments(items))
        name = f"swift.chart.{emitter.__name__.strip('_')}"
        function, is_new = outlined(c.b, name, name, Interface(parameters, self._vector(count)))
        if is_new:
            function.define(lambda call: Context(call).run(emitter))
            function.op.attributes["no_inline"] = UnitAttr()
        return function.symbol, operands

    def _call(
        self, c: Context, emitter: Callable[..., object], count: int, *items: Value
    ) -> Vector:
        return list(map(c, c.b.call(*self._function(c, emitter, count, items), [f64] * count)))

    def _moved(self, c: Context, distance: Value, direction: Value, value: Value) -> list[Expr]:
        step, moved = c.variable(self.tangent), c.variable(self.type, value)
        step.assign(zero_of(c, self.tangent))
        for leaf, atom in zip(self.columns, direction.atoms):
            number = _widened(c, atom) * distance.ssa
            step.write(leaf, _narrowed(c, number, self.tangent.core_types[leaf]))
        c.method(self.type, "Differentiable.move", step.load(), moved, result=c.types.void)
        return [_widened(c, moved.read(leaf)) for leaf in self.rows]

    def _velocity(self, c: Context, distance: Value, direction: Value, value: Value) -> object:
        b, count, items = c.b, len(self.rows), (distance, direction, value)
        symbol, operands = self._function(c, self._moved, count, items)
        b.program.charts.moves.add(symbol)
        one = [b.constant(1, f64)]
        request = JVPOp(symbol, operands, [0], range(count), [f64] * 2 * count, tangents=one)
        return list(b.insert(request).results[count:])

    def _column(self, c: Context, direction: Value, value: Value) -> Vector:
        """
        A rotation divides by its angle, so its `move(by:)` often returns early for a zero step. The
        velocities of that path are zero or NaN, and are replaced by the limit of those beside it.
        """

        def velocity(distance: float) -> Vector:
            given = c.b.make(self._vector(1), distance)
            return self._call(c, self._velocity, len(self.rows), given, direction, value)

        def mean(x: Vector, y: Vector) -> Vector:
            return [(a + b) * 0.5 for a, b in zip(x, y)]

        at_zero, beside = velocity(0.0), velocity(_NEAR)
        is_known = [(x < 0.0) | (x > 0.0) for x in at_zero]
        unknown = [known.select(x.like(0.0), x) for known, x in zip(is_known, beside)]
        is_number = reduce(Expr.__and__, (x.eq(x) for x in at_zero))
        with c.when(is_number & ~_is_significant(unknown, beside, 8 * _NEAR)):
            c.returns(at_zero)
        near = mean(beside, velocity(-_NEAR))
        far = mean(velocity(2 * _NEAR), velocity(-2 * _NEAR))
        gaps = [k.select(x.like(0.0), x - y) for k, x, y in zip(is_known, near, far)]
        message = f"the 'move(by:)' of '{self.type}' has no derivative at zero"
        c.b.check(~_is_significant(gaps, near), message)
        return [k.select(x, y + gap / 3.0) for k, x, y, gap in zip(is_known, at_zero, near, gaps)]

    def _matrix(self, c: Context, value: Value) -> list[Vector]:
        """The columns of J."""
        count = len(self.columns)
        units = ([float(i == j) for j in range(count)] for i in range(count))
        directions = (c.b.make(self._vector(count), unit) for unit in units)
        return [self._call(c, self._column, len(self.rows), x, value) for x in directions]

    def _inverse(self, c: Context, value: Value) -> list[Vector]:
        """The rows of the pseudo-inverse of J, by Gram and Schmidt."""
        bases: list[Vector] = []
        rows: list[Vector] = []
        for column in self._matrix(c, value):
            rest = column
            for base in bases:
                share = _dot(base, rest) / _dot(base, base)
                rest = [x - y * share for x, y in zip(rest, base)]
            message = f"the 'move(by:)' of '{self.type}' does not tell its tangents apart here"
            c.b.check(_is_significant(rest, column, 1e-6), message)
            squared_length = _dot(rest, rest)
            row = [x / squared_length for x in rest]
            shares = [_dot(earlier, column) for earlier in rows]
            rows = [[x - y * s for x, y in zip(earlier, row)] for earlier, s in zip(rows, shares)]
            rows.append(row)
            bases.append(rest)
        return rows

    def _stays(self, c: Context, value: Value) -> None:
        """Otherwise J would belong to another point, such as the normalized one."""
        direction, distance = map(c.b.zeros, map(self._vector, (len(self.columns), 1)))
        moved = self._call(c, self._moved, len(self.rows), distance, direction, value)
        stored = [_widened(c, value.atoms[leaf]) for leaf in self.rows]
        has_left = _is_significant([x - y for x, y in zip(moved, stored)], stored)
        c.b.check(~has_left, f"cannot differentiate at a '{self.type}' that a zero tangent moves")

    def _vectors(self, c: Context, site: TangentSite, value: Value, inverse: bool) -> list[Vector]:
        count = len(self.rows)
        if site.is_start and self.is_constrained:
            self._call(c, self._stays, 0, value)
        emitter = self._inverse if inverse else self._matrix
        numbers = self._call(c, emitter, count * len(self.columns), value)
        return [numbers[start : start + count] for start in range(0, len(numbers), count)]

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        with scope(site.b) as c:
            weights = [_widened(c, tangent.atoms[leaf]) for leaf in self.columns]
            numbers = _combination(self._vectors(c, site, value, site.is_reverse), weights)
            types = self.type.core_types
            return {leaf: _narrowed(c, x, types[leaf]) for leaf, x in zip(self.rows, numbers)}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        with scope(site.b) as c:
            stored = [_widened(c, numbers[leaf]) for leaf in self.rows]
            vectors = self._vectors(c, site, value, not site.is_reverse)
            return {
                leaf: _narrowed(c, _dot(vector, stored), self.tangent.core_types[leaf])
                for leaf, vector in zip(self.columns, vectors)
            }
