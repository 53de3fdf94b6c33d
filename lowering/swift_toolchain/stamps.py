"""Whether compiled code that was kept would still come out of the toolchain that is on PATH."""

from threading import Event

_asked = Event()
"""Set once this process has asked for the library, whether or not there was one."""


def note_request() -> None:
    _asked.set()


def _identity() -> object:
    from silad.lowering.swift_toolchain.printing import NoToolchain, find_toolchain

    try:
        return find_toolchain().identity
    except (NoToolchain, OSError):
        return "none"


def stamp() -> object:
    """For what has just been compiled. `None` if no toolchain had a say in it."""
    return _identity() if _asked.is_set() else None


def is_current(stamp: object) -> bool:
    if stamp is None:
        return True
    # What is compiled from the kept code depends on the toolchain as well.
    note_request()
    return stamp == _identity()
