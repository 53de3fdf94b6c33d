"""The `silad` command."""

import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from ad_dialect.errors import SiladError
from silad.cli.options import parse_options
from silad.cli.reporting import with_source_lines


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_options(sys.argv[1:] if arguments is None else arguments)
    try:
        status: int = resolve_name(options.handler)(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        message = f"{error.filename}: error: {error.strerror}" if error.filename else str(error)
    except (SiladError, TypeError, ValueError, OverflowError, RecursionError) as error:
        message = str(error)
    except MemoryError as error:
        message = str(error) or "out of memory"
    except KeyboardInterrupt:
        return 130
    print(with_source_lines(message), file=sys.stderr)
    return 1
