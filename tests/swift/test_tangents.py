"""Types whose `TangentVector` does not mirror their storage, against swiftc and closed forms."""

import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import silad
from silad.driver.trees import flatten, map_tree
from tests.long_runs import IS_LONG, long
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

FOLDER = Path(__file__).with_name("tangents")
POINTS = [(1.3, 0.7), (0.6, 1.4)]
FUNCTIONS = {
    name: path.stem
    for path in sorted(FOLDER.glob("*.swift"))
    for name in re.findall(r"^public func (\w+)", path.read_text(), re.MULTILINE)
}
DRIVER = """
for f in [%s] {
  for (x, y) in %s {
    let h = 1e-6
    print(f(x, y), (f(x + h, y) - f(x - h, y)) / (2 * h), (f(x, y + h) - f(x, y - h)) / (2 * h))
  }
}
"""

SAMPLE_VALUES = "bySlice byWrapped byInstances byOwnSum byToken erasedPullbacks"
SAMPLE_SLOPES = "chain offTheSphere caught caughtInPlace fromNumber"
VALUES = list(FUNCTIONS) if IS_LONG else SAMPLE_VALUES.split()
SLOPES = list(FUNCTIONS) if IS_LONG else SAMPLE_SLOPES.split()


@cache
def expected() -> dict[str, np.ndarray]:
    with TemporaryDirectory() as folder:
        driver, binary = Path(folder, "main.swift"), Path(folder, "oracle")
        driver.write_text(DRIVER % (", ".join(FUNCTIONS), POINTS))
        files = [*FOLDER.glob("*.swift"), driver]
        subprocess.run(["swiftc", "-suppress-warnings", *files, "-o", binary], check=True)
        numbers = np.array(subprocess.check_output([binary], text=True).split(), float)
    return dict(zip(FUNCTIONS, numbers.reshape(-1, len(POINTS), 3)))


@cache
def load(stem: str) -> silad.Module:
    return silad.load(FOLDER / f"{stem}.swift")


@pytest.fixture(autouse=True)
def check_leaks(monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")


@pytest.mark.parametrize("name", VALUES)
def test_value(name: str):
    values = [load(FUNCTIONS[name])[name](*point) for point in POINTS]
    assert values == pytest.approx(expected()[name][:, 0], rel=1e-6 if "Pose" in name else 1e-10)


@pytest.mark.parametrize("name", SLOPES)
def test_both_modes(name: str):
    f = load(FUNCTIONS[name])[name]
    for point, (_, *slopes) in zip(POINTS, expected()[name]):
        assert silad.grad(f, (0, 1))(*point) == pytest.approx(slopes, rel=1e-6, abs=1e-6)
        along = silad.jvp(f, point, (1.0, 2.0))[1]
        assert along == pytest.approx(slopes[0] + 2 * slopes[1], rel=1e-6, abs=1e-6)


def test_differential_keeps_what_an_instance_held():
    # 2.5 s² t at (2, 3), along (1, 0) and (0, 2).
    assert load("storage")["keptDifferential"](2.0) == 30 + 20


def test_gradient_of_a_pullback_by_an_array():
    source = """
    import _Differentiation
    func slope(_ x: Double) -> Double {
      let back = pullback(at: [x, 2]) { (s: [Double]) -> Double in s[0] * s[1] }
      return gradient(at: x) { back($0).base[0] }
    }
    """
    assert silad.loads(source, "swift")["slope"](3.0) == 2.0


def test_one_instance_twice_traps():
    with pytest.raises(silad.TrapError, match="the same instance of 'Cell' twice"):
        load("storage")["sameInstanceTwice"](2.0)


def test_gradient_by_a_wrapped_property():
    rod = {"_length": {"guessed": 3.0}, "mass": 2.0}
    assert silad.grad(load("storage")["inertia"])(rod) == {"length": 12.0, "mass": 9.0}


def rotation(w: float, i: float, j: float, k: float) -> dict[str, float]:
    return {"w": w, "i": i, "j": j, "k": k}


ARM = {
    "joints": [
        {"rotation": rotation(0.6, 0, 0.8, 0), "length": 2.0},
        {"rotation": rotation(0.5, 0.5, -0.5, 0.5), "length": 3.0},
    ],
    "wrist": rotation(0.8, 0.6, 0, 0),
}


def test_gradient_goes_back_to_swift():
    module = load("manifolds")
    reach, stepped = module["reach"], module["stepped"]
    gradient = silad.grad(reach)(ARM)
    assert set(gradient["joints"][0]["rotation"]) == {"a", "b", "c"}

    def along(h: float) -> float:
        return reach(stepped(ARM, map_tree(lambda x: h * x, gradient)))

    squared_length = flatten(gradient) @ flatten(gradient)
    assert (along(1e-7) - along(-1e-7)) / 2e-7 == pytest.approx(squared_length, rel=1e-6)
    assert silad.jvp(reach, (ARM,), (gradient,))[1] == pytest.approx(squared_length)


def test_stored_numbers_follow_move():
    # The real part of q · exp(step / 2) changes by minus half of q's axis times the step.
    real_part, q = load("manifolds")["realPart"], rotation(0.5, 0.5, -0.5, 0.5)
    slopes = {"a": -0.25, "b": 0.25, "c": -0.25}
    assert silad.jacfwd(real_part)(q) == pytest.approx(slopes, rel=1e-11)


@long
def test_results_have_their_own_tangents():
    tilted, q = load("manifolds")["tilted"], rotation(0.5, 0.5, -0.5, 0.5)
    _, (spin, count) = silad.jvp(tilted, (q, 0.3), (None, 1.0))
    assert (spin, count) == (pytest.approx({"a": 0.6, "b": 0, "c": 0.8}), None)
    _, pullback = silad.vjp(tilted, q, 0.3)
    assert pullback(({"a": 1.0, "b": 0.0, "c": 2.0}, None))[1] == pytest.approx(2.2)
    silad.check_grads(tilted, (q, 0.3))
