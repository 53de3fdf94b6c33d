"""Each elementary slope against mpmath over its whole range. The rules say which there are."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from xdsl.dialects import arith, complex
from xdsl.dialects import math as math_dialect

import silad
from silad.passes.autodiff.engine.interfaces import Rules
from silad.passes.autodiff.engine.simple_rules import Arithmetic
from silad.passes.autodiff.rules.arith import OnIntegers
from tests.long_runs import long

MOST_ULPS = 6
FORMATS = {"f32": np.float32, "f64": np.float64}


def _power(x, y):
    return y * x ** (y - 1), x**y * mp.log(x)


def _greater(x, y):
    share = (1 + mp.sign(x - y)) / 2
    return share, 1 - share


def _angle(y, x):
    return x / (x * x + y * y), -y / (x * x + y * y)


ANALYTIC = {
    "sqrt": lambda x: 1 / (2 * mp.sqrt(x)),
    "rsqrt": lambda x: -1 / (2 * x * mp.sqrt(x)),
    "exp": mp.exp,
    "expm1": mp.exp,
    "log": lambda x: 1 / x,
    "log1p": lambda x: 1 / (1 + x),
    "sin": mp.cos,
    "cos": lambda x: -mp.sin(x),
    "tan": lambda x: mp.sec(x) ** 2,
    "tanh": lambda x: mp.sech(x) ** 2,
}
UNARY = {
    **{f"math.{name}": slope for name, slope in ANALYTIC.items()},
    "arith.negf": lambda x: -1,
    "math.absf": mp.sign,
    "math.cbrt": lambda x: 1 / (3 * mp.cbrt(x * x)),
    "math.exp2": lambda x: mp.ln2 * 2**x,
    "math.log2": lambda x: 1 / (x * mp.ln2),
    "math.log10": lambda x: 1 / (x * mp.ln10),
    "math.asin": lambda x: 1 / mp.sqrt(1 - x * x),
    "math.acos": lambda x: -1 / mp.sqrt(1 - x * x),
    "math.atan": lambda x: 1 / (1 + x * x),
    "math.sinh": mp.cosh,
    "math.cosh": mp.sinh,
    "math.asinh": lambda x: 1 / mp.sqrt(x * x + 1),
    "math.acosh": lambda x: 1 / mp.sqrt(x * x - 1),
    "math.atanh": lambda x: 1 / (1 - x * x),
    "math.erf": lambda x: 2 / mp.sqrt(mp.pi) * mp.exp(-x * x),
}
BINARY = {
    "arith.addf": lambda x, y: (1, 1),
    "arith.subf": lambda x, y: (1, -1),
    "arith.mulf": lambda x, y: (y, x),
    "arith.divf": lambda x, y: (1 / y, -x / y**2),
    "arith.maximumf": _greater,
    "arith.maxnumf": _greater,
    "arith.minimumf": lambda x, y: _greater(y, x),
    "arith.minnumf": lambda x, y: _greater(y, x),
    "math.copysign": lambda x, y: (mp.sign(x) * mp.sign(y), 0),
    "math.powf": _power,
    "math.atan2": _angle,
}
OTHER = {
    "math.fma %x, %y, %x : TYPE": lambda x, y: (y + 1, x),
    "math.fpowi %x, %n : TYPE, i32": lambda x, y: (-3 / x**4, 0),
    "math.fpowi %x, %five : TYPE, i32": lambda x, y: (5 * x**4, 0),
    "math.powf %x, %third : TYPE": lambda x, y: (_power(x, mp.mpf(0.328125))[0], 0),
    "math.powf %x, %negative : TYPE": lambda x, y: (-2 / x**3, 0),
}
REAL = {
    **{f"{op} %x : TYPE": lambda x, y, f=f: (f(x), 0) for op, f in UNARY.items()},
    **{f"{op} %x, %y : TYPE": slopes for op, slopes in BINARY.items()},
    **OTHER,
}

# The slopes along the real axis, and then along the imaginary one where that is not `i` times it.
COMPLEX = {
    **{f"{name} %z": lambda z, w, f=f: f(z) for name, f in ANALYTIC.items()},
    "neg %z": lambda z, w: -1,
    "add %w, %z": lambda z, w: 1,
    "sub %w, %z": lambda z, w: -1,
    "mul %w, %z": lambda z, w: w,
    "div %z, %w": lambda z, w: 1 / w,
    "div %w, %z": lambda z, w: -w / z**2,
    "pow %z, %w": lambda z, w: _power(z, w)[0],
    "pow %w, %z": lambda z, w: _power(w, z)[1],
    "atan2 %z, %w": lambda z, w: _angle(z, w)[0],
    "atan2 %w, %z": lambda z, w: _angle(w, z)[1],
    "conj %z": lambda z, w: (1, -1j),
    "abs %z": lambda z, w: (z.real / abs(z), z.imag / abs(z)),
    "angle %z": lambda z, w: _angle(z.imag, z.real)[::-1],
}


def test_every_rule_with_a_formula_is_listed():
    listed = {op.split()[0] for op in REAL} | {f"complex.{op.split()[0]}" for op in COMPLEX}
    rules = Rules()
    for kind in (
        *arith.Arith.operations,
        *math_dialect.Math.operations,
        *complex.Complex.operations,
    ):
        rule = rules.of(kind.create())
        if isinstance(rule, Arithmetic) and not isinstance(rule, OnIntegers):
            assert kind.name in listed


def _elementwise(cases, type, result):
    """`f(xs, ys, op, n)` applies the case with the number `op` to each pair."""
    switch = "".join(f"case {i} {{ {case} }}\n" for i, case in enumerate(cases))
    text = f"""
    func.func @f(%xs: tensor<?xTYPE>, %ys: tensor<?xTYPE>, %op: index, %n: i32) -> tensor<?xTYPE> {{
      %five = arith.constant 5 : i32
      %third = arith.constant 0.328125 : TYPE
      %negative = arith.constant -2.0 : TYPE
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %count = tensor.dim %xs, %c0 : tensor<?xTYPE>
      %all = scf.for %i = %c0 to %count step %c1 iter_args(%out = %xs) -> tensor<?xTYPE> {{
        %x = tensor.extract %xs[%i] : tensor<?xTYPE>
        %y = tensor.extract %ys[%i] : tensor<?xTYPE>
        {result}
        %one = scf.index_switch %op -> TYPE {switch} default {{ scf.yield %x : TYPE }}
        %next = tensor.insert %one into %out[%i] : tensor<?xTYPE>
        scf.yield %next : tensor<?xTYPE>
      }}
      func.return %all : tensor<?xTYPE>
    }}"""
    return silad.loads(text.replace("TYPE", type), "mlir")["f"]


def _slopes(f, xs, ys, op, n):
    """The values, and then by each argument the slopes of both modes."""
    ones, zeros, arguments = np.ones_like(xs), np.zeros_like(xs), (xs, ys, op, n)
    values, pullback = silad.vjp(f, *arguments)
    adjoints = pullback(ones)
    directions = ((ones, zeros, None, None), (zeros, ones, None, None))
    return values, [(a, silad.jvp(f, arguments, d)[1]) for a, d in zip(adjoints, directions)]


def _samples(dtype):
    info, random = np.finfo(dtype), np.random.default_rng(0)
    spread = 2.0 ** np.linspace(info.minexp - info.nmant + 1, info.maxexp - 0.01, 30)
    tails = [0.3, 0.49, 0.51, 3.3, 8.1, 9.3, 19.5, 25.7, 43.1, 87.3, 351.3, 700.1, 3e9, 2e19, 1e155]
    near_one = [1 + side * info.eps * steps for side in (-1, 1) for steps in (1, 1001)]
    sizes = np.array([*spread, *tails, *near_one, *random.uniform(0, 2, 8)])
    sizes = sizes[sizes < info.max].astype(dtype)
    return np.concatenate([sizes, -sizes])


@pytest.mark.parametrize("type", FORMATS)
def test_real_slopes_are_within_a_few_ulps(type):
    cases = [f"%r = {op}\n scf.yield %r : TYPE" for op in REAL]
    f, info, samples = (
        _elementwise(cases, type, ""),
        np.finfo(FORMATS[type]),
        _samples(FORMATS[type]),
    )
    random, wrong = np.random.default_rng(1), []
    for number, (op, exact) in enumerate(REAL.items()):
        xs = np.tile(samples, 4 if "%y" in op else 1)
        ys = random.permutation(xs)
        values, found = _slopes(f, xs, ys, number, -3)
        for i in np.flatnonzero(np.isfinite(values)):
            with mp.workprec(1200 if "pow" in op else 120):
                wanted = exact(mp.mpf(float(xs[i])), mp.mpf(float(ys[i])))
            for want, modes in zip(wanted, found):
                # A slope that is subnormal has fewer digits, and so may one from such a value.
                is_faint = abs(values[i]) < info.tiny and any(x in op for x in ("pow", "div"))
                if mp.im(want) != 0 or abs(want) > info.max or is_faint:
                    continue
                ulp = max(abs(want), float(info.tiny)) * float(info.eps)
                if not all(abs(float(got[i]) - want) <= MOST_ULPS * ulp for got in modes):
                    wrong.append((op, xs[i], ys[i], mp.nstr(want, 9), [got[i] for got in modes]))
    assert not wrong, "\n".join(map(str, wrong))


@long
def test_complex_slopes_are_within_a_few_ulps():
    def case(op):
        if op.split()[0] in ("abs", "angle"):
            return f"%r = complex.{op} : complex<TYPE>\n scf.yield %r : TYPE"
        return f"""%c = complex.{op} : complex<TYPE>
          %turned = complex.mul %c, %turn : complex<TYPE>
          %r = complex.re %turned : complex<TYPE>
          scf.yield %r : TYPE"""

    operands = """
      %z = complex.create %x, %y : complex<TYPE>
      %w = complex.create %third, %negative : complex<TYPE>
      %turn = complex.create %negative, %third : complex<TYPE>"""
    f, w, turn = _elementwise(map(case, COMPLEX), "f64", operands), 0.328125 - 2j, -2 + 0.328125j
    sizes = [1e-200, -1e-9, 0.7, -1.9, 31.3, -1e200]
    xs, ys = np.array(list(itertools.product(sizes, sizes))).T.copy()
    wrong = []
    for number, (op, exact) in enumerate(COMPLEX.items()):
        values, found = _slopes(f, xs, ys, number, 0)
        for i in np.flatnonzero(np.isfinite(values)):
            z = mp.mpc(xs[i], ys[i])
            if op.startswith("pow") and not 1e-10 < abs(z) < 1e10:
                continue  # The power itself magnifies the rounding of a large logarithm.
            with mp.workprec(120):
                slope = exact(z, mp.mpc(w))
            wanted = slope if isinstance(slope, tuple) else (slope, slope * 1j)
            if op.split()[0] not in ("abs", "angle"):
                wanted = [mp.re(want * turn) for want in wanted]
            size = max(*map(abs, wanted), 1e-300)
            bound = size * math.ulp(1) * MOST_ULPS * (20 if op.startswith("pow") else 1)
            for want, modes in zip(wanted, found):
                if size < 1e300 and not all(abs(got[i] - want) <= bound for got in modes):
                    wrong.append((op, xs[i], ys[i], mp.nstr(want, 9), [got[i] for got in modes]))
    assert not wrong, "\n".join(map(str, wrong))
