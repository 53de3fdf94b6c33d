"""Runs the scheduled passes on a module."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ModuleOp,
)
from xdsl.passes import ModulePass, PassPipeline

from ad_dialect.errors import CompileError
from ad_dialect.members import MERGED
from silad import progress
from silad.driver.registry import UNIVERSE
from silad.driver.schedule import schedule
from silad.plans.settings import Settings

T = TypeVar("T")


def _verify(module: ModuleOp, after: str, verified: set[Hashable]) -> None:
    from silad.mlir_dialects.verification import verify_input

    try:
        verify_input(module, verified)
    except CompileError as error:
        raise AssertionError(f"the IR is invalid after {after}: {error}") from error


class _RefusedWhenMerged(Exception):
    pass


def _apply(step: ModulePass, context: Context, module: ModuleOp) -> None:
    try:
        step.apply(context, module)
    except CompileError as error:
        if any(MERGED in op.attributes for op in module.ops):
            raise _RefusedWhenMerged from error
        raise


def merging_if_possible(build: Callable[[bool], T]) -> T:
    """
    Calls `build` with whether to merge functions. A refusal must name the very function that is at
    fault, and never be due to a lost constant, so it is left to a second try without merging.
    """
    with suppress(_RefusedWhenMerged):
        return build(True)
    return build(False)


def _progress(stage: str, fraction: float) -> tuple[progress.Stage, float]:
    match stage:
        case "simplified":
            return progress.Stage.SIMPLIFY, fraction
        case "differentiated":
            return progress.Stage.DIFFERENTIATE, fraction
        case "lowered":
            return progress.Stage.OPTIMIZE, fraction / 2
        case _:
            return progress.Stage.OPTIMIZE, (1 + fraction) / 2


def run_pipeline(
    context: Context,
    module: ModuleOp,
    settings: Settings,
    *,
    until: str,
    may_run_twice: bool,
    merge: bool,
) -> str:
    """Takes core IR to the stage `until`. Gives the passes that ran, for `xdsl-opt -p`."""
    applied: list[str] = []
    verified: set[Hashable] = set()
    if settings.verify:
        _verify(module, "building the entry point", verified)
    for stage, scheduled in schedule(settings, may_run_twice, merge).items():
        for position, (spec, enabled, needed) in enumerate(scheduled):
            progress.reach(*_progress(stage, position / len(scheduled)))
            if not enabled or not needed(module):
                continue
            for each in PassPipeline.parse_spec(UNIVERSE.all_passes, spec).passes:
                _apply(each, context, module)
                applied.append(str(each))
                if settings.verify:
                    _verify(module, each.name, verified)
        if stage == until:
            break
    return ",".join(applied)
