import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import silad

LAYER = {"weights": [1.0, 2.0], "bias": 0.5, "gain": 3.0, "repeats": 2}


def test_names(shapes):
    for name in ("output", "output(for:)", "Layer.output", "Layer.output(for: [Double])"):
        assert shapes[name] is shapes["Layer.output(for:)"]
    listed = r"'area' is ambiguous; .*\n  area\(of: \[Point\]\)\n  area\(of: Region\)$"
    with pytest.raises(KeyError, match=listed):
        shapes["area"]
    with pytest.raises(KeyError, match=r"candidates are:\n  Layer.scaled\(_:by:\)\n"):
        shapes["scale"]
    assert all(name in shapes and "TangentVector" not in name for name in shapes)


def test_a_struct_loses_what_has_no_derivative(shapes):
    value, gradient = silad.value_and_grad(shapes["output"], 1)([4, 5], LAYER)
    assert value == 84.5
    assert_equal(gradient, {"weights": [24, 30], "bias": 1})
    tangents = (None, {"weights": [], "bias": 2.0})
    assert silad.jvp(shapes["output"], ([4, 5], LAYER), tangents) == (84.5, 2)


def test_a_struct_as_the_result(shapes):
    value, pullback = silad.vjp(shapes["scaled"], LAYER, 10.0)
    assert_equal(value, LAYER | {"weights": [10, 20]})
    for _ in range(2):
        got = pullback({"weights": [1.0, 0.5], "bias": 4.0})
        assert_equal(got, ({"weights": [10, 5], "bias": 4}, 2))
    assert_equal(silad.jacfwd(shapes["scaled"], 1)(LAYER, 10.0), {"weights": [1, 2], "bias": 0})


def test_an_array_of_structs(shapes):
    points = [{"x": 2, "visible": True, "y": 3}, {"x": 4, "visible": False, "y": 5}]
    area = shapes["area(of: [Point])"]
    assert silad.grad(area)(points) == [{"x": 3, "y": 2}, {"x": 0, "y": 0}]
    silad.check_grads(area, [points], modes=["rev"])


def test_an_enum(shapes):
    slope = silad.grad(shapes["area(of: Region)"])
    assert (slope({"square": 3.0}), slope("empty")) == ({"square": 6}, "empty")


def test_ragged_arrays_and_optionals(shapes):
    rows = [[2.0], [3.0, 4.0]]
    assert_equal(silad.vjp(shapes["diagonal"], rows, 0.5)[1]([1, 1]), ([[2], [2, 1.5]], 16))
    assert_equal(silad.vjp(shapes["diagonal"], rows, None)[1]([0, 1]), ([[0], [4, 3]], None))


def test_second_derivatives_through_nested_arrays(shapes):
    expected = np.zeros((2, 2, 2, 2, 2))
    expected[0, 0, 0, 0, 0], expected[1, 1, 0, 1, 1], expected[1, 1, 1, 1, 0] = 2, 1, 1
    assert_allclose(silad.hessian(shapes["diagonal"])(np.ones((2, 2)), None), expected)


def test_one_array_in_two_places(shapes):
    x = np.array([2.0, 3.0])
    pullback = silad.vjp(shapes["twice"], x, x)[1]
    assert_allclose(pullback(([1, 0], [10, 20], 1.0)), [[14, 20], [0, 2]])
    with pytest.raises(silad.TrapError, match="a tangent array must be as long as its array"):
        pullback(([1], [], 0.0))


def test_inout_is_a_result(shapes):
    assert silad.value_and_grad(shapes["triple"])(2.0) == (6, 3)


def test_the_input_stage_is_the_function_alone(shapes):
    assert shapes["triple"].ir("input").count("sil.func ") == 1


def test_the_early_order_runs_the_witness(root):
    early, late = (
        silad.grad(silad.load(root / "examples/projectile.sil", order=order)["height"], (1, 0))
        for order in ("early", "late")
    )
    assert "ad.witness" in early.ir("core")
    assert "ad.witness" not in late.ir("core")
    # Two steps reach 0.01 v + 0.01 (v - 0.01 (9.81 + drag v^2)).
    assert_allclose([early(20, 0.05, 2), late(20, 0.05, 2)], [[-0.04, 0.0198]] * 2)
