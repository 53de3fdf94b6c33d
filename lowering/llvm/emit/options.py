"""The choices that change the code which core IR is lowered to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    fastmath: bool = False
    """Reassociate the float ops that have no flags. NaN and infinity keep their meaning."""

    check_leaks: bool = False
    """Trap if an allocation is still live after a call from Python."""

    interruptible: bool = True
    """Poll for Ctrl-C in loops and recursive functions."""

    tape_limit: int = 4 << 30
    """The bytes that one tape may hold."""

    darwin: bool = False
    """Call Apple's C library where it differs from Linux's."""
