"""Prints a body as SIL text, in the style of Swift 6.1: operands come without their types."""

import re
from typing import ClassVar

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation

from ad_dialect.cfg import reverse_post_order
from ad_dialect.diagnostics import compile_error
from sil_dialect.dialect import SYNTAX, elements_of
from sil_dialect.ops import autodiff
from sil_dialect.ops.allocations import AllocBoxOp
from sil_dialect.ops.calls import WitnessMethodOp
from sil_dialect.ops.instruction import Instruction
from sil_dialect.ops.lifetimes import ARGUMENT_KINDS, ArgumentOp
from sil_dialect.ops.literals import UndefOp
from sil_dialect.syntax.tokens import Sink
from sil_dialect.text.box_layouts import spell_required_layout
from sil_dialect.text.for_swiftc import with_variadic_literal
from sil_dialect.types import GenericSignature, Spelled, SwiftType
from sil_dialect.types.attributes import Words
from sil_dialect.types.cursor import quote, spell_symbol
from sil_dialect.types.sil_spelling import SILSpeller
from sil_dialect.types.values import type_of

_SCOPE = re.compile(r", scope \d+\)")
"""That of an inlined variable, which is dropped like all others."""


def _definitions_first(region: Region) -> list[Block]:
    """swiftc would need the type of a value that is used above its definition."""
    defined: set[SSAValue] = set()
    for block in region.blocks:
        defined.update(block.args)
        for op in block.ops:
            if not defined.issuperset(op.operands):
                return list(dict.fromkeys((*reverse_post_order(region), *region.blocks)))
            defined.update(op.results)
    return list(region.blocks)


class BodyPrinter(Sink):
    is_sil: ClassVar[bool] = True

    def __init__(self, region: Region, speller: SILSpeller):
        self._region = region
        self._spell = speller
        self._line: list[str] = []
        self._parameters: dict[str, tuple[str, SwiftType]] = {}
        self._blocks = {block: f"bb{i}" for i, block in enumerate(_definitions_first(region))}
        self._values: dict[SSAValue, str] = {}
        for block in self._blocks:
            results = (r for op in block.ops if not isinstance(op, UndefOp) for r in op.results)
            for value in (*block.args, *results):
                self._values[value] = f"%{len(self._values)}"

    def lines(self, labels: bool = True) -> list[str]:
        lines: list[str] = []
        for block in self._blocks:
            if labels and lines:
                lines.append("")
            if labels:
                lines.append(self._label(block))
            printed = (op for op in block.ops if not isinstance(op, ArgumentOp | UndefOp))
            lines += (f"  {self._instruction(op)}" for op in printed)
        return lines

    def _label(self, block: Block) -> str:
        def argument(value: SSAValue) -> str:
            markers = (use.operation for use in value.uses)
            flags = next((op.flags for op in markers if isinstance(op, ArgumentOp)), ())
            ordered = "".join(
                f"@{flag} " for flag in sorted(flags, key=lambda f: f in ARGUMENT_KINDS)
            )
            return f"{self._values[value]} : {ordered}${self._type(value)}"

        arguments = f"({', '.join(map(argument, block.args))})" if block.args else ""
        return f"{self._blocks[block]}{arguments}:"

    def _type(self, value: SSAValue) -> str:
        scope = self._region.parent
        layout = scope and spell_required_layout(value, scope, self._spell)
        return layout or self._spell(type_of(value))

    def _instruction(self, op: Operation) -> str:
        if not isinstance(op, IRDLOperation) or type(op) not in SYNTAX:
            raise compile_error(op, f"{op.name} cannot be written as SIL")
        names = ", ".join(self._values[result] for result in op.results)
        if len(op.results) > 1:
            names = f"({names})"
        self._line = [f"{names} = " if names else ""]
        self.text(op.name.split(".")[1] + " ")
        for element in elements_of(type(op)):
            element.write(self, op)
        line = "".join(self._line).rstrip()
        if isinstance(op, WitnessMethodOp):
            line = with_variadic_literal(line)
        if isinstance(op, AllocBoxOp):
            line = line.replace(self._spell(type_of(op.result)), self._type(op.result), 1)
        if isinstance(variable := op.properties.get("variable"), Words):
            line = self._without_taken_position(_SCOPE.sub(")", line), op, variable)
        if isinstance(op, Instruction) and op.forwarding:
            line += f", forwarding: @{op.forwarding.data}"
        if definitions := getattr(op, "type_operands", ()):
            line += " // type-defs: " + ", ".join(self._values[value] for value in definitions)
        return line

    def _without_taken_position(self, line: str, op: Operation, variable: Words) -> str:
        """Without debug scopes, an inlined parameter would claim the place of another."""
        name = next((word for word in variable.words if word.startswith(("name ", "(name "))), "")
        position = next((word for word in variable.words if word.startswith("argno ")), None)
        parameter = name, type_of((*op.results, *op.operands)[0]).object_type
        if position and self._parameters.setdefault(position, parameter) != parameter:
            return line.replace(f", {position}", "")
        return line

    def text(self, text: str) -> None:
        if self._line[-1].endswith(" "):
            text = text.lstrip(" ")
        if text:
            self._line.append(text)

    def operand(self, value: SSAValue, typed: bool = False) -> None:
        self.implied_operand(value)
        if typed or isinstance(value.owner, UndefOp):
            self.attribute(type_of(value), " : $")

    def implied_operand(self, value: SSAValue) -> None:
        self.text(self.name_of(value))

    def name_of(self, value: SSAValue) -> str:
        return "undef" if isinstance(value.owner, UndefOp) else self._values[value]

    def successor(self, block: Block) -> None:
        self.text(self._blocks[block])

    def attribute(self, attribute: Spelled, prefix: str = "") -> None:
        self.text(prefix + self._spell(attribute))

    def named_signature(self, signature: GenericSignature, names: Words | None) -> None:
        spell = self._spell.named(signature, names) if names else self._spell
        self.text(spell.with_packs(signature.packs)(signature))

    def symbol(self, name: str) -> None:
        self.text(spell_symbol(name))

    def string(self, text: str) -> None:
        self.text(quote(text))

    def phrase(self, text: str) -> None:
        self.text(text)

    def shows_result(self, op: Operation) -> bool:
        return isinstance(op, Instruction) or autodiff.infer(op, op) is not op.results[0].type
