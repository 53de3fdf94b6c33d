"""
Elementary functions as straight-line code: reduce the argument, evaluate a polynomial, undo.

Adding `1.5 * 2**fraction_bits` to a float rounds it to an integer and leaves that integer in the
low bits of the sum. This replaces conversions, which AVX2 lacks for 64-bit lanes.
"""

from collections.abc import Callable
from math import erfc, factorial, inf, nan, sqrt
from math import exp as real_exp

from xdsl.dialects import math
from xdsl.ir import Operation

from silad.passes.loops.lanes.ops import lane_count, reduce
from silad.passes.loops.vector_math.reals import Bits, Format, Real
from silad.passes.loops.vector_math.series import LN2, PI, fit, interpolate, split

# The ranges on which the polynomials are fitted, rounded up.
_HALF_LN2 = 0.3466
_HALF_PI_SQUARED = 2.47
_LARGEST_ATANH_SQUARE = 0.02944
"""Of `s = f / (f + 2)` in `_log_of_normal`."""


def _rounder(format: Format) -> float:
    return 1.5 * 2.0**format.fraction_bits


def _ln2(format: Format) -> list[float]:
    return split(LN2, format.choose(single=15, double=41), 2)


def _exp_parts(x: Real, offset: int) -> tuple[Bits, Real]:
    """`k + offset` in the low bits of an integer, and `q`, such that `exp(x) = 2**k * (1 + q)`."""
    rounder = _rounder(x.format) + offset
    shifted = x * float(1 / LN2) + rounder
    k = shifted - rounder
    high, low = _ln2(x.format)
    r = x - k * high - k * low
    terms = x.format.choose(single=5, double=11)
    series = fit(lambda n: 1 / factorial(n + 2), -_HALF_LN2, _HALF_LN2, terms)
    return shifted.bits(), r * r * r.polynomial(series) + r


def _power_of_two(biased_exponent: Bits, format: Format) -> Real:
    return (biased_exponent << format.fraction_bits).as_real()


def _exp_factors(x: Real) -> tuple[Real, Real, Real]:
    """`q` and two factors of `2**k`, which alone overflows or underflows before `exp(x)` does."""
    format = x.format
    # Beyond this the result is zero or infinite.
    limit = format.choose(single=110, double=750)
    exponent, q = _exp_parts(x.at_most(limit).at_least(-limit), 2 * format.bias)
    half = exponent >> 1
    return q, _power_of_two(half, format), _power_of_two(exponent - half, format)


def exp(x: Real) -> Real:
    q, first, second = _exp_factors(x)
    return (q * first + first) * second


def expm1(x: Real) -> Real:
    format = x.format
    clamped = x.at_most(format.choose(single=89, double=710)).at_least(-40)
    exponent, q = _exp_parts(clamped, format.bias - 1)
    half = _power_of_two(exponent, format)
    result = (q * half + (half - 0.5)) * 2
    return result.unless(abs(x).test("olt", 2.0**-60), x)


def tanh(x: Real) -> Real:
    # The slope needs `exp(-2 |x|)` too, so the two share their polynomial.
    q, first, second = _exp_factors(abs(x) * -2)
    scale = first * second
    decayed = q * scale + (scale - 1)
    return (decayed / (decayed + 2)).with_sign_of(x)


def erf(x: Real) -> Real:
    """From one on, it is `1 - exp(-x²) r(x)`, where `r` is smooth in `1 / (x + 2)`."""
    format, root_pi = x.format, sqrt(PI)
    # Beyond this the result rounds to one.
    limit = format.choose(single=4, double=6)
    size = abs(x).at_most(limit)
    z = size * size
    series = fit(
        lambda n: 2 / root_pi * (-1) ** n / (factorial(n) * (2 * n + 1)) - (n == 0),
        0,
        1,
        format.choose(single=7, double=13),
    )
    small = size * z.polynomial(series) + size
    middle, radius = (1 / 3 + 1 / (limit + 2)) / 2, (1 / 3 - 1 / (limit + 2)) / 2

    def scaled_tail(place: float) -> float:
        y = 1 / (middle + radius * place) - 2
        return erfc(y) * real_exp(y * y)

    place = x.like(1 / radius) / (size + 2) - middle / radius
    tail = place.polynomial(interpolate(scaled_tail, format.choose(single=7, double=16)))
    exponent, q = _exp_parts(z * -1, format.bias)
    large = x.like(1) - (q * tail + tail) * _power_of_two(exponent, format)
    return small.unless(size.test("oge", 1), large).with_sign_of(x)


