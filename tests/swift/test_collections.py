"""Arrays, slices, sequences, dictionaries and sets. The expected text is from swiftc's binary."""

from pathlib import Path

from silad.cli import main
from tests.marks import needs_swiftc

TEXT = Path(__file__).parent / "text"


@needs_swiftc
def test_prints_what_swiftc_prints(capfd, monkeypatch):
    monkeypatch.setenv("SILAD_CHECK_LEAKS", "1")
    monkeypatch.setenv("SILAD_NO_OPTIMIZE", "1")
    assert not main(["run", str(TEXT / "collections.swift")])
    assert capfd.readouterr().out == (TEXT / "collections.txt").read_text("utf-8")
