"""What `xdsl-opt` finds through the `xdsl.universe` entry point. Everything loads on first use."""

from collections.abc import Callable
from typing import Any

from xdsl.utils.exceptions import DiagnosticException
from xdsl.xdsl_opt_main import xDSLOptMain

from ad_dialect.errors import CompileError, SiladError
from silad.driver.registry import FRONTENDS, PASSES, TARGETS, UNIVERSE

__all__ = ["UNIVERSE"]


def _asks_for_us(tool: xDSLOptMain) -> bool:
    frontend, target = (
        (option or "").partition("{")[0] for option in (tool.args.frontend, tool.args.target)
    )
    passes = (each.name for each in tool.pipeline.passes)
    return frontend in FRONTENDS or target in TARGETS or not PASSES.keys().isdisjoint(passes)


def _raising_diagnostics(step: Callable[..., Any]) -> Callable[..., Any]:
    """`--verify-diagnostics` prints an error and goes on, but only if it is of xDSL's class."""

    def run_step(*arguments: Any) -> Any:
        try:
            return step(*arguments)
        except CompileError as error:
            raise DiagnosticException(str(error)) from None

    return run_step


def _run(tool: xDSLOptMain, stock: Callable[[xDSLOptMain], None] = xDSLOptMain.run) -> None:
    """A run that names none of our passes, frontends and targets reads and prints as xDSL does."""
    if _asks_for_us(tool):
        from silad.mlir_dialects.xdsl_opt import correct
        from silad.passes.expansions.preparation import prepare

        correct(tool, PASSES, prepare)
    if tool.args.verify_diagnostics:
        tool.parse_chunk = _raising_diagnostics(tool.parse_chunk)
        tool.apply_passes = _raising_diagnostics(tool.apply_passes)
        tool.output_resulting_program = _raising_diagnostics(tool.output_resulting_program)
    try:
        stock(tool)
    except SiladError as error:
        raise SystemExit(str(error)) from None


xDSLOptMain.run = _run  # pyright: ignore[reportAttributeAccessIssue]
