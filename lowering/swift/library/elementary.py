"""The functions of libm, under their C names and as Swift overloads them."""

from collections.abc import Callable

from xdsl.dialects import math
from xdsl.ir import Operation

from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.library.numbers import is_float
from lowering.swift.registry import function
from lowering.swift.values import Value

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
_BINARY = {"atan2": math.Atan2Op, "copysign": math.CopySignOp, "pow": math.PowFOp}


def _of_floats(c: Context, *values: Value) -> bool:
    return all(is_float(value.type) for value in values)


def _register(name: str, arity: int, op: Callable[..., Operation]) -> None:
    labels = "_:" * arity

    @function(f"{name}({labels})", f"{name}f({labels})", when=_of_floats)
    def elementary(c: Context, *values: Value) -> Expr:
        return c(op(*(value.ssa for value in values)))


for _arity, _table in enumerate((_UNARY, _BINARY, {"fma": math.FmaOp}), 1):
    for _name, _op in _table.items():
        _register(_name, _arity, _op)
