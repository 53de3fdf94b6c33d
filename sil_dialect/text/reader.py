"""Reads a SIL file, as swiftc prints it or as people write it."""

import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Region
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from ad_dialect.diagnostics import check_each, compile_error
from ad_dialect.errors import CompileError
from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.parser import DeclarationParser
from sil_dialect.ops.control import CondFailOp
from sil_dialect.ops.literals import IntegerLiteralOp
from sil_dialect.ops.symbols import FuncOp, GlobalOp, StageOp
from sil_dialect.text.body_reader import BodyReader
from sil_dialect.text.definitions import DefinitionReader, type_names
from sil_dialect.text.items import Item, skim, skim_printed
from sil_dialect.text.lazy_definitions import LazyDefinitionReader
from sil_dialect.text.local_types import recover_declarations, settle_payloads
from sil_dialect.text.namesakes import STANDARD, Namesakes, indistinct
from sil_dialect.text.positions import SWIFT_POSITION, Positions
from sil_dialect.text.references import check_references
from sil_dialect.text.statements import without_block_comments
from sil_dialect.text.tangent_vectors import synthesize_tangent_vectors
from sil_dialect.types import INT1, NominalType, SwiftType
from sil_dialect.types.cursor import Cursor, SyntaxFault
from sil_dialect.types.parser import Lookup, TypeParser
from sil_dialect.typesystem.context import TypeContext

_KEYWORD = re.compile(r"sil(?:_\w+)?\b")
_SCOPE = re.compile(rf"sil_scope +\d+ *\{{ *{SWIFT_POSITION} +parent +@(?P<symbol>\S+)")


def read_sil(
    text: str, filename: str = "<input>", lazy: bool = True, source_positions: bool = False
) -> ModuleOp:
    """The module in a SIL file. Raises `CompileError`, as does `FuncOp.body` if `lazy`.

    With `source_positions`, ops are located in the Swift source alone where the SIL says where.
    The text is then taken to be swiftc's own, so if also `lazy`, a type is read when it is first
    asked for, and a declaration that cannot be read is an error only where it is used.
    """
    positions = Positions(text, filename, source_positions)
    with positions.reporting():
        text = text if source_positions else without_block_comments(text)
        reader = _ModuleReader(text, positions, is_lenient=lazy and source_positions)
        module = reader.read()
    if not lazy:
        reader.read_bodies()
        check_references(module)
    return module


