"""The line that a long compilation shows on a terminal."""

import os
import pty
import select
import sys
import threading
from contextlib import contextmanager

import pytest

import silad
from silad import progress
from silad.driver import unit

SQUARE = """
func.func @f(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  return %y : f64
}
"""


class Terminal:
    def __init__(self, reader):
        self._reader = reader
        self.written = b""

    def wait_for(self, text):
        while text.encode() not in self.written:
            assert select.select([self._reader], [], [], 60)[0], self.written
            self.written += os.read(self._reader, 4096)

    def line(self):
        """What is left to see."""
        print("$", end="", file=sys.stderr, flush=True)
        self.wait_for("$")
        shown = ""
        for part in self.written.decode().removesuffix("$").split("\r"):
            shown = part + shown[len(part) :]
        return shown.strip(" ")


@contextmanager
def terminal():
    reader, writer = pty.openpty()
    with open(writer, "w", encoding="utf-8") as stream, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        yield Terminal(reader)
    os.close(reader)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)


def test_a_long_compilation_shows_its_stage_and_clears_it(impatient, monkeypatch):
    run_pipeline = unit.run_pipeline

    def slowly(*arguments, **options):
        screen.wait_for("<string>: lowering to core IR")
        passes = run_pipeline(*arguments, **options)
        screen.wait_for("<string>: optimizing")
        return passes

    monkeypatch.setattr(unit, "run_pipeline", slowly)
    with terminal() as screen:
        assert silad.grad(silad.loads(SQUARE, "mlir")["f"])(3.0) == 6.0
        assert screen.line() == ""


def test_a_short_compilation_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 3600)
    with terminal() as screen:
        silad.loads(SQUARE, "mlir")
        screen.line()
        assert screen.written == b"$"


def test_nothing_goes_to_a_file(impatient, capfd):
    assert silad.grad(silad.loads(SQUARE, "mlir")["f"])(3.0) == 6.0
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("error", [silad.CompileError, KeyboardInterrupt])
def test_an_error_finds_the_line_blank(impatient, error):
    def fail():
        with progress.showing("folder/model.swift"):
            screen.wait_for("\rmodel.swift: reading")
            raise error

    with terminal() as screen:
        with pytest.raises(error):
            fail()
        assert screen.line() == ""


def test_threads_take_turns_at_the_line(impatient):
    def second():
        with progress.showing("second.mlir"):
            has_started.set()
            may_end.wait()

    has_started, may_end = threading.Event(), threading.Event()
    thread = threading.Thread(target=second, daemon=True)
    with terminal() as screen:
        with progress.showing("first.mlir"):
            screen.wait_for("first.mlir")
            thread.start()
            has_started.wait()
            assert b"second" not in screen.written
        screen.wait_for("second.mlir")
        may_end.set()
        thread.join()
        assert screen.line() == ""
