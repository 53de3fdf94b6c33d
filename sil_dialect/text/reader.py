"""Reads the text that `swiftc -emit-silgen` prints."""

import re
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Region
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from ad_dialect.diagnostics import compile_error
from ad_dialect.errors import CompileError
from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.parser import DeclarationParser
from sil_dialect.ops.control import CondFailOp
from sil_dialect.ops.literals import IntegerLiteralOp
from sil_dialect.ops.symbols import (
    LINKAGES,
    AssociatedTypeEntryOp,
    ConformanceEntryOp,
    DefaultWitnessTableOp,
    DeinitOp,
    DifferentiabilityWitnessOp,
    FuncOp,
    GlobalOp,
    MethodEntryOp,
    PropertyOp,
    StageOp,
    VTableOp,
    WitnessTableOp,
)
from sil_dialect.syntax.directives import read_indices
from sil_dialect.text.body_reader import BodyReader
from sil_dialect.text.items import Item, skim
from sil_dialect.text.local_types import recover_declarations
from sil_dialect.text.namesakes import STANDARD, Namesakes, indistinct
from sil_dialect.text.positions import SWIFT_POSITION, Positions
from sil_dialect.text.tokens import Tokens
from sil_dialect.types import INT1, SELF, NominalType, SwiftType
from sil_dialect.types.attribute_parser import bracketed_words, parse_member
from sil_dialect.types.attributes import Words
from sil_dialect.types.cursor import Cursor, SyntaxFault
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.parser import Lookup, TypeParser
from sil_dialect.typesystem.context import TypeContext

_KEYWORD = re.compile(r"sil(?:_\w+)?\b")
_SCOPE = re.compile(rf"sil_scope +\d+ *\{{ *{SWIFT_POSITION} +parent +@(?P<symbol>\S+)")
_LINKAGE = re.compile(rf"(?:{'|'.join(sorted(LINKAGES))})\b(?![.<:])")
_EFFECT = re.compile(r"\[(?:%\d+|global) *:[^\n]*")
_FLAG = re.compile(r"\[ *(\w+) *\](?! *:)")
_CONFORMANCE = re.compile(r"(?:base_protocol|associated_\w+|\w*conformance|no_default)\b")
_TARGET = re.compile(r"nil\b|@\S+[ \t\r]*(?:\[|//|\n|$)")
_WITNESS_KINDS = ("reverse", "forward", "linear", "normal")


def read_sil(
    text: str, filename: str = "<input>", lazy: bool = True, source_positions: bool = False
) -> ModuleOp:
    """The module in a SIL file. Raises `CompileError`, as does `FuncOp.body` if `lazy`.

    With `source_positions`, ops are located in the Swift source alone where the SIL says where.
    """
    positions = Positions(text, filename, source_positions)
    with positions.reporting():
        reader = _Reader(text, positions)
        module = reader.read()
    if not lazy:
        reader.read_bodies()
    return module


