"""What runs a function again refuses one that draws, or whose result depends on a clock."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = Path(__file__).with_name("system") / "timing.swift"
UNREPEATABLE = [("drawn", r"timing.swift:\d+:.*draw anew"), ("timed", r"timing.swift:\d+:.*clock")]


@pytest.fixture(scope="module")
def module():
    return silad.load(SOURCE)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("scaledByDate", 4),
        ("scaledByClock", 5),
        ("branchesOnTime", 8),
        ("runsToDeadline", 13),
        ("hasTimedSlope", 17),
    ],
)
def test_a_result_that_depends_on_a_clock_is_not_computed_again(module, name, line):
    with pytest.raises(silad.NotDifferentiableError, match=rf"timing.swift:{line}:.*this clock"):
        silad.Function.recipe_of(module[name]).require_repeatable("this derivative")


def test_timing_that_is_only_logged_does_no_harm(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(silad.hessian(module["logsItsTime"])(2.5)) == [6 * 2.5, 0]


def test_a_checkpoint_and_a_differential_read_no_clock_again(module):
    value, slope = silad.value_and_grad(silad.load(SOURCE, checkpoint=True)["timedOrbit"])(2.0)
    assert value == pytest.approx(2 * slope, rel=1e-12)
    assert module["differentialError"](3.0) < 1e-12


@pytest.mark.parametrize(("name", "reason"), UNREPEATABLE)
def test_jax_takes_no_derivative_of_another_run(module, name, reason):
    jax = pytest.importorskip("jax")
    with jax.enable_x64():
        function = silad.to_jax(module[name])
        assert function(1.0) > 0
        with pytest.raises(silad.NotDifferentiableError, match=reason):
            jax.grad(function)(1.0)
        with pytest.raises(silad.NotDifferentiableError, match=reason):
            jax.jvp(function, (1.0,), (1.0,))
        assert jax.grad(silad.to_jax(module["logged"]))(3.0) == 6


@pytest.mark.parametrize(("name", "reason"), UNREPEATABLE)
def test_torch_takes_only_the_derivative_of_the_same_run(module, name, reason):
    torch = pytest.importorskip("torch")
    function = silad.to_torch(module[name])
    x = torch.tensor(2.0, dtype=torch.float64, requires_grad=True)
    (y := function(x)).backward()
    assert x.grad.item() == pytest.approx(y.item(), rel=1e-14)
    with pytest.raises(silad.NotDifferentiableError, match=reason):
        torch.func.jvp(function, (x.detach(),), (torch.ones_like(x),))
    with pytest.raises(silad.NotDifferentiableError, match=reason):
        torch.autograd.functional.hessian(function, x)
