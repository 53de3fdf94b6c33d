"""A transpose is given no argument of its function, so it cannot know the size of one."""

import shutil
from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc
from tests.transposes.running import raw_sil

pytestmark = needs_swiftc

SEED = [1.0, 10.0, 100.0]


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    source = Path(__file__).with_name("shapes.swift")
    raw = raw_sil(Path(shutil.copy(source, tmp_path_factory.mktemp("shapes"))))
    return {order: silad.load(raw, order=order) for order in ("late", "early")}


@pytest.mark.parametrize("order", ["late", "early"])
def test_an_array_as_the_result(modules, order):
    assert list(modules[order]["spread"](SEED)) == [1 - 2 * 100]


def test_arrays_that_are_only_passed_on(modules):
    assert list(modules["early"]["exchanged"](SEED)) == [0, *SEED]


@pytest.mark.parametrize("name", ["first", "total", "joined", "gained"])
@pytest.mark.parametrize("order", ["late", "early"])
def test_what_differs_at_zero_is_refused(modules, order, name):
    with pytest.raises(silad.CompileError, match=r"shapes\.sil:\d+:.*zero need not share"):
        modules[order][name](SEED)
