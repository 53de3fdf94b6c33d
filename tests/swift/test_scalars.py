"""Numbers, random draws, pointers and option sets. The expected text is from swiftc's binary."""

from pathlib import Path

import pytest

from silad.cli import main
from tests.marks import needs_swiftc

TEXT = Path(__file__).parent / "text"


@needs_swiftc
@pytest.mark.parametrize("name", ["numbers", "drawing", "miscellany"])
def test_prints_what_swiftc_prints(name: str, capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    assert not main(["run", str(TEXT / f"{name}.swift")])
    assert capfd.readouterr().out == (TEXT / f"{name}.txt").read_text("utf-8")
