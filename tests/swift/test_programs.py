"""
Each public function in `programs/` against swiftc's binary and its finite differences.

Of each file in `programs/corners/`, only the first runs unless `SILAD_LONG_TESTS` is set.
"""

import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import silad
from tests.long_runs import IS_LONG
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

POINTS = [(1.3, 0.7), (0.6, 1.4)]
FUNCTIONS = {
    path: re.findall(r"^public func (\w+)", path.read_text(), re.MULTILINE)
    for path in sorted(Path(__file__).with_name("programs").rglob("*.swift"))
}
DRIVER = """
for f in [%s] {
  for (x, y) in %s {
    let h = 1e-6
    print(f(x, y), (f(x + h, y) - f(x - h, y)) / (2 * h), (f(x, y + h) - f(x, y - h)) / (2 * h))
  }
}
"""


@cache
def expected(path: Path) -> dict[str, list[list[float]]]:
    with TemporaryDirectory() as folder:
        driver, binary = Path(folder, "main.swift"), Path(folder, "oracle")
        driver.write_text(DRIVER % (", ".join(FUNCTIONS[path]), POINTS))
        subprocess.run(["swiftc", "-suppress-warnings", path, driver, "-o", binary], check=True)
        lines = iter(subprocess.check_output([binary], text=True).splitlines())
    return {
        name: [[float(word) for word in next(lines).split()] for _ in POINTS]
        for name in FUNCTIONS[path]
    }


load = cache(silad.load)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param(path, name, id=f"{path.stem}-{name}")
        for path, names in FUNCTIONS.items()
        for name in (names if IS_LONG or path.parent.name != "corners" else names[:1])
    ],
)
def test_value_and_gradient(path: Path, name: str, monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    derivative = silad.value_and_grad(load(path)[name], argnums=(0, 1))
    for point, (value, *slopes) in zip(POINTS, expected(path)[name]):
        found, gradient = derivative(*point)
        assert found == pytest.approx(value, rel=1e-10)
        assert gradient == pytest.approx(slopes, rel=1e-6, abs=1e-6 * abs(value))
