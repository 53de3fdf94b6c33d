"""Objects, casts and other Swift that swiftc differentiates. The oracle is finite differences."""

import os
from functools import cache
from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

X, Y, STEP = 1.3, 0.7, 1e-6
RIGHT = {
    "objects": "convenient inherited methods wrapped downcast tested twice",
    "values": (
        "nestedSums nestedTuples implied chained storedPredicate defaultClosure namesake"
        " otherConformance"
    ),
}
if os.environ.get("SILAD_LONG_TESTS"):
    RIGHT["objects"] += (
        " designated failable throwing onPlain holders overwritten eachRound viaHelper conditional"
        " local upcast inArray"
    )
    RIGHT["values"] += (
        " sums genericSums tangentSums deeplyChained predicate bundles keyPath converted"
        " twoGradients vectorSums"
    )
REFUSED = {
    "objects": "stored clearedParameter clearedElement either returned listed dying",
    "values": "leaking leakingByRelay leakingByWitness",
    "unfollowed": "echoed summed amplified crossed readBack readByClosure",
}


def cases(table: dict[str, str]) -> list[tuple[str, str]]:
    return [(file, name) for file, names in table.items() for name in names.split()]


@cache
def load(file: str):
    return silad.load(Path(__file__).with_name(f"{file}.swift"), order="early")


@pytest.fixture(autouse=True)
def check_leaks(monkeypatch: pytest.MonkeyPatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")


def slopes(f) -> tuple[float, float]:
    return (
        (f(X + STEP, Y) - f(X - STEP, Y)) / (2 * STEP),
        (f(X, Y + STEP) - f(X, Y - STEP)) / (2 * STEP),
    )


@pytest.mark.parametrize(("file", "name"), cases(RIGHT))
def test_gradient(file: str, name: str):
    f = load(file)[name]
    assert silad.grad(f, argnums=(0, 1))(X, Y) == pytest.approx(slopes(f), rel=1e-6)


@pytest.mark.parametrize(
    ("file", "name"),
    [("values", "innerGradient"), ("values", "registered")],
)
def test_differential(file: str, name: str):
    dx, dy = slopes(f := load(file)[name])
    assert silad.jvp(f, (X, Y), (1.0, 2.0))[1] == pytest.approx(dx + 2 * dy, rel=1e-6)


def test_a_nonvarying_function_gives_a_constant():
    assert silad.grad(load("values")["frozen"], argnums=(0, 1))(X, Y) == pytest.approx((0, X * X))


def test_a_getter_prints_only_when_the_program_reads_it(capfd):
    assert silad.grad(load("values")["announced"], argnums=(0, 1))(3.0, 5.0) == (5, 3)
    assert capfd.readouterr().out == "write\nread 1.5\n"


def test_a_concatenation_keeps_a_zero_seed_empty_and_traps_on_a_misfit():
    f = load("values")["seededConcatenation"]
    assert (f(0), f(3)) == (0, 3)
    with pytest.raises(silad.TrapError, match="as long as its array"):
        f(4)


@pytest.mark.parametrize(("file", "name"), cases(REFUSED))
def test_a_change_that_is_seen_elsewhere_is_refused(file: str, name: str):
    with pytest.raises(silad.NotDifferentiableError, match=rf"{file}\.swift:\d+.*cannot follow"):
        silad.grad(load(file)[name], argnums=(0, 1))(X, Y)
