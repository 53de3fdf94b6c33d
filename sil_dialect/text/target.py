"""`xdsl-opt -t sil`"""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from sil_dialect.text.module_printer import print_sil


@dataclass(frozen=True)
class SILTarget(Target):
    name = "sil"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(print_sil(module))
