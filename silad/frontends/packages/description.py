"""What to compile, without SwiftPM: modules with their sources, flags and dependencies."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, cast

from ad_dialect.errors import CompileError
from silad.frontends.sources import read_file


@dataclass(frozen=True)
class ModuleDescription:
    name: str
    sources: tuple[str, ...]

    flags: tuple[str, ...] = ()
    """For swiftc or clang, without those that name inputs and outputs."""

    dependencies: tuple[str, ...] = ()
    language: str = "swift"

    include: str | None = None
    """The folder of a C module's public headers."""

    module_map: str | None = None
    """That of a C module. Without one, the module is all the headers in `include`."""

    @property
    def is_executable(self) -> bool:
        is_script = any(os.path.basename(path) == "main.swift" for path in self.sources)
        return is_script or "-entry-point-function-name" in self.flags


@dataclass(frozen=True)
class Description:
    name: str
    """What diagnostics call it."""

    folder: str
    """That to which the paths in flags are relative."""

    modules: Sequence[ModuleDescription]

    roots: tuple[str, ...]
    """The modules that are asked for. The others are there because these import them."""

    def narrowed(self, target: str | None) -> "Description":
        """With only the roots, or else `target`, and what they need, dependencies first."""
        names = [module.name for module in self.modules]
        if target is not None and target not in names:
            listing = ", ".join(sorted(names))
            raise CompileError(
                f"{self.name}: error: no module is named '{target}'; there are {listing}"
            )
        roots = self.roots if target is None else (target,)
        return Description(self.name, self.folder, self.closure(roots), roots)

    def for_running(self) -> "Description":
        """Narrowed to its one executable, if it has any."""
        names = [m.name for m in self.modules if m.name in self.roots and m.is_executable]
        if len(names) > 1:
            listing = ", ".join(sorted(names))
            raise CompileError(f"{self.name}: error: choose an executable with --module: {listing}")
        return self.narrowed(names[0]) if names else self

    def closure(self, names: Iterable[str]) -> list[ModuleDescription]:
        """These modules and all that they depend on, dependencies first."""
        by_name = {module.name: module for module in self.modules}
        graph: dict[str, tuple[str, ...]] = {}
        pending = list(names)
        for name in pending:
            if name not in by_name:
                raise CompileError(f"{self.name}: error: the module '{name}' is not described")
            if name not in graph:
                graph[name] = by_name[name].dependencies
                pending += graph[name]
        try:
            return [by_name[name] for name in TopologicalSorter(graph).static_order()]
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise CompileError(f"{self.name}: error: modules import each other: {circle}") from None


def read_description(path: str) -> Description:
    """A JSON file, in which paths are relative to the file."""
    try:
        content = json.loads(read_file(path).text)
    except json.JSONDecodeError as error:
        raise CompileError(f"{path}:{error.lineno}:{error.colno}: error: {error.msg}") from None
    folder = os.path.dirname(os.path.abspath(path))
    try:
        entries = _field(content, "modules", [{}])
        modules = [_module(entry, folder) for entry in entries]
        names = tuple(module.name for module in modules)
        if len(set(names)) != len(names):
            raise ValueError("two modules have one name")
    except ValueError as error:
        raise CompileError(f"{path}:1:1: error: {error}") from None
    return Description(path, folder, modules, names)


def _module(entry: dict[str, Any], folder: str) -> ModuleDescription:
    if unknown := entry.keys() - ModuleDescription.__annotations__.keys():
        raise ValueError(f"a module has no '{min(unknown)}'")
    defaults: dict[str, Any] = {"flags": [], "dependencies": [], "language": "swift"}
    entry = defaults | entry
    name, language = _field(entry, "name", ""), _field(entry, "language", "")
    if not name.isidentifier():
        raise ValueError(f"'{name}' cannot be the name of a module")
    if language not in ("swift", "c"):
        raise ValueError(f'the language of \'{name}\' must be "swift" or "c"')

    def path(key: str) -> str | None:
        return os.path.join(folder, _field(entry, key, "")) if key in entry else None

    return ModuleDescription(
        name,
        tuple(os.path.join(folder, source) for source in _field(entry, "sources", [""])),
        tuple(_field(entry, "flags", [""])),
        tuple(_field(entry, "dependencies", [""])),
        language,
        path("include"),
        path("module_map"),
    )


def _field(entry: Any, key: str, like: Any) -> Any:
    """The value under a key, which must be of the same kind as `like`."""
    value: Any = cast(dict[str, Any], entry).get(key) if isinstance(entry, dict) else None
    if type(value) is not type(like):
        raise ValueError(f"expected '{key}' to be a {'string' if like == '' else 'list'}")
    if like and any(type(item) is not type(like[0]) for item in value):
        raise ValueError(f"expected '{key}' to list {'strings' if like == [''] else 'objects'}")
    return value
