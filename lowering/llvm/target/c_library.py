"""The C and math libraries of this machine: all that compiled code may call."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache


@cache
def _math_library() -> ctypes.CDLL:
    """A lookup in it also searches the C library. Loading it globally lets the JIT link to it."""
    if sys.platform == "darwin":
        return ctypes.CDLL("/usr/lib/libSystem.B.dylib", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)


def load() -> None:
    _math_library()


def deallocator() -> Callable[[int], None]:
    """The `free` that compiled code calls, which a preloaded library may have replaced."""
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


def has_symbol(name: str) -> bool:
    if not (name.isascii() and name.isidentifier()):
        return False
    try:
        _math_library()[name]
    except AttributeError:
        return False
    return True
