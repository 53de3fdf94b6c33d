"""Elementwise ops, on ordinary and on edge values of each type."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.stablehlo.against_jax.comparison import Probe, normal

INTEGERS = (np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64)
EDGES = np.array(
    [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -4, 200, 3e9, -3e19, np.inf, -np.inf, np.nan]
)


def applying(names):
    return lambda *x: [getattr(lax, name)(*x) for name in names.split()]


def pairs(values):
    return tuple(np.array(side) for side in zip(*product(values, values)))


def integer_edges(dtype):
    info = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max - 1, info.max, info.min]
    return np.array(values + ([-1, -2, -7] if info.min else []), dtype)


def on_integers(x, y):
    binary = applying(
        "add sub mul div rem max min bitwise_and bitwise_or bitwise_xor shift_left "
        "shift_right_arithmetic shift_right_logical eq ne lt le gt ge mulhi"
    )
    unary = applying("neg bitwise_not clz population_count sign square")
    return binary(x, y), unary(x), jnp.abs(x), lax.clamp(y, x, x.dtype.type(50)), x // y, x % y


def conversions(x):
    return [lax.convert_element_type(x, t) for t in (*INTEGERS, bool, np.float32, float, complex)]


SMOOTH = "neg exp expm1 sin cos tan tanh logistic sinh cosh asinh atan square"
ON_UNIT = "sqrt rsqrt log log1p asin acos atanh"
STEPPED = "floor ceil sign abs is_finite cbrt erf erfc"
COMPARISONS = "eq ne lt le gt ge"
BINARY = "add sub mul div atan2 pow"


def on_floats(x, y):
    unary = applying(f"{SMOOTH} {ON_UNIT} {STEPPED} acosh")
    binary = applying(f"{BINARY} {COMPARISONS} max min rem")
    return (
        unary(x),
        binary(x, y),
        lax.round(x),
        jnp.round(x),
        jnp.signbit(x),
        lax.clamp(y, x, x.dtype.type(2)),
    )


def on_complex(z, w):
    unary = applying(f"{SMOOTH} {ON_UNIT} abs real imag conj")
    return (
        unary(z),
        applying("add sub mul div pow eq ne")(z, w),
        jnp.angle(z),
        lax.acosh(z + 4),  # Left of the axis, the slope that JAX gives has the wrong sign.
        z.astype(np.complex64),
    )


def special(x):
    return applying("lgamma digamma bessel_i0e bessel_i1e")(x), [
        lax.polygamma(n, x) for n in (0.0, 1.0, 2.0)
    ]


def random_numbers(data):
    key, other = jax.random.split(jax.random.wrap_key_data(data))
    return (
        jax.random.bits(key, (3, 5)),
        jax.random.uniform(other, (11,)),
        jax.random.normal(jax.random.fold_in(key, 3), (11,), np.float32),
        jax.random.randint(key, (9,), -5, 1000),
        jax.random.permutation(key, 12),
    )


UNIT = np.linspace(0.05, 0.95, 12)
KEY = np.array([7, 4000000000], np.uint32)
DIGITS = normal(40) * 10.0 ** np.linspace(-9, 9, 40)

PROBES = [
    *(
        Probe(f"integers-{t.__name__}", on_integers, pairs(integer_edges(t)), False)
        for t in INTEGERS
    ),
    Probe(
        "booleans",
        applying(f"bitwise_and bitwise_or bitwise_xor max min {COMPARISONS}"),
        pairs([False, True]),
        False,
    ),
    *(
        Probe(f"convert-{t.__name__}", conversions, (integer_edges(t),), False)
        for t in (np.int8, np.uint32, np.int64, np.uint64)
    ),
    *(
        Probe(f"convert-{t.__name__}", conversions, (EDGES.astype(t),), False)
        for t in (np.float32, np.float64, bool)
    ),
    *(
        Probe(f"edges-{t.__name__}", on_floats, pairs(EDGES.astype(t)), False)
        for t in (np.float32, np.float64)
    ),
    Probe("slopes-unary", applying(f"{SMOOTH} {ON_UNIT} {STEPPED}"), (UNIT,)),
    Probe("slopes-binary", applying(f"{BINARY} max min rem"), (UNIT * 3, normal(12))),
    Probe("slopes-clamp", lax.clamp, (normal(12), normal(12, seed=1), normal(12) + 1)),
    Probe("slopes-clamp-on-bounds", lambda x: lax.clamp(0.0, x, 1.0), (np.linspace(-1, 2, 13),)),
    Probe(
        "slopes-through-signs",
        lambda x, y: (jnp.copysign(x, y), x % y, x // y, jnp.hypot(x, y), jnp.sinc(x)),
        (normal(9), normal(9, seed=1)),
    ),
    Probe("complex", on_complex, (normal(12, dtype=complex), normal(12, dtype=complex, seed=1))),
    Probe(
        "complex-order",
        lambda z, w: (
            jnp.maximum(z, w),
            jnp.minimum(z, w),
            jnp.sort(z),
            z.prod(),
            z.cumsum(),
            z @ w,
        ),
        (normal(9, dtype=complex), normal(9, dtype=complex, seed=1)),
    ),
    Probe("special", special, (np.array([1e-3, 0.3, 1, 1.4616, 2, 7.5, 19, 21, 90, 1e5, -0.3]),)),
    Probe(
        "special-edges", lambda x: applying("lgamma digamma bessel_i1e erf_inv")(x), (EDGES,), False
    ),
    Probe(
        "erf_inv", lax.erf_inv, (np.array([0, 1e-200, -1e-5, 2e-3, 0.3, 0.5, -0.7, 0.99, -0.9999]),)
    ),
    Probe("zeta", lax.zeta, pairs([0.5, 1.0, 1.01, 2, 3, 30, 1e3, -3, -0.5]), False),
    Probe(
        "incomplete",
        lambda a, x: (lax.igamma(a, x), lax.betainc(a, a + 1, x / 4)),
        (UNIT * 5, UNIT[::-1] * 3),
        False,
    ),
    Probe(
        "next_after",
        lambda x, y: lax.bitcast_convert_type(lax.nextafter(x, y), np.int64),
        pairs(EDGES[:-1]),
        False,
    ),
    Probe(
        "reduce_precision",
        lambda x: [
            lax.reduce_precision(x, *bits) for bits in ((5, 10), (8, 7), (11, 1), (2, 52), (11, 52))
        ],
        (np.concatenate([EDGES, DIGITS]),),
        False,
    ),
    Probe(
        "bitcast",
        lambda x, i: (
            [lax.bitcast_convert_type(x, t) for t in (np.int64, np.uint64, np.uint8, np.int32)],
            [lax.bitcast_convert_type(i, t) for t in (np.int64, np.float32, np.int16)],
            jnp.frexp(x),
        ),
        (normal(9), np.arange(20, dtype=np.uint32).reshape(10, 2) * 12345678),
        False,
    ),
    Probe("complex-sign", lax.sign, (normal(9, dtype=complex) * np.arange(9),), False),
    Probe("random", random_numbers, (KEY,), False),
    Probe(
        "random-reparameterized",
        lambda data, s: s * jax.random.normal(jax.random.wrap_key_data(data), (10,)) ** 2,
        (KEY, 1.5),
    ),
    *(
        Probe(
            f"narrow-{t.__name__}",
            lambda x, w: (
                jnp.tanh(x @ w).sum(0),
                x.max(1),
                jnp.sort(x),
                x.astype(int),
                lax.lgamma(w),
            ),
            (normal(3, 9, dtype=t), normal(9, 4, dtype=t)),
            False,
        )
        for t in (np.float16, jnp.bfloat16, np.float32)
    ),
]
