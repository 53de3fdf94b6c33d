"""Special functions of real numbers. They are computed in `f64`, whatever the type."""

from collections.abc import Callable
from math import inf, nan, pi, sqrt

from xdsl.dialects import func, math
from xdsl.dialects.builtin import f64
from xdsl.ir import Block, Operation, Region
from xdsl.traits import SymbolTable

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import StopGradientOp, WithSlopeOp
from silad.mlir_dialects.ops.primitives import ErfcOp
from silad.mlir_dialects.stablehlo import chlo
from silad.mlir_dialects.stablehlo.elementwise import ElementwiseOp
from silad.mlir_dialects.stablehlo.types import Kind
from silad.passes.expansions import special
from silad.passes.expansions.special import is_whole
from silad.passes.stablehlo.formulas import Formula, formula
from silad.passes.stablehlo.numbers import resized_float
from silad.passes.stablehlo.table import module_of


def _call(symbol: str, *arguments: Expr) -> Expr:
    return arguments[0].emit(func.CallOp(symbol, [x.value for x in arguments], [f64]))


def _libm(op: Operation, name: str, *arguments: Expr) -> Expr:
    """It has no derivative."""
    module, declaration = module_of(op), func.FuncOp.external(name, [f64] * len(arguments), [f64])
    if (found := SymbolTable.lookup_symbol(module, name)) is None:
        Emitter(module.body.block, None, op.location).insert(declaration)
    elif not found.is_structurally_equivalent(declaration):
        raise compile_error(
            found, f"{op.name} needs the name '{name}' for the C library's function"
        )
    return _call(name, *(x.apply(StopGradientOp) for x in arguments))


def _outlined(body: Formula) -> Formula:
    """A long formula is emitted once, as a function."""
    symbol = f"chlo.{body.__name__.lstrip('_')}"

    def call(op: Operation, *arguments: Expr) -> Expr:
        module, types = module_of(op), [f64] * len(arguments)
        if SymbolTable.lookup_symbol(module, symbol) is None:
            emit = Emitter(Block(arg_types=types), None, op.location)
            emit.insert(func.ReturnOp(body(op, *map(emit, emit.block.args)).value))
            function = func.FuncOp(symbol, (types, [f64]), Region(emit.block), "private")
            emit.at_end(module.body.block).insert(function)
        return _call(symbol, *arguments)

    return call


def _function(kind: type[ElementwiseOp]) -> Callable[[Formula], Formula]:
    def register(body: Formula) -> Formula:
        @formula(kind, Kind.FLOAT)
        def in_double(op: Operation, *arguments: Expr) -> Expr:
            return resized_float(
                body(op, *(resized_float(x, f64) for x in arguments)), arguments[0].type
            )

        return body

    return register


_Side = Callable[[Expr, Expr], Expr]


def _either(condition: Expr, then: _Side, otherwise: _Side, x: Expr, y: Expr) -> Expr:
    """Computes only the side that is taken."""

    def side(compute: _Side) -> Callable[[Emitter], list[Expr]]:
        return lambda emit: [compute(emit(x), emit(y))]

    return condition.emit(condition.emit.branch(condition, side(then), side(otherwise))[0])


@_function(chlo.LgammaOp)
@_outlined
def lgamma(op: Operation, x: Expr) -> Expr:
    return _libm(op, "lgamma", x).apply(WithSlopeOp, special.log_gamma(x))


@_function(chlo.DigammaOp)
@_outlined
def digamma(op: Operation, x: Expr) -> Expr:
    return special.digamma(x)


@_function(chlo.BesselI1eOp)
@_outlined
def bessel_i1e(op: Operation, x: Expr) -> Expr:
    return special.scaled_bessel_i1(x)


@_outlined
def _positive_zeta(op: Operation, s: Expr, q: Expr) -> Expr:
    return special.positive_zeta(s, q)


def _minus_one_to(n: Expr) -> Expr:
    return is_whole(n / 2).select(1, n.like(-1))


@_function(chlo.ZetaOp)
@_outlined
def zeta(op: Operation, s: Expr, q: Expr) -> Expr:
    def below_zero(s: Expr, q: Expr) -> Expr:
        """The terms with a negative base are a difference of two sums with positive ones."""
        fraction = q - q.apply(math.FloorOp)
        mirrored = _positive_zeta(op, s, q.apply(math.CeilOp) - q) - _positive_zeta(op, s, 1 - q)
        value = _positive_zeta(op, s, fraction) + _minus_one_to(s) * mirrored
        pole = is_whole(s / 2).select(inf, s.like(nan)).apply(WithSlopeOp, (s + q) * nan)
        return is_whole(s).select(is_whole(q).select(pole, value), (s + q) * nan)

    value = _either(q <= 0, below_zero, lambda s, q: _positive_zeta(op, s, q), s, q)
    return (s > 1).select(value, s.eq(1).select(inf, s.like(nan)).apply(WithSlopeOp, (s + q) * nan))


@_function(chlo.PolygammaOp)
@_outlined
def polygamma(op: Operation, n: Expr, x: Expr) -> Expr:
    def of_higher_order(n: Expr, x: Expr) -> Expr:
        scale = -_minus_one_to(n) * _libm(op, "tgamma", n + 1)
        return (is_whole(n) & (n > 0)).select(scale, nan) * zeta(op, n + 1, x)

    order = n.apply(StopGradientOp)
    return _either(n.eq(0), lambda _, x: digamma(op, x), of_higher_order, order, x)


def _halley_step(y: Expr, excess: Expr) -> Expr:
    """Towards the `y` at which `erf` no longer exceeds its goal."""
    step = excess * (sqrt(pi) / 2) * (y * y).apply(math.ExpOp)
    return y - step / (1 + y * step)


_WINITZKI = 0.147
"""The constant of his approximation, which is good to two parts in a thousand."""


@_function(chlo.ErfInvOp)
@_outlined
def erf_inv(op: Operation, x: Expr) -> Expr:
    fixed = x.apply(StopGradientOp)
    goal = fixed.apply(math.AbsFOp)
    logarithm = (-goal).apply(math.Log1pOp) + goal.apply(math.Log1pOp)
    half = logarithm / 2 + 2 / (pi * _WINITZKI)
    square = (half * half - logarithm / _WINITZKI).apply(math.SqrtOp) - half
    y = (goal < 1e-3).select(goal * (sqrt(pi) / 2), square.apply(math.SqrtOp))
    for _ in range(3):
        excess = _either(
            goal < 0.5,
            lambda y, goal: y.apply(math.ErfOp) - goal,
            lambda y, goal: (1 - goal) - y.apply(ErfcOp),
            y,
            goal,
        )
        y = _halley_step(y, excess)
    y = value = goal.eq(1).select(inf, y).apply(math.CopySignOp, fixed)
    # Steps from the solution move it nowhere, but two give it its first eight derivatives.
    for _ in range(2):
        y = _halley_step(y, x.like(0).apply(WithSlopeOp, y.apply(math.ErfOp) - x))
    return value.apply(WithSlopeOp, y)
