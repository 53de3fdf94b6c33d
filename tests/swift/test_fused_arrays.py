"""What fusion must keep: traps, the order of output, and derivatives of every order."""

import numpy as np
import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = """
public func unread(_ x: [Double], _ y: [Double]) -> Double {
    let products = x.indices.map { x[$0] * y[$0] }
    return products.prefix(1).reduce(0, +)
}
public func unreadRow(_ x: [Double], _ y: [Double]) -> Double {
    (0..<y.count).map { Array(x[2 * $0..<2 * $0 + 2]) }[0][1]
}
public func loud(_ x: [Double], _ y: [Double]) -> Double {
    let picked = x.indices.map { y[$0] }
    print("picked")
    return picked.reduce(0, +)
}
public func cubes(_ x: [Double]) -> Double {
    var u = x
    for _ in 0..<x.count - 4 { u = zip(u, x.map { 2 * $0 }).map(*).map { $0 / 2 } }
    return u.filter { $0 > 0 }.reduce(0, +)
}
"""


@pytest.fixture(scope="module")
def functions(tmp_path_factory: pytest.TempPathFactory):
    path = tmp_path_factory.mktemp("fused") / "fused.swift"
    path.write_text(SOURCE)
    return silad.load(path)


@pytest.mark.parametrize(
    ("name", "fitting", "too_many", "value", "line"),
    [("unread", (3, 3), (3, 2), 4, 3), ("unreadRow", (4, 2), (4, 3), 2, 7)],
)
def test_an_element_that_is_never_read_still_traps(functions, name, fitting, too_many, value, line):
    derivative = silad.value_and_grad(functions[name])
    assert "rt.alloc" not in str(functions[name].ir("simplified"))
    assert derivative(*(np.full(count, 2.0) for count in fitting))[0] == value
    with pytest.raises(silad.TrapError, match=f"fused.swift:{line}:"):
        derivative(*(np.full(count, 2.0) for count in too_many))


def test_a_trap_comes_before_what_is_printed_after_it(functions, capfd):
    with pytest.raises(silad.TrapError):
        functions["loud"](np.ones(3), np.ones(2))
    assert not capfd.readouterr().out
    assert functions["loud"](np.ones(3), np.ones(3)) == 3
    assert capfd.readouterr().out == "picked\n"


def test_second_derivatives(functions, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    x = np.array([1.5, -1, 0.5, 2, -3, 1])
    assert silad.hessian(functions["cubes"])(x) == pytest.approx(np.diag(6 * x * (x > 0)))
