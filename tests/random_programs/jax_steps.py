"""What a random JAX program is made of. A step takes a `Draw` and an array, and gives an array."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import linalg, special

STEPS = []
WITH_BODIES = []


def step(function):
    STEPS.append(function)
    return function


def with_body(function):
    WITH_BODIES.append(function)
    return function


_SMOOTH = [
    *(jnp.sin, jnp.cos, jnp.tanh, jnp.arctan, jnp.arcsinh, jnp.square, jnp.negative),
    *(jax.nn.sigmoid, jax.nn.gelu, special.erf, special.erfc, special.ndtr),
]
_OF_POSITIVE = [
    *(jnp.log, jnp.log1p, jnp.log2, jnp.sqrt, jnp.cbrt, lax.rsqrt, jnp.reciprocal),
    *(special.gammaln, special.digamma, special.i0e, special.i1e),
]
_OF_SMALL = [
    *(jnp.exp, jnp.expm1, jnp.exp2, jnp.tan, jnp.sinh, jnp.cosh),
    *(jnp.arcsin, jnp.arccos, jnp.arctanh, special.erfinv),
]
_KINKED = [
    *(jnp.abs, jnp.floor, jnp.ceil, jnp.round, jnp.sign),
    *(jax.nn.relu, jax.nn.softplus, jax.nn.elu, jax.nn.hard_tanh),
]


@step
def elementary(d, x):
    return d.choice(
        [
            lambda: d.choice(_SMOOTH)(x),
            lambda: d.choice(_OF_POSITIVE)(x * x + 0.5),
            lambda: d.choice(_OF_SMALL)(0.9 * jnp.sin(x)),
            lambda: d.choice(_KINKED)(d.untied(x)) + x,
        ]
    )()


@step
def arithmetic(d, x):
    y = d.other([d.choice([1, n]) for n in x.shape[d.randint(0, x.ndim) :]])
    return d.choice(
        [
            lambda: d.choice([jnp.add, jnp.subtract, jnp.multiply])(x, y),
            lambda: d.choice([jnp.divide, jnp.arctan2, jnp.remainder])(d.untied(x), 1 + y * y),
            lambda: d.choice([jnp.maximum, jnp.minimum, jnp.logaddexp, jnp.hypot])(d.untied(x), y),
            lambda: (1 + x * x) ** jnp.sin(y) + y ** d.randint(0, 3),
            lambda: jnp.where(d.untied(x) > y, x * y, jnp.cos(x)),
            lambda: jnp.clip(d.untied(x), y - 0.5, y + 0.5),
        ]
    )()


@step
def reduction(d, x):
    kinds = [jnp.sum, jnp.mean, jnp.var, jnp.max, jnp.min, jnp.prod, special.logsumexp]
    axes = tuple(axis for axis in range(x.ndim) if d.flip())
    return d.choice(kinds)(d.untied(jnp.tanh(x)), axis=axes, keepdims=d.flip())


@step
def reduction_with_a_body(d, x):
    x = d.untied(d.ranked(x))
    zero = np.zeros((), x.dtype)

    def larger(a, b):
        return tuple(jnp.where(a[0] > b[0], p, q) for p, q in zip(a, b))

    return lax.reduce((x, d.other(x.shape)), (zero - np.inf, zero), larger, [d.axis(x)])[1]


@step
def along_an_axis(d, x):
    x = d.untied(jnp.tanh(d.ranked(x)))
    kinds = [lax.cumsum, lax.cumprod, lax.cummax, lax.cummin, lax.cumlogsumexp]
    if d.flip():
        return d.choice([jax.nn.softmax, jax.nn.log_softmax])(x, d.axis(x))
    return d.choice(kinds)(x, d.axis(x), reverse=d.flip())


@step
def ordering(d, x):
    x = d.untied(d.ranked(x))
    axis, y = d.axis(x), d.other(x.shape)
    return d.choice(
        [
            lambda: jnp.sort(x, axis, descending=d.flip()),
            lambda: jnp.take_along_axis(y, jnp.argsort(x, axis), axis),
            lambda: jnp.take_along_axis(y, jnp.argmin(x, axis, keepdims=True), axis),
            lambda: lax.sort((jnp.floor(x), y), axis, num_keys=1)[1],
            lambda: lax.top_k(x, d.randint(1, x.shape[-1]))[0],
            lambda: jnp.median(x, axis),
        ]
    )()


@step
def movement(d, x):
    x = d.ranked(x)
    axis = d.axis(x)
    slices = tuple(slice(d.randrange(n), None, d.choice([1, 2, -1, -2])) for n in x.shape)
    return d.choice(
        [
            lambda: jnp.transpose(x, d.shuffled(range(x.ndim))),
            lambda: x.reshape(d.shuffled([*x.shape, 1])),
            lambda: jnp.roll(jnp.flip(x, axis), d.randint(-3, 3), d.axis(x)),
            lambda: x[slices],
            lambda: jnp.concatenate([x, d.other(x.shape), x * x], axis),
            lambda: jnp.repeat(x, 2, axis),
            lambda: jnp.tril(jnp.atleast_2d(x), d.randint(-1, 1)),
        ]
    )()


@step
def padding(d, x):
    x = d.ranked(x)
    if d.flip():
        widths = [(d.randint(0, 2), d.randint(0, 1)) for _ in x.shape]
        return jnp.pad(x, widths, d.choice(["constant", "edge", "wrap", "reflect"]))
    widths = [(d.randint(-1 if n > 1 else 0, 2), d.randint(0, 1), d.randint(0, 1)) for n in x.shape]
    return lax.pad(x, d.other([]), widths)


@step
def dynamic_window(d, x):
    x = d.ranked(x)
    sizes, starts = [d.randint(1, n) for n in x.shape], [*d.integers([x.ndim], -1, 5)]
    if d.flip():
        return lax.dynamic_slice(x, starts, sizes)
    return lax.dynamic_update_slice(x, d.other(sizes), starts)


def _subscript(d, x):
    """Arrays of indices, some out of range, among whole axes."""
    shape, axis = d.shape(0, 2), d.axis(x)
    return tuple(
        d.integers(shape, -2, n + 1) if a == axis or d.flip() else slice(None)
        for a, n in enumerate(x.shape)
    )


@step
def gather(d, x):
    x = d.ranked(x)
    if d.flip():
        return x.at[_subscript(d, x)].get(mode="clip")
    return x.at[_subscript(d, x)].get(mode="fill", fill_value=0.5)


@step
def scatter(d, x):
    x = d.ranked(x)
    if d.flip():
        rows = np.array(d.shuffled(range(len(x) + 1))[:2])
        change = getattr(x.at[rows], d.choice(["set", "multiply"]))
        return change(d.other([2, *x.shape[1:]]), mode="drop", unique_indices=True)
    at = _subscript(d, x)
    change = getattr(x.at[at], d.choice(["add", "subtract", "max", "min"]))
    return change(d.untied(d.other(x[at].shape)), mode=d.choice(["drop", "clip"]))


@step
def contraction(d, x):
    letters = "abcdefgh"[: x.ndim]
    sizes = dict(zip(letters, x.shape)) | {"y": d.randint(1, 4), "z": d.randint(1, 3)}
    right = d.shuffled(letter for letter in sizes if d.flip())
    kept = d.shuffled(letter for letter in sorted({*letters, *right}) if d.flip())
    y = d.other([sizes[letter] for letter in right])
    return jnp.einsum(f"{letters},{''.join(right)}->{''.join(kept)}", x, y) / 2


@step
def convolution(d, x):
    spatial, groups = "WH"[: d.randint(1, 2)], d.randint(1, 2)
    feature_groups, batch_groups = d.shuffled([groups, 1])
    features = d.randint(1, 2)
    image = {"N": batch_groups, "C": features * feature_groups, "W": d.randint(3, 6), "H": 3}
    kernel = {"O": groups * d.randint(1, 2), "I": features, "W": d.randint(1, 2), "H": 2}
    layouts = ["".join(d.shuffled(axes + spatial)) for axes in ("NC", "OI", "NC")]

    def each(low, high):
        return [d.randint(low, high) for _ in spatial]

    return lax.conv_general_dilated(
        d.resized(x, [image[axis] for axis in layouts[0]]),
        d.other([kernel[axis] for axis in layouts[1]]),
        window_strides=each(1, 2),
        padding=list(zip(each(-1, 1), each(1, 2))),
        lhs_dilation=each(1, 2),
        rhs_dilation=each(1, 2),
        dimension_numbers=tuple(layouts),
        feature_group_count=feature_groups,
        batch_group_count=batch_groups,
    )


@step
def pooling(d, x):
    x = d.untied(d.ranked(x))
    start, combine = d.choice([(0.0, lax.add), (-np.inf, lax.max), (np.inf, lax.min)])
    window, strides = [d.randint(1, n) for n in x.shape], [d.randint(1, 2) for _ in x.shape]
    return lax.reduce_window(x, start, combine, window, strides, d.choice(["SAME", "VALID"]))


@step
def complex_numbers(d, x):
    z = lax.complex(jnp.tanh(x), d.untied(d.other(x.shape)))
    w = d.choice([jnp.exp, jnp.sqrt, jnp.log, jnp.conj, jnp.sin, lambda z: z / (z + 3)])(z)
    return d.choice([jnp.real, jnp.imag, jnp.abs, jnp.angle])(w * z + 0.1j)


@step
def fourier(d, x):
    x, fft = d.ranked(x), jnp.fft
    length, axis = d.randint(2, 13), d.axis(x)
    return d.choice(
        [
            lambda: (fft.fft(x, length, axis) * (1 + 2j)).real,
            lambda: fft.irfft(fft.rfft(x, length, axis) * (0.5 + 1j), length, axis),
            lambda: (fft.ifftn(x + 1j * x * x, axes=range(max(0, x.ndim - 2), x.ndim))).imag,
        ]
    )()


@step
def linear_algebra(d, x):
    size, batch = d.randint(1, 4), d.shape(0, 1)
    a = jnp.tanh(d.resized(x, [*batch, size, size]))
    regular, sides = (a + (size + 1) * np.eye(size, dtype=x.dtype)), d.other([*batch, size, 2])
    return d.choice(
        [
            lambda: jnp.linalg.cholesky(regular @ regular.mT),
            lambda: linalg.solve_triangular(regular, sides, d.randint(0, 1), d.flip()),
            lambda: jnp.linalg.solve(jnp.flip(regular, -1), sides),
            lambda: jnp.linalg.slogdet(jnp.flip(regular, -2))[1],
        ]
    )()


@step
def integers(d, x):
    type = d.choice([jnp.int8, jnp.uint8, jnp.int32, jnp.uint32, jnp.int64])
    a, b = d.integers(x.shape, -90, 90).astype(type), d.integers(x.shape, -2, 9).astype(type)
    kinds = [lax.mul, lax.div, lax.rem, lax.max, lax.bitwise_xor, lax.shift_left]
    kinds += [lax.shift_right_logical, lax.shift_right_arithmetic]
    bits = d.choice([lax.population_count, lax.clz, lambda n: n % 7])(d.choice(kinds)(a, b))
    return x * jnp.sin(bits.astype(x.dtype))


@step
def randomness(d, x):
    key = jax.random.fold_in(jax.random.key(d.randrange(100)), d.integers([], 0, 9))
    return d.choice(
        [
            lambda: x * jax.random.normal(key, x.shape, x.dtype),
            lambda: jnp.where(jax.random.bernoulli(key, 0.7, x.shape), x, 0),
            lambda: jax.random.permutation(key, x.ravel()),
        ]
    )()


@with_body
def scan(d, x):
    body, rows = d.body(), d.other([d.randint(1, 4), *x.shape])

    def advance(state, row):
        return body(state + row), state * row

    last, history = lax.scan(advance, x, rows, reverse=d.flip())
    return history + last


@with_body
def counted_loop(d, x):
    body = d.body()
    return lax.fori_loop(d.randint(0, 1), d.randint(1, 4), lambda i, y: body(y) * (i + 1) / 2, x)


@with_body
def while_loop(d, x):
    body, limit = d.body(), d.untied(2 + jnp.sin(d.other([])))
    d.program.has_while = True

    def advance(state):
        time, y = state
        return time + 1 + jnp.mean(jnp.sin(y)) / 2, body(y)

    time, y = lax.while_loop(lambda state: state[0] < limit, advance, (jnp.zeros((), x.dtype), x))
    return y * time


@with_body
def branch(d, x):
    if d.flip():
        return lax.cond(d.untied(d.other([])) > 0, d.body(), d.body(), x)
    return lax.switch(d.integers([], -1, 4), [d.body(), d.body(), jnp.cos], x)


@with_body
def mapped(d, x):
    x = d.ranked(x)
    return jax.vmap(d.body(), d.axis(x), d.axis(x))(x)


@with_body
def called_twice(d, x):
    body = jax.jit(d.body())
    return body(body(x) + x)


@with_body
def gradient(d, x):
    """JAX's transposes use ops that nothing else does."""
    body = d.body([convolution, gather, contraction, dynamic_window, padding, fourier, movement])
    return jax.grad(lambda y: jnp.sum(jnp.sin(body(y))))(x)
