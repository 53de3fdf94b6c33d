"""Bessel functions. Their derivatives of every order are made of their neighbours."""

from collections.abc import Callable
from functools import cache

from ad_dialect.emit import Expr
from ad_dialect.requests import WitnessOp
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import is_float, takes_floats
from silad.lowering.swift_library.numeric.elementary import call_libm
from silad.lowering.swift_library.numeric.integers import converted

_Bessel = Callable[[Context, Value, Value], Expr]


@cache
def _of_kind(name: str) -> _Bessel:
    """`name` is "jn" or "yn". The order is an `Int32`."""

    def bessel(c: Context, x: Value, order: Value) -> Expr:
        return call_libm(c, name, c(order), c(x))

    def bessel_pullback(c: Context, x: Value, order: Value, seed: Value) -> Expr:
        below, above = (value(c, x, c.b.make(order.type, c(order) + step)) for step in (-1, 1))
        return (below - above) / 2 * c(seed)

    def bessel_differential(c: Context, x: Value, order: Value, step: Value) -> tuple[Expr, Expr]:
        return value(c, x, order), bessel_pullback(c, x, order, step)

    def value(c: Context, x: Value, order: Value) -> Expr:
        real, module = x.type, c.b.program.module
        symbol = c.helper_symbol(bessel, [real, order.type], real)
        witnesses = (op for op in module.ops if isinstance(op, WitnessOp))
        if not any(op.callee.string_value() == symbol for op in witnesses):
            types, pair = [real, order.type, real], c.types.tuple(real, real)
            jvp = c.helper_symbol(bessel_differential, types, pair)
            vjp = c.helper_symbol(bessel_pullback, types, real)
            witness = WitnessOp(symbol, [0], [0], jvp=jvp, vjp=vjp)
            witness.location = c.b.location
            module.body.block.add_op(witness)
        return c(c.b.call(symbol, [x.ssa, order.ssa], real.core_types)[0])

    return value


def _of_any_order(letter: str) -> None:
    @function(f"{letter}n(_:_:)", f"{letter}nf(_:_:)", when=lambda c, _, x: is_float(x.type))
    def of_any_order(c: Context, order: Value, x: Value) -> Expr:
        return _of_kind(f"{letter}n")(c, x, converted(c, order, c.types.named("Int32")))


def _of_fixed_order(letter: str, order: int) -> None:
    @function(f"{letter}{order}(_:)", f"{letter}{order}f(_:)", when=takes_floats)
    def of_fixed_order(c: Context, x: Value) -> Expr:
        return _of_kind(f"{letter}n")(c, x, c.b.make(c.types.named("Int32"), order))


for _letter in "jy":
    _of_any_order(_letter)
    _of_fixed_order(_letter, 0)
    _of_fixed_order(_letter, 1)
