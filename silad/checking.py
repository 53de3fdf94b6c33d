"""Checks derivatives against finite differences."""

from collections.abc import Sequence
from typing import Any

from silad.driver.differences import MODES, Tolerances, comparisons
from silad.function import Function
from silad.plans.steps import Choice


def check_grads(
    f: Function,
    args: Sequence[Any],
    order: int = 1,
    modes: Sequence[str] = MODES,
    atol: float | None = None,
    rtol: float | None = None,
    eps: float | None = None,
    *,
    argnums: Choice | None = None,
) -> None:
    """
    Raises `AssertionError` unless the derivatives of `f` up to `order` match finite differences.

    By default every argument that has a derivative is tried.
    """
    tolerances = Tolerances(atol, rtol, eps)
    found = comparisons(Function.recipe_of(f), tuple(args), argnums, order, modes, tolerances)
    if wrong := [str(comparison) for comparison in found if not comparison.agrees]:
        raise AssertionError("\n  ".join(["derivatives differ from finite differences:", *wrong]))
