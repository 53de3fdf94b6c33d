"""One run of `xdsl-opt`, whose faults end it as a compiler's do, or are printed if a flag asks."""

import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from io import BytesIO, StringIO
from typing import IO, TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, ShrinkException
from xdsl.xdsl_opt_main import xDSLOptMain

from ad_dialect.errors import CompileError, SiladError
from silad.driver.registry import PASSES
from silad.opt.requests import frontend_of, has_our_ops, names_us

if TYPE_CHECKING:
    from silad.driver.reporting import SourceLines


class _HeldOutput(StringIO):
    """Stands for the file of `-o` until the run has succeeded."""

    def close(self) -> None:
        """xDSL closes its output whatever happens."""


class Run:
    """Changes the tool's steps. If it uses nothing of ours, only a `SiladError` is taken up."""

    def __init__(self, tool: xDSLOptMain) -> None:
        self._tool = tool
        self._is_ours = names_us(tool.args)
        self._chunks: list[bytes] = []
        self._pass: ModulePass | None = None
        """The one that is running."""

    def finish(self, stock: Callable[[xDSLOptMain], None]) -> None:
        tool, output = self._tool, _HeldOutput()
        steps, options = dict(vars(tool)), dict(vars(tool.args))
        try:
            self._read_input()
            if self._is_ours:
                self._correct(output)
            self._honour_flags()
            stock(tool)
            if self._is_ours and tool.args.output_file is not None:
                _write(tool.args.output_file, output.getvalue())
        except Exception as error:
            if not self._reports(error):
                raise
            raise SystemExit(self._render(error)) from None
        finally:
            tool.__dict__, tool.args.__dict__ = steps, options

    def _read_input(self) -> None:
        """It is kept for the source lines, since a pipe cannot be read again."""
        tool = self._tool
        if not self._is_ours and frontend_of(tool.args) != "mlir":
            return
        streams, suffix = tool.prepare_input()
        for stream, _ in streams:
            with stream:
                self._chunks.append(stream.read())
        chunks: list[tuple[IO[bytes], int]] = [
            (BytesIO(chunk), line) for chunk, (_, line) in zip(self._chunks, streams)
        ]
        tool.prepare_input = lambda: (chunks, suffix)
        self._is_ours = self._is_ours or any(map(has_our_ops, self._chunks))

    def _correct(self, output: _HeldOutput) -> None:
        from silad.mlir_dialects.xdsl_opt import correct
        from silad.passes.expansions.preparation import prepare

        tool = self._tool
        correct(tool, frontend_of(tool.args), PASSES, prepare)
        verify = tool.pipeline.callback

        def between(before: ModulePass | None, module: ModuleOp, after: ModulePass | None) -> None:
            self._pass = None
            try:
                if verify:
                    verify(before, module, after)
            except CompileError as error:
                if before is None:
                    raise
                raise CompileError(f"{error}\nnote: after the pass '{before.name}'") from None
            self._pass = after

        tool.pipeline = replace(tool.pipeline, callback=between)
        if tool.args.output_file is not None:
            tool.prepare_output = lambda: output

    def _honour_flags(self) -> None:
        tool, options = self._tool, self._tool.args
        if options.verify_diagnostics:
            tool.apply_passes = self._as_diagnostic()(tool.apply_passes)
            tool.output_resulting_program = self._as_diagnostic()(tool.output_resulting_program)
        stock = tool.parse_chunk

        def parse_chunk(
            chunk: IO[bytes], file_extension: str, start_offset: int = 0
        ) -> ModuleOp | None:
            self._pass = None
            try:
                return stock(chunk, file_extension, start_offset)
            except Exception as error:
                # Reading SIL checks its types too, so either flag takes a fault of reading.
                is_asked_for = options.parsing_diagnostics or options.verify_diagnostics
                if not (is_asked_for and self._is_diagnostic(error)):
                    raise
                print(self._render(error))
                return None

        tool.parse_chunk = parse_chunk

    @contextmanager
    def _as_diagnostic(self) -> Generator[None]:
        """`--verify-diagnostics` prints an error and goes on, but only if it is of xDSL's class."""
        try:
            yield
        except Exception as error:
            if not self._is_diagnostic(error):
                raise
            raise DiagnosticException(self._render(error)) from None

    def _is_diagnostic(self, error: Exception) -> bool:
        is_xdsls = isinstance(error, DiagnosticException)
        return isinstance(error, CompileError) or (is_xdsls and self._is_ours)

    def _reports(self, error: Exception) -> bool:
        """A crash in another package's pass is left for its authors to read."""
        if isinstance(error, SiladError) or self._is_diagnostic(error):
            return True
        if sys.flags.dev_mode or isinstance(error, ShrinkException):
            return False
        return self._is_ours and (self._pass is None or self._pass.name in PASSES)

    def _render(self, error: Exception) -> str:
        from silad.driver.reporting import with_source_lines
        from silad.opt.messages import message_of

        message = message_of(error, self._tool.get_input_name(), self._pass)
        return with_source_lines(message, self._sources)

    @cached_property
    def _sources(self) -> "SourceLines":
        from silad.driver.reporting import SourceLines

        text = b"// -----".join(self._chunks).decode("utf-8-sig", "replace")
        return SourceLines({self._tool.get_input_name(): text})


def _write(name: str, text: str) -> None:
    from pathlib import Path

    from silad.storage.atomic import write_atomically

    write_atomically({Path(name): text.encode()})
