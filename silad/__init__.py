"""
Gradients of Swift and MLIR functions, compiled to machine code.

>>> f = silad.load("model.swift")["loss"]
>>> value, gradient = silad.value_and_grad(f)(weights)

Names load on first use: `xdsl-opt` imports this package each time it starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from silad.driver.forks import delaying_forks
from silad.driver.version import VERSION

if TYPE_CHECKING:
    from ad_dialect.errors import (
        ArgnumsError,
        CompileError,
        ExitError,
        FunctionNameError,
        NotDifferentiableError,
        SiladError,
        TrapError,
    )
    from silad.checking import check_grads
    from silad.derivatives import grad, hvp, jvp, value_and_grad, vjp
    from silad.frameworks import to_jax, to_torch
    from silad.function import Function
    from silad.jacobians import hessian, jacfwd, jacrev, vmap
    from silad.module import Module, load, loads

__version__ = VERSION

__all__ = [
    "ArgnumsError",
    "CompileError",
    "ExitError",
    "Function",
    "FunctionNameError",
    "Module",
    "NotDifferentiableError",
    "SiladError",
    "TrapError",
    "check_grads",
    "grad",
    "hessian",
    "hvp",
    "jacfwd",
    "jacrev",
    "jvp",
    "load",
    "loads",
    "to_jax",
    "to_torch",
    "value_and_grad",
    "vjp",
    "vmap",
]

_HOMES = {
    "ad_dialect.errors": (
        "ArgnumsError",
        "CompileError",
        "ExitError",
        "FunctionNameError",
        "NotDifferentiableError",
        "SiladError",
        "TrapError",
    ),
    "silad.checking": ("check_grads",),
    "silad.derivatives": ("grad", "hvp", "jvp", "value_and_grad", "vjp"),
    "silad.frameworks": ("to_jax", "to_torch"),
    "silad.function": ("Function",),
    "silad.jacobians": ("hessian", "jacfwd", "jacrev", "vmap"),
    "silad.module": ("Module", "load", "loads"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            with delaying_forks():
                return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'silad' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
