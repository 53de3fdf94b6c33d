"""Loaded machine code, and the contexts that it runs in."""

from __future__ import annotations

import ctypes
import itertools
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NoReturn

from ad_dialect.errors import CompileError, ExitError, TrapError
from silad.lowering.abi import records as layout
from silad.lowering.abi.records import WORD, Object, Status, Word
from silad.lowering.llvm.target import c_library
from silad.lowering.llvm.target.llvmlite import binding
from silad.lowering.llvm.target.machine import HOST

RUN, DRAIN = "silad.traps.run", "silad.pool.drain"
"""The routines of the runtime that Python calls."""

_SIGNAL_HOOKS = {
    layout.Context.ENSURE_GIL: "PyGILState_Ensure",
    layout.Context.CHECK_SIGNALS: "PyErr_CheckSignals",
    layout.Context.FETCH_ERROR: "PyErr_Fetch",
    layout.Context.RELEASE_GIL: "PyGILState_Release",
}
_restore_error = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(
    ("PyErr_Restore", ctypes.pythonapi)
)


_argv = (ctypes.POINTER(ctypes.c_char_p) * 1)()
"""Every context points to this, and it keeps its strings alive."""


def set_command_line(words: Sequence[str]) -> None:
    """What compiled code takes for the arguments of the program."""
    _argv[0] = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))


set_command_line(sys.argv)

_library_numbers = itertools.count()
_LINKING = threading.Lock()
"""Or two threads could each make a linker, and the one that is dropped would unmap its code."""


@cache
def _linker() -> Any:
    c_library.load()
    return binding.create_lljit_compiler(
        HOST.target_machine(), use_jit_link=True, suppress_errors=True
    )


class Library:
    """Object files linked into this process. Their code is unmapped when this is dropped."""

    def __init__(self, objects: Iterable[bytes], symbols: Iterable[str]):
        builder = binding.JITLibraryBuilder().add_current_process()
        for code in objects:
            builder.add_object_img(code)
        for symbol in symbols:
            builder.export_symbol(symbol)
        try:
            with _LINKING:
                linker = _linker()
            self._linked = builder.link(linker, f"silad.{next(_library_numbers)}")
        except RuntimeError as error:
            raise CompileError(f"cannot link the compiled code: {error}") from None

    def address(self, symbol: str) -> Any:
        return ctypes.byref(ctypes.c_char.from_address(self._linked[symbol]))

    def function(self, symbol: str) -> Callable[..., int]:
        """Takes pointers, and releases the GIL. Declaring their types would slow each call."""
        return ctypes.CFUNCTYPE(ctypes.c_int32)(self._linked[symbol])


def _drain(pointer: Any, owner: list[Library | None]) -> None:
    if owner[0] is not None:
        owner[0].function(DRAIN)(pointer)


def string_at(object: int) -> str:
    """The text of a string object."""
    if not object:
        return ""
    header = (ctypes.c_int64 * (Object.SIZE // WORD)).from_address(object)
    content = ctypes.string_at(
        header[Object.PAYLOAD.offset // WORD], header[Object.LENGTH.offset // WORD]
    )
    return content.decode(errors="replace")


class CallContext:
    """Serves one call at a time, of any program. Dropping it frees all that was allocated in it."""

    __slots__ = ("__weakref__", "_words", "free", "owner", "pointer")

    def __init__(self):
        self._words = (ctypes.c_int64 * (layout.Context.SIZE // WORD))()
        self.pointer = ctypes.byref(self._words)
        self.owner: list[Library | None] = [None]
        """
        The last library to allocate here, whose code can give the memory back. Then those in whose
        code threads may wait.
        """
        self.free = weakref.finalize(self, _drain, self.pointer, self.owner)
        self.free.atexit = False
        self[layout.Context.ARGUMENTS] = ctypes.addressof(_argv)
        self.move_to_this_thread()

    def __getitem__(self, word: Word) -> int:
        return self._words[word.offset // WORD]

    def __setitem__(self, word: Word, value: int) -> None:
        self._words[word.offset // WORD] = value

    def move_to_this_thread(self) -> None:
        self[layout.Context.STACK_IS_KNOWN] = 0
        handles_signals = threading.get_ident() == threading.main_thread().ident
        for word, name in _SIGNAL_HOOKS.items():
            address = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
            self[word] = address if handles_signals and address else 0

    def keep_for_threads(self, library: Library) -> None:
        if library not in self.owner[1:]:
            self.owner.append(library)
        self[layout.Context.HAS_NEW_THREADS] = 0

    def fail(self, position: str) -> NoReturn:
        """Raises what ended the call. The context cannot be used again."""
        message = ctypes.string_at(self[layout.Context.MESSAGE]).decode(errors="replace")
        detail = string_at(self[layout.Context.DETAIL])
        self.free()
        start = layout.Context.ERROR // WORD
        if self[layout.Context.STATUS] == Status.INTERRUPTED and self._words[start]:
            _restore_error(*self._words[start : start + layout.Context.ERROR_WORDS])
        if position and ": error: " not in message:
            message = f"{position}: error: {message}"
        if self[layout.Context.STATUS] == Status.EXIT:
            raise ExitError(f"{message} {detail}", int(detail))
        raise TrapError(f"{message}: {detail}" if detail else message)


class _PerThread(threading.local):
    def __init__(self):
        self.idle: list[CallContext] = []
        """More than one only if a signal handler has called compiled code during a call."""


per_thread = _PerThread()


def _become_main_thread() -> None:
    """Whichever thread forks is the child's main one, and handles its signals."""
    for context in per_thread.idle:
        context.move_to_this_thread()


def _end_threads() -> None:
    """Python warns of a fork in a process that has threads."""
    per_thread.idle[:] = [context for context in per_thread.idle if len(context.owner) == 1]


os.register_at_fork(before=_end_threads, after_in_child=_become_main_thread)