class _ModuleReader:
    """Declarations are read first, since they say what the names in types mean."""

    def __init__(self, text: str, positions: Positions, is_lenient: bool):
        self._text = text
        self._is_lenient = is_lenient
        self._positions = positions
        self._module = ModuleOp([])
        self._module.location = positions.at(0)
        self._types = TypeContext.of(self._module)
        self._sources: dict[str, FileLineColLoc | None] = {}
        """Where each function stands in the Swift source."""
        self._symbols: dict[str, Entity] = {}
        self._declarations: dict[Entity, str] = {}
        self._unclear: dict[FuncOp, str] | None = None
        """While all bodies are read: each function whose types cannot be told apart, and why."""
        reader = LazyDefinitionReader if is_lenient else DefinitionReader
        self._definitions = reader(text, positions, self._module, self._body)
        self._found = self._scan()
        if not is_lenient:
            synthesize_tangent_vectors(self._types)
        items = [entry for entry in self._found if isinstance(entry, Item)]
        self._namesakes = Namesakes(text, items, self._declarations)
        self._local_declarations = recover_declarations(
            text, items, self._namesakes, self._entity, self._type_at
        )
        for op in self._local_declarations:
            self._types.declare(op)
        self._namesakes.find_alike(self._local_declarations)

    def read(self) -> ModuleOp:
        for entry in (*self._found, *self._local_declarations):
            op = self._entity(entry) if isinstance(entry, Item) else entry
            if op is not None and op.parent is None:
                self._module.body.block.add_op(op)
        settle_payloads(self._local_declarations, self._symbols)
        return self._module

    def read_bodies(self) -> None:
        """A function whose types are unclear traps, so that the rest of the file stays usable."""
        self._unclear = {}
        check_each((op for op in self._module.ops if isinstance(op, FuncOp)), self._load_body)
        for op, message in self._unclear.items():
            with self._blaming_names(op):
                op.verify()
            entry = op.body.blocks[0]
            trap_message = StringAttr(message)
            if not any(isinstance(o, CondFailOp) and o.message == trap_message for o in entry.ops):
                true = IntegerLiteralOp(type=INT1, value=IntAttr(-1))
                trap = CondFailOp(true.result, message=trap_message)
                true.location = trap.location = op.location
                Rewriter.insert_op((true, trap), InsertPoint.at_start(entry))

    def _load_body(self, op: FuncOp) -> None:
        with self._blaming_names(op):
            op.load_body()

    @contextmanager
    def _blaming_names(self, op: FuncOp) -> Generator[None]:
        try:
            yield
        except (CompileError, DiagnosticException):
            if self._unclear and op in self._unclear:
                raise compile_error(op, self._unclear[op]) from None
            raise

    def _scan(self) -> list[Item | Entity]:
        cursor = Cursor(self._text, spans_lines=not self._is_lenient)
        skim_item = skim_printed if self._is_lenient else skim
        declarations = DeclarationParser(cursor, self._positions.locate, self._is_lenient)
        found: list[Item | Entity] = []
        while cursor.next_line():
            if keyword := cursor.peek(_KEYWORD):
                found.append(skim_item(cursor, keyword[0]))
                cursor.accept(";")
                continue
            start = cursor.offset
            for op in declarations.declaration():
                self._types.declare(op)
                self._declarations[op] = self._text[start : cursor.offset]
                found.append(op)
            cursor.accept(";")
        return found

    def _lookup(self, item: Item) -> Lookup:
        renaming, lookup = self._namesakes.renaming(item), self._types.lookup_type
        if not renaming:
            return lookup

        def renamed(
            parent: SwiftType | None, name: str, arguments: tuple[SwiftType, ...]
        ) -> SwiftType:
            meant = name if parent else renaming.get(name) or name
            if meant == STANDARD + name:
                return lookup(NominalType("Swift"), name, arguments)
            return lookup(parent, meant, arguments)

        return renamed

    def _type_at(self, item: Item, offset: int) -> SwiftType:
        lookup = self._lookup(item)
        header = self._definitions.read(item, lookup) if offset > item.header_end else None
        names = type_names(header) if isinstance(header, FuncOp) else {}
        try:
            return TypeParser(Cursor(self._text, offset, item.end), lookup, names).sil_type()
        except (SyntaxFault, VerifyException) as error:
            if self._is_lenient:
                # Nothing declares this type, so what holds it is refused where it is used.
                return NominalType("Unreadable")
            raise SyntaxFault(offset, str(error)) from None

    def _entity(self, item: Item) -> Entity | None:
        if item.keyword == "sil_scope":
            if scope := _SCOPE.match(self._text, item.start, item.end):
                self._sources.setdefault(scope["symbol"], self._positions.source(scope))
            return None
        if item.keyword in ("sil_default_override_table", "sil_coverage_map"):
            return None
        try:
            op = self._definitions.read(item, self._lookup(item))
        except SyntaxFault:
            # A type whose name cannot be read can have no values.
            if self._is_lenient and item.keyword in ("sil_witness_table", "sil_vtable"):
                return None
            raise
        if isinstance(op, StageOp):
            op.location = self._positions.with_swift_files(item.start, self._text)
            return op
        source = self._sources.get(op.sym_name.data) if isinstance(op, FuncOp) else None
        op.location = self._positions.locate(item.start, source)
        return self._unique(op, item)

    def _unique(self, op: Entity, item: Item) -> Entity:
        """A function may be declared before it is defined."""
        if isinstance(op, FuncOp | GlobalOp):
            earlier = self._symbols.get(name := op.sym_name.data)
            if earlier and not (isinstance(earlier, FuncOp) and earlier.is_declaration):
                raise SyntaxFault(item.start, f"@{name} is defined twice")
            if isinstance(earlier, FuncOp) and not self._may_replace(op, earlier):
                raise SyntaxFault(item.start, f"@{name} was declared with another type")
            if earlier:
                earlier.detach()
            self._symbols[name] = op
        return op

    def _may_replace(self, op: FuncOp | GlobalOp, earlier: FuncOp) -> bool:
        if self._is_lenient:
            return True
        return isinstance(op, FuncOp) and self._types.agree(op.function_type, earlier.function_type)

    def _body(
        self, owner: FuncOp, item: Item, span: tuple[int, int], names: Mapping[str, SwiftType]
    ) -> Region:
        if unclear := self._namesakes.unclear_name(item, names):
            if self._unclear is None:
                raise compile_error(owner, indistinct(unclear))
            self._unclear[owner] = indistinct(unclear)
        source = self._sources.get(owner.sym_name.data)
        parser = TypeParser(Cursor(self._text, *span, spans_lines=True), self._lookup(item), names)
        return BodyReader(parser, self._positions, owner, source).read()
