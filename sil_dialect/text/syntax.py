"""The notation in which an instruction states its syntax, once for SIL text and for MLIR.

    %name      an operand, or several between commas; `%name!` is always written with its type
    ^name      a successor
    $name      a property, or the result's type, after a `$`
    ~name      a formal type
    #name      a member
    @name      a symbol
    [a|b|c=]   any of these flags, of which `c=` takes a value; with `!`, exactly one
    (? ... ?)  a part that is there if its first word is, and is left out if it would be empty
    {...}      one of the `directives`

Everything else stands for itself.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn, cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef

from sil_dialect.attributes import Member
from sil_dialect.interning import Interned
from sil_dialect.ops.instruction import type_of
from sil_dialect.types import GenericSignature, SwiftType


@dataclass
class Parts:
    """What has been read of one instruction."""

    operands: dict[str, list[Any]] = field(default_factory=dict[str, list[Any]])
    successors: dict[str, list[Block]] = field(default_factory=dict[str, list[Block]])
    properties: dict[str, Attribute] = field(default_factory=dict[str, Attribute])
    flags: list[str] = field(default_factory=list[str])
    result: SwiftType | None = None


class TokenSource(ABC):
    """The tokens of an instruction, in either language."""

    is_sil: ClassVar[bool]
    """MLIR has flags in one list at the front, and needs no type to be said twice."""

    @abstractmethod
    def fail(self, message: str) -> NoReturn: ...
    @abstractmethod
    def accept(self, token: str) -> bool: ...
    @abstractmethod
    def operand(self, typed: bool = True) -> Any | None:
        """The operand that is next, if any, with its type if `typed` allows one."""

    @abstractmethod
    def successor(self) -> Block: ...
    @abstractmethod
    def at_type(self) -> bool: ...
    @abstractmethod
    def type(self, formal: bool = False) -> SwiftType: ...
    @abstractmethod
    def member(self) -> Member: ...
    @abstractmethod
    def signature(self) -> GenericSignature | None: ...
    @abstractmethod
    def symbol(self) -> str: ...
    @abstractmethod
    def integer(self) -> int: ...
    @abstractmethod
    def string(self) -> str: ...
    @abstractmethod
    def word(self) -> str: ...
    @abstractmethod
    def phrase(self) -> str:
        """Text that is kept as it is, up to a comma."""

    @abstractmethod
    def pattern(self) -> str: ...

    def flag(self, choices: Sequence[str]) -> str | None:
        return None

    def check_type(self, operand: Any) -> None:
        """Reads a type that the operand must have."""
        self.type()

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.fail(f"expected '{token}'")

    def required_operand(self, typed: bool = True) -> Any:
        return self.operand(typed) or self.fail("expected a value")

    def operands(self) -> list[Any]:
        found = [first] if (first := self.operand()) else []
        while found and self.accept(","):
            found.append(self.required_operand())
        return found


class Sink(ABC):
    is_sil: ClassVar[bool]

    @abstractmethod
    def text(self, text: str) -> None: ...
    @abstractmethod
    def operand(self, value: SSAValue, typed: bool = False) -> None: ...
    @abstractmethod
    def successor(self, block: Block) -> None: ...
    @abstractmethod
    def attribute(self, attribute: Interned, prefix: str = "") -> None:
        """`prefix` is what SIL puts before it."""

    @abstractmethod
    def symbol(self, name: str) -> None: ...
    @abstractmethod
    def string(self, text: str) -> None: ...
    @abstractmethod
    def phrase(self, text: str) -> None: ...

    def result(self, op: Operation) -> None:
        self.attribute(type_of(op.results[0]), "$")

    def shows_result(self, op: Operation) -> bool:
        """Whether to write a result type that the syntax makes optional."""
        return True

    def operands(self, values: Sequence[SSAValue]) -> None:
        for index, value in enumerate(values):
            self.text(", " * bool(index))
            self.operand(value)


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

    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.operands[self.name] = (
            source.operands() if self.variadic else [source.required_operand()]
        )

    def write(self, sink: Sink, op: Operation) -> None:
        if self.typed:
            sink.operand(getattr(op, self.name), typed=True)
        else:
            sink.operands(group_of(op, self.name))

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
            parts.properties[self.name] = source.type(formal=self.sigil == "~")

    def write(self, sink: Sink, op: Operation) -> None:
        value = op.properties[self.name]
        if isinstance(value, SymbolRefAttr):
            sink.symbol(value.root_reference.data)
        else:
            sink.attribute(cast(Interned, value), "$" * (self.sigil == "$"))


def flags_of(op: Operation) -> tuple[str, ...]:
    return getattr(op, "flags", ())


def is_among(flag: str, choices: Sequence[str]) -> bool:
    key, equals, _ = flag.partition("=")
    return key + equals in choices


@dataclass(frozen=True)
class Flags(Element):
    choices: tuple[str, ...] = ()
    exactly_one: bool = False

    def read(self, source: TokenSource, parts: Parts) -> None:
        while flag := source.flag(self.choices):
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


_TOKEN = re.compile(
    r"\(\?(?P<optional>.*?)\?\)|\[(?P<flags>[^\]]*)\]!?|\{(?P<directive>\w+)(?::(?P<of>\w+))?\}"
    r"|(?P<sigil>[%^$~#@])(?P<name>\w+)!?|\w+|."
)


def compile_syntax(syntax: str, op: type[IRDLOperation]) -> tuple[Element, ...]:
    from sil_dialect.text.directives import DIRECTIVES

    operands = dict(op.get_irdl_definition().operands)

    def element(token: re.Match[str]) -> Element:
        name, marked = token["name"], token[0].endswith("!")
        if token["optional"]:
            return OptionalPart("", compile_syntax(token["optional"], op))
        if token["flags"]:
            return Flags("", tuple(token["flags"].split("|")), marked)
        if token["directive"]:
            return DIRECTIVES[token["directive"]](token["of"] or token["directive"])
        match token["sigil"]:
            case None:
                return Literal(token[0])
            case "%":
                several = isinstance(operands[name], VariadicDef) and not isinstance(
                    operands[name], OptionalDef
                )
                return Operand(name, several, marked)
            case "^":
                return Successor(name)
            case sigil:
                return ResultType(name) if name == "result" else Property(name, sigil)

    return tuple(map(element, _TOKEN.finditer(syntax)))