class _Reader:
    """Declarations are read first, since they say what the names in types mean."""

    def __init__(self, text: str, positions: Positions):
        self._text = text
        self._positions = positions
        self._module = ModuleOp([])
        self._module.location = positions.at(0)
        self._types = TypeContext.of(self._module)
        self._sources: dict[str, FileLineColLoc | None] = {}
        self._symbols: dict[str, Entity] = {}
        self._declarations: dict[Entity, str] = {}
        self._unclear: dict[FuncOp, str] | None = None
        self._found = self._scan()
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
        return self._module

    def read_bodies(self) -> None:
        """A function whose types are unclear traps, so that the rest of the file stays usable."""
        self._unclear = {}
        for op in self._module.ops:
            if isinstance(op, FuncOp):
                with self._blaming_names(op):
                    op.load_body()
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

    @contextmanager
    def _blaming_names(self, op: FuncOp) -> Generator[None]:
        try:
            yield
        except (CompileError, DiagnosticException):
            if self._unclear and op in self._unclear:
                raise compile_error(op, self._unclear[op]) from None
            raise

    def _scan(self) -> list[Item | Entity]:
        cursor = Cursor(self._text)
        declarations = DeclarationParser(cursor, self._positions.locate)
        found: list[Item | Entity] = []
        while cursor.next_line():
            if keyword := cursor.peek(_KEYWORD):
                found.append(skim(cursor, keyword[0]))
                continue
            start = cursor.offset
            for op in declarations.declaration():
                self._types.declare(op)
                self._declarations[op] = self._text[start : cursor.offset]
                found.append(op)
            cursor.accept(";")
        return found

    def _lookup(self, item: Item) -> Lookup:
        renaming, lookup = self._namesakes.renaming(item), self._types.lookup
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
        try:
            return TypeParser(Cursor(self._text, offset, item.end), self._lookup(item)).sil_type()
        except VerifyException as error:
            raise SyntaxFault(offset, str(error)) from None

    def _entity(self, item: Item) -> Entity | None:
        if item.keyword == "sil_scope":
            if scope := _SCOPE.match(self._text, item.start, item.header_end):
                self._sources.setdefault(scope["symbol"], self._positions.source(scope))
            return None
        readers: dict[str, Callable[[TypeParser, Item], Entity]] = {
            "sil": self._function,
            "sil_global": self._global,
            "sil_differentiability_witness": self._differentiability_witness,
            "sil_vtable": self._vtable,
            "sil_witness_table": self._witness_table,
            "sil_default_witness_table": self._default_witness_table,
            "sil_moveonlydeinit": self._deinit,
            "sil_stage": lambda parser, _: StageOp(stage=parser.cursor.name("a stage")),
            "sil_property": lambda parser, _: PropertyOp(text=parser.cursor.balanced()),
        }
        if item.keyword in ("sil_default_override_table", "sil_coverage_map"):
            return None
        cursor = Cursor(self._text, item.start + len(item.keyword), item.header_end)
        read = readers.get(item.keyword) or cursor.fail(
            f"unknown keyword '{item.keyword}'", item.start
        )
        try:
            op = read(TypeParser(cursor, self._lookup(item)), item)
        except VerifyException as error:
            raise SyntaxFault(item.start, str(error)) from None
        if item.body is None and cursor.accept("{"):
            cursor.expect("}")
        cursor.end_line()
        source = self._sources.get(op.sym_name.data) if isinstance(op, FuncOp) else None
        op.location = self._positions.locate(item.start, source)
        return self._unique(op, item)

    def _unique(self, op: Entity, item: Item) -> Entity:
        """A function may be declared before it is defined."""
        if isinstance(op, FuncOp | GlobalOp):
            earlier = self._symbols.get(name := op.sym_name.data)
            if earlier and not (isinstance(earlier, FuncOp) and earlier.is_declaration):
                raise SyntaxFault(item.start, f"@{name} is defined twice")
            if earlier:
                earlier.detach()
            self._symbols[name] = op
        return op

    def _function(self, parser: TypeParser, item: Item) -> FuncOp:
        cursor = parser.cursor
        linkage = _linkage(cursor, "public" if item.body else "public_external")
        flags, symbol = bracketed_words(cursor), cursor.symbol()
        cursor.expect(":")
        start, type = cursor.skip(), parser.sil_type()
        if not isinstance(type, FunctionType):
            cursor.fail("expected a SIL function type, such as $@convention(thin) () -> ()", start)
        names = dict(
            zip(parser.outermost_names, type.signature.parameters if type.signature else ())
        )
        op = FuncOp(
            sym_name=symbol,
            linkage=linkage,
            function_type=type,
            flags=flags,
            generic_names=_sugar(names),
        )
        if item.body:
            body = Cursor(self._text, *item.body)
            while body.next_line() and body.match(_EFFECT):
                pass
            if body.offset < body.end or body.text.find("[", *item.body) < 0:
                op.defer_body(lambda: self._body(op, item, (body.offset, body.end), names))
        return op

    def _body(
        self, owner: FuncOp, item: Item, span: tuple[int, int], names: Mapping[str, SwiftType]
    ) -> Region:
        if unclear := self._namesakes.unclear_name(item, names):
            if self._unclear is None:
                raise compile_error(owner, indistinct(unclear))
            self._unclear[owner] = indistinct(unclear)
        source = self._sources.get(owner.sym_name.data)
        parser = TypeParser(Cursor(self._text, *span), self._lookup(item), names)
        return BodyReader(parser, self._positions, owner, source).read()

    def _global(self, parser: TypeParser, item: Item) -> GlobalOp:
        cursor = parser.cursor
        linkage, flags, symbol = _linkage(cursor), bracketed_words(cursor), cursor.symbol()
        cursor.expect(":")
        type, initializer = parser.sil_type(), None
        if item.body:
            cursor.expect("=")
            inner = TypeParser(Cursor(self._text, *item.body), parser.lookup)
            initializer = BodyReader(inner, self._positions, self._module, None).read()
        return GlobalOp(
            sym_name=symbol, linkage=linkage, type=type, flags=flags, region=initializer
        )

    def _lines(
        self, parser: TypeParser, item: Item, read: Callable[[TypeParser], Entity | None]
    ) -> Region:
        """What `read` makes of each line between the braces."""
        block = Block()
        cursor = Cursor(self._text, *(item.body or (0, 0)))
        inner = TypeParser(cursor, parser.lookup, parser.names)
        while cursor.next_line():
            start = cursor.offset
            if entry := read(inner):
                entry.location = self._positions.locate(start)
                block.add_op(entry)
            cursor.end_line()
        return Region(block)

    def _differentiability_witness(self, parser: TypeParser, item: Item) -> Entity:
        cursor = parser.cursor
        defined = item.body is not None or self._text.endswith("}", 0, item.header_end)
        linkage = _linkage(cursor, "public" if defined else "public_external")
        flags = _simple_flags(cursor)
        kind = next((flag for flag in flags if flag in _WITNESS_KINDS), "reverse")
        tokens = Tokens(TypeParser(cursor, parser.lookup), self._types)
        parameters, results = read_indices(tokens, "parameters"), read_indices(tokens, "results")
        signature, original = tokens.signature(), cursor.symbol()
        cursor.expect(":")
        parser.sil_type()
        derivatives: dict[str, SymbolRefAttr] = {}

        def derivative(line: TypeParser) -> None:
            start, role = line.cursor.skip(), line.cursor.name("'jvp' or 'vjp'")
            if role not in ("jvp", "vjp"):
                line.cursor.fail("expected 'jvp' or 'vjp'", start)
            line.cursor.expect(":")
            derivatives[role] = SymbolRefAttr(line.cursor.symbol())
            line.cursor.expect(":")
            line.sil_type()

        self._lines(parser, item, derivative)
        return DifferentiabilityWitnessOp(
            original=SymbolRefAttr(original),
            linkage=linkage,
            kind=kind,
            parameter_indices=parameters,
            result_indices=results,
            signature=signature,
            jvp=derivatives.get("jvp"),
            vjp=derivatives.get("vjp"),
            flags=[flag for flag in flags if flag != kind] + ["declaration"] * (not defined),
        )

    def _vtable(self, parser: TypeParser, item: Item) -> Entity:
        flags = _simple_flags(parser.cursor)
        parser.cursor.accept("$")
        return VTableOp(
            class_name=_path(parser), flags=flags, region=self._lines(parser, item, _entry)
        )

    def _witness_table(self, parser: TypeParser, item: Item) -> Entity:
        cursor = parser.cursor
        linkage, flags = _linkage(cursor), _simple_flags(cursor)
        signature, type = parser.signature(), parser.type()
        cursor.expect(":")
        protocol = _path(parser)
        cursor.expect("module")
        return WitnessTableOp(
            linkage=linkage,
            type=type,
            protocol=protocol,
            module=cursor.name(),
            signature=signature,
            generic_names=_sugar(parser.names) if signature else None,
            flags=flags,
            region=self._lines(parser, item, _entry),
        )

    def _default_witness_table(self, parser: TypeParser, item: Item) -> Entity:
        linkage, protocol = _linkage(parser.cursor), _path(parser)
        parser.names = {"Self": SELF}
        return DefaultWitnessTableOp(
            linkage=linkage, protocol=protocol, region=self._lines(parser, item, _entry)
        )

    def _deinit(self, parser: TypeParser, item: Item) -> Entity:
        flags, name = _simple_flags(parser.cursor), _path(parser)
        body = Cursor(self._text, *(item.body or (item.header_end, item.header_end)))
        body.next_line()
        return DeinitOp(type_name=name, function=SymbolRefAttr(body.symbol()), flags=flags)


