"""The JVP that is made from a registered pullback, and the VJP from a registered differential."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc
from tests.swiftc.pipeline import run_program

pytestmark = needs_swiftc

SOURCE = Path(__file__).with_name("registered.swift")
AT, ALONG = (5.0, 2.0), (1.0, 100.0)
GRADIENTS = {"pulled": (2, 39), "pushed": (32, 1), "indirect": (1, 5), "emptyZero": (4, 0)}


@pytest.fixture(scope="module", params=["late", "early"])
def module(request):
    return silad.load(SOURCE, order=request.param)


@pytest.mark.parametrize("name", GRADIENTS)
def test_both_modes_have_one_matrix(module, name):
    by_x, by_y = GRADIENTS[name]
    assert silad.grad(module[name], argnums=(0, 1))(*AT) == (by_x, by_y)
    assert silad.jvp(module[name], AT, ALONG)[1] == by_x + 100 * by_y


def test_both_modes_in_swiftc(tmp_path):
    lines = (
        f"print(gradient(at: 5, 2, of: {name}), differential(at: 5, 2, of: {name})(1, 100))\n"
        for name in GRADIENTS
    )
    (program := tmp_path / "main.swift").write_text(SOURCE.read_text() + "".join(lines))
    expected = [f"({x}.0, {y}.0) {x + 100 * y}.0" for x, y in GRADIENTS.values()]
    assert run_program(program).splitlines() == expected


@pytest.mark.parametrize("name", ["squaring", "constant", "clipping"])
def test_a_pullback_that_is_not_linear_gives_no_jvp(module, name):
    with pytest.raises(silad.SiladError, match=r"registered\.swift:\d+:.*is not .*linear"):
        silad.jvp(module[name], AT, ALONG)


def test_such_a_pullback_serves_beside_forward_mode(module):
    assert module["mixed"](*AT) == 2 * 5 + 1
