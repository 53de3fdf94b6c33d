"""The commands that run compiled code: `run`, `grad` and `check`."""

import json
import math
import signal
import threading
from argparse import Namespace
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any, cast

import numpy as np

from ad_dialect.errors import ExitError
from silad.cli.inputs import (
    list_functions,
    named_function,
    open_catalog,
    read_arguments,
    split_files,
    varied_parameters,
)
from silad.cli.matrices import check_mode, labelled_blocks, matrix_recipe
from silad.driver.reporting import printable
from silad.driver.trees import map_tree
from silad.lowering.native.jit.context import set_command_line
from silad.plans.steps import Gradient


def _plain(value: Any, strict: bool) -> Any:
    """`strict` JSON has no NaN or infinity, so those become strings."""

    def leaf(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return _plain(cast(Any, item).tolist(), strict)
        if isinstance(item, complex):
            return _plain([item.real, item.imag], strict)
        is_special = isinstance(item, float) and not math.isfinite(item)
        return json.dumps(item) if strict and is_special else item

    return map_tree(leaf, value)


def as_json(value: Any, strict: bool = True) -> str:
    return json.dumps(_plain(value, strict))


@contextmanager
def _stopped_by_a_closed_pipe() -> Generator[None]:
    """
    Compiled code ignores a failed write, so it might print without end. But it does run Python's
    signal handlers, and one for SIGPIPE stops it.
    """

    def stop(*_: object) -> None:
        raise BrokenPipeError

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGPIPE, stop)
            restore.callback(signal.signal, signal.SIGPIPE, previous)
        yield


def run(options: Namespace) -> int:
    # If only files come before `--`, what follows is the command line of top-level code.
    leading = options.words[: len(options.words) - len(options.trailing)]
    is_script = bool(leading) and not split_files(leading)[1]
    files, rest = split_files(leading if is_script else options.words)
    set_command_line([files[0], *(options.trailing if is_script else ())])
    catalog = open_catalog(files, options, prefer_script=not rest)
    try:
        recipe = catalog.recipe(rest[0] if rest else "main")
    except KeyError:
        if rest:
            raise
        problem = f"there is no top-level code; name a function: {list_functions(catalog)}"
        raise ValueError(f"{files[0]}: error: {problem}") from None
    arguments = read_arguments(rest[1:])
    try:
        with _stopped_by_a_closed_pipe():
            value = recipe.call(*arguments)
    except ExitError as exit:
        return exit.status % 256
    if options.json:
        print(as_json({"value": value}))
    elif not (isinstance(value, tuple) and value == ()):
        print(as_json(value, strict=False))
    return 0


def _matrix(options: Namespace, kind: str) -> int:
    recipe, words = named_function(options)
    wrt = varied_parameters(recipe, options.wrt)
    matrix = matrix_recipe(recipe, wrt, kind, options.mode)
    value = matrix.call(*read_arguments(words))
    if options.json:
        print(as_json({"wrt": wrt, kind: value}))
        return 0
    for label, block in labelled_blocks(matrix, value):
        print(f"{printable(label)} = {as_json(block, strict=False)}")
    return 0


def grad(options: Namespace) -> int:
    kind = "jacobian" if options.jacobian else "hessian" if options.hessian else "grad"
    check_mode(kind, options.mode)
    if kind != "grad":
        return _matrix(options, kind)
    recipe, words = named_function(options)
    wrt = varied_parameters(recipe, options.wrt)
    value, gradient = recipe.derive(Gradient(wrt, with_value=True)).call(*read_arguments(words))
    if options.json:
        print(as_json({"value": value, "wrt": wrt, "gradient": gradient}))
        return 0
    print(f"value = {as_json(value, strict=False)}")
    for index, part in zip(wrt, gradient):
        name = printable(recipe.signature.parameters[index].name or f"arg{index}")
        print(f"d/d{name} = {as_json(part, strict=False)}")
    return 0


def check(options: Namespace) -> int:
    from silad.driver.differences import MODES, Tolerances, comparisons

    recipe, words = named_function(options)
    wrt = varied_parameters(recipe, options.wrt)
    order = 2 if options.hessian else 1
    found = list(comparisons(recipe, read_arguments(words), wrt, order, MODES, Tolerances()))
    agrees = all(comparison.agrees for comparison in found)
    if options.json:
        print(as_json({"agrees": agrees, "comparisons": [*map(asdict, found)]}))
    else:
        for comparison in found:
            verdict = "ok" if comparison.agrees else "DIFFERS"
            print(printable(f"{verdict:8}{comparison}"))
    return 0 if agrees else 1
