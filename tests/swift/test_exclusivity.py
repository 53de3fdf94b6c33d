"""No variable is used while it is being changed."""

from pathlib import Path

import pytest

import silad
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

PATH = Path(__file__).with_name("exclusivity.swift")
LINES = PATH.read_text().splitlines()


def named(prefix: str) -> list[str]:
    return [line[5 : line.index("(")] for line in LINES if line.startswith(f"func {prefix}")]


@pytest.fixture(scope="module")
def module():
    return silad.load(PATH)


@pytest.mark.parametrize("name", named("conflict"))
def test_a_conflict_traps(module, name):
    with pytest.raises(silad.TrapError, match=r"exclusivity.swift:\d+:\d+: .*Simultaneous"):
        module[name](2.0)


@pytest.mark.parametrize("name", named("apart"))
def test_accesses_that_only_might_conflict_run(module, name):
    assert silad.value_and_grad(module[name])(3.0) == (100 + 2 * 27, 6 * 9)


@pytest.mark.parametrize("name", named("overlap"))
def test_a_static_overlap_is_refused_at_its_line(module, name):
    line = next(number for number, text in enumerate(LINES, 1) if text.endswith(f"// {name}"))
    with pytest.raises(silad.CompileError, match=rf"exclusivity.swift:{line}:\d+: error"):
        module[name](2.0)


def test_a_loop_that_cannot_conflict_has_no_check(module):
    assert "Simultaneous" not in module["accumulate"].ir("core")


def test_a_closure_that_was_only_lent_cannot_be_kept(module):
    with pytest.raises(silad.TrapError, match="has escaped"):
        module["keepsLentClosure"](2.0)
