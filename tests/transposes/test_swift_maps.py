"""Transposes of `@differentiable(_linear)` closures, against their matrices."""

from itertools import product

import pytest

from silad import NotDifferentiableError
from tests.marks import needs_swiftc
from tests.transposes.maps import LINEAR, NOT_LINEAR
from tests.transposes.random_maps import random_maps
from tests.transposes.running import Program, check

pytestmark = needs_swiftc

MAPS = LINEAR | random_maps(range(2))
# swiftc runs all that the early order makes, and silad is slow to compile it.
RUNS = [
    *product(["late", "swiftc"], MAPS),
    *product(["early"], ["methods", "registered", "bundles", "elements"]),
    ("printed", "loops"),
]


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return Program(MAPS, tmp_path_factory.mktemp("linear"))


@pytest.fixture(scope="module")
def not_linear(tmp_path_factory):
    return Program(NOT_LINEAR, tmp_path_factory.mktemp("not_linear"))


@pytest.mark.parametrize(("route", "name"), RUNS)
def test_transpose(linear, route, name):
    check(linear.run(route, name), MAPS[name][1])


@pytest.mark.parametrize("name", NOT_LINEAR)
@pytest.mark.parametrize("order", ["late", "early"])
def test_refusal(not_linear, order, name):
    reason = NOT_LINEAR[name][1] if order == "early" else "is not linear"
    with pytest.raises(NotDifferentiableError, match=rf"main\.sil:\d+:\d+: error: .*{reason}"):
        not_linear.run(order, name)
