"""The grammar of what starts with a `sil` keyword: functions, globals, witnesses and tables."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Block, Region
from xdsl.utils.exceptions import VerifyException

from sil_dialect.declarations.entity import Entity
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
from sil_dialect.text.items import Item
from sil_dialect.text.positions import Positions
from sil_dialect.text.tokens import Tokens
from sil_dialect.types import SELF, NominalType, SwiftType
from sil_dialect.types.attribute_parser import bracketed_words, parse_member
from sil_dialect.types.attributes import Words
from sil_dialect.types.cursor import Cursor, SyntaxFault, single_spaced
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.parser import Lookup, TypeParser, protocols_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import SHADOWING

_LINKAGE = re.compile(rf"(?:{'|'.join(sorted(LINKAGES))})\b(?![.<:])")
_EFFECT = re.compile(r"\[((?:%\d+|global)\s*:[^\]]*)\]")
_FLAG = re.compile(r"\[\s*(\w+)\s*\](?! *:)")
_CONFORMANCE = re.compile(r"(?:base_protocol|associated_\w+|\w*conformance|no_default)\b")
_TARGET = re.compile(r"nil\b|@\S+[ \t\r]*(?:[\[#\n]|//|method\b|$)")
_WITNESS_KINDS = ("reverse", "forward", "linear", "normal")

ReadBody = Callable[[FuncOp, Item, tuple[int, int], Mapping[str, SwiftType]], Region]
"""Reads a function's body from a span of the text, given the names of its generic parameters."""


