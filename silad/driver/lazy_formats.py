"""
Puts off reading an op's assembly format until such an op is parsed or printed.

xDSL reads each when its class is defined, which is an eighth of the time to a first small gradient,
and most of those ops are never met as text.
"""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from xdsl.irdl import IRDLOperation, OpDef
from xdsl.irdl.declarative_assembly_format import FormatProgram
from xdsl.parser import Parser
from xdsl.printer import Printer

_WELL_TRIED = frozenset(
    "ad adllvm affine arith builtin cf func linalg llvm math memref rt scf tensor vector".split()
)
"""The author of any other dialect should hear of a faulty format at once."""


class _LazyFormat:
    def __init__(self, read: Callable[[], FormatProgram]) -> None:
        self._read = read

    @cached_property
    def _program(self) -> FormatProgram:
        return self._read()

    def parse(self, parser: Parser, kind: type[IRDLOperation]) -> IRDLOperation:
        return self._program.parse(parser, kind)

    def print(self, printer: Printer, op: IRDLOperation) -> None:
        self._program.print(printer, op)


@contextmanager
def lazy_formats() -> Generator[None]:
    """For the ops that are defined meanwhile. One thread at a time may be inside."""
    read = FormatProgram.from_str

    def read_later(input: str, op_def: OpDef) -> Any:
        if op_def.name.partition(".")[0] not in _WELL_TRIED:
            return read(input, op_def)
        return _LazyFormat(lambda: read(input, op_def))

    FormatProgram.from_str = staticmethod(read_later)
    try:
        yield
    finally:
        FormatProgram.from_str = staticmethod(read)
