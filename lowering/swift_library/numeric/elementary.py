"""The functions of libm, under their C names and as Swift overloads them."""

import math as python_math
from collections.abc import Callable

from xdsl.dialects import func, math
from xdsl.dialects.builtin import f32
from xdsl.ir import Attribute, Operation
from xdsl.traits import SymbolTable

from ad_dialect.emit import Expr, constant_value
from ad_dialect.tangents import StopGradientOp
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define, takes_floats

_UNARY: dict[str, Callable[..., Operation]] = {
    "acos": math.AcosOp,
    "acosh": math.AcoshOp,
    "asin": math.AsinOp,
    "asinh": math.AsinhOp,
    "atan": math.AtanOp,
    "atanh": math.AtanhOp,
    "cbrt": math.CbrtOp,
    "ceil": math.CeilOp,
    "cos": math.CosOp,
    "cosh": math.CoshOp,
    "erf": math.ErfOp,
    "exp": math.ExpOp,
    "exp2": math.Exp2Op,
    "expm1": math.ExpM1Op,
    "fabs": math.AbsFOp,
    "floor": math.FloorOp,
    "log": math.LogOp,
    "log10": math.Log10Op,
    "log1p": math.Log1pOp,
    "log2": math.Log2Op,
    "nearbyint": math.RoundEvenOp,
    "rint": math.RoundEvenOp,
    "round": math.RoundOp,
    "sin": math.SinOp,
    "sinh": math.SinhOp,
    "sqrt": math.SqrtOp,
    "tan": math.TanOp,
    "tanh": math.TanhOp,
    "trunc": math.TruncOp,
}
_BINARY = {"atan2": math.Atan2Op, "copysign": math.CopySignOp}


def _register(name: str, arity: int, op: Callable[..., Operation]) -> None:
    labels = "_:" * arity

    @function(f"{name}({labels})", f"{name}f({labels})", when=takes_floats)
    def elementary(c: Context, *values: Value) -> Expr:
        return c(op(*(value.ssa for value in values)))


for _name, _op in _UNARY.items():
    _register(_name, 1, _op)
for _name, _op in _BINARY.items():
    _register(_name, 2, _op)
_register("fma", 3, math.FmaOp)
_register("_stdlib_squareRoot", 1, math.SqrtOp)


@function("pow(_:_:)", "powf(_:_:)", when=takes_floats)
def power(c: Context, x: Value, y: Value) -> Expr:
    """As in `_Differentiation`, a negative base has no slope by the exponent."""
    if constant_value(y.ssa) is not None:
        return c(x).apply(math.PowFOp, y.ssa)
    return c(x).apply(math.PowFOp, (c(x) < 0).select(c(y).apply(StopGradientOp), y.ssa))


def call_libm(c: Context, name: str, *arguments: Expr, result: Attribute | None = None) -> Expr:
    """Calls the C function for the last argument's width. It has no derivative."""
    type, module = arguments[-1].type, c.b.program.module
    symbol = f"{name}f" if type == f32 else name
    if SymbolTable.lookup_symbol(module, symbol) is None:
        declaration = func.FuncOp.external(symbol, [x.type for x in arguments], [result or type])
        declaration.location = c.b.location
        module.body.block.add_op(declaration)
    return c(c.b.call(symbol, [x.value for x in arguments], [result or type])[0])


def _constant(name: str, value: float) -> None:
    define(name, body=lambda c: value)


for _name, _value in {
    "M_PI": python_math.pi,
    "M_PI_2": python_math.pi / 2,
    "M_PI_4": python_math.pi / 4,
    "M_SQRT2": python_math.sqrt(2),
    "M_SQRT1_2": python_math.sqrt(0.5),
}.items():
    _constant(_name, _value)
