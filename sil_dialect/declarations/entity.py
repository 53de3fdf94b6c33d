"""What the ops outside function bodies share: construction, flags and MLIR syntax."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any, Self

from xdsl.dialects.builtin import LocationAttr, StringAttr
from xdsl.ir import Attribute, Operation, Region
from xdsl.irdl import IRDLOperation, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from sil_dialect.syntax.mlir import (
    MLIRSink,
    MLIRSource,
    parse_attributes,
    parse_flags,
    with_text_restored,
)
from sil_dialect.types.attributes import Words


class _DeferredProperties(dict[str, Attribute]):
    """Reads the rest when one is asked for that is not among the `known`, or all are."""

    def __init__(
        self, given: dict[str, Attribute], known: Collection[str], read: Callable[[], Entity]
    ):
        super().__init__(given)
        self._known = known
        self._read: Callable[[], Entity] | None = read

    def complete(self, name: str = "") -> None:
        if self._read and name not in self._known:
            for key, value in self._read().properties.items():
                if key not in self._known:
                    self[key] = value
            self._read = None

    def __getitem__(self, name: str) -> Attribute:
        self.complete(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.complete(name)
        return super().get(name, default)


class Entity(IRDLOperation):
    """An op outside function bodies. It is built from its properties; None leaves one out."""

    flag_words = opt_prop_def(Words, prop_name="flags")

    def __init__(
        self,
        *,
        flags: Iterable[str] = (),
        region: Region | None = None,
        location: LocationAttr | None = None,
        **properties: Attribute | str | None,
    ):
        given = {
            name: StringAttr(value) if isinstance(value, str) else value
            for name, value in properties.items()
            if value is not None
        }
        if words := tuple(flags):
            given["flags"] = Words(words)
        regions = [region or Region()] if self.get_irdl_definition().regions else []
        Operation.__init__(self, properties=given, regions=regions, location=location)

    @classmethod
    def create(cls, **parts: Any) -> Self:
        return with_text_restored(super().create(**parts))

    def defer_properties(self, known: Collection[str], read: Callable[[], Entity]) -> None:
        """The others are those of what `read` gives. Only their accessors see them until then."""
        self.properties = _DeferredProperties(self.properties, known, read)

    def load(self) -> None:
        """Reads all that was put off."""
        if isinstance(self.properties, _DeferredProperties):
            self.properties.complete()

    def clone_without_regions(self, *arguments: Any, **keywords: Any) -> Self:
        self.load()
        return super().clone_without_regions(*arguments, **keywords)

    @property
    def flags(self) -> tuple[str, ...]:
        """What SIL puts in brackets, such as `ossa` or `_semantics "array.count"`."""
        return self.flag_words.words if self.flag_words else ()

    @flags.setter
    def flags(self, words: Iterable[str]) -> None:
        self.flag_words = Words(kept) if (kept := tuple(words)) else None

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """`@symbol [flags] (name = value, ...) { region }`, each part only if the op has it."""
        definition, source = cls.get_irdl_definition(), MLIRSource(parser)
        properties: dict[str, Any] = {}
        if "sym_name" in definition.properties:
            properties["sym_name"] = source.symbol()
        flags = parse_flags(parser)

        def entry() -> None:
            name = parser.parse_keyword_in(set(definition.properties) - {"flags"})
            parser.parse_punctuation("=")
            properties[name] = source.string() if source.at('"') else parser.parse_attribute()

        parser.parse_comma_separated_list(parser.Delimiter.PAREN, entry)
        attributes = parse_attributes(parser)
        region = parser.parse_optional_region() if definition.regions else None
        op = cls(flags=flags, region=region, **properties)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        self.load()
        sink = MLIRSink(printer)
        if isinstance(symbol := self.properties.get("sym_name"), StringAttr):
            sink.symbol(symbol.data)
        sink.flags(self.flags)
        sink.text(" (")

        def entry(name: str) -> None:
            printer.print_string(f"{name} = ")
            printer.print_attribute(self.properties[name])

        names = [
            name
            for name in self.get_irdl_definition().properties
            if name in self.properties and name not in ("sym_name", "flags")
        ]
        printer.print_list(names, entry)
        printer.print_string(")")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        if self.regions and self.regions[0].first_block:
            printer.print_string(" ")
            printer.print_region(self.regions[0])
