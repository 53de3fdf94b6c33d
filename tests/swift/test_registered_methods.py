"""Swift and SIL put the tangent of `self` at opposite ends, and swiftc's thunk can misplace it."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

PLAIN = "advance pour mixed subset scale getter setter initializer back forth".split()
GENERIC = "generic indirect direct".split()

# Each function is s * k + i * i.
POINT, GRADIENT = (4.0, 0.5, 3.0), (0.5, 4.0, 6.0)


@pytest.fixture(scope="module", params=["late", "early"])
def module(request):
    return silad.load(Path(__file__).with_name("registered_methods.swift"), order=request.param)


@pytest.mark.parametrize("name", PLAIN + GENERIC)
def test_reverse_mode(module, name):
    assert silad.grad(module[f"{name}(_:_:_:)"], (0, 1, 2))(*POINT) == GRADIENT


@pytest.mark.parametrize("name", ["advance", "scale", "back", "forth"])
def test_forward_mode(module, name):
    assert silad.jvp(module[f"{name}(_:_:_:)"], POINT, (1.0, 10.0, 100.0)) == (11.0, 640.5)
