"""
The `rt` dialect: counted objects, traps and output.

An object has a header and a payload of a fixed size. An address is a reference and a byte offset
into the payload. A cell is only ever accessed at one type, so accesses of different types never
alias, and none aliases the header.
"""

import re
from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    BytesAttr,
    FlatSymbolRefAttrConstr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import (
    Attribute,
    Dialect,
    ParametrizedAttribute,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import (
    IsTerminator,
    MemoryAllocEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
    Pure,
    SameOperandsAndResultType,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from ad_dialect.tape import TapeType


@irdl_attr_definition
class RefType(ParametrizedAttribute, TypeAttribute):
    """A reference to a counted object, or null."""

    name = "rt.ref"


ref = RefType()


def _symbol(name: str | None) -> SymbolRefAttr | None:
    return None if name is None else SymbolRefAttr(name)


@irdl_op_definition
class NullOp(IRDLOperation):
    """The reference to no object."""

    name = "rt.null"
    result = result_def(RefType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[ref])


@irdl_op_definition
class AllocOp(IRDLOperation):
    """
    A new object with a count of one, a length of zero and `size` uninitialized bytes.

    The destructor, a function `(!rt.ref) -> ()`, runs before the object is freed. It releases what
    the object holds, and does nothing else.
    """

    name = "rt.alloc"
    size = operand_def(i64)
    destructor = opt_prop_def(FlatSymbolRefAttrConstr)
    result = result_def(RefType)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = "$size (`destructor` $destructor^)? attr-dict"

    def __init__(self, size: SSAValue, destructor: str | None = None):
        super().__init__(
            operands=[size], result_types=[ref], properties={"destructor": _symbol(destructor)}
        )


@irdl_op_definition
class GlobalOp(IRDLOperation):
    """
    The object of this name, borrowed. Each call from outside starts with its payload zeroed, and
    ends by running its destructor.
    """

    name = "rt.global"
    key = prop_def(StringAttr)
    size = prop_def(IntegerAttr[I64])
    destructor = opt_prop_def(FlatSymbolRefAttrConstr)
    result = result_def(RefType)
    traits = traits_def(Pure())
    assembly_format = "$key `size` $size (`destructor` $destructor^)? attr-dict"

    def __init__(self, key: str, size: int, destructor: str | None = None):
        super().__init__(
            result_types=[ref],
            properties={
                "key": StringAttr(key),
                "size": IntegerAttr(size, i64),
                "destructor": _symbol(destructor),
            },
        )


class _OnObject(IRDLOperation):
    object = operand_def(RefType)
    assembly_format = "$object attr-dict"


@irdl_op_definition
class RetainOp(_OnObject):
    """Adds one to the count. Null is ignored."""

    name = "rt.retain"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class ReleaseOp(_OnObject):
    """Takes one from the count, and destroys the object at zero. Null is ignored."""

    name = "rt.release"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class IsUniqueOp(_OnObject):
    """Whether the count is one."""

    name = "rt.is_unique"
    result = result_def(i1)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i1])


@irdl_op_definition
class SizeOp(_OnObject):
    """The payload's size in bytes, which never changes. Zero for null."""

    name = "rt.size"
    result = result_def(i64)
    traits = traits_def(NoMemoryEffect())

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i64])


@irdl_op_definition
class LengthOp(_OnObject):
    """The header's spare word: the number of elements of an array. Zero for null."""

    name = "rt.length"
    result = result_def(i64)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i64])


@irdl_op_definition
class SetLengthOp(IRDLOperation):
    """Sets what `rt.length` reads."""

    name = "rt.set_length"
    object = operand_def(RefType)
    length = operand_def(i64)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$object `,` $length attr-dict"

    def __init__(self, object: SSAValue, length: SSAValue):
        super().__init__(operands=[object, length])


@irdl_op_definition
class SameOp(IRDLOperation):
    """Whether two references are the same object, or both null."""

    name = "rt.same"
    lhs = operand_def(RefType)
    rhs = operand_def(RefType)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "$lhs `,` $rhs attr-dict"

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[i1])


