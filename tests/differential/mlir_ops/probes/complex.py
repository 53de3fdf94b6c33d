"""`complex`: against upstream in the middle of the range, and against C99 at its ends."""

import cmath

import numpy as np

from tests.differential.mlir_ops.probe import Oracle, Probe
from tests.differential.mlir_ops.values import Type, lanewise

_C99 = {
    "abs": np.abs,
    "angle": np.angle,
    "cos": np.cos,
    "div": lambda z, w: 0j if np.isfinite(z) and np.isinf(w) else z / w,
    "exp": np.exp,
    "expm1": lambda z: np.expm1(z) if z.imag else np.expm1(z.real) + 0j,
    "log": np.log,
    "log1p": lambda z: (
        np.log(z - np.clongdouble(-1)) if abs(z) > 1e-6 else z - z * z / 2 + z * z * z / 3
    ),
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "sign": lambda z: z / abs(z) if z else z,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
_EXACT = "add sub mul neg conj re im eq neq".split()
_BINARY = "add sub mul div pow atan2 eq neq".split()


def _extended(function):
    return lambda *row: function(*map(np.clongdouble, row))


def _is_finite(*row):
    return all(map(cmath.isfinite, row))


def _has_value(function):
    def valid(*row):
        with np.errstate(all="ignore"):
            return _is_finite(*row) and np.isfinite(function(*row))

    return valid


def _of(name, real):
    type, arity = f"complex<{real}>", 1 + (name in _BINARY)
    results = dict.fromkeys(("abs", "angle", "re", "im"), real) | {"eq": "i1", "neq": "i1"}
    signature = f"{f'{type} ' * arity}-> {results.get(name, type)}"
    call = f"%r = complex.{name} {', '.join(['%a', '%b'][:arity])}"
    body = f"{call} : $a"
    moderate = lanewise(lambda *row: all(0.1 < abs(z) < 4 for z in row), edges=False)
    if name in _EXACT:
        yield Probe(signature, body, lanewise())
    else:
        yield Probe(signature, body, moderate, ulps=64)
    if real == "f64" and name not in ("eq", "neq"):
        yield Probe(signature, f"{call} fastmath<nnan,ninf> : $a", moderate, ulps=64)
    if name in _C99:
        function = _extended(_C99[name])
        c99 = Oracle("MLIR 19 overflows early, or loses the signs of infinities", function)
        yield Probe(signature, body, lanewise(_has_value(function)), ulps=8, instead=c99)
        special = lanewise(lambda *row: not _has_value(function)(*row))
        yield Probe(signature, body, special, ulps=8, besides=c99)


def probes():
    for name in (*_EXACT, *_C99, "pow", "atan2"):
        for real in ("f32", "f64"):
            yield from _of(name, real)
    for base in ("0.0", "1.0", "0x7FF0000000000000"):
        yield Probe(
            "f64 -> complex<f64>",
            f"""%zero = arith.constant 0.0 : f64
            %z = complex.constant [{base} : f64, 0.0] : $r
            %w = complex.create %a, %zero : $r
            %r = complex.pow %z, %w : $r""",
            lanewise(lambda a, base=base: base == "1.0" or a >= 0),
            signed_zeros=False,
        )
    for source, target in (
        ("complex<f32>", "i64"),
        ("i64", "complex<f32>"),
        ("complex<f32>", "f64"),
    ):
        body = "%r = complex.bitcast %a : $a to $r"
        dtype = Type.parse(target).dtype
        bits = Oracle("MLIR 19 has no lowering", lambda a, dtype=dtype: a.view(dtype))
        draw = lanewise(lambda a: isinstance(a, complex) or a >= 0, edges=False)
        yield Probe(f"{source} -> {target}", body, draw, instead=bits)
