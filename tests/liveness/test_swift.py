"""
Derivatives of Swift that makes and drops memory in each step, and what they keep.

Most run only if `SILAD_LONG_TESTS` is set.
"""

import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import silad
from tests.long_runs import long
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = Path(__file__).with_name("programs.swift")
NAMES = re.findall(r"^public func (\w+)", SOURCE.read_text(), re.MULTILINE)
POINT, STEPS = np.array([0.3, 0.5, 0.7]), 6
DRIVER = """
for f in [%s] {
  for axis in 0..<3 {
    var up = %s, down = up
    up[axis] += 1e-6
    down[axis] -= 1e-6
    print((f(up, %d) - f(down, %d)) / 2e-6)
  }
}
"""
ARRAY = 300 * 8
"""The bytes of the arrays that most of the programs make in each step."""


@cache
def slopes() -> dict[str, np.ndarray]:
    """Finite differences of swiftc's binary."""
    with TemporaryDirectory() as folder:
        driver, binary = Path(folder, "main.swift"), Path(folder, "oracle")
        driver.write_text(DRIVER % (", ".join(NAMES), POINT.tolist(), STEPS, STEPS))
        subprocess.run(["swiftc", SOURCE, driver, "-o", binary], check=True)
        numbers = np.array(subprocess.check_output([binary]).split(), float)
    return dict(zip(NAMES, numbers.reshape(-1, 3), strict=True))


load = cache(silad.load)


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("deadIndices", 32),
        pytest.param("deadTextAndDictionaries", 64, marks=long),
        pytest.param("linearState", 400, marks=long),
        pytest.param("oneOfMany", 64, marks=long),
        pytest.param("tree", ARRAY / 2, marks=long),
        pytest.param("classesWithDeinit", ARRAY / 2, marks=long),
        # A product of 16 by 16 matrices reads each number 32 times, and keeps it once.
        ("matrices", 4 * 16 * 16 * 8),
        pytest.param("registered", ARRAY, marks=long),
    ],
)
def test_a_gradient_keeps_only_what_it_reads(name, most, bytes_per_step):
    gradient = silad.grad(load(SOURCE)[name])
    assert gradient(POINT, STEPS) == pytest.approx(slopes()[name], rel=1e-5)
    assert bytes_per_step(lambda steps: gradient(POINT, steps), 2000) < most


@long
@pytest.mark.parametrize("name", ["constantRows", "rowsInPlace", "overlappingPullbacks"])
def test_what_is_read_again_is_still_there(name):
    assert silad.grad(load(SOURCE)[name])(POINT, STEPS) == pytest.approx(slopes()[name], rel=1e-5)


@long
def test_a_living_pullback_keeps_nothing_of_earlier_ones(bytes_per_step):
    assert bytes_per_step(lambda steps: load(SOURCE)["overlappingPullbacks"](POINT, steps)) < 32


@long
@pytest.mark.parametrize("name", ["rowsOfATable", "particles"])
def test_a_pullback_runs_again(name):
    _, pullback = silad.vjp(load(SOURCE)[name], POINT, STEPS)
    for seed in (1.0, -2.0, 3.0):
        assert pullback(seed)[0] == pytest.approx(seed * slopes()[name], rel=1e-5)
