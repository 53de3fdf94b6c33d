"""No call keeps the globals, so a function that would notice is refused."""

from pathlib import Path

import pytest

import silad
from silad.cli import main
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

PATH = Path(__file__).with_name("globals.swift")
LINES = PATH.read_text().splitlines()


def named(prefix: str) -> list[str]:
    return [line[5 : line.index("(")] for line in LINES if line.startswith(f"func {prefix}")]


@pytest.fixture(scope="module")
def module():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SILAD_CHECK_LEAKS", "1")
        yield silad.load(PATH)


@pytest.mark.parametrize("name", named("fresh"))
def test_constant_and_scratch_globals(module, name):
    assert silad.value_and_grad(module[name])(3.0) == (15.0, 6.0)


@pytest.mark.parametrize("name", sorted({*named("stale")} - {"staleElement"}))
def test_a_function_that_depends_on_earlier_calls_is_refused(module, name):
    with pytest.raises(
        silad.CompileError, match=r"globals.swift:\d+:\d+: error: the global '[\w.]+'"
    ):
        module[name](3.0)


@pytest.mark.parametrize(("name", "culprit"), [("staleElement", "buffer"), ("freshInLoop", "gain")])
def test_where_only_a_run_can_tell_it_traps(module, name, culprit):
    with pytest.raises(silad.TrapError, match=rf"globals.swift:\d+:\d+: .*{culprit}'"):
        module[name](0.0)


@pytest.mark.parametrize(
    ("name", "culprit"),
    [("freshUnchanged", "offset"), ("freshSingleton", "table"), ("freshAssigned", None)],
)
def test_a_shim_reads_no_global_that_the_app_can_change(name, culprit, tmp_path, capsys):
    shim = tmp_path / "shim.swift"
    status = main(["compile", str(PATH), "--grad", name, "-o", str(shim)])
    assert (status == 0) == shim.exists() == (culprit is None)
    assert culprit is None or f"{culprit}' is read" in capsys.readouterr().err


def test_a_differential_does_not_see_a_later_value_of_a_global(module):
    assert module["differentialOfUnchanged"](1.0) == 6.0
    assert module["differentialOfChanged"](1.0) == 2.0
