"""The elements that the syntax of an instruction is a sequence of. Each reads and writes itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.syntax.tokens import Parts, Sink, TokenSource
from sil_dialect.types import Spelled


@dataclass(frozen=True)
class Element(ABC):
    name: str = ""

    @abstractmethod
    def read(self, source: TokenSource, parts: Parts) -> None: ...
    @abstractmethod
    def write(self, sink: Sink, op: Operation) -> None: ...

    def is_present(self, sink: Sink, op: Operation) -> bool:
        return self.name in op.properties


@dataclass(frozen=True)
class Literal(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        if not self.name.isspace():
            source.expect(self.name)

    def write(self, sink: Sink, op: Operation) -> None:
        sink.text(self.name)

    def is_present(self, sink: Sink, op: Operation) -> bool:
        return False


def group_of(op: Operation, name: str) -> Sequence[Any]:
    """The operands or successors of this name, however many there are."""
    found: Any = getattr(op, name)
    alone: Sequence[Any] = () if found is None else (found,)
    return alone if isinstance(found, SSAValue | Block | None) else found


@dataclass(frozen=True)
class Operand(Element):
    variadic: bool = False
    typed: bool = False
    implied: bool = False

    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.operands[self.name] = (
            source.operands() if self.variadic else [source.required_operand()]
        )

    def write(self, sink: Sink, op: Operation) -> None:
        if self.typed:
            sink.operand(getattr(op, self.name), typed=True)
        else:
            sink.operands(group_of(op, self.name), self.implied)

    def is_present(self, sink: Sink, op: Operation) -> bool:
        return bool(group_of(op, self.name))


@dataclass(frozen=True)
class Successor(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.successors[self.name] = [source.successor()]

    def write(self, sink: Sink, op: Operation) -> None:
        sink.successor(getattr(op, self.name))

    def is_present(self, sink: Sink, op: Operation) -> bool:
        return bool(group_of(op, self.name))


@dataclass(frozen=True)
class ResultType(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.result = source.type()

    def write(self, sink: Sink, op: Operation) -> None:
        sink.result(op)

    def is_present(self, sink: Sink, op: Operation) -> bool:
        return sink.shows_result(op)


@dataclass(frozen=True)
class Property(Element):
    sigil: str = "$"

    def read(self, source: TokenSource, parts: Parts) -> None:
        if self.sigil == "@":
            parts.properties[self.name] = SymbolRefAttr(source.symbol())
        elif self.sigil == "#":
            parts.properties[self.name] = source.member()
        else:
            if self.sigil == "$~" and source.is_sil:
                source.expect("$")
            parts.properties[self.name] = source.type(formal="~" in self.sigil)

    def write(self, sink: Sink, op: Operation) -> None:
        value = op.properties[self.name]
        if isinstance(value, SymbolRefAttr):
            sink.symbol(value.root_reference.data)
        else:
            sink.attribute(cast(Spelled, value), "$" if "$" in self.sigil else "")


def flags_of(op: Operation) -> tuple[str, ...]:
    return getattr(op, "flags", ())


def is_among(flag: str, choices: Sequence[str]) -> bool:
    key, equals, _ = flag.partition("=")
    return key + equals in choices


@dataclass(frozen=True)
class Flags(Element):
    choices: tuple[str, ...] = ()
    exactly_one: bool = False
    neighbours: tuple[str, ...] = ()
    """The flags of the groups right after it. SIL takes them all in any order."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        while flag := source.flag(self.choices + self.neighbours):
            parts.flags.append(flag)

    def chosen(self, op: Operation) -> list[str]:
        return [
            flag for choice in self.choices for flag in flags_of(op) if is_among(flag, (choice,))
        ]

    def write(self, sink: Sink, op: Operation) -> None:
        if sink.is_sil:
            sink.text(" ".join(f"[{flag}]" for flag in self.chosen(op)))


@dataclass(frozen=True)
class OptionalPart(Element):
    elements: tuple[Element, ...] = ()

    def read(self, source: TokenSource, parts: Parts) -> None:
        anchor, *rest = (element for element in self.elements if not element.name.isspace())
        if source.accept(anchor.name):
            for element in rest:
                element.read(source, parts)

    def write(self, sink: Sink, op: Operation) -> None:
        if any(element.is_present(sink, op) for element in self.elements):
            for element in self.elements:
                element.write(sink, op)
