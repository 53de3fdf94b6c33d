"""Ctrl-C ends the command at once and quietly, whatever it is doing."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable

from silad import progress

INTERRUPTED = 130

_GRACE_SECONDS = 1.0
"""To remove temporary files in."""


def _exit_after_interrupt(signals: int) -> None:
    """Python runs no handler while LLVM works, and drops what one raises in a finalizer."""
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
    time.sleep(_GRACE_SECONDS)
    progress.clear()
    os._exit(INTERRUPTED)


def _interrupt(*_: object) -> None:
    # Libraries turn the exception into errors of their own, which nobody should then see.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stderr = open(os.devnull, "w")
    raise KeyboardInterrupt


def run_interruptibly(command: Callable[[], int]) -> int:
    """Takes over the signal for the rest of the process, unless its parent chose to ignore it."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return command()
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    threading.Thread(target=_exit_after_interrupt, args=(reader,), daemon=True).start()
    try:
        signal.signal(signal.SIGINT, _interrupt)
        status = command()
        was_interrupted = signal.signal(signal.SIGINT, signal.SIG_IGN) is not _interrupt
    except KeyboardInterrupt:
        return INTERRUPTED
    return INTERRUPTED if was_interrupted else status
