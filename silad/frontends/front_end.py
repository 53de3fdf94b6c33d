"""What the driver asks of a front end."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from silad.frontends.sources import BuildOptions, Source, SourceFile, read_file

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from silad.entries.core import Core
    from silad.lowering.llvm.target.machine import Machine
    from silad.plans.settings import Settings
    from silad.plans.steps import Target


class FrontEnd(ABC):
    """
    An input goes three steps: from files or text to a `Source`, from that to a module, and from
    that to one function in core IR. A load from the cache takes the first step only, so the other
    two import xDSL when they are called.
    """

    language: ClassVar[str]
    """Its name in `silad.loads`."""

    suffixes: ClassVar[tuple[str, ...]]
    """Of its files, in lower case."""

    takes_several_files: ClassVar[bool] = False

    runs_swiftc: ClassVar[bool] = False

    has_modules: ClassVar[bool] = False

    columns_count_bytes: ClassVar[bool] = False
    """Whether a column in a diagnostic counts bytes of UTF-8, rather than characters."""

    def accepts(self, path: str) -> bool:
        return Path(path).suffix.lower() in self.suffixes

    def source_of_files(self, paths: Sequence[str], options: BuildOptions) -> Source:
        (path,) = paths
        file = read_file(path)
        return Source(file.name, file.text, self.language)

    def source_of_text(self, file: SourceFile, options: BuildOptions) -> Source:
        """For text that is not on disk."""
        return Source(file.name, file.text, self.language)

    def check_portability(self, path: str, machine: Machine) -> None:
        """Refuses a file whose `Source` holds for this machine, but not for that one."""
        return None

    @abstractmethod
    def read(self, context: Context, source: Source) -> ModuleOp: ...

    @abstractmethod
    def to_core(
        self, context: Context, module: ModuleOp, target: Target, settings: Settings
    ) -> Core:
        """The target's function, and all that it reaches, in a module of their own."""
