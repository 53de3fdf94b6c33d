"""The library at its edges. The expected text and the traps are those of swiftc's binary."""

from pathlib import Path

import pytest

import silad
from silad.cli import main
from tests.marks import needs_swiftc

TEXT = Path(__file__).parent / "text"
pytestmark = needs_swiftc

SOURCE = r"""
import Foundation

public func fails(_ how: Int, _ most: Int) -> Int {
    switch how {
    case 0: return (0...most).count
    case 1: return sequence(first: 0) { $0 }.prefix(-most).reduce(0, +)
    case 2: return (0..<most).index(after: most)
    case 3: return [0].index(most, offsetBy: most)
    default: return (..<Double(most).squareRoot()).contains(0) ? 1 : 0
    }
}

public func parts(_ x: Double) -> (Double, Double, String) {
    (modf(x / 0).1, scalbn(x, -60), String(format: "%.1f %d", CGFloat(x + 2), x > 0))
}

public func spliced(_ a: [Double]) -> Double {
    var b = a
    b.insert(b[0] * b[1], at: 1)
    b[2...] = b[..<3]
    return b.remove(at: 0) * b.sorted().reduce(0) { 2 * $0 + $1 }
}
"""


@pytest.fixture(scope="module")
def module():
    return silad.loads(SOURCE, "swift")


def test_prints_what_swiftc_prints(capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    assert not main(["run", str(TEXT / "edges.swift")])
    assert capfd.readouterr().out == (TEXT / "edges.txt").read_text("utf-8")


@pytest.mark.parametrize(("how", "most"), [*((how, 2**63 - 1) for how in range(4)), (4, -1)])
def test_preconditions_trap(module, how, most):
    with pytest.raises(silad.TrapError):
        module["fails"](how, most)


def test_parts_of_a_number(module):
    just_above_a_tie = float.fromhex("0x1.4000000000001p-1013")
    assert module["parts"](just_above_a_tie) == (0.0, 3 * 5e-324, "2.0 1")


def test_gradient_through_elements_that_move(module):
    # With x < y < xy, the function is x (8x + 4y + 3xy).
    value, gradient = silad.value_and_grad(module["spliced"])([2.0, 3.0, 7.0])
    assert (value, *gradient) == (92, 80, 20, 0)
