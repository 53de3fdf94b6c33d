"""Numbers, random draws, pointers and option sets. The expected text is from swiftc's binary."""

import shutil
from pathlib import Path

import pytest

from silad.cli import main

TEXT = Path(__file__).parent / "text"


@pytest.mark.skipif(not shutil.which("swiftc"), reason="needs swiftc")
@pytest.mark.parametrize("name", ["numbers", "drawing", "miscellany"])
def test_prints_what_swiftc_prints(name: str, capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    assert not main(["run", str(TEXT / f"{name}.swift")])
    assert capfd.readouterr().out == (TEXT / f"{name}.txt").read_text("utf-8")
