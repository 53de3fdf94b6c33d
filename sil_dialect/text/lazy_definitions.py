"""
Reads the names of definitions, and leaves their types until they are asked for.

Most of a large module is never reached. That part then costs little, and may hold what the grammar
lacks.
"""

import re
from collections.abc import Callable, Collection

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Region
from xdsl.utils.exceptions import VerifyException

from ad_dialect.diagnostics import compile_error
from sil_dialect.declarations.entity import Entity
from sil_dialect.ops.symbols import (
    AssociatedTypeEntryOp,
    DifferentiabilityWitnessOp,
    FuncOp,
    GlobalOp,
    MethodEntryOp,
)
from sil_dialect.text.definitions import DefinitionReader, read_linkage, type_names
from sil_dialect.text.items import CODE, Item
from sil_dialect.types.attribute_parser import bracketed_words, parse_member
from sil_dialect.types.cursor import Cursor, SyntaxFault
from sil_dialect.types.parser import Lookup, TypeParser

_ORIGINAL = re.compile(r" @([\w$]+) : \$")
_DERIVATIVE = re.compile(r"\n *(jvp|vjp): @([\w$]+) : ")
_METHOD = re.compile(r": @([\w$]+)((?: \[\w+\])*)\s*$")


class LazyDefinitionReader(DefinitionReader):
    def read(self, item: Item, lookup: Lookup) -> Entity:
        cursor = Cursor(self._text, item.start + len(item.keyword), item.header_end)
        read = super().read
        if item.keyword == "sil" and not (item.body and self._text.startswith("\n[", item.body[0])):
            op = self._named_function(cursor, item)
            return _deferred(op, ("sym_name", "linkage", "flags"), lambda: read(item, lookup))
        if item.keyword == "sil_global" and item.body is None:
            linkage, flags = read_linkage(cursor), bracketed_words(cursor)
            op = GlobalOp(linkage=linkage, flags=flags, sym_name=cursor.symbol())
            return _deferred(op, ("sym_name", "linkage", "flags"), lambda: read(item, lookup))
        if item.keyword == "sil_differentiability_witness" and (op := self._named_witness(item)):
            return _deferred(op, ("original", "jvp", "vjp"), lambda: read(item, lookup))
        return read(item, lookup)

    def _named_function(self, cursor: Cursor, item: Item) -> FuncOp:
        linkage = read_linkage(cursor, "public" if item.body else "public_external")
        op = FuncOp(linkage=linkage, flags=bracketed_words(cursor), sym_name=cursor.symbol())
        if span := item.body:

            def body() -> Region:
                return self._read_body(op, item, span, type_names(op))

            op.defer_body(body, lambda text: self._text.find(text, *span) >= 0)
        return op

    def _named_witness(self, item: Item) -> Entity | None:
        original = _ORIGINAL.search(self._text, item.start, item.header_end)
        derivatives = dict(_DERIVATIVE.findall(self._text, item.header_end, item.end))
        if original is None or len(derivatives) != self._text.count("\n", item.start, item.end):
            return None
        jvp, vjp = (derivatives.get(role) for role in ("jvp", "vjp"))
        return DifferentiabilityWitnessOp(
            original=SymbolRefAttr(original[1]),
            jvp=SymbolRefAttr(jvp) if jvp else None,
            vjp=SymbolRefAttr(vjp) if vjp else None,
        )

    def _entry(self, parser: TypeParser) -> Entity:
        cursor, read = parser.cursor, super()._entry
        start = cursor.skip()
        line = cursor.require(CODE, "an entry of a table")
        inner = TypeParser(Cursor(self._text, start, line.end()), parser.lookup, parser.names)

        def whole() -> Entity:
            inner.cursor.offset = start
            return read(inner)

        if inner.cursor.accept("associated_type"):
            op = AssociatedTypeEntryOp(identifier=inner.cursor.name())
            return _deferred(op, ("identifier", "flags"), whole)
        method = _METHOD.search(line[0])
        if not (method and (inner.cursor.accept("method") or inner.cursor.at("#"))):
            return whole()
        flags = re.findall(r"\w+", method[2])
        op = MethodEntryOp(
            member=parse_member(inner), function=SymbolRefAttr(method[1]), flags=flags
        )
        return _deferred(op, ("member", "function", "flags"), whole)


def _deferred(op: Entity, known: Collection[str], read: Callable[[], Entity]) -> Entity:
    def reporting() -> Entity:
        try:
            return read()
        except (SyntaxFault, VerifyException) as fault:
            raise compile_error(op, f"cannot read this declaration's SIL: {fault}") from None

    op.defer_properties(known, reporting)
    return op
