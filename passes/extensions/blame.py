"""Reports a fault in another package's code at the op that it was called for."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from ad_dialect.errors import SiladError


@contextmanager
def blaming(op: Operation, culprit: str) -> Generator[None]:
    try:
        yield
    except (SiladError, MemoryError):
        raise
    except Exception as error:
        raise compile_error(op, f"{culprit} raised {type(error).__name__}: {error}") from error