class DefinitionReader:
    def __init__(self, text: str, positions: Positions, module: ModuleOp, read_body: ReadBody):
        self._text = text
        self._positions = positions
        self._module = module
        self._types = TypeContext.of(module)
        self._read_body = read_body

    def read(self, item: Item, lookup: Lookup) -> Entity:
        readers: dict[str, Callable[[TypeParser, Item], Entity]] = {
            "sil": self._function,
            "sil_global": self._global,
            "sil_differentiability_witness": self._differentiability_witness,
            "sil_vtable": self._vtable,
            "sil_witness_table": self._witness_table,
            "sil_default_witness_table": self._default_witness_table,
            "sil_moveonlydeinit": self._deinit,
            "sil_stage": lambda parser, _: StageOp(stage=parser.cursor.name("a stage")),
            "sil_property": lambda parser, _: PropertyOp(text=parser.cursor.on_one_line()),
        }
        start = item.start + len(item.keyword)
        cursor = Cursor(self._text, start, item.header_end, spans_lines=True)
        if item.keyword not in readers:
            cursor.fail(f"unknown keyword '{item.keyword}'", item.start)
        try:
            op = readers[item.keyword](TypeParser(cursor, lookup), item)
        except VerifyException as error:
            raise SyntaxFault(item.start, str(error)) from None
        cursor.end_line()
        return op

    def _function(self, parser: TypeParser, item: Item) -> FuncOp:
        cursor = parser.cursor
        linkage = read_linkage(cursor, "public" if item.body else "public_external")
        flags, symbol = bracketed_words(cursor), cursor.symbol()
        cursor.expect(":")
        start, type = cursor.skip(), parser.sil_type()
        if not isinstance(type, FunctionType):
            cursor.fail("expected a SIL function type, such as $@convention(thin) () -> ()", start)
        if type.is_thick:
            # A function needs no context, so its convention may be left out.
            type = replace(type, representation="thin")
        parameters = type.signature.parameters if type.signature else ()
        names = dict(zip(parser.outermost_names, parameters))
        op = FuncOp(
            sym_name=symbol,
            linkage=linkage,
            function_type=type,
            flags=flags,
            generic_names=_sugar(names),
        )
        if item.body:
            body = Cursor(self._text, *item.body)
            effects: list[str] = []
            while body.next_line() and (effect := body.match(_EFFECT)):
                effects.append(single_spaced(effect[1]))
            # A declaration may have braces too, for its effects.
            if body.offset < body.end:
                op.effects = Words(tuple(effects)) if effects else None
                op.defer_body(lambda: self._read_body(op, item, (body.offset, body.end), names))
        return op

    def _global(self, parser: TypeParser, item: Item) -> GlobalOp:
        cursor = parser.cursor
        linkage, flags, symbol = read_linkage(cursor), bracketed_words(cursor), cursor.symbol()
        cursor.expect(":")
        type, initializer = parser.sil_type(), None
        if item.body:
            cursor.expect("=")
            inner = TypeParser(Cursor(self._text, *item.body, spans_lines=True), parser.lookup)
            initializer = BodyReader(inner, self._positions, self._module, None).read()
        return GlobalOp(
            sym_name=symbol, linkage=linkage, type=type, flags=flags, region=initializer
        )

    def _lines(
        self, parser: TypeParser, item: Item, read: Callable[[TypeParser], Entity | None]
    ) -> Region:
        """What `read` makes of each entry between the braces."""
        block = Block()
        cursor = Cursor(self._text, *(item.body or (0, 0)), spans_lines=True)
        inner = TypeParser(cursor, parser.lookup, parser.names)
        while cursor.next_line():
            start = cursor.offset
            if entry := read(inner):
                entry.location = self._positions.locate(start)
                block.add_op(entry)
        return Region(block)

    def _differentiability_witness(self, parser: TypeParser, item: Item) -> Entity:
        cursor = parser.cursor
        defined = item.body is not None
        linkage = read_linkage(cursor, "public" if defined else "public_external")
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
        flags = [flag for flag in flags if flag != kind]
        if not defined:
            flags.append("declaration")
        return DifferentiabilityWitnessOp(
            original=SymbolRefAttr(original),
            linkage=linkage,
            kind=kind,
            parameter_indices=parameters,
            result_indices=results,
            signature=signature,
            jvp=derivatives.get("jvp"),
            vjp=derivatives.get("vjp"),
            flags=flags,
        )

    def _vtable(self, parser: TypeParser, item: Item) -> Entity:
        flags = _simple_flags(parser.cursor)
        parser.cursor.accept("$")
        name, entries = _path(parser), self._lines(parser, item, self._entry)
        # The first line leaves out what a class is nested in. The entry of its `deinit` does not.
        members = (entry.member for entry in entries.ops if isinstance(entry, MethodEntryOp))
        owner = next((m.owner for m in members if m.accessor == "deallocator"), "")
        if "." in owner:
            outermost, _, nested = owner.partition(".")
            name = self._qualified(parser, outermost) + "." + nested
        return VTableOp(class_name=name, flags=flags, region=entries)

    def _qualified(self, parser: TypeParser, name: str) -> str:
        """The path of the top-level or local type that has this name here."""
        own = self._types.index.find(f"{SHADOWING}.{name}")
        type = own.type if own else parser.lookup(None, name, ())
        return type.path if isinstance(type, NominalType) else name

    def _witness_table(self, parser: TypeParser, item: Item) -> Entity:
        cursor = parser.cursor
        linkage, flags = read_linkage(cursor), _simple_flags(cursor)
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
            region=self._lines(parser, item, self._entry),
        )

    def _default_witness_table(self, parser: TypeParser, item: Item) -> Entity:
        linkage, protocol = read_linkage(parser.cursor), _path(parser)
        parser.names = {"Self": SELF}
        return DefaultWitnessTableOp(
            linkage=linkage, protocol=protocol, region=self._lines(parser, item, self._entry)
        )

    def _deinit(self, parser: TypeParser, item: Item) -> Entity:
        flags, name = _simple_flags(parser.cursor), _path(parser)
        body = Cursor(self._text, *(item.body or (item.header_end, item.header_end)))
        body.next_line()
        return DeinitOp(type_name=name, function=SymbolRefAttr(body.symbol()), flags=flags)

    def _entry(self, parser: TypeParser) -> Entity:
        """A line of a vtable or witness table."""
        cursor = parser.cursor
        if cursor.accept("associated_type"):
            identifier = cursor.name()
            cursor.expect(":")
            return AssociatedTypeEntryOp(identifier=identifier, type=parser.type())
        if not (cursor.accept("method") or cursor.at("#")):
            if not cursor.peek(_CONFORMANCE):
                cursor.fail("expected an entry of a table")
            return ConformanceEntryOp(text=cursor.on_one_line())
        member, formal_type = parse_member(parser), None
        cursor.expect(":")
        if not cursor.peek(_TARGET):
            formal_type = parser.type()
            cursor.expect(":")
        function = None if cursor.accept("nil") else SymbolRefAttr(cursor.symbol())
        return MethodEntryOp(
            member=member, formal_type=formal_type, function=function, flags=_simple_flags(cursor)
        )


def type_names(function: FuncOp) -> dict[str, SwiftType]:
    """The generic parameters of a function, by the names that its body gives them."""
    signature = function.function_type.signature
    words = function.generic_names.words if function.generic_names else ()
    return dict(zip(words, signature.parameters if signature else ()))


def read_linkage(cursor: Cursor, default: str = "public") -> str:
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
    type = next(iter(protocols_of(type)), type)
    if not isinstance(type, NominalType):
        parser.cursor.fail("expected a name", start)
    return type.path
