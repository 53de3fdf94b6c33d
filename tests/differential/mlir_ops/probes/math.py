"""`math`. Upstream calls the C library, so the results are the same to the last bit."""

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import lanewise

_UNARY = """
    absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf exp exp2 expm1 floor log log10
    log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc
""".split()
_ARITIES = {**dict.fromkeys(_UNARY, 1), "atan2": 2, "copysign": 2, "powf": 2, "fma": 3}
_EXPM1 = Oracle("upstream subtracts one from `exp`", lambda x: np.expm1(x.astype(np.longdouble)))


def _of_floats():
    for number, (name, arity) in enumerate(_ARITIES.items()):
        call = f"%r = math.{name} {', '.join(['%a', '%b', '%c'][:arity])}"
        # The sign of a NaN is left open.
        draw = lanewise(lambda *row, name=name: name != "copysign" or row[1] == row[1])
        judge = {"instead": _EXPM1, "ulps": 1} if name == "expm1" else {}
        for type in ("f32", "f64", ("vector<2x2xf32>", "tensor<2?xf64>")[number % 2]):
            yield Probe(f"{f'{type} ' * arity}-> {type}", f"{call} : $a", draw, **judge)
        body = f"{call} fastmath<afn,contract> : $a"
        yield Probe(f"{'f64 ' * arity}-> f64", body, lanewise(edges=False), **judge | {"ulps": 8})


def _with_constants():
    """LLVM knows other formulas for these."""
    for type in ("f32", "f64"):
        for number in (-1.0, 0.0, 0.125, 0.5, 1.0, 2.0, 3.0, 8.0, 10.0):
            constant = f"%k = arith.constant {number} : $a\n"
            signature = f"{type} -> {type}"
            yield Probe(signature, f"{constant}%r = math.powf %k, %a : $a", lanewise())
            # These round correctly, which the C library does not quite.
            ulps = int(number in (-1, 0.5, 2))
            yield Probe(signature, f"{constant}%r = math.powf %a, %k : $a", lanewise(), ulps)
    for name, type in (("pow", "f64"), ("powf", "f32"), ("hypot", "f64"), ("fmod", "f64")):
        yield Probe(
            f"{type} -> {type}",
            f"%k = arith.constant 8.0 : $a\n%r = func.call @{name}(%k, %a) : ($a, $a) -> $a",
            lanewise(),
            declarations=f"func.func private @{name}({type}, {type}) -> {type}",
        )


def _integer_power(x, n):
    size = abs(x.astype(np.longdouble)) ** n.astype(np.longdouble)
    return np.where(n % 2, np.copysign(size, x), size)


def _of_integers():
    exact = Oracle("upstream multiplies, and loses more digits with each factor", _integer_power)
    for base, exponent in (("f64", "i64"), ("f32", "i8"), ("vector<3xf32>", "vector<3xi32>")):
        body = "%r = math.fpowi %a, %b : $a, $b"
        draw = lanewise(lambda x, n: abs(n) <= 2**53 or abs(x) in (0, 1, 2))
        yield Probe(f"{base} {exponent} -> {base}", body, draw, ulps=1, instead=exact)
    for exponent in (-2, -1, 0, 1, 2, 3, 4, 5):
        flags = "fastmath<afn>" if exponent == 3 else ""
        body = f"%k = arith.constant {exponent} : i32\n%r = math.fpowi %a, %k {flags} : f64, i32"
        yield Probe("f64 -> f64", body, lanewise(edges=False), ulps=4)
    for type in ("i1", "i8", "i24", "i64", "vector<3xi32>", "tensor<2xi16>"):
        for name in ("absi", "ctlz", "cttz", "ctpop"):
            yield Probe(f"{type} -> {type}", f"%r = math.{name} %a : $a", lanewise())
        if type != "i1":
            draw = lanewise(lambda x, n: x != 0 or n >= 0)
            yield Probe(f"{type} {type} -> {type}", "%r = math.ipowi %a, %b : $a", draw)


def probes():
    for group in (_of_floats, _with_constants, _of_integers):
        yield from group()
