"""From the words of a command line to a function, its arguments and its varied parameters."""

import json
import os
import re
from argparse import Namespace
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from silad.driver.catalog import Catalog
from silad.driver.origin import Origin
from silad.driver.recipe import Recipe
from silad.frontends.sources import BuildOptions
from silad.frontends.table import front_end_for, source_of_files
from silad.lowering.abi.shapes import field_tangent
from silad.plans.settings import Settings
from silad.plans.steps import chosen_parameters


def split_files(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The input files, and the words after them."""
    # A function may have the name of a folder.
    more = takewhile(lambda word: front_end_for(word) and not os.path.isdir(word), words[1:])
    files = [words[0], *more]
    return files, list(words[len(files) :])


def settings_of(options: Namespace, vector_unit: tuple[int, int] | None) -> Settings:
    bits, registers = vector_unit or (None, None)
    return Settings(
        options.fastmath,
        options.order,
        options.checkpoint,
        options.threads,
        options.check_bounds,
        vector_bits=bits,
        vector_registers=registers,
    ).with_environment()


def open_catalog(
    files: Sequence[str],
    options: Namespace,
    *,
    prefer_script: bool = False,
    vector_unit: tuple[int, int] | None = None,
) -> Catalog:
    settings = settings_of(options, vector_unit)
    build = BuildOptions(options.module, tuple(options.swiftc_args), prefer_script)
    return Catalog(Origin(source_of_files(files, build), settings))


def list_functions(catalog: Catalog) -> str:
    return ", ".join(catalog.names()) or "it has none"


def named_function(options: Namespace) -> tuple[Recipe, list[str]]:
    """The function that follows the files, and the words after it."""
    files, rest = split_files(options.words)
    catalog = open_catalog(files, options)
    if not rest:
        raise ValueError(f"name a function after the file: {list_functions(catalog)}")
    return catalog.recipe(rest[0]), rest[1:]


def _argument(index: int, word: str) -> Any:
    try:
        if word.lower().endswith(".npy"):
            with open(word, "rb") as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        text = word
        if word.lower().endswith(".json"):
            text = Path(word).read_text("utf-8-sig")
        # People write .5 and 5. where JSON does not.
        if re.fullmatch(r"\s*[-+]?(\d+\.|\.\d+)\s*", text):
            return float(text)
        return json.loads(text)
    except (ValueError, EOFError, RecursionError, SyntaxError, TokenError) as error:
        reason = (
            f"argument {index}, {word.strip()[:60]!r}, is neither JSON nor a .npy file of numbers"
        )
        raise ValueError(f"{reason}: {error}") from None


def read_arguments(words: Sequence[str]) -> tuple[Any, ...]:
    return tuple(_argument(index, word) for index, word in enumerate(words))


def parameter_list(text: str) -> tuple[int | str, ...]:
    """Positions and names, between commas."""
    words = (word.strip() for word in text.split(","))
    return tuple(int(word) if re.fullmatch(r"-?[0-9]+", word) else word for word in words)


def varied_parameters(recipe: Recipe, wrt: str | None) -> tuple[int, ...]:
    if wrt is None:
        fields = recipe.signature.parameters
        varied = tuple(index for index, field in enumerate(fields) if field_tangent(field))
        # If none has a derivative, the compiler will say why the first has not.
        return varied or (0,)
    argnums = recipe.argnums(parameter_list(wrt))
    return chosen_parameters(argnums, len(recipe.signature.parameters), recipe.target.name)
