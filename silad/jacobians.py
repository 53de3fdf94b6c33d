"""Whole Jacobians and Hessians, and functions of a batch. Each is one compiled call."""

from collections.abc import Sequence

from silad.function import Function
from silad.plans.steps import Batch, Choice, Jacobian, checked_axes


def jacfwd(f: Function, argnums: Choice = 0) -> Function:
    """The function that gives the Jacobian of `f` in forward mode. The result's axes come first."""
    recipe = Function.recipe_of(f)
    return Function(recipe.derive(Jacobian(recipe.argnums(argnums), forward=True)))


def jacrev(f: Function, argnums: Choice = 0) -> Function:
    """The function that gives the Jacobian of `f` in reverse mode, from one run of `f`."""
    recipe = Function.recipe_of(f)
    return Function(recipe.derive(Jacobian(recipe.argnums(argnums), forward=False)))


def hessian(f: Function, argnums: Choice = 0) -> Function:
    """`jacfwd(jacrev(f))`."""
    return jacfwd(jacrev(f, argnums), argnums)


def vmap(f: Function, in_axes: int | None | Sequence[int | None] = 0) -> Function:
    """
    The function that gives the results of `f` for each item of a batch, along a new first axis.

    `in_axes` says along which axis of each argument the items lie: one for all, or a tuple with one
    for each. `None` marks an argument that all items share.
    """
    return Function(Function.recipe_of(f).derive(Batch(checked_axes(in_axes))))
