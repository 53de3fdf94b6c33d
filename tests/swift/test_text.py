"""Strings, descriptions, failures and SIMD vectors."""

from pathlib import Path

import pytest

import silad
from silad.cli import main
from tests.marks import needs_swiftc

TEXT = Path(__file__).parent / "text"
pytestmark = needs_swiftc

SOURCE = r"""
import _Differentiation

public func fails(_ how: Int) -> Int {
    precondition(how != 0)
    precondition(how != 1, "how is \(how)")
    assert(how != 2, "two")
    if how == 3 { fatalError("three") }
    return how == 4 ? "\u{1F469}\u{200D}\u{1F4BB}".count : how
}

public func length(_ v: SIMD3<Double>, _ i: Int) -> Double {
    var w = v
    w[i] *= 2
    print("scaled \(w)")
    return (w * w).sum().squareRoot()
}
"""


POINT = {"x": 1.0, "y": 1.0, "z": 2.0}


@pytest.fixture(scope="module")
def module():
    return silad.loads(SOURCE, "swift")


def test_prints_what_swiftc_prints(capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    assert not main(["run", str(TEXT / "printing.swift")])
    assert capfd.readouterr().out == (TEXT / "printing.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (0, "Precondition failed"),
        (1, "Precondition failed: how is 1"),
        (2, "Assertion failed: two"),
        (3, "Fatal error: three"),
        (4, "cannot be split into characters"),
    ],
)
def test_failures_trap(module, how, message):
    with pytest.raises(silad.TrapError, match=message):
        module["fails"](how)
    assert module["fails"](7) == 7


def test_gradient_by_a_vector_that_is_printed(module, capfd):
    value, gradient = silad.value_and_grad(module["length"])(POINT, 1)
    assert (value, *gradient.values()) == pytest.approx((3, 1 / 3, 4 / 3, 2 / 3))
    assert capfd.readouterr().out == "scaled SIMD3<Double>(1.0, 2.0, 2.0)\n"
    with pytest.raises(silad.TrapError, match="SIMD index out of range"):
        module["length"](POINT, 3)
