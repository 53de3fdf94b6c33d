"""A derivative is not lost in text, and text that only stands beside it does no harm."""

import re
from pathlib import Path

import pytest

import silad
from tests.long_runs import IS_LONG
from tests.marks import needs_swiftc

pytestmark = needs_swiftc

SOURCE = Path(__file__).with_name("system") / "text.swift"
SAMPLE = {"lostInArray", "lostInFile", "keptBesideStreams", "keptBeforeLog"}


def named(prefix):
    names = re.findall(rf"func ({prefix}\w+)", SOURCE.read_text())
    return [name for name in names if name in SAMPLE or IS_LONG]


@pytest.fixture(scope="module")
def module():
    return silad.load(SOURCE)


@pytest.mark.parametrize("name", named("lost"))
def test_a_round_trip_is_refused(module, name):
    with pytest.raises(silad.NotDifferentiableError, match=r"^\S*text.swift:\d+:.*parsed again"):
        silad.grad(module[name])(3.0, "unused")


@pytest.mark.parametrize("name", named("kept"))
def test_a_loss_parses_its_data_and_logs(module, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("1,2\n4\n")
    assert silad.value_and_grad(module[name])(3.0, "data.csv") == (7 * 9, 7 * 6)
