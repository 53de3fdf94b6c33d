"""The oracle is the same function, written in JAX."""

import numpy as np
import pytest

import silad

jax = pytest.importorskip("jax")
jnp = jax.numpy

ROWS = np.array([[1.5, 2.0], [-0.5, 3.0]])


@pytest.fixture(autouse=True)
def _double_precision():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", before)


def assert_same(got, want, rtol=1e-12):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want)):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        np.testing.assert_allclose(a, b, rtol=rtol)


def diagonal(rows, scale):
    return jnp.diag(rows) * rows[:, 0] * scale


def squashed(f):
    return lambda *arguments: jnp.sin(f(*arguments)).sum()


TRANSFORMS = {
    "call": lambda f: f,
    "jit": jax.jit,
    "grad": lambda f: jax.grad(squashed(f), (0, 1)),
    "jit of grad": lambda f: jax.jit(jax.value_and_grad(squashed(f), 1)),
    "jacfwd": lambda f: jax.jacfwd(f, (0, 1)),
    "jacrev of jit": lambda f: jax.jacrev(jax.jit(f), (0, 1)),
    "hessian": lambda f: jax.jit(jax.hessian(squashed(f))),
    "reverse of reverse": lambda f: jax.jacrev(jax.grad(squashed(f))),
    "grad of vmap": lambda f: jax.grad(
        lambda rows, k: (jax.vmap(f, (None, 0))(rows, k * jnp.arange(3)) ** 2).sum(), (0, 1)
    ),
    "vmap of grad": lambda f: (
        lambda rows, k: jax.vmap(jax.grad(squashed(f)), (2, None))(jnp.dstack([rows, -rows]), k)
    ),
    "grad of scan": lambda f: jax.grad(
        lambda rows, k: jax.lax.scan(lambda c, _: (squashed(f)(rows, c), c), k, length=3)[0]
    ),
}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_swift_arrays(shapes, transform):
    arguments = jnp.asarray(ROWS), jnp.asarray(0.75)
    ours = silad.to_jax(shapes["diagonal"])
    assert_same(transform(ours)(*arguments), transform(diagonal)(*arguments))


def test_struct_with_constants(shapes):
    output = silad.to_jax(shapes["Layer.output"])
    inputs = jnp.array([5.0, 7.0])

    def loss(weights, bias, gain):
        return output(inputs, self={"weights": weights, "bias": bias, "gain": gain, "repeats": 2})

    gradient = jax.jit(jax.grad(loss, (0, 1, 2)))(jnp.ones(2), jnp.float32(1), 3.0)
    # `gain` is @noDerivative.
    assert_same(gradient, (6 * inputs, jnp.float32(1), jnp.float64(0)))


def test_lists_of_arrays_and_structs(shapes):
    rows = [jnp.array([1.5]), jnp.array([-0.5, 3.0])]
    gradient = jax.grad(lambda rows: silad.to_jax(shapes["diagonal"])(rows, None).sum())(rows)
    assert_same(gradient, [jnp.array([3.0]), jnp.array([3.0, -0.5])])
    area = silad.to_jax(shapes["area(of: [Point])"])
    slope = jax.grad(lambda y: area([{"x": 2, "visible": v, "y": y} for v in (True, False, True)]))
    assert slope(5.0) == 4


def test_integer_results_have_no_tangent(functions):
    several = functions["several"]
    value, tangent = jax.jvp(jax.jit(silad.to_jax(several)), (2.0, 3.0), (1.0, 0.5))
    want_value, want_tangent = silad.jvp(several, (2.0, 3.0), (1.0, 0.5))
    assert value == want_value
    assert tangent[::2] == want_tangent[::2]
    assert tangent[1].dtype == jax.dtypes.float0


def test_complex_numbers_follow_jax(cube):
    def loss(f):
        return jax.grad(lambda z: (f(z) * (2 + 1j)).real)(0.5 - 1.5j)

    assert_same(loss(silad.to_jax(cube)), loss(lambda z: z**3))


def test_single_precision(shapes):
    jax.config.update("jax_enable_x64", False)
    arguments = jnp.asarray(ROWS), jnp.asarray(0.75)
    transform = TRANSFORMS["jit of grad"]
    ours = transform(silad.to_jax(shapes["diagonal"]))(*arguments)
    assert_same(ours, transform(diagonal)(*arguments), rtol=1e-5)


def test_result_shapes(shapes):
    def shapes_of(rows, scale):
        return jax.ShapeDtypeStruct(rows.shape[:1], jnp.float64)

    right = silad.to_jax(shapes["diagonal"], shapes_of)
    assert_same(jax.jit(right)(ROWS, 2.0), diagonal(jnp.asarray(ROWS), 2.0))
    wrong = silad.to_jax(shapes["diagonal"], jax.ShapeDtypeStruct((1,), jnp.float64))
    with pytest.raises(ValueError, match=r"array\(2,\), and array\(1,\) was expected"):
        wrong(jnp.asarray(ROWS), 2.0)


def test_refusals(functions, shapes):
    with pytest.raises(TypeError, match="may write to argument 0"):
        silad.to_jax(functions["overwrite"])(jnp.ones(2), jnp.ones(2))
    with pytest.raises(silad.TrapError, match="give to_jax its result_shapes"):
        jax.jit(silad.to_jax(shapes["diagonal"]))(jnp.ones((3, 1)), 1.0)
