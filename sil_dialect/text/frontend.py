"""`xdsl-opt file.sil`"""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from ad_dialect.diagnostics import decoded
from sil_dialect.text.reader import read_sil


@dataclass(frozen=True)
class SILFrontend(Frontend):
    name = "sil"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        return read_sil(decoded(input.read(), input_name), input_name, lazy=False)
