"""
A line on a terminal's stderr that says how far a long compilation has come.

The compiler only notes its stage. A thread draws it, so the clock runs on inside swiftc and LLVM.
"""

import os
import sys
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import Enum
from typing import TextIO

PATIENCE = 2.0
"""The seconds for which a compilation shows nothing."""

_TICK = 0.1
_WIDEST = 100
_LONGEST_NAME = 24


class Stage(Enum):
    READ = "reading"
    LOWER = "lowering to core IR"
    SIMPLIFY = "simplifying"
    DIFFERENTIATE = "differentiating"
    OPTIMIZE = "optimizing"
    CONVERT = "lowering to LLVM"
    RUN_LLVM = "optimizing in LLVM"
    GENERATE = "generating code"


_STAGES = list(Stage)
_LONGEST_STAGE = max(len(stage.value) for stage in Stage)


class _Line:
    """The terminal has one, which goes to the first compilation that is long enough."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.owner: _Display | None = None


_LINE = _Line()


class _Display(threading.Thread):
    def __init__(self, path: str, terminal: TextIO) -> None:
        super().__init__(name="silad progress", daemon=True)
        self.stages_done = 0.0
        short = os.path.basename(os.path.abspath(path))[:_LONGEST_NAME]
        self._subject = "".join(c if c.isprintable() else "?" for c in short)
        self._terminal = terminal
        self._start_time = time.monotonic()
        self._is_over = threading.Event()

    def run(self) -> None:
        self._is_over.wait(PATIENCE)
        while not self._is_over.is_set():
            if _LINE.lock.acquire(timeout=_TICK):
                _LINE.owner = self
                # A terminal that has gone is no reason to stop compiling.
                with suppress(OSError, ValueError):
                    self._draw_until_over()
                _LINE.owner = None
                _LINE.lock.release()
                return

    def _width(self) -> int:
        """With room for the `^C` that the terminal echoes: a line that wraps cannot be cleared."""
        columns = os.get_terminal_size(self._terminal.fileno()).columns or 80
        return max(1, min(columns - 3, _WIDEST))

    def _draw_until_over(self) -> None:
        from tqdm import tqdm

        class Bar(tqdm):  # pyright: ignore[reportMissingTypeArgument]
            monitor_interval = 0

        # tqdm's own lock is one of `multiprocessing`, and the user's bars share it.
        Bar.set_lock(threading.RLock())  # pyright: ignore[reportUnknownMemberType]
        with Bar(
            total=len(_STAGES), file=self._terminal, leave=False, bar_format="{desc}", nrows=24
        ) as bar:
            bar.bar_format = "{desc} {percentage:3.0f}%|{bar}| {unit}"
            while not self._is_over.is_set():
                bar.n, bar.ncols = self.stages_done, self._width()
                stage = _STAGES[int(bar.n)].value
                bar.unit = f"{time.monotonic() - self._start_time:.0f} s"
                bar.set_description_str(f"{self._subject}: {stage:{_LONGEST_STAGE}}")
                self._is_over.wait(_TICK)

    def finish(self) -> None:
        """Returns once the line is blank."""
        self._is_over.set()
        if self.is_alive():
            self.join()


_CURRENT = ContextVar[_Display | None]("progress", default=None)


def _terminal() -> TextIO | None:
    with suppress(AttributeError, ValueError):
        if sys.stderr.isatty():
            return sys.stderr
    return None


@contextmanager
def showing(path: str) -> Generator[None]:
    """Around the compilation of this input. Inside another, it is a part of that."""
    if _CURRENT.get() is not None or (terminal := _terminal()) is None:
        yield
        return
    display = _Display(path, terminal)
    outer = _CURRENT.set(display)
    try:
        display.start()
        yield
    finally:
        _CURRENT.reset(outer)
        display.finish()


@contextmanager
def unreported() -> Generator[None]:
    """Around a small job on the side, whose stages are not those of the compilation."""
    outer = _CURRENT.set(None)
    try:
        yield
    finally:
        _CURRENT.reset(outer)


def reach(stage: Stage, fraction: float = 0.0) -> None:
    """Notes where this thread's compilation is. `fraction` is of the stage, and less than one."""
    if (display := _CURRENT.get()) is not None:
        display.stages_done = max(display.stages_done, _STAGES.index(stage) + fraction)


def clear() -> None:
    """For a process that is about to end in the middle of a compilation."""
    if (display := _LINE.owner) is not None:
        display.finish()
