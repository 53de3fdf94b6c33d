"""
Has one run of `xdsl-opt` read, verify and print as the rest of this package does.

A plugin cannot replace the `mlir` frontend or target, and no pass can tell afterwards that a
constant was misread. Only the given tool is changed, and none of xDSL's classes.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from io import BytesIO
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.syntax_printer import SyntaxPrinter
from xdsl.targets.mlir import MLIRTarget
from xdsl.xdsl_opt_main import xDSLOptMain

from ad_dialect.diagnostics import LineTable, compile_error, decoded, file_location
from ad_dialect.errors import CompileError
from silad.mlir_dialects.facts.understood import refuse_what_is_not_understood
from silad.mlir_dialects.text.printer import FaithfulPrinter
from silad.mlir_dialects.text.reader import LocatedMLIRFrontend, parse_mlir
from silad.mlir_dialects.verification import verify_input

_SIL = re.compile(r"^sil(?:_stage)? ", re.MULTILINE)

Prepare = Callable[[ModuleOp], object]
"""Is given the module before the first of our own passes."""


class _HighlightingPrinter(SyntaxPrinter, FaithfulPrinter):
    pass


@dataclass(frozen=True)
class _FaithfulTarget(MLIRTarget):
    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        printer = (_HighlightingPrinter if self.syntax_highlight else FaithfulPrinter)(
            output,
            print_generic_format=self.print_generic_format,
            print_properties_as_attributes=self.print_properties_as_attributes,
            print_debuginfo=self.print_debuginfo,
        )
        printer.print_op(module)
        printer.print_metadata(ctx.loaded_dialects)
        output.write("\n\n")


def _read_mlir(tool: xDSLOptMain, data: bytes) -> ModuleOp:
    name, options = tool.get_input_name(), tool.args
    text = decoded(data, name)
    if options.split_input_file and not text.strip():
        return ModuleOp([])
    try:
        return parse_mlir(tool.ctx, text, name, implicit_module=not options.no_implicit_module)
    except CompileError:
        if found := _SIL.search(text):
            where = LineTable(text, name).at(found.start())
            raise compile_error(where, "this is SIL, which is read with -f sil") from None
        raise


def _correct_reading(tool: xDSLOptMain, frontend: str) -> None:
    stock, name = tool.parse_chunk, tool.get_input_name()

    def parse_chunk(
        chunk: IO[bytes], file_extension: str, start_offset: int = 0
    ) -> ModuleOp | None:
        # Empty lines stand for the chunks before this one, so that positions are those of the file.
        data = b"\n" * start_offset + chunk.read()
        module = (
            stock(BytesIO(data), file_extension) if frontend == "sil" else _read_mlir(tool, data)
        )
        if module is not None and module.location == file_location(name, 1, 1):
            module.location = file_location(name, start_offset + 1, 1)
        return module

    if frontend in ("sil", "mlir", LocatedMLIRFrontend.name):
        tool.parse_chunk = parse_chunk


def _correct_verification(tool: xDSLOptMain, own_passes: Collection[str], prepare: Prepare) -> None:
    stock, verifies = tool.pipeline.callback, not tool.args.disable_verify
    tool.args.disable_verify = True

    def between(before: ModulePass | None, module: ModuleOp, after: ModulePass | None) -> None:
        if verifies:
            verify_input(module)
        # Another package's pass may come first, and consume attributes of its own.
        if after and after.name in own_passes and not (before and before.name in own_passes):
            refuse_what_is_not_understood(module)
            prepare(module)
        if stock:
            stock(before, module, after)

    tool.pipeline = replace(tool.pipeline, callback=between)


def correct(
    tool: xDSLOptMain, frontend: str, own_passes: Collection[str], prepare: Prepare
) -> None:
    _correct_reading(tool, frontend)
    _correct_verification(tool, own_passes, prepare)
    tool.available_targets = tool.available_targets | {"mlir": lambda: _FaithfulTarget}
