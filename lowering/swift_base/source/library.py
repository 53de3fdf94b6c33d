"""
The library's own functions, tables and declarations, as the user's toolchain has them.

A program that the model serves never asks for them. The first question changes what is known of
the library's types, so the lowering then starts again.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from xdsl.ir import Operation

from sil_dialect.declarations.parser import DeclarationParser
from sil_dialect.ops.symbols import FuncOp, VTableOp, WitnessTableOp
from sil_dialect.text.library_reader import LibraryReader
from sil_dialect.types.cursor import Cursor
from sil_dialect.typesystem.context import TypeContext
from silad.lowering.swift_base.source.library_failures import simplify_failures
from silad.lowering.swift_toolchain.splitting import PartKind

if TYPE_CHECKING:
    from silad.lowering.swift_toolchain.archive import Archive

_EntityT = TypeVar("_EntityT", bound=Operation)

LIBRARY_MODULES = frozenset(
    """
    Swift _Differentiation _StringProcessing __C Glibc Darwin Musl
    Dispatch Foundation FoundationEssentials
    """.split()
)


class StartAgain(Exception):
    """What has been lowered so far rests on types that have changed."""


class ToolchainLibrary:
    """Each part is read when it is first asked for."""

    def __init__(self, archive: Archive, context: TypeContext):
        self._archive = archive
        self._reader = LibraryReader(context)
        self._entities: dict[tuple[PartKind, str], list[Operation]] = {}
        self.functions: set[FuncOp] = set()

    def declarations(self, name: str) -> Sequence[Operation]:
        texts = self._archive.read(PartKind.DECLARATION, name)
        return [op for text in texts for op in DeclarationParser(Cursor(text)).declaration()]

    def _read(self, kind: PartKind, name: str, type: type[_EntityT]) -> list[_EntityT]:
        if (kind, name) not in self._entities:
            texts = self._archive.read(kind, name)
            self._entities[kind, name] = list(map(self._reader.read, texts))
        return [op for op in self._entities[kind, name] if isinstance(op, type)]

    def function(self, symbol: str) -> FuncOp | None:
        """With its body, or None if that is not serialized."""
        function = next(iter(self._read(PartKind.FUNCTION, symbol, FuncOp)), None)
        if function is not None and function not in self.functions:
            simplify_failures(function)
            self.functions.add(function)
        return function

    def witness_table(self, type: str, protocol: str) -> WitnessTableOp | None:
        tables = self._read(PartKind.WITNESS_TABLE, f"{type}: {protocol}", WitnessTableOp)
        return next(iter(tables), None)

    def vtable(self, class_name: str) -> VTableOp | None:
        return next(iter(self._read(PartKind.VTABLE, class_name, VTableOp)), None)


class LibraryAccess:
    """What one lowering knows and has decided about the toolchain's library."""

    def __init__(self, context: TypeContext):
        self._context = context
        self.lack: str | None = None
        """Why there is no library to be had, once that is known."""
        self.unmodelled: set[str] = set()
        """The families of views whose fields are the library's, although the model has its own."""

    @property
    def opened(self) -> ToolchainLibrary | None:
        library = self._context.index.library
        return library if isinstance(library, ToolchainLibrary) else None

    def require(self) -> ToolchainLibrary | None:
        """None without a toolchain."""
        if self.opened or self.lack:
            return self.opened
        from silad.lowering.swift_toolchain.archive import open_archive
        from silad.lowering.swift_toolchain.printing import NoToolchain

        try:
            self._context.use_library(ToolchainLibrary(open_archive(), self._context))
        except NoToolchain as error:
            self.lack = str(error)
            return None
        raise StartAgain

    def stop_modelling(self, family: str) -> None:
        """Returns only if there is no toolchain."""
        if self.require():
            self.unmodelled.add(family)
            raise StartAgain

    def owns(self, function: FuncOp) -> bool:
        return self.opened is not None and function in self.opened.functions

    @contextmanager
    def answering(self) -> Generator[None]:
        """Meanwhile a body that is read may ask for the declaration of a library type."""
        index = self._context.index
        earlier, index.want_library = index.want_library, self.require
        try:
            yield
        finally:
            index.want_library = earlier

    @property
    def lack_explained(self) -> str:
        return f"a Swift toolchain may have it, but {self.lack}" if self.lack else ""

    def explain(self, message: str) -> str:
        """Completes a message about something that the library may have."""
        return f"{message}: {self.lack_explained}" if self.lack else message
