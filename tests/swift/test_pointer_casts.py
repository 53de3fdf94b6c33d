"""Memory that is read as what it is not, or whose bytes lie otherwise in Swift."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc


@pytest.fixture(scope="module")
def module():
    return silad.load(Path(__file__).with_name("pointer_casts.swift"))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("bitsOfANumber", "memory of another type cannot be used as 'Int64'"),
        ("halvesOfANumber", "memory of another type cannot be used as 'Float'"),
        ("reusedAllocation", "memory of another type cannot be used as 'Int'"),
        ("pastTheEnd", "out of bounds"),
        ("betweenNumbers", "not aligned"),
        ("sizeOfAnOptional", "'Optional<Double>' are not laid out as in Swift"),
        ("otherPadding", "'Padded' are not laid out as in Swift"),
        ("address", "the address of a pointer"),
    ],
)
def test_it_is_refused_or_traps(module, name, reason):
    with pytest.raises((silad.CompileError, silad.TrapError), match=rf"swift:\d+:\d+: .*{reason}"):
        module[name](1.5)
