"""The `silad` command."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name

from silad.cli.interrupts import INTERRUPTED, run_interruptibly


def _flush() -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        # Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, the command is the whole process."""
    if arguments is None:
        return run_interruptibly(lambda: main(sys.argv[1:]))
    from silad.cli.options import parse_options
    from silad.driver.reporting import explain_error, with_source_lines

    try:
        try:
            options = parse_options(arguments)
            return resolve_name(options.handler)(options)
        finally:
            _flush()
    except BrokenPipeError:
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if sys.stderr:
            with suppress(OSError):
                print(with_source_lines(explain_error(error)), file=sys.stderr)
        return 1
