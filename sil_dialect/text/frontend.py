"""`xdsl-opt file.sil`"""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from ad_dialect.diagnostics import compile_error, file_location
from sil_dialect.text.reader import read_sil


@dataclass(frozen=True)
class SILFrontend(Frontend):
    name = "sil"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        data = input.read()
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            where = file_location(input_name, error.object.count(b"\n", 0, error.start) + 1, 1)
            raise compile_error(where, "the file is not UTF-8") from None
        return read_sil(text, input_name, lazy=False)
