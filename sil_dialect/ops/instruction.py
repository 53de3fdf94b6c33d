"""What all SIL instructions share: construction, flags, syntax and inference of result types."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import LocationAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import OnlyWithoutOwnership, OnlyWithOwnership
from sil_dialect.syntax.assembly import segment_count, segment_sizes
from sil_dialect.syntax.elements import Element, Flags, is_among
from sil_dialect.syntax.mlir import parse_instruction, print_instruction, with_text_restored
from sil_dialect.syntax.notation import compile_syntax
from sil_dialect.types import SwiftType
from sil_dialect.types.attributes import Words
from sil_dialect.types.unstated import Unstated
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext, require_type

Types = Sequence[SwiftType]


def segments() -> tuple[AttrSizedOperandSegments]:
    return (AttrSizedOperandSegments(as_property=True),)


def mnemonic(op: Operation) -> str:
    """The name of an instruction in SIL."""
    return op.name.partition(".")[2]


class Instruction(IRDLOperation):
    """An instruction is built from its operands in order, a sequence for each variadic one.

        LoadOp(address, flags=["copy"])
        StructOp([x, y], type=point)
        StructExtractOp(value, field=Member("Point", "x"), types=context)

    `type` is the result type where SIL spells it. Others are inferred, for which instructions
    that look into declarations or substitute generic arguments need the module's `types`.
    """

    SYNTAX: ClassVar[str] = ""
    """What follows the mnemonic, in the notation of `sil_dialect.syntax.notation`."""

    flag_words = opt_prop_def(Words, prop_name="flags")
    forwarding = opt_prop_def(StringAttr)

    def __init__(
        self,
        *operands: SSAValue | Sequence[SSAValue],
        type: SwiftType | None = None,
        flags: Iterable[str] = (),
        successors: Sequence[Block] = (),
        types: TypeContext | None = None,
        location: LocationAttr | None = None,
        **properties: Attribute,
    ):
        groups = [(group,) if isinstance(group, SSAValue) else group for group in operands]
        if count := segment_count(self.__class__):
            sizes = (*map(len, groups), *(0,) * (count - len(groups)))
            properties["operandSegmentSizes"] = segment_sizes(sizes)
        if words := tuple(sorted(flags)):
            properties["flags"] = Words(words)
        Operation.__init__(
            self,
            operands=[value for group in groups for value in group],
            result_types=() if type is None else (type,),
            properties=properties,
            successors=successors,
            location=location,
        )
        if type is None and self.get_irdl_definition().results:
            inferred = self.infer(cast(TypeContext, types))
            if inferred is None:
                raise TypeError(f"{self.name} needs its result type")
            self.results = SSAValues(OpResult(t, self, i) for i, t in enumerate(inferred))

    @classmethod
    def create(cls, **parts: Any) -> Self:
        return with_text_restored(super().create(**parts))

    @property
    def flags(self) -> tuple[str, ...]:
        words = self.properties.get("flags")
        return words.words if isinstance(words, Words) else ()

    def infer(self, types: TypeContext) -> Types | None:
        """The result types that follow from operands and properties; None if they do not."""
        return None

    def check(self, types: TypeContext) -> None:
        """Raises `VerifyException` if the operands do not fit together."""

    @classmethod
    def syntax_elements(cls) -> Sequence[Element]:
        return compile_syntax(cls.SYNTAX, cls)

    def verify_(self) -> None:
        types = TypeContext.of(self)
        self.verify_flags()
        for value in (*self.operands, *self.results):
            type_of(value)
        self._verify_ownership_mode()
        with suppress(Unstated):
            self._verify_types(types)

    def _verify_types(self, types: TypeContext) -> None:
        self.check(types)
        if (inferred := self.infer(types)) is None:
            return
        if len(inferred) != len(self.results):
            raise VerifyException(f"expected {len(inferred)} results, not {len(self.results)}")
        for result, type in zip(self.results, inferred):
            require_type(types, "the result", type_of(result), type)

    def verify_flags(self) -> None:
        groups = [element for element in self.syntax_elements() if isinstance(element, Flags)]
        for flag in self.flags:
            if not any(is_among(flag, group.choices) for group in groups):
                raise VerifyException(f"unexpected flag '{flag}'")
        for group in groups:
            if group.exactly_one and len(group.chosen(self)) != 1:
                raise VerifyException(f"expected one of [{'], ['.join(group.choices)}]")

    def _verify_ownership_mode(self) -> None:
        if not isinstance(function := self.parent_op(), FuncOp):
            return
        if function.has_ownership and self.has_trait(OnlyWithoutOwnership):
            raise VerifyException(f"'{mnemonic(self)}' is not allowed in an [ossa] function")
        if not function.has_ownership and self.has_trait(OnlyWithOwnership):
            raise VerifyException(f"'{mnemonic(self)}' is not allowed outside an [ossa] function")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_instruction(cls, cls.syntax_elements(), parser)

    def print(self, printer: Printer) -> None:
        print_instruction(self, self.syntax_elements(), printer)
