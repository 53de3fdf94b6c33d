"""What `xdsl-opt` finds through the `xdsl.universe` entry point. Everything loads on first use."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

from xdsl.xdsl_opt_main import xDSLOptMain

from silad.driver.registry import UNIVERSE
from silad.opt.requests import names_us
from silad.opt.run import Run

__all__ = ["UNIVERSE"]

_Step = Callable[[xDSLOptMain], None]


@contextmanager
def _refusing() -> Generator[None]:
    try:
        yield
    except ValueError as error:
        raise SystemExit(f"error: {error}".rstrip()) from None


def _register_all_arguments(
    tool: xDSLOptMain,
    arg_parser: ArgumentParser,
    stock: Callable[[xDSLOptMain, ArgumentParser], None] = xDSLOptMain.register_all_arguments,
) -> None:
    """The tool reads `-t` and `-f` as soon as it has its arguments."""
    stock(tool, arg_parser)
    parse = arg_parser.parse_args

    def parse_args(args: Sequence[str] | None = None) -> Namespace:
        if names_us(options := parse(args)):
            from silad.opt.options import check_syntax

            with _refusing():
                check_syntax(options)
        return options

    arg_parser.parse_args = parse_args  # pyright: ignore[reportAttributeAccessIssue]


def _setup_pipeline(tool: xDSLOptMain, stock: _Step = xDSLOptMain.setup_pipeline) -> None:
    if not names_us(tool.args):
        return stock(tool)
    from silad.opt.options import check_options

    with _refusing():
        check_options(tool)
        stock(tool)


def _run(tool: xDSLOptMain, stock: _Step = xDSLOptMain.run) -> None:
    Run(tool).finish(stock)


# A plugin has no other hook around a run.
xDSLOptMain.register_all_arguments = _register_all_arguments  # pyright: ignore[reportAttributeAccessIssue]
xDSLOptMain.setup_pipeline = _setup_pipeline  # pyright: ignore[reportAttributeAccessIssue]
xDSLOptMain.run = _run  # pyright: ignore[reportAttributeAccessIssue]
