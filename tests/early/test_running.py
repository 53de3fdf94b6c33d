"""The early order's derivatives really run. The oracle is finite differences of the function."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

X, Y, STEP = 1.3, 0.7, 1e-6


@pytest.fixture(scope="module")
def module():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.load(Path(__file__).with_name("programs.swift"), order="early")


def slopes(f) -> tuple[float, float]:
    return (
        (f(X + STEP, Y) - f(X - STEP, Y)) / (2 * STEP),
        (f(X, Y + STEP) - f(X, Y - STEP)) / (2 * STEP),
    )


@pytest.mark.parametrize(
    "name",
    [
        "rotating",
        "properties",
        "elements",
        "optionals",
        "throwing",
        "functions",
        "locals",
        "throughObserver",
    ],
)
def test_pullback_can_be_called_again(module, name: str):
    dx, dy = slopes(module[name])
    _, pullback = silad.vjp(module[name], X, Y)
    assert pullback(1.0) == pytest.approx((dx, dy), rel=1e-6)
    assert pullback(-2.0) == pytest.approx((-2 * dx, -2 * dy), rel=1e-6)


@pytest.mark.parametrize("name", ["rotating", "optionals", "registered"])
def test_differential(module, name: str):
    dx, dy = slopes(module[name])
    assert silad.jvp(module[name], (X, Y), (1.0, 2.0))[1] == pytest.approx(dx + 2 * dy, rel=1e-6)


def test_a_no_derivative_function_stops_no_variable_that_varies_already(module):
    """The slopes are those of swiftc's binary."""
    assert silad.grad(module["nonvarying"], argnums=(0, 1))(X, Y) == pytest.approx((Y, 0))


def test_gradients_of_gradients_leave_nothing_allocated(module):
    assert silad.grad(module["slopes"], argnums=(0, 1))(X, Y) == pytest.approx((4 * Y, 4 * X))


@pytest.mark.parametrize(
    "route",
    [
        "Global",
        "Object",
        "Capture",
        "Bits",
        "Deinit",
        "KeyPath",
        "Yield",
        "Equality",
        "Constant",
        "Dynamic",
    ],
)
def test_hidden_state_is_refused(module, route: str):
    with pytest.raises(silad.NotDifferentiableError, match=r"programs\.swift:\d+.*cannot follow"):
        silad.grad(module[f"through{route}"])(X, Y)


@pytest.mark.parametrize(
    "route",
    ["Element", "Dictionary", "Requirement", "Error", "TypedError", "Weak", "Pack"],
)
def test_a_value_without_a_tangent_is_refused(module, route: str):
    with pytest.raises(silad.NotDifferentiableError, match=r"programs\.swift:\d+"):
        silad.grad(module[f"through{route}"])(X, Y)
