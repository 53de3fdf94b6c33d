"""The dialect in examples/dialect, in `xdsl-opt`, in Python and on the command line."""

import json
import math
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

import silad


def climb(degrees, steps):
    height, angle = 0.0, degrees
    for _ in range(steps):
        height += math.tan(math.radians(angle))
        angle = degrees * math.log1p(math.exp(height))
    return height


HEIGHT = climb(20, 4)
SLOPE = (climb(20 + 1e-5, 4) - climb(20 - 1e-5, 4)) / 2e-5
CURVATURE = (climb(20 + 1e-3, 4) - 2 * HEIGHT + climb(20 - 1e-3, 4)) / 1e-6


def run(environment, *arguments):
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def rules(example, monkeypatch):
    monkeypatch.syspath_prepend(example)
    import_module("xdsl_demo.rules")


def test_xdsl_opt_gives_both_modes(example, with_example):
    arguments = (example / "climb.mlir", "-p", "differentiation,lower-demo")
    module = silad.loads(run(with_example, "xdsl.tools.xdsl_opt", *arguments), "mlir")
    assert module["climb_jvp"](20.0, 4, 1.0) == pytest.approx((HEIGHT, SLOPE))
    assert module["climb_vjp"](20.0, 4, 1.0) == pytest.approx(SLOPE)


def test_the_command_line(example, with_example):
    arguments = ("grad", example / "climb.mlir", "climb", "20", "4", "--json")
    printed = json.loads(run(with_example, "silad", *arguments))
    assert [printed["value"], *printed["gradient"]] == pytest.approx([HEIGHT, SLOPE])


@pytest.mark.usefixtures("rules")
def test_loops_memory_and_a_type(example):
    f = silad.load(example / "climb.mlir")["climb"]
    assert f(20.0, 4) == pytest.approx(HEIGHT)
    assert silad.jvp(f, (20.0, 4), (1.0, None)) == pytest.approx((HEIGHT, SLOPE))
    assert silad.grad(silad.grad(f))(20.0, 4) == pytest.approx(CURVATURE, rel=1e-5)
    assert silad.hessian(f)(20.0, 4) == pytest.approx(CURVATURE, rel=1e-5)


@pytest.mark.usefixtures("rules")
def test_tensors(example):
    f = silad.load(example / "signal.mlir")["limited"]
    x = np.array([0.0, -0.5, 2.0])
    assert f(x) == pytest.approx(sum(x**2 / (1 + x**2)))
    assert silad.grad(f)(x) == pytest.approx(2 * x / (1 + x**2) ** 2)
    assert silad.hvp(f, (x,), (np.ones(3),)) == pytest.approx((2 - 6 * x**2) / (1 + x**2) ** 3)


@pytest.mark.usefixtures("rules")
def test_a_choice_between_angles_and_a_buffer_of_the_caller():
    text = """func.func @f(%x: f64, %y: f64, %first: i1, %account: memref<f64>) -> f64 {
      %a = demo.degrees %x
      %b = demo.degrees %y
      %angle = arith.select %first, %a, %b : !demo.angle
      %slope = demo.slope %angle
      demo.deposit %slope into %account
      %total = memref.load %account[] : memref<f64>
      return %total : f64
    }"""
    silad.check_grads(silad.loads(text, "mlir")["f"], (10.0, 30.0, False, np.array(1.0)))
