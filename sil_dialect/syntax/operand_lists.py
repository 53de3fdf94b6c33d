"""The directives for lists of operands and successors that have a syntax of their own."""

from typing import cast

from xdsl.dialects.builtin import ArrayAttr, IntAttr
from xdsl.ir import Operation

from sil_dialect.syntax.elements import Element, group_of
from sil_dialect.syntax.tokens import Parts, Sink, TokenSource
from sil_dialect.types import SwiftType
from sil_dialect.types.attributes import Member, TypeList
from sil_dialect.types.values import tuple_of


class Tuple(Element):
    """`(%0, %1)`, after the type if that has labels."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        parts.result = source.type() if source.at_type() else None
        source.expect("(")
        parts.operands["elements"] = source.operands()
        source.expect(")")

    def write(self, sink: Sink, op: Operation) -> None:
        # swiftc would take `(%0)` to have the type of `%0`.
        is_single = sink.is_sil and len(op.operands) == 1
        if is_typed := is_single or op.results[0].type is not tuple_of(op.operands):
            sink.result(op)
        sink.text(" (")
        sink.operands(op.operands, implied=is_typed)
        sink.text(")")


class Yielded(Element):
    """One value, or any other number of them in parentheses."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        if source.accept("("):
            parts.operands["values"] = source.operands()
            source.expect(")")
        else:
            parts.operands["values"] = [source.required_operand()]

    def write(self, sink: Sink, op: Operation) -> None:
        if len(op.operands) == 1:
            sink.operand(op.operands[0])
            return
        sink.text("(")
        sink.operands(op.operands)
        sink.text(")")


class Cases(Element):
    """`, case #E.a!enumelt: X, default Y`, where X and Y are "targets" or "choices"."""

    def read_key(self, source: TokenSource) -> object:
        return source.member()

    def read(self, source: TokenSource, parts: Parts) -> None:
        keys: list[object] = []
        has_default = False
        while not has_default and source.accept(","):
            has_default = source.accept("default")
            if not has_default:
                source.expect("case")
                keys.append(self.read_key(source))
                source.expect(":")
            if self.name == "choices":
                choice = source.required_operand(typed=False)
                parts.operands.setdefault(self.name, []).append(choice)
            else:
                parts.successors.setdefault(self.name, []).append(source.successor())
        self.store(parts, keys)

    def store(self, parts: Parts, keys: list[object]) -> None:
        parts.properties["cases"] = ArrayAttr(cast(list[Member], keys))

    def key_count(self, op: Operation) -> int:
        return len(cast(ArrayAttr[Member], op.properties["cases"]))

    def write_key(self, sink: Sink, op: Operation, index: int) -> None:
        sink.attribute(cast(ArrayAttr[Member], op.properties["cases"]).data[index])

    def write(self, sink: Sink, op: Operation) -> None:
        for index, item in enumerate(group_of(op, self.name)):
            if index < self.key_count(op):
                sink.text(", case ")
                self.write_key(sink, op, index)
                sink.text(": ")
            else:
                sink.text(", default ")
            if self.name == "choices":
                sink.implied_operand(item)
            else:
                sink.successor(item)


class ValueCases(Cases):
    """The keys are operands, which follow the one that is switched on."""

    def read_key(self, source: TokenSource) -> object:
        return source.required_operand(typed=False)

    def store(self, parts: Parts, keys: list[object]) -> None:
        parts.operands["values"] = keys

    def key_count(self, op: Operation) -> int:
        return len(op.operands) - 1

    def write_key(self, sink: Sink, op: Operation, index: int) -> None:
        sink.implied_operand(op.operands[index + 1])


class Tail(Element):
    """`[tail_elems $T * %count]`, any number of times. MLIR leaves out the brackets."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        types: list[SwiftType] = []
        while source.accept("[tail_elems" if source.is_sil else "tail_elems"):
            types.append(source.type())
            source.expect("*")
            parts.operands.setdefault("tail_counts", []).append(source.required_operand())
            if source.is_sil:
                source.expect("]")
        if types:
            parts.properties["tail_types"] = TypeList(tuple(types))

    def write(self, sink: Sink, op: Operation) -> None:
        types = cast(TypeList, op.properties.get("tail_types", TypeList())).types
        for type, count in zip(types, group_of(op, "tail_counts")):
            sink.text(" [tail_elems " if sink.is_sil else " tail_elems ")
            sink.attribute(type, "$")
            sink.text(" * ")
            sink.operand(count)
            if sink.is_sil:
                sink.text("]")


class ObjectElements(Element):
    """`%0, [tail_elems] %1, %2`. MLIR leaves out the brackets."""

    def read(self, source: TokenSource, parts: Parts) -> None:
        elements = parts.operands.setdefault("elements", [])
        while not elements or source.accept(","):
            if source.accept("[tail_elems]" if source.is_sil else "tail_elems"):
                parts.properties.setdefault("tail_start", IntAttr(len(elements)))
            if (element := source.operand()) is None:
                return
            elements.append(element)

    def write(self, sink: Sink, op: Operation) -> None:
        for index, element in enumerate(op.operands):
            sink.text(", " if index else "")
            if op.properties.get("tail_start") == IntAttr(index):
                sink.text("[tail_elems] " if sink.is_sil else "tail_elems ")
            sink.operand(element)