def _linkage(cursor: Cursor, default: str = "public") -> str:
    return found[0] if (found := cursor.match(_LINKAGE)) else default


def _simple_flags(cursor: Cursor) -> list[str]:
    flags: list[str] = []
    while found := cursor.match(_FLAG):
        flags.append(found[1])
    return flags


def _sugar(names: Mapping[str, SwiftType]) -> Words | None:
    """The names of generic parameters, unless all are of the form `τ_0_0`."""
    return Words(tuple(names)) if any(name != p.spelling for name, p in names.items()) else None


def _path(parser: TypeParser) -> str:
    start, type = parser.cursor.skip(), parser.type()
    return (
        type.path if isinstance(type, NominalType) else parser.cursor.fail("expected a name", start)
    )


def _entry(parser: TypeParser) -> Entity:
    """A line of a vtable or witness table."""
    cursor = parser.cursor
    if cursor.accept("associated_type"):
        identifier = cursor.name()
        cursor.expect(":")
        return AssociatedTypeEntryOp(identifier=identifier, type=parser.type())
    if not (cursor.accept("method") or cursor.at("#")):
        if not cursor.peek(_CONFORMANCE):
            cursor.fail("expected an entry of a table")
        return ConformanceEntryOp(text=cursor.balanced())
    member, formal_type = parse_member(parser), None
    cursor.expect(":")
    if not cursor.peek(_TARGET):
        formal_type = parser.type()
        cursor.expect(":")
    function = None if cursor.accept("nil") else SymbolRefAttr(cursor.symbol())
    return MethodEntryOp(
        member=member, formal_type=formal_type, function=function, flags=_simple_flags(cursor)
    )
