"""Loading Swift, SIL and MLIR."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ad_dialect.errors import CompileError
from silad.driver.forks import delaying_forks
from silad.driver.names import FunctionNames
from silad.driver.origin import Origin
from silad.driver.recipe import Recipe
from silad.driver.settings import Settings
from silad.driver.steps import Target
from silad.frontends.sources import PathLike, Source, read_source
from silad.function import Function

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp


class Module(Mapping[str, Function]):
    """The functions of an input, by name."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._names = FunctionNames(origin.source.name, origin.contents.symbols)
        self._functions: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            target = self._find(str(name))
            function = Function(Recipe(self._origin, target))
            self._functions[name] = self._functions.setdefault(target.symbol, function)
        return self._functions[name]

    @delaying_forks()
    def _find(self, name: str) -> Target:
        def find() -> Target:
            symbol = self._names.symbol(name)
            return Target(symbol, self._names.display(symbol))

        # Loading the demangler would double the time of a load from the cache.
        is_symbol = name in self._origin.contents.symbols
        return find() if is_symbol else self._origin.cached(("name", name), find)

    @delaying_forks()
    def __iter__(self) -> Iterator[str]:
        return iter(self._names.listed())

    @delaying_forks()
    def __len__(self) -> int:
        return len(self._names.listed())

    def __repr__(self) -> str:
        return f"<silad.Module {self._origin.source.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Module, (self._origin,)


def read_files(paths: Sequence[PathLike], *, prefer_script: bool = False) -> Source:
    sources = [read_source(path) for path in paths]
    if not sources:
        raise ValueError("no file to load")
    if all(source.language == "swift" for source in sources):
        from silad.frontends.swiftc import emit_sil

        return emit_sil(sources, prefer_script=prefer_script)
    if len(sources) > 1:
        other = next(source for source in sources if source.language != "swift")
        raise CompileError(f"{other.name}: error: only .swift files can be loaded together")
    return sources[0]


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
        return Module(Origin(read_files(source), settings))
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
    source = Source("<string>", text.removeprefix("\ufeff"), language)
    if language == "swift":
        from silad.frontends.swiftc import emit_sil_of_text

        source = emit_sil_of_text(source.text)
    return Module(Origin(source, settings))
