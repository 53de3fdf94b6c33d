"""The edge values that a probe's variables take."""

import math
from collections.abc import Sequence
from random import Random

import numpy

INTEGER_TYPES = {
    f"{sign}Int{suffix}": numpy.iinfo(f"{sign.lower()}int{suffix or 64}")
    for sign in ("", "U")
    for suffix in ("", "8", "16", "32", "64")
}
FLOAT_TYPES = {"Double": numpy.float64, "Float": numpy.float32}

VARIABLES = {
    **dict.fromkeys("ij", "I(truncatingIfNeeded: {})"),
    **dict.fromkeys("xyz", "F({})"),
    **dict.fromkeys("nmkwabpqst", "{}"),
}
"""
How each is made from its field of `Input`. `n` and `m` are indices, good and bad; `k` is a small
count; `w` is any `Int`; `a` and `b` are `[Double]`, `p` and `q` `[Int]`, and `s` and `t` strings.
"""
UNUSED = {
    **dict.fromkeys("ijnmkw", 0),
    **dict.fromkeys("xyz", 0.0),
    **dict.fromkeys("abpq", ()),
    **dict.fromkeys("st", ""),
}

_LEAST, _MOST = -(2**63), 2**63 - 1
_TEXTS = (
    *("", "a", "ab", "abc", "b", "B", "e", "cafe", "K", " ", "\r", "\n", "a\r\nb", "a\r"),
    *("\0\t\x1b\x7f", "'\"\\", "\x85\xa0\xad", "ß", "Ωμέγα", "мой", "мои\u0306", "漢字", "が"),
    *("caf\xe9", "cafe\u0301", "\xe9", "e\u0301", "\u0301", "\n\u0301", "\u212a", "\u212b", "\xc5"),
    *("q\u0323\u0307", "q\u0307\u0323", "\u1e69", "s\u0307\u0323", "か\u3099", "\uf900", "\u8c48"),
    *("한", "\u1112\u1161\u11ab", "\u0958", "\u0915\u093c", "क्षि", "น้ำ", "\uffff", "\u2126"),
    *("😀", "a😀", "👍🏽", "👍", "🇫🇷", "👩\u200d💻", "❤\ufe0f"),
)


def _integers(type: str, random: Random) -> list[int]:
    """As the `Int` of the same bits."""
    least, most = int(INTEGER_TYPES[type].min), int(INTEGER_TYPES[type].max)
    near = [edge + step for edge in (least, 0, most // 2, most) for step in (-2, -1, 0, 1, 2)]
    drawn = [random.randint(least, most) >> random.randrange(most.bit_length()) for _ in range(4)]
    values = [*near, 7, 8, 63, 64, 100, -100, 200, -200, 2**24 + 1, 2**53 + 1, *drawn]
    return sorted({(x - _LEAST) % 2**64 + _LEAST for x in values if least <= x <= most})


def _reals(type: str, random: Random) -> list[float]:
    narrow = FLOAT_TYPES[type]
    limits = numpy.finfo(narrow)
    tiny, normal, eps = map(float, (limits.smallest_subnormal, limits.tiny, limits.eps))
    sizes = [0, tiny, 3 * tiny, normal, normal * (1.25 + eps), eps, 0.1, 0.5 - eps / 4, 0.5, 1]
    sizes += [1 + eps, 1.5, 2, 2.5, 3, 127.5, 128, 255.5, 710, 1e-5, 1e16, 1 / eps, 2 / eps]
    sizes += [2**31, 2**63, 2**64, float(limits.max), math.inf]
    sizes += [random.random() * 10 ** random.randint(-3, 6) for _ in range(4)]
    return [math.nan, *(sign * float(narrow(size)) for size in sizes for sign in (1, -1))]


def _real_arrays(random: Random) -> list[Sequence[float]]:
    odd = [math.nan, 0.0, -0.0, math.inf, *map(float, range(-9, 9))]
    fixed = [[], [1.5], [math.nan], [0.0, -0.0], [-0.0, 0.0], [3.0, math.nan, 1.0, 2.0]]
    return [*fixed, [1.0, 2.0, 3.0], *(random.choices(odd, k=size) for size in (5, 9, 70, 300))]


def _integer_arrays(random: Random) -> list[Sequence[int]]:
    fixed = [[], [0], [1], [2, 1], [1, 2, 3], [1, 3, 5], [0, 0, 1, 0, 2, 2, 0], [4, 3, 2, 1, 0]]
    return [*fixed, *(random.choices(range(-2, 6), k=size) for size in (4, 6, 9))]


def _domain(name: str, integer: str, real: str, random: Random) -> Sequence[object]:
    if name in "ij":
        return _integers(integer, random)
    if name in "xyz":
        return _reals(real, random)
    if name in "ab":
        return _real_arrays(random)
    if name in "pq":
        return _integer_arrays(random)
    if name == "w":
        return [*_integers("Int", random), -51, 128, -129, 255, 256, 1030, -1030, -1074, -150, 2090]
    if name == "k":
        return range(-1, 6)
    return _TEXTS if name in "st" else [_LEAST, -1, 0, 1, 2, 3, 5, _MOST]


def draw_inputs(
    names: Sequence[str], integer: str, real: str, most: int, random: Random
) -> list[dict[str, object]]:
    """All combinations of values for these variables, or `most` of them."""
    domains = [_domain(name, integer, real, random) for name in names]
    total = math.prod(map(len, domains))
    inputs: list[dict[str, object]] = []
    for number in sorted(random.sample(range(total), min(total, most))):
        inputs.append({})
        for name, domain in zip(names, domains):
            number, index = divmod(number, len(domain))
            inputs[-1][name] = domain[index]
    return inputs
