"""The ops that move, combine and repeat, on shapes with and without small and empty axes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.stablehlo.against_jax.comparison import Probe, normal

SHAPES = {
    "large": (5, 4, 3),
    "small": (2, 2, 2),
    "thin": (1, 11, 1),
    "single": (1, 1, 1),
    "empty": (3, 0, 4),
}


def movement(x):
    y = jnp.sin(x)
    return (
        x.transpose(2, 0, 1) * 2,
        y.reshape(x.shape[2], x.shape[0] * x.shape[1]).T,
        jnp.flip(y, (0, 2)) * x,
        y[::2, 1:, :2],
        x[:-1] * x[1:],
        jnp.concatenate([x, y, x[:, :1]], 1),
        jnp.broadcast_to(y[:, None], (x.shape[0], 3, *x.shape[1:])),
        x * lax.broadcasted_iota(float, x.shape, 1),
    )


def pads(x, c):
    return [
        lax.pad(x, c, amounts)
        for amounts in (
            [(1, 2, 0), (0, 0, 0), (0, 1, 1)],
            [(-1, 2, 2), (3, -2, 1), (0, 0, 0)],
            [(2, -3, 0), (0, 0, 0), (-1, 1, 3)],
        )
    ]


def reductions(x):
    return (
        x.sum(),
        jnp.cos(x).sum((0, 2)),
        x.prod(1),
        x.max(1, initial=-0.5),
        x.min((0, 1), initial=np.inf),
        (x > 0).all(1),
        (x > 0).sum(2),
        lax.reduce(x, 0.0, lambda a, b: a + b + a * b, (0,)),
        x.argmax(0),
    )


def cumulative(x):
    return (
        lax.cumsum(x, 1),
        lax.cumsum(x, 0, reverse=True),
        lax.cumprod(x, 1, reverse=True),
        lax.cummax(x, 1),
        lax.cumlogsumexp(x, 2),
        lax.cummin((x * 5).astype(np.int32), 0),
    )


def products(x):
    y = jnp.cos(x)
    return (
        jnp.einsum("ijk,ljk->il", x, y),
        jnp.einsum("ijk,ilk->kjl", x, y),
        jnp.einsum("ijk,ijk", x, y),
        jnp.einsum("ijk,ljm->mikl", x, y),
        lax.dot_general(x, y, (((), ()), ((0, 1), (0, 1)))),
    )


def sorts(x):
    return (
        jnp.sort(x, 0),
        jnp.argsort(x, 1, descending=True),
        lax.sort((jnp.round(x), x, x * x), 1, num_keys=1),
        lax.top_k(x, min(2, x.shape[2])),
    )


def dynamic(x, i):
    box = [(n + 1) // 2 for n in x.shape]
    part = lax.dynamic_slice(x, list(i), box, allow_negative_indices=False)
    row = lax.dynamic_index_in_dim(jnp.sin(x), i[0])
    return (
        part,
        row,
        lax.dynamic_update_slice(x, part**2, list(i[::-1])),
        lax.dynamic_update_index_in_dim(x, row, i[1], 0),
    )


def gathers(x, i):
    return (
        x.at[i].get(mode="clip"),
        x.at[:, i, i[::-1]].get(mode="fill", fill_value=2.0),
        x.at[i[:, None], :, i[None, :2].astype(np.uint8)].get(mode="clip"),
        jnp.take_along_axis(x, jnp.argsort(x, 1), 1),
        jax.vmap(lambda k: lax.dynamic_slice_in_dim(x, k, (x.shape[1] + 1) // 2, 1))(i),
    )


def scatters(x, i):
    u = jnp.cos(x[:1] * i[:, None, None])
    windows = lax.ScatterDimensionNumbers((1, 2, 3), (), (1,))
    return (
        x.at[i].add(u),
        x.at[i].set(u),
        x.at[i].max(u),
        x.at[i].min(jnp.round(u)),
        x.at[:, i, 0].add(1.5),
        x.at[i[:2]].mul(u[:2], unique_indices=True),
        jax.vmap(lambda row, k: row.at[k].add(row[0]))(x, i[: len(x)]),
        lax.scatter_add(
            x,
            i[:, None],
            u[:, :, None, :].repeat(1, 2).swapaxes(1, 2)[:, :, :2],
            windows,
            mode="drop",
        ),
    )


def convolution(name, lhs, rhs, strides, padding, layout=None, **options):
    def function(x, w):
        return lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=layout, **options)

    return Probe(f"convolution-{name}", function, (normal(*lhs), normal(*rhs)))


def pooling(x):
    shape, strides = (1, 2, 3), (1, 2, 1)
    return (
        lax.reduce_window(x, -np.inf, lax.max, shape, strides, "SAME"),
        lax.reduce_window(x, np.inf, lax.min, (2, 2, 2), (2, 1, 2), "VALID"),
        lax.reduce_window(
            x, 0.0, lax.add, shape, strides, [(0, 0), (2, 1), (1, 0)], (1, 2, 1), (1, 1, 2)
        ),
        lax.reduce_window(x, 0.0, lax.add, (1, 1, 1), (2, 2, 2), "VALID"),
    )


def pooling_gradient(x):
    return jax.grad(lambda x: (pooling(x)[0] ** 2).sum() + pooling(x)[1].sum())(x)


def scan(x, w):
    def step(carry, row):
        state, total = carry
        state = jnp.tanh(w @ state + row)
        return (state, total + state[0]), (state, total)

    start = (x[0], 0.0)
    return lax.scan(step, start, x), lax.scan(step, start, x, reverse=True, unroll=2)


def loops(x, n):
    def halve(state):
        return jnp.sin(state[0]) * 0.5, state[1] + 1

    def relax(i, y):
        return y.at[i % len(x)].add(y[(i + 1) % len(x)] * x[0])

    return (
        lax.while_loop(lambda state: (state[0] ** 2).sum() > 1e-3, halve, (x, 0)),
        lax.fori_loop(2, n, relax, x),
        lax.fori_loop(n, 3, relax, x),
        lax.fori_loop(0, 3, lambda i, y: lax.fori_loop(0, i, relax, y[::-1]), x),
        jax.vmap(lambda y: lax.while_loop(lambda y: y < 5, lambda y: y * y + 1, y))(x),
    )


def choices(x, i):
    branches = [jnp.sin, lambda x: x, lambda x: jnp.ones_like(x), lambda x: x[::-1] * x.sum()]
    return [lax.switch(k, branches, x) for k in i], lax.cond(x[0] > 0, jnp.exp, jnp.cos, x)


def wrappers(x):
    mesh = jax.make_mesh((1,), ("a",), axis_types=(jax.sharding.AxisType.Auto,))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("a"))
    return (
        lax.optimization_barrier((x, x * x)),
        lax.with_sharding_constraint(x, sharding),
        jax.checkpoint(jnp.sin)(x),
        lax.exp(x, accuracy=lax.AccuracyMode.HIGHEST),
        lax.dot(x, x, precision=lax.DotAlgorithmPreset.F64_F64_F64),
    )


INDICES = np.array([3, 0, -2, 40, 0, -40, 1, 1, 2])
TIED = np.round(normal(4, 5, 6))
UNORDERED = np.array([0.0, np.nan, -0.0, 1, -np.inf, -np.nan, 1, np.inf, -1, 0.0, -0.0])
NHWC = ("NHWC", "HWIO", "NHWC")

PROBES = [
    *(
        Probe(f"{function.__name__}-{name}", function, (normal(*shape), *more), 0 not in shape)
        for function, *more in (
            (movement,),
            (pads, 1.5),
            (reductions,),
            (cumulative,),
            (products,),
            (sorts,),
            (dynamic, np.array([1, 9, -3])),
            (gathers, INDICES),
            (scatters, INDICES),
        )
        for name, shape in SHAPES.items()
        if name != "empty" or function not in (gathers, scatters)
    ),
    Probe(
        "ties",
        lambda x: (x.max(), x.min(1), x[0, 0].max(), x.argmin(2), jnp.sort(x), lax.top_k(x, 3)),
        (TIED,),
    ),
    Probe(
        "unordered",
        lambda x: (
            jnp.sort(x),
            jnp.argsort(x),
            lax.top_k(x, 11),
            x.argmax(),
            x.max(),
            lax.cummin(x),
        ),
        (UNORDERED,),
        False,
    ),
    Probe(
        "sort-integers",
        lambda i: (
            jnp.sort(i),
            lax.top_k(i.astype(np.uint8), 4),
            jnp.sort(i > 0),
            jnp.searchsorted(jnp.sort(i), i),
        ),
        (INDICES,),
        False,
    ),
    Probe(
        "products-integers",
        lambda i: (
            i @ i,
            jnp.outer(i > 0, i > 1) @ (i > 0),
            lax.dot(i.astype(np.uint8), i.astype(np.uint8), preferred_element_type=np.int32),
        ),
        (INDICES,),
        False,
    ),
    Probe(
        "long-sums",
        lambda x: (x.sum(), x @ x, x.cumsum()),
        (np.full(3_000_000, 0.1, np.float32),),
        False,
    ),
    convolution("plain", (2, 5, 6, 3), (3, 2, 3, 4), (1, 1), "SAME", NHWC),
    convolution("strided", (2, 3, 7, 6), (2, 3, 3, 2), (2, 3), [(1, 2), (-1, 0)]),
    convolution(
        "dilated", (1, 2, 6), (3, 2, 3), (2,), [(2, -1)], lhs_dilation=(2,), rhs_dilation=(3,)
    ),
    convolution(
        "grouped", (2, 4, 4, 6), (2, 2, 2, 9), (1, 1), "VALID", NHWC, feature_group_count=3
    ),
    convolution("depthwise", (1, 3, 8), (3, 1, 3), (1,), "SAME", feature_group_count=3),
    convolution("batch-groups", (4, 2, 5), (6, 2, 2), (1,), "VALID", batch_group_count=2),
    convolution("pointwise", (2, 3, 5, 5), (4, 3, 1, 1), (1, 2), [(0, -1), (0, 0)]),
    convolution(
        "volume", (3, 4, 2, 1, 3), (2, 2, 2, 2, 1), (1, 1, 1), "SAME", ("WHCND", "OHIWD", "CDNWH")
    ),
    convolution("no-space", (3, 4), (5, 4), (), "VALID"),
    convolution("too-wide", (1, 2, 2), (1, 2, 5), (1,), [(0, 0)]),
    convolution("only-padding", (1, 2, 2), (3, 2, 2), (1,), [(-2, 4)]),
    Probe(
        "convolution-gradient",
        jax.grad(
            lambda x, w: (
                lax.conv_general_dilated(x, w, (2,), "SAME", feature_group_count=2) ** 2
            ).sum(),
            (0, 1),
        ),
        (normal(2, 4, 7), normal(6, 2, 3)),
    ),
    Probe("pooling", pooling, (normal(3, 5, 6),)),
    Probe(
        "pooling-from-no-identity",
        lambda x: [lax.reduce_window(x, 3.0, op, (3,), (1,), "SAME") for op in (lax.add, lax.mul)],
        (normal(9),),
        False,
    ),
    Probe("pooling-ties", pooling, (TIED,)),
    Probe("pooling-gradient", pooling_gradient, (TIED,)),
    Probe("scan-small", scan, (normal(5, 2), normal(2, 2))),
    Probe("scan-large", scan, (normal(5, 9), normal(9, 9))),
    Probe("loops-small", loops, (normal(3), 7)),
    Probe("loops-large", loops, (normal(10), 14)),
    Probe("choices-small", choices, (normal(2), INDICES[:4])),
    Probe("choices-large", choices, (normal(10), np.array([1, 2, 3]))),
    Probe("wrappers", wrappers, (normal(10),)),
    Probe("composite", lax.composite(lambda x: x * jnp.sin(x), name="my.op"), (normal(10),), False),
]
