"""What is not supported is a trap where it may not run, and otherwise one error for all of it."""

import re
from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = Path(__file__).with_name("unsupported.swift")


@pytest.fixture(scope="module")
def module():
    return silad.load(SOURCE)


def marked_lines(name):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    return {number for number, line in lines if line.endswith(f"// {name}")}


def reported_lines(error):
    lines = [line for line in str(error.value).splitlines() if "is not supported" in line]
    return {int(re.search(r"unsupported\.swift:(\d+):", line)[1]) for line in lines}


@pytest.mark.parametrize(
    "name",
    [
        "inErrorPath",
        "inMessage",
        "givenWeights",
        "asFactor",
        "unknownField",
        "unknownCStruct",
        "unknownCollection",
        "unknownC",
        "inEmptyLoop",
        "dispatched",
        "heldButUnused",
    ],
)
def test_traps_only_if_it_runs(module, name):
    """Each is a square, and runs what is not supported for a negative number."""
    derivative = silad.value_and_grad(module[name])
    assert derivative(3.0) == (9.0, 6.0)
    with pytest.raises(silad.TrapError) as error:
        derivative(-3.0)
    assert reported_lines(error) == marked_lines(name)


def test_no_derivative_passes_through(module):
    assert module["varied"](3.0) == 9.0
    with pytest.raises(silad.NotDifferentiableError) as error:
        silad.grad(module["varied"])(3.0)
    assert reported_lines(error) == marked_lines("varied")


@pytest.mark.parametrize("name", ["several", "eitherWay", "otherOverload"])
def test_all_that_must_run_is_reported_at_once(module, name):
    with pytest.raises(silad.CompileError) as error:
        module[name](3.0)
    assert reported_lines(error) == marked_lines(name)
