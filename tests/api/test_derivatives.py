import gc
import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess_prod

import silad

POINT = np.array([0.5, -1.0, 2.0, 0.25])


def test_argnums_choose_the_gradients_and_their_order(functions):
    power = functions["power"]
    assert silad.grad(power)(2.0, 3, 5.0) == 60
    assert silad.grad(power, argnums=(0,))(2.0, 3, 5.0) == (60,)
    assert silad.value_and_grad(power, argnums=(-1, 0))(2.0, 3, 5.0) == (40, (8, 60))


def test_gradients_nest(functions):
    slope = silad.grad(functions["power"])
    assert silad.grad(slope)(2.0, 4, 5.0) == 240
    assert silad.grad(silad.grad(slope), argnums=2)(2.0, 4, 5.0) == 48
    assert silad.jvp(slope, (2.0, 4, 5.0), (1.0, None, 0.5)) == (160, 256)


def test_auxiliary_results(functions):
    several = functions["several"]
    aux = (7, pytest.approx(math.sin(2.5)))
    assert silad.grad(several, has_aux=True)(2.5, 3.0) == (3, aux)
    assert silad.value_and_grad(several, 1, has_aux=True)(2.5, 3.0) == ((7.5, aux), 2.5)


def test_integers_have_none_for_a_tangent(functions):
    several = functions["several"]
    assert silad.jvp(several, (0.0, 3.0), (2.0, None))[1] == (6, None, 2)
    assert silad.vjp(several, 0.0, 3.0)[1]((1.0, None, 10.0)) == (13, 0)
    assert silad.vjp(functions["power"], 2.0, 3, 5.0)[1](2.0) == (120, None, 16)


def test_arrays_are_converted(rosenbrock):
    derivative = silad.value_and_grad(rosenbrock)
    for x in (POINT, POINT.tolist(), np.arange(8.0)[::-2], np.arange(4), np.float32(POINT)):
        value, gradient = derivative(x)
        assert value == pytest.approx(rosen(np.float64(x)))
        assert_allclose(gradient, rosen_der(np.float64(x)))


def test_hessian_vector_product(rosenbrock):
    direction = np.array([1.0, 2.0, -1.0, 0.5])
    assert_allclose(silad.hvp(rosenbrock, [POINT], [direction]), rosen_hess_prod(POINT, direction))


def test_a_pullback_outlives_its_arguments_and_module(functions_path):
    x = np.array([2.0, 3.0, 4.0])
    value, pullback = silad.vjp(silad.load(functions_path)["products"], x, 0.5)
    assert_allclose(value, [1, 3, 12])
    x[:] = value[:] = np.nan
    gc.collect()
    for _ in range(2):
        dx, dk = pullback([0.0, 1.0, 1.0])
        assert_allclose([*dx, dk], [7.5, 5, 3, 30])
        assert_allclose(pullback([1.0, 0.0, 0.0])[0], [0.5, 0, 0])


def test_only_the_function_itself_writes_to_its_arguments(functions):
    overwrite, to, source = functions["overwrite"], np.array([2.0]), np.array([3.0])
    tangent = np.array([1.0])
    assert_allclose(silad.grad(overwrite, (0, 1))(to, source), [[9], [12]])
    assert silad.grad(overwrite, 1)(to, source) == [12]
    assert silad.jvp(overwrite, (to, source), (tangent, tangent)) == (18, 21)
    assert silad.jvp(overwrite, (to, source), (None, tangent)) == (18, 12)
    assert (to, source, tangent) == ([2], [3], [1])
    assert overwrite(to, source) == 18
    assert to == [6]


def test_a_result_may_be_the_argument(functions):
    f, x = functions["square_first"], np.array([3.0, 5.0])
    assert_allclose(silad.jvp(f, [x], [[1.0, 2.0]]), [[9, 5], [6, 2]])
    pullback = silad.vjp(f, x)[1]
    assert_allclose([pullback([1.0, 2.0])[0] for _ in range(2)], [[6, 2]] * 2)
    assert_allclose(x, [3, 5])


def test_overlapping_arguments(functions):
    x = np.array([2.0, 3.0])
    assert_allclose(silad.grad(functions["pick"], (0, 1))(x, x, 0), [[3, 0], [0, 2]])
    with pytest.raises(ValueError, match=r"\('to'\) may be written to, and overlaps argument 1"):
        silad.grad(functions["overwrite"], (0, 1))(x, x[::-1])
    with pytest.raises(ValueError, match="overlaps"):
        functions["overwrite"](x, memoryview(x))


def test_what_only_looks_like_a_real_number(functions, rosenbrock):
    slope, hidden = silad.grad(functions["positive"]), np.ma.array([1.0, 2.0], mask=[0, 1])
    assert slope(Decimal(2)) == slope(np.array(2)) == slope(np.ma.array(2.0)) == slope(2.0)
    for odd in (np.complex128(2 + 1j), np.array("2"), np.ma.masked, np.ma.array(2.0, mask=True)):
        with pytest.raises(TypeError, match="argument 'x'"):
            slope(odd)
    with pytest.raises(TypeError, match="mask"):
        rosenbrock(list(hidden))
    with pytest.raises(TypeError, match="mask"):
        functions["matvec"]([np.ma.append(hidden, 3)] * 2, [1, 1, 1])


