"""Reads single functions and tables of the standard library, whose types a module can then name."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Region

from ad_dialect.diagnostics import compile_error
from sil_dialect.declarations.entity import Entity
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.text.body_reader import BodyReader
from sil_dialect.text.definitions import DefinitionReader
from sil_dialect.text.items import Item, skim_printed
from sil_dialect.text.positions import Positions
from sil_dialect.types import NominalType, SwiftType
from sil_dialect.types.cursor import Cursor
from sil_dialect.types.parser import TypeParser
from sil_dialect.typesystem.context import TypeContext

_SWIFT = NominalType("Swift")


class LibraryReader:
    """What it reads has no position, as code that the compiler generates has none."""

    def __init__(self, types: TypeContext):
        self._types = types
        self._module = ModuleOp([])
        types.serve(self._module)

    def read(self, text: str) -> Entity:
        positions = Positions(text, "<library>", prefer_source=True)

        def body(
            owner: FuncOp, item: Item, span: tuple[int, int], names: Mapping[str, SwiftType]
        ) -> Region:
            parser = TypeParser(Cursor(text, *span, spans_lines=True), self._lookup, names)
            return BodyReader(parser, positions, owner, None).read()

        with positions.reporting():
            item = skim_printed(Cursor(text), text.partition(" ")[0])
            op = DefinitionReader(text, positions, self._module, body).read(item, self._lookup)
        op.location = positions.locate(0)
        self._module.body.block.add_op(op)
        return op

    def _lookup(
        self, parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]
    ) -> SwiftType:
        if parent is None and self._types.index.hides_from_library(name):
            message = f"the program's '{name}' has the name of a library type; rename it"
            raise compile_error(self._module, message)
        return self._types.lookup(parent or _SWIFT, name, arguments)