def _log_of_normal(x: Real, exponent_bias: Real) -> Real:
    """Splits `x` into `2**k * (1 + f)` with `1 + f` between `sqrt(1/2)` and `sqrt(2)`."""
    format = x.format
    unit = 1 << format.fraction_bits
    root_half = (format.bias - 1) * unit + int((sqrt(2) - 1) * unit)
    centred = x.bits() + (format.bias * unit - root_half)
    f = ((centred & (unit - 1)) + root_half).as_real() - 1
    unit_bits = (format.bias + format.fraction_bits) * unit
    k = ((centred >> format.fraction_bits) + unit_bits).as_real() - exponent_bias
    # log(1 + f) = 2 atanh(s) = 2s + s * tail, and 2s = f - s * f.
    s = f / (f + 2)
    z = s * s
    series = fit(
        lambda n: 2 / (2 * n + 3), 0, _LARGEST_ATANH_SQUARE, format.choose(single=3, double=7)
    )
    high, low = _ln2(format)
    return k * high + (f - (s * (f - z * z.polynomial(series)) - k * low))


def _with_log_limits(result: Real, x: Real) -> Real:
    limit = x.unless(x.test("oeq", 0), -inf).unless(x.test("olt", 0), nan)
    return result.unless(x.test("ule", 0), limit).unless(x.test("oeq", inf), inf)


def log(x: Real) -> Real:
    format = x.format
    bias = 2.0**format.fraction_bits + format.bias
    subnormal = x.test("olt", 2.0 ** (1 - format.bias))
    normal = x.unless(subnormal, x * 2.0**60)
    return _with_log_limits(_log_of_normal(normal, x.like(bias).unless(subnormal, bias + 60)), x)


def log1p(x: Real) -> Real:
    total = x + 1
    bias = x.like(2.0**x.format.fraction_bits + x.format.bias)
    result = _log_of_normal(total, bias) + (x - (total - 1)) / total
    return _with_log_limits(result, total).unless(total.test("oeq", 1), x)


def _sine_from(x: Real, half_turns: Real, parity: Bits) -> Real:
    """`sin(x - half_turns * pi)`, negated where `parity` is odd."""
    format = x.format
    r = x
    for part in split(PI, format.choose(single=11, double=30), 4):
        r = r - half_turns * part
    z = r * r
    terms = format.choose(single=5, double=8)
    series = fit(lambda n: (-1) ** (n + 1) / factorial(2 * n + 3), 0, _HALF_PI_SQUARED, terms)
    sine = r * z * z.polynomial(series) + r
    return (sine.bits() ^ (parity << (format.width - 1))).as_real()


def _periodic(x: Real, kind: type[Operation], inline: Callable[[Real], Real]) -> Real:
    """Leaves to the C library the arguments whose multiples of pi are not exact in `_sine_from`."""
    large = abs(x).test("ogt", 2.0 ** x.format.choose(single=12, double=22))
    if lane_count(large.type) is not None:
        large = reduce(x.emit, "or", large)
    (result,) = x.emit.branch(
        large,
        lambda emit: [Real(emit, x.value).apply(kind).value],
        lambda emit: [inline(Real(emit, x.value)).value],
    )
    return Real(x.emit, result)


def sin(x: Real) -> Real:
    def inline(x: Real) -> Real:
        shifted = x * float(1 / PI) + _rounder(x.format)
        sine = _sine_from(x, shifted - _rounder(x.format), shifted.bits())
        return sine.unless(x.test("oeq", 0), x)

    return _periodic(x, math.SinOp, inline)


def cos(x: Real) -> Real:
    def inline(x: Real) -> Real:
        shifted = x * float(1 / PI) + 0.5 + _rounder(x.format)
        return _sine_from(x, shifted - _rounder(x.format) - 0.5, shifted.bits())

    return _periodic(x, math.CosOp, inline)


ELEMENTARY: dict[type[Operation], Callable[[Real], Real]] = {
    math.ExpOp: exp,
    math.ExpM1Op: expm1,
    math.TanhOp: tanh,
    math.ErfOp: erf,
    math.LogOp: log,
    math.Log1pOp: log1p,
    math.SinOp: sin,
    math.CosOp: cos,
}