@irdl_op_definition
class LoadOp(IRDLOperation):
    """Reads a cell of the payload. A reference is not retained."""

    name = "rt.load"
    object = operand_def(RefType)
    offset = operand_def(i64)
    result = result_def()
    traits = traits_def(MemoryReadEffect())
    assembly_format = "$object `[` $offset `]` attr-dict `:` type($result)"

    def __init__(self, object: SSAValue, offset: SSAValue, type: Attribute):
        super().__init__(operands=[object, offset], result_types=[type])


@irdl_op_definition
class StoreOp(IRDLOperation):
    """Writes a cell of the payload. No count changes."""

    name = "rt.store"
    value = operand_def()
    object = operand_def(RefType)
    offset = operand_def(i64)
    traits = traits_def(MemoryWriteEffect())
    assembly_format = "$value `,` $object `[` $offset `]` attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, object: SSAValue, offset: SSAValue):
        super().__init__(operands=[value, object, offset])


@irdl_op_definition
class CopyOp(IRDLOperation):
    """Copies `count` consecutive numbers of one type. The two ranges do not overlap."""

    name = "rt.copy"
    source = operand_def(RefType)
    source_offset = operand_def(i64)
    target = operand_def(RefType)
    target_offset = operand_def(i64)
    count = operand_def(i64)
    element = prop_def(AnyFloat | IntegerType)
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())
    assembly_format = (
        "$source `[` $source_offset `]` `to` $target `[` $target_offset `]` `,` $count attr-dict"
        " `:` $element"
    )

    def __init__(
        self,
        source: SSAValue,
        source_offset: SSAValue,
        target: SSAValue,
        target_offset: SSAValue,
        count: SSAValue,
        element: Attribute,
    ):
        super().__init__(
            operands=[source, source_offset, target, target_offset, count],
            properties={"element": element},
        )


@irdl_op_definition
class CheckOp(IRDLOperation):
    """
    Traps unless the condition holds, with this op's position and message. `detail` is a string
    object that is added to the message.
    """

    name = "rt.check"
    condition = operand_def(i1)
    detail = opt_operand_def(RefType)
    message = prop_def(StringAttr)
    assembly_format = "$condition `,` $message (`detail` $detail^)? attr-dict"

    def __init__(self, condition: SSAValue, message: str, detail: SSAValue | None = None):
        super().__init__(operands=[condition, detail], properties={"message": StringAttr(message)})


class Checked(StrEnum):
    SADD = auto()
    SSUB = auto()
    SMUL = auto()
    UADD = auto()
    USUB = auto()
    UMUL = auto()


@irdl_attr_definition
class CheckedAttr(EnumAttribute[Checked], SpacedOpaqueSyntaxAttribute):
    """A signed or unsigned integer operation."""

    name = "rt.operation"


@irdl_op_definition
class CheckedOp(IRDLOperation):
    """Integer arithmetic that traps on overflow."""

    name = "rt.checked"
    lhs = operand_def(IntegerType)
    rhs = operand_def(IntegerType)
    kind = prop_def(CheckedAttr)
    result = result_def(IntegerType)
    traits = traits_def(SameOperandsAndResultType())
    assembly_format = (
        "$kind $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)"
    )

    def __init__(self, kind: Checked, lhs: SSAValue, rhs: SSAValue):
        super().__init__(
            operands=[lhs, rhs], result_types=[lhs.type], properties={"kind": CheckedAttr(kind)}
        )


@irdl_op_definition
class UnreachableOp(IRDLOperation):
    """Ends a block that is never left, as after a failed check. Traps if it is reached."""

    name = "rt.unreachable"
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__()


@irdl_op_definition
class StringOp(IRDLOperation):
    """A new object that holds these bytes, and their number as its length."""

    name = "rt.string"
    text = prop_def(StringAttr | BytesAttr)
    result = result_def(RefType)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = "$text attr-dict"

    def __init__(self, text: str):
        super().__init__(result_types=[ref], properties={"text": StringAttr(text)})


