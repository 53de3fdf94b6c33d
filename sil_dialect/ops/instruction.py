"""What all SIL instructions share: construction, flags, syntax and inference of result types."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from xdsl.dialects.builtin import BytesAttr, DenseArrayBase, LocationAttr, StringAttr, i32
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from sil_dialect.attributes import Words
from sil_dialect.types import AddressType, SwiftType

if TYPE_CHECKING:
    from sil_dialect.typesystem.context import TypeContext

Types = Sequence[SwiftType]
_Op = TypeVar("_Op", bound=Operation)
_T = TypeVar("_T", bound=SwiftType)


def type_of(value: SSAValue) -> SwiftType:
    if not isinstance(value.type, SwiftType):
        raise VerifyException(f"expected a SIL type, not {value.type}")
    return value.type


def expect(type: SwiftType, kind: type[_T], description: str) -> _T:
    if not isinstance(type, kind):
        raise VerifyException(f"expected {description}, not ${type.spelling}")
    return type


def pointee(value: SSAValue) -> SwiftType:
    return expect(type_of(value), AddressType, "an address").pointee


def object_type(value: SSAValue) -> SwiftType:
    if isinstance(type := type_of(value), AddressType):
        raise VerifyException(f"expected a value, not the address ${type.spelling}")
    return type


def require_type(types: "TypeContext", what: str, found: SwiftType, expected: SwiftType) -> None:
    if found is not expected and not types.agree(found, expected):
        raise VerifyException(f"{what} has type ${found.spelling}, expected ${expected.spelling}")


@cache
def segment_sizes(sizes: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i32, sizes)


@cache
def segment_count(op: type[IRDLOperation]) -> int:
    """How many groups of operands the op records the sizes of."""
    definition = op.get_irdl_definition()
    sized = any(isinstance(option, AttrSizedOperandSegments) for option in definition.options)
    return len(definition.operands) if sized else 0


def with_text_restored(op: _Op) -> _Op:
    """xDSL prints a string that is not ASCII with escapes, and then parses that as bytes."""
    for name, value in op.properties.items():
        if isinstance(value, BytesAttr):
            op.properties[name] = StringAttr(value.data.decode(errors="replace"))
    return op


def segments() -> tuple[AttrSizedOperandSegments]:
    return (AttrSizedOperandSegments(as_property=True),)


class Instruction(IRDLOperation):
    """An instruction is built from its operands in order, a sequence for each variadic one.

        LoadOp(address, flags=["copy"])
        StructOp([x, y], type=point)
        StructExtractOp(value, field=Member("Point", "x"), types=context)

    `type` is the result type where SIL spells it. Others are inferred, for which instructions
    that look into declarations or substitute generic arguments need the module's `types`.
    """

    SYNTAX: ClassVar[str] = ""
    """What follows the mnemonic, in the notation of `sil_dialect.text.syntax`."""

    flag_words = opt_prop_def(Words, prop_name="flags")
    forwarding = opt_prop_def(StringAttr)

    def __init__(
        self,
        *operands: SSAValue | Sequence[SSAValue],
        type: SwiftType | None = None,
        flags: Iterable[str] = (),
        successors: Sequence[Block] = (),
        types: "TypeContext | None" = None,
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
            inferred = self.infer(cast("TypeContext", types))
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

    def infer(self, types: "TypeContext") -> Types | None:
        """The result types that follow from operands and properties; None if they do not."""
        return None

    def check(self, types: "TypeContext") -> None:
        """Raises `VerifyException` if the operands do not fit together."""

    def verify_(self) -> None:
        from sil_dialect.verification import verify_instruction

        verify_instruction(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        from sil_dialect.text.mlir import parse_instruction

        return parse_instruction(cls, parser)

    def print(self, printer: Printer) -> None:
        from sil_dialect.text.mlir import print_instruction

        print_instruction(self, printer)
