"""
Keeps `os.fork` from copying a process while another thread loads or compiles.

That thread would not exist in the child, and the locks that it held, in Python's importer, in LLVM
and here, would never be released. So a fork waits for it.
"""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class _Gate:
    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._inside = Counter[int]()
        """How many times each thread has entered."""
        self._forks = 0
        self._held = ExitStack()

    def enter(self) -> None:
        thread = threading.get_ident()
        with self._condition:
            # Busy threads must not keep a fork waiting for ever.
            self._condition.wait_for(lambda: not self._forks or thread in self._inside)
            self._inside[thread] += 1

    def leave(self) -> None:
        with self._condition:
            self._inside -= Counter([threading.get_ident()])
            self._condition.notify_all()

    def before_fork(self) -> None:
        with self._condition:
            self._forks += 1
            # The others may be waiting for a thread that is inside itself.
            if threading.get_ident() not in self._inside:
                self._condition.wait_for(lambda: not self._inside)
        # Any thread takes LLVM's lock when it drops compiled code.
        if library := getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None):
            self._held.enter_context(library._lock._lock)

    def after_fork_in_parent(self) -> None:
        self._held.pop_all().close()
        with self._condition:
            self._forks = max(0, self._forks - 1)
            self._condition.notify_all()

    def after_fork_in_child(self) -> None:
        self._held.pop_all().close()
        self._condition, self._forks = threading.Condition(), 0


_GATE = _Gate()
os.register_at_fork(
    before=_GATE.before_fork,
    after_in_parent=_GATE.after_fork_in_parent,
    after_in_child=_GATE.after_fork_in_child,
)


@contextmanager
def delaying_forks() -> Generator[None]:
    _GATE.enter()
    try:
        yield
    finally:
        _GATE.leave()


class compiled_property(Generic[T]):
    """A `cached_property` that delays forks. Python 3.11's own holds a lock while it waits."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        with delaying_forks():
            known: dict[str, T] = instance.__dict__
            return known.setdefault(self._compute.__name__, self._compute(instance))
