"""Arrays, slices, sequences, dictionaries and sets. The expected text is from swiftc's binary."""

import shutil
from pathlib import Path

import pytest

from silad.cli import main

TEXT = Path(__file__).parent / "text"


@pytest.mark.skipif(not shutil.which("swiftc"), reason="needs swiftc")
def test_prints_what_swiftc_prints(capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    assert not main(["run", str(TEXT / "collections.swift")])
    assert capfd.readouterr().out == (TEXT / "collections.txt").read_text("utf-8")
