"""The parts of instruction syntax that are written `{directive}` or `{directive:name}`."""

import re
from typing import cast

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.ir import Operation

from ad_dialect.functions import IndexSubset
from sil_dialect.syntax.elements import Element
from sil_dialect.syntax.operand_lists import Cases, ObjectElements, Tail, Tuple, ValueCases, Yielded
from sil_dialect.syntax.tokens import VALUE, Parts, Sink, TokenSource
from sil_dialect.types import GenericSignature, OpenedType, SwiftType
from sil_dialect.types.attributes import KeyPathPattern, TypeList, Words
from sil_dialect.types.values import type_of


class Integer(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.properties[self.name] = IntAttr(source.integer())

    def write(self, sink: Sink, op: Operation) -> None:
        sink.text(str(cast(IntAttr, op.properties[self.name]).data))


class Hexadecimal(Integer):
    def write(self, sink: Sink, op: Operation) -> None:
        sink.text(f"0x{cast(IntAttr, op.properties[self.name]).data:X}")


def _text(op: Operation, name: str) -> str:
    return cast(StringAttr, op.properties[name]).data


class String(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.properties[self.name] = StringAttr(source.string())

    def write(self, sink: Sink, op: Operation) -> None:
        sink.string(_text(op, self.name))


class WordDirective(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.properties[self.name] = StringAttr(source.word())

    def write(self, sink: Sink, op: Operation) -> None:
        sink.text(_text(op, self.name))


class Choice(WordDirective):
    """`[jvp]`"""

    def read(self, source: TokenSource, parts: Parts) -> None:
        source.expect("[")
        super().read(source, parts)
        source.expect("]")

    def write(self, sink: Sink, op: Operation) -> None:
        sink.text(f"[{_text(op, self.name)}]")


def read_indices(source: TokenSource, keyword: str) -> IndexSubset:
    source.expect("[")
    source.expect(keyword)
    indices: list[int] = []
    while not source.accept("]"):
        indices.append(source.integer())
        if indices[-1] < 0:
            source.fail("an index cannot be negative")
    return IndexSubset.of(indices)


def spell_indices(keyword: str, indices: IndexSubset) -> str:
    return f"[{' '.join([keyword, *map(str, indices)])}]"


class Indices(Element):
    """`[parameters 0 1]`"""

    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.properties[self.name] = read_indices(source, self.name.replace("_indices", "s"))

    def write(self, sink: Sink, op: Operation) -> None:
        indices = cast(IndexSubset, op.properties[self.name])
        sink.text(spell_indices(self.name.replace("_indices", "s"), indices))


class Substitutions(Element):
    """`<Double, Int>`, or nothing."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        if source.accept("<"):
            types = [source.type(formal=True)]
            while source.accept(","):
                types.append(source.type(formal=True))
            source.expect(">")
            parts.properties[self.name] = TypeList(tuple(types))

    def write(self, sink: Sink, op: Operation) -> None:
        if isinstance(found := op.properties.get(self.name), TypeList) and found.types:
            for index, type in enumerate(found.types):
                sink.text(", " if index else "<")
                sink.attribute(type)
            sink.text(">")


class SignatureDirective(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        if signature := source.signature():
            parts.properties[self.name] = signature

    def write(self, sink: Sink, op: Operation) -> None:
        if isinstance(signature := op.properties.get(self.name), GenericSignature):
            sink.attribute(signature)


class NamedSignature(Element):
    """A `signature`, with the `generic_names` by which other instructions may refer to it."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        signature, names = source.named_signature()
        parts.properties["signature"] = signature or source.fail("expected a generic signature")
        if names:
            parts.properties["generic_names"] = Words(names)

    def write(self, sink: Sink, op: Operation) -> None:
        names = cast(Words | None, op.properties.get("generic_names"))
        sink.named_signature(cast(GenericSignature, op.properties["signature"]), names)


class TypeOf(Element):
    """The type of an operand, which SIL repeats at the end of a call."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        if source.is_sil and source.accept(":"):
            parts.operands[self.name] = [source.check_type(parts.operands[self.name][0])]

    def write(self, sink: Sink, op: Operation) -> None:
        if sink.is_sil:
            sink.text(" : ")
            sink.attribute(type_of(getattr(op, self.name)), "$")


class Opened(Element):
    """The value whose opened type a `witness_method` looks into: also a type-dependent operand."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        if source.is_sil and source.accept(","):
            source.required_operand()

    def write(self, sink: Sink, op: Operation) -> None:
        if sink.is_sil and op.operands and isinstance(op.properties["lookup_type"], OpenedType):
            sink.text(", ")
            sink.operand(op.operands[0], typed=True)


class FormalType(Element):
    """`: (C) -> () -> ()` after a method, which SIL may leave out. MLIR then says `none`."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        if source.accept_before_formal_type():
            parts.properties[self.name] = source.type(formal=True)

    def write(self, sink: Sink, op: Operation) -> None:
        if isinstance(type := op.properties.get(self.name), SwiftType):
            sink.text(" : ")
            sink.attribute(type)
        elif not sink.is_sil:
            sink.text(" : none")


class Specification(Element):
    """A string that mentions values, each of which is kept as a `%` and an operand."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        text = source.string()
        parts.properties[self.name] = StringAttr(VALUE.sub("%", text))
        named = [source.named(name) for name in VALUE.findall(text)]
        if not source.is_sil and source.accept("("):
            named = source.operands()
            source.expect(")")
        parts.operands["values"] = named

    def write(self, sink: Sink, op: Operation) -> None:
        names = map(sink.name_of, op.operands)
        sink.string(re.sub("%", lambda _: next(names, "%"), _text(op, self.name)))
        if op.operands and not sink.is_sil:
            sink.text(" (")
            sink.operands(op.operands)
            sink.text(")")


class DebugVariable(Element):
    """`, let, name "x", argno 1`"""

    def read(self, source: TokenSource, parts: Parts) -> None:
        phrases: list[str] = []
        while source.accept(","):
            phrases.append(source.phrase())
        if phrases:
            parts.properties[self.name] = Words(tuple(phrases))

    def write(self, sink: Sink, op: Operation) -> None:
        if isinstance(variable := op.properties.get(self.name), Words):
            for phrase in variable.words:
                sink.text(", ")
                sink.phrase(phrase)


class PatternDirective(Element):
    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.properties[self.name] = KeyPathPattern(source.pattern())

    def write(self, sink: Sink, op: Operation) -> None:
        sink.attribute(cast(KeyPathPattern, op.properties[self.name]))


DIRECTIVES: dict[str, type[Element]] = {
    "int": Integer,
    "hex": Hexadecimal,
    "string": String,
    "word": WordDirective,
    "choice": Choice,
    "indices": Indices,
    "substitutions": Substitutions,
    "signature": SignatureDirective,
    "named_signature": NamedSignature,
    "type_of": TypeOf,
    "opened": Opened,
    "formal_type": FormalType,
    "specification": Specification,
    "variable": DebugVariable,
    "pattern": PatternDirective,
    "tuple": Tuple,
    "yielded": Yielded,
    "cases": Cases,
    "value_cases": ValueCases,
    "tail": Tail,
    "object": ObjectElements,
}
