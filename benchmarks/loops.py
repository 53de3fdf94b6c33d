"""
A subset of Python for writing a kernel once and giving every tool the same loops.

A kernel takes `int`, `float`, `Vector` and `Matrix` parameters and ends by returning a float. It
may use assignments, `for` over a `range`, `if`, arithmetic, comparisons, `zeros`, `shape` and the
functions below. Run as it is on complex arrays, it gives exact derivatives by the complex step.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable

import numpy as np

Vector = Matrix = np.ndarray
RANKS = {"Vector": 1, "Matrix": 2}

exp, log, tanh, sqrt, sin, cos = np.exp, np.log, np.tanh, np.sqrt, np.sin, np.cos


def zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, complex)


def definition(kernel: Callable) -> ast.FunctionDef:
    (function,) = ast.parse(textwrap.dedent(inspect.getsource(kernel))).body
    if ast.get_docstring(function):
        del function.body[0]
    return function


def parameters(function: ast.FunctionDef) -> dict[str, str]:
    return {parameter.arg: parameter.annotation.id for parameter in function.args.args}


def range_of(loop: ast.For) -> list[ast.expr]:
    """Start, stop and step."""
    bounds = loop.iter.args
    start = [ast.Constant(0)] if len(bounds) == 1 else []
    return [*start, *bounds, ast.Constant(1)][:3]


def indices_of(cell: ast.Subscript) -> list[ast.expr]:
    return cell.slice.elts if isinstance(cell.slice, ast.Tuple) else [cell.slice]
