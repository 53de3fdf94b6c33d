"""Loading Swift, SIL and MLIR."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from silad.driver.catalog import Catalog
from silad.driver.forks import delaying_forks
from silad.driver.origin import Origin
from silad.frontends.sources import BuildOptions, PathLike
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


def _build_options(target: object, swiftc_args: object) -> BuildOptions:
    if not isinstance(target, str | None):
        raise TypeError(f"target must be the name of a module, not {target!r}")
    if isinstance(swiftc_args, list | tuple):
        words = cast(Sequence[object], swiftc_args)
        paths = [cast(PathLike, word) for word in words if isinstance(word, str | os.PathLike)]
        if len(paths) == len(words):
            return BuildOptions(target, tuple(os.fspath(path) for path in paths))
    raise TypeError(f"swiftc_args must be a list of strings, not {swiftc_args!r}")


@delaying_forks()
def load(
    source: PathLike | Sequence[PathLike] | ModuleOp,
    *,
    target: str | None = None,
    swiftc_args: Sequence[str] = (),
    fastmath: bool = False,
    order: str = "late",
    checkpoint: bool = False,
    threads: int = 1,
    check_bounds: bool = True,
) -> Module:
    """
    Reads a `.swift`, `.sil` or `.mlir` file, a list of `.swift` files, the folder of a Swift
    package, or an xDSL module.

    - `target` names the one module of a package to load, with its dependencies.
    - `swiftc_args` are passed to the Swift compiler.
    - `fastmath` lets the function's own arithmetic be reassociated.
    - `order="early"` differentiates raw SIL as the Swift compiler does, instead of the whole
      specialized program.
    - `checkpoint` runs loops and recursions again in parts, so that their tapes are short.
    - `threads` share the iterations of loops that are independent.
    - Without `check_bounds`, an index into a memref is trusted.
    """
    settings = Settings(fastmath, order, checkpoint, threads, check_bounds).with_environment()
    options = _build_options(target, swiftc_args)
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, list | tuple):
        return Module(Origin(source_of_files(source, options), settings))
    from xdsl.dialects.builtin import ModuleOp

    if not isinstance(cast(object, source), ModuleOp):
        raise TypeError(f"expected a path, a list of paths or an xDSL module, not {source!r}")
    if options != BuildOptions():
        raise ValueError("an xDSL module takes neither target nor swiftc_args")
    return Module(Origin.of_module(cast(ModuleOp, source), settings))


@delaying_forks()
def loads(
    text: str,
    language: str,
    *,
    swiftc_args: Sequence[str] = (),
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
    options = _build_options(None, swiftc_args)
    return Module(Origin(source_of_text(text, language, options), settings))