@irdl_op_definition
class FormatOp(IRDLOperation):
    """
    A new string object that holds a number as Swift prints it, or as one conversion of C's `printf`
    does. That `specifier` is given a `double` or a `long long`.
    """

    name = "rt.format"
    value = operand_def(AnyFloat | IntegerType)
    unsigned = opt_prop_def(UnitAttr)
    specifier = opt_prop_def(StringAttr)
    result = result_def(RefType)
    traits = traits_def(MemoryAllocEffect())
    assembly_format = (
        "(`unsigned` $unsigned^)? $value (`as` $specifier^)? attr-dict `:` type($value)"
    )

    def __init__(self, value: SSAValue, unsigned: bool = False, specifier: str | None = None):
        super().__init__(
            operands=[value],
            result_types=[ref],
            properties={
                "unsigned": UnitAttr() if unsigned else None,
                "specifier": None if specifier is None else StringAttr(specifier),
            },
        )

    def verify_(self) -> None:
        conversion = "[eEfFgG]" if isinstance(self.value.type, AnyFloat) else "ll[diuxXo]"
        pattern = r"%[-+ #0]*\d{0,3}(\.\d{0,3})?" + conversion
        if self.specifier is not None and not re.fullmatch(pattern, self.specifier.data):
            raise VerifyException(f"{self.specifier} is not one conversion of a {self.value.type}")


@irdl_op_definition
class PrintOp(_OnObject):
    """Writes a string object to standard output."""

    name = "rt.print"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class ShadowOp(IRDLOperation):
    """
    The object that holds, for one tape, the tangents of another's numbers at the same offsets.

    It is made on first use, zeroed, with the same size, a length of zero and no destructor. The
    tape owns it until `ad.free_tape`, even if the original dies first; the result is borrowed and
    may be retained. The shadow of null is null. Asking twice gives the same object, so the op can
    be merged, hoisted (while the original is alive) or dropped.
    """

    name = "rt.shadow"
    tape = operand_def(TapeType)
    object = operand_def(RefType)
    result = result_def(RefType)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$tape `,` $object attr-dict"

    def __init__(self, tape: SSAValue, object: SSAValue):
        super().__init__(operands=[tape, object], result_types=[ref])


@irdl_op_definition
class KeepOp(IRDLOperation):
    """Hands one count of an object to a tape, which releases it when it is freed."""

    name = "rt.keep"
    tape = operand_def(TapeType)
    object = operand_def(RefType)
    assembly_format = "$tape `,` $object attr-dict"

    def __init__(self, tape: SSAValue, object: SSAValue):
        super().__init__(operands=[tape, object])


@irdl_op_definition
class HoldOp(IRDLOperation):
    """
    Until the tape is freed, an object that dies keeps its header and payload, so that the reverse
    sweep can read it again and find its shadow. Counts and destructors work as usual. Other tapes
    that are freed meanwhile last as long.
    """

    name = "rt.hold"
    tape = operand_def(TapeType)
    assembly_format = "$tape attr-dict"

    def __init__(self, tape: SSAValue):
        super().__init__(operands=[tape])


@irdl_op_definition
class ClearShadowsOp(IRDLOperation):
    """
    Zeroes the payload of every shadow of a tape. With `outer` tapes it zeroes instead the shadow of
    each on the first of them, or the shadow of that on the second, and so on.
    """

    name = "rt.clear_shadows"
    tape = operand_def(TapeType)
    outer = var_operand_def(TapeType)
    assembly_format = "$tape (`through` $outer^)? attr-dict"

    def __init__(self, tape: SSAValue, outer: Sequence[SSAValue] = ()):
        super().__init__(operands=[tape, outer])


RT = Dialect(
    "rt",
    [
        AllocOp,
        CheckOp,
        CheckedOp,
        ClearShadowsOp,
        CopyOp,
        FormatOp,
        GlobalOp,
        HoldOp,
        IsUniqueOp,
        KeepOp,
        LengthOp,
        LoadOp,
        NullOp,
        PrintOp,
        ReleaseOp,
        RetainOp,
        SameOp,
        SetLengthOp,
        ShadowOp,
        SizeOp,
        StoreOp,
        StringOp,
        UnreachableOp,
    ],
    [CheckedAttr, RefType],
)
