"""The ops with many attributes, with those drawn at random. Each probe has a seed of its own."""

from random import Random

import jax.numpy as jnp
import numpy as np
from jax import lax

from tests.stablehlo.against_jax.comparison import Probe, normal

SIZES = (1, 1, 2, 3, 4, 5)


def shuffled(random, items):
    return random.sample(list(items), len(items))


def addressing(random):
    """An operand, indices that may be out of range, the sizes of a slice, and dimension numbers."""
    whole = random.choices(SIZES, k=random.randint(1, 4))
    roles = random.choices(("spanned", "spanned", "collapsed", "batch"), k=len(whole))
    roles[random.randrange(len(whole))] = random.choice(("spanned", "collapsed"))
    spanned, collapsed, batch = (
        [axis for axis, role in enumerate(roles) if role == wanted]
        for wanted in ("spanned", "collapsed", "batch")
    )
    indexed = random.sample(spanned + collapsed, random.randint(1, len(spanned + collapsed)))
    box = [random.randint(1, size) if axis in spanned else 1 for axis, size in enumerate(whole)]
    rows = random.choices(SIZES, k=len(batch) + random.randint(0, 2))
    table_batch = random.sample(range(len(rows)), len(batch))
    for axis, along in zip(batch, table_batch):
        rows[along] = whole[axis]
    window = sorted(random.sample(range(len(rows) + len(spanned)), len(spanned)))
    table = np.random.default_rng(random.getrandbits(32)).integers(-1, 4, (*rows, len(indexed)))
    table = table.astype(random.choice((np.int8, np.uint16, np.int32, np.int64)))
    numbers = tuple(map(tuple, (window, collapsed, indexed, batch, table_batch)))
    return normal(*whole), table, box, numbers


def gather_and_scatter(random):
    x, table, box, numbers = addressing(random)

    def function(x, table):
        slices = lax.gather(
            x, table, lax.GatherDimensionNumbers(*numbers), box, mode="promise_in_bounds"
        )
        return slices, lax.scatter_add(
            x, table, jnp.sin(slices), lax.ScatterDimensionNumbers(*numbers), mode="drop"
        )

    return function, (x, table)


def steps(random, count):
    return random.choices((1, 1, 2, 3), k=count)


def convolution(random):
    space, groups = random.randint(1, 2), random.randint(1, 3)
    feature_groups, batch_groups = shuffled(random, (groups, 1))
    batch, inputs, outputs = steps(random, 3)
    shapes = (
        (batch * batch_groups, inputs * feature_groups, *random.choices(range(3, 7), k=space)),
        (outputs * groups, inputs, *steps(random, space)),
    )
    layouts = [tuple(shuffled(random, range(space + 2))) for _ in range(3)]
    padding = [(random.randint(-1, 3), random.randint(-1, 3)) for _ in range(space)]
    strides, *dilations = (steps(random, space) for _ in range(3))

    def function(x, w):
        numbers = lax.ConvDimensionNumbers(*layouts)
        return lax.conv_general_dilated(
            x, w, strides, padding, *dilations, numbers, feature_groups, batch_groups
        ), x

    return function, [normal(*(n for _, n in sorted(zip(*each)))) for each in zip(layouts, shapes)]


def window_and_pad(random):
    sizes = random.choices((1, 3, 4, 7), k=random.randint(1, 3))
    box, strides, *dilations = (steps(random, len(sizes)) for _ in range(4))
    padding = [(random.randint(0, 3), random.randint(0, 3)) for _ in sizes]
    amounts = [(random.randint(-1, 2), random.randint(0, 2), random.randint(0, 2)) for _ in sizes]
    starts = [random.randrange(size) for size in sizes]

    def function(x):
        return (
            lax.reduce_window(x * x, 0.0, lax.add, box, strides, padding, *dilations),
            lax.pad(x[::-1], x.sum(), amounts),
            lax.slice(jnp.cos(x).T.reshape(sizes), starts, sizes, strides) ** 2,
        )

    return function, [normal(*sizes)]


def drawn(family, seed):
    return Probe(f"drawn-{family.__name__}-{seed}", *family(Random(seed)))


PROBES = [
    drawn(family, seed)
    for family in (gather_and_scatter, convolution, window_and_pad)
    for seed in range(16)
]
