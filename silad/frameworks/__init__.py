"""Compiled functions as operations of JAX and of PyTorch. Each is imported when it is asked for."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from silad.function import Function


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise ImportError(
            f"silad.to_{package} needs {package}: pip install 'xdsl-silad[{package}]'"
        )


def to_jax(f: Function, result_shapes: Any = None) -> Callable[..., Any]:
    """
    `f` as a function of JAX arrays, which works under `jit`, `grad`, `jvp` and `vmap`.

    JAX must know the shapes of the results when it traces. Where the types do not say them, `f` is
    run once to see, unless `result_shapes` has them: the results as `jax.ShapeDtypeStruct`s, or a
    function from the arguments to those.
    """
    recipe = Function.recipe_of(f).with_stored_tangents
    _require("jax")
    from silad.frameworks.jax_primitive import jax_function

    return jax_function(recipe, result_shapes)


def to_torch(f: Function) -> Callable[..., Any]:
    """`f` as a function of PyTorch tensors, which works under `torch.autograd` and `torch.func`."""
    recipe = Function.recipe_of(f).with_stored_tangents
    _require("torch")
    from silad.frameworks.torch_function import torch_function

    return torch_function(recipe)
