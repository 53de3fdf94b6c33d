"""What `xdsl-opt` finds through the `xdsl.universe` entry point. Everything loads on first use."""

from collections.abc import Callable

from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.xdsl_opt_main import xDSLOptMain

from silad.driver.registry import UNIVERSE
from silad.opt.requests import names_us
from silad.opt.run import Run

__all__ = ["UNIVERSE"]

_Step = Callable[[xDSLOptMain], None]


def _setup_pipeline(tool: xDSLOptMain, stock: _Step = xDSLOptMain.setup_pipeline) -> None:
    if not names_us(tool.args):
        return stock(tool)
    from silad.opt.options import check_options

    try:
        check_options(tool)
        stock(tool)
    except (ValueError, ArgSpecParseError) as error:
        raise SystemExit(f"error: {error}".rstrip()) from None


def _run(tool: xDSLOptMain, stock: _Step = xDSLOptMain.run) -> None:
    Run(tool).finish(stock)


# A plugin has no other hook around a run.
xDSLOptMain.setup_pipeline = _setup_pipeline  # pyright: ignore[reportAttributeAccessIssue]
xDSLOptMain.run = _run  # pyright: ignore[reportAttributeAccessIssue]
