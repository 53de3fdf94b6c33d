"""Loading Swift, SIL and MLIR."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from silad.driver.catalog import Catalog
from silad.driver.forks import delaying_forks
from silad.driver.origin import Origin
from silad.frontends.sources import PathLike
from silad.frontends.table import source_of_files, source_of_text
from silad.function import Function
from silad.plans.settings import Settings

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


class Module(Mapping[str, Function]):
    """The functions of an input, by name."""

    __module__ = "silad"

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._catalog = Catalog(origin)
        self._functions: dict[str, Function] = {}
        self._rules_revision = origin.rules_revision

    def __getitem__(self, name: str) -> Function:
        if self._rules_revision != self._origin.rules_revision:
            self._rules_revision = self._origin.rules_revision
            self._functions = {}
        if name not in self._functions:
            recipe = self._catalog.recipe(str(name))
            # All the names of one function share its compiled code.
            function = self._functions.setdefault(recipe.target.symbol, Function(recipe))
            self._functions[name] = function
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._catalog.names())

    def __len__(self) -> int:
        return len(self._catalog.names())

    def __repr__(self) -> str:
        return f"<silad.Module {self._origin.source.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (self._origin,)


@delaying_forks()
def load(
    source: PathLike | Sequence[PathLike] | ModuleOp,
    *,
    fastmath: bool = False,
    order: str = "late",
    checkpoint: bool = False,
    threads: int = 1,
    check_bounds: bool = True,
) -> Module:
    """
    Reads a `.swift`, `.sil` or `.mlir` file, a list of `.swift` files, or an xDSL module.

    - `fastmath` lets the function's own arithmetic be reassociated.
    - `order="early"` differentiates raw SIL as the Swift compiler does, instead of the whole
      specialized program.
    - `checkpoint` runs outermost loops again in pieces, so that their tapes are short.
    - `threads` share the iterations of loops that are independent.
    - Without `check_bounds`, an index into a memref is trusted.
    """
    settings = Settings(fastmath, order, checkpoint, threads, check_bounds).with_environment()
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, list | tuple):
        return Module(Origin(source_of_files(source), settings))
    from xdsl.dialects.builtin import ModuleOp

    if not isinstance(cast(object, source), ModuleOp):
        raise TypeError(f"expected a path, a list of paths or an xDSL module, not {source!r}")
    return Module(Origin.of_module(cast(ModuleOp, source), settings))


@delaying_forks()
def loads(
    text: str,
    language: str,
    *,
    fastmath: bool = False,
    order: str = "late",
    checkpoint: bool = False,
    threads: int = 1,
    check_bounds: bool = True,
) -> Module:
    """Like `load`, for source text in "swift", "sil" or "mlir"."""
    settings = Settings(fastmath, order, checkpoint, threads, check_bounds).with_environment()
    if not isinstance(cast(object, text), str):
        raise TypeError(f"expected source text as a str, not {type(text).__name__}")
    return Module(Origin(source_of_text(text, language), settings))
