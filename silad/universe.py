"""What `xdsl-opt` finds through the `xdsl.universe` entry point. Everything loads on first use."""

from collections.abc import Callable

from xdsl.xdsl_opt_main import xDSLOptMain

from silad.driver.registry import FRONTENDS, PASSES, TARGETS, UNIVERSE

__all__ = ["UNIVERSE"]


def _asks_for_us(tool: xDSLOptMain) -> bool:
    frontend, target = (
        (option or "").partition("{")[0] for option in (tool.args.frontend, tool.args.target)
    )
    passes = (each.name for each in tool.pipeline.passes)
    return frontend in FRONTENDS or target in TARGETS or not PASSES.keys().isdisjoint(passes)


def _run(tool: xDSLOptMain, stock: Callable[[xDSLOptMain], None] = xDSLOptMain.run) -> None:
    """A run that names none of our passes, frontends and targets is xDSL's alone."""
    if not _asks_for_us(tool):
        return stock(tool)
    from ad_dialect.errors import SiladError
    from silad.mlir_dialects.xdsl_opt import correct

    correct(tool, PASSES)
    try:
        stock(tool)
    except SiladError as error:
        raise SystemExit(str(error)) from None


xDSLOptMain.run = _run  # pyright: ignore[reportAttributeAccessIssue]