def test_threads_compile_at_once(functions_path):
    shared = silad.load(functions_path)

    def slope(task):
        module = shared if task % 2 else silad.load(functions_path)
        return silad.grad(module["power"], 2 * (task % 3 == 0))(2.0, 3, 0.5)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(slope, range(6))) == [8, 6, 6, 8, 6, 6]


def test_tangents_must_fit(functions, rosenbrock):
    with pytest.raises(silad.TrapError, match=r"tangent of argument 0 \('x'\) has the wrong shape"):
        silad.jvp(rosenbrock, [POINT], [POINT[:2]])
    with pytest.raises(TypeError, match="1 primals and 2 tangents"):
        silad.jvp(rosenbrock, [POINT], [POINT, POINT])
    with pytest.raises(silad.TrapError, match="the cotangent has the wrong shape"):
        silad.vjp(functions["squares"], [1.0, 2.0])[1]([1.0])


@pytest.mark.parametrize(
    ("name", "argnums", "message"),
    [
        ("power", 1, r"functions.mlir:2:1: .* argument 1 \('n'\): it is an integer"),
        ("rounded", 0, "functions.mlir:20:1: .* its result is an integer"),
        ("products", 0, r"is of type memref<\?xf64>; use vjp or jacrev"),
    ],
)
def test_what_has_no_gradient(functions, name, argnums, message):
    with pytest.raises(silad.NotDifferentiableError, match=message):
        silad.grad(functions[name], argnums)()


def test_misuse_is_named(functions):
    power = functions["power"]
    with pytest.raises(ValueError, match="argument 3, but power takes 3"):
        silad.grad(power, 3)(1.0, 1, 1.0)
    with pytest.raises(ValueError, match="twice"):
        silad.grad(power, (0, -3))(1.0, 1, 1.0)
    with pytest.raises(TypeError, match="argument 'y'"):
        silad.grad(power)(1.0, 1, "two")
    with pytest.raises(TypeError, match="expected a function of a silad module"):
        silad.grad(math.sin)


def test_a_trap_leaves_the_derivative_usable(functions):
    slope = silad.grad(functions["positive"])
    with pytest.raises(silad.TrapError, match="x must be positive"):
        slope(-1.0)
    assert slope(4.0) == 0.25


def test_an_index_out_of_range_traps(functions):
    with pytest.raises(silad.TrapError, match="functions.mlir:65:3: .*index out of range"):
        silad.grad(functions["pick"], (0, 1))([1.0], [1.0, 2.0], 1)


def test_threads_share_a_derivative(functions_path):
    slope = silad.grad(silad.load(functions_path)["power"])
    with ThreadPoolExecutor(8) as pool:
        slopes = list(pool.map(lambda x: slope(x, 3, 1.0), range(400)))
    assert slopes == [3 * x * x for x in range(400)]


def test_asking_in_a_loop_compiles_once(functions_path, monkeypatch):
    power = silad.load(functions_path)["power"]
    silad.jvp(power, (2.0, 3, 1.0), (1.0, None, None))
    monkeypatch.delattr("silad.driver.unit.Unit.prepare")
    assert silad.jvp(power, (3.0, 3, 1.0), (2.0, None, None)) == (27, 54)


def test_checkpointing_changes_the_code_and_not_the_answer(functions, functions_path):
    slope = silad.grad(silad.load(functions_path, checkpoint=True)["power"])
    assert slope(1.001, 1000, 2.0) == pytest.approx(2000 * 1.001**999)
    assert slope.ir("differentiated") != silad.grad(functions["power"]).ir("differentiated")


def test_each_stage_is_shown(functions):
    slope = silad.grad(functions["positive"])
    marks = {
        "input": "func.func private @positive",
        "core": "ad.vjp",
        "simplified": "ad.vjp",
        "differentiated": "ad.divide",
        "optimized": "ad.divide",
        "llvm": "fdiv",
        "asm": "div",
    }
    assert [stage for stage, mark in marks.items() if mark not in slope.ir(stage)] == []
    with pytest.raises(ValueError, match="stage must be one of"):
        slope.ir("final")


def test_check_grads(functions):
    silad.check_grads(functions["products"], ([2.0, 0.0, -1.5], 0.5))
    silad.check_grads(functions["squares"], ([2.0, -1.5],))
    silad.check_grads(functions["positive"], (2.0,), order=2)
    with pytest.raises(AssertionError, match=r"argument 0 \('x'\), rev: derivative"):
        silad.check_grads(functions["misregistered"], (2.0,), modes=["rev"])


def test_a_discarded_nan_adds_nothing_whichever_code_ran_first(functions):
    slope = silad.grad(functions["roots"])
    for x, expected in (
        ([4.0, 1.0], [0.25, 0.5]),
        ([4.0, -1.0, 0.0], [0.25, 0, 0]),
        ([1.0], [0.5]),
    ):
        assert_allclose(slope(x), expected)


def test_threads_share_the_iterations(functions_path):
    x = np.linspace(1, 2, 100_001)
    slope = silad.grad(silad.load(functions_path, threads=2)["roots"])
    assert_allclose(slope(x), 0.5 / np.sqrt(x))
