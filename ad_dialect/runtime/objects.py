"""Counted objects, and the cells of their payloads."""

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    FlatSymbolRefAttrConstr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import NoMemoryEffect, Pure

from ad_dialect.references import RefType, ref
from ad_dialect.traits import Allocates, ChangesCount, Inspects, Reads, Stores, Writes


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
    the object holds, and does nothing else. `apart` changes no meaning: it gives the payload memory
    of its own, which an `rt.pin` of the header does not keep.
    """

    name = "rt.alloc"
    size = operand_def(i64)
    destructor = opt_prop_def(FlatSymbolRefAttrConstr)
    apart = opt_prop_def(UnitAttr)
    result = result_def(RefType)
    traits = traits_def(Allocates())
    assembly_format = "(`apart` $apart^)? $size (`destructor` $destructor^)? attr-dict"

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


class OnObject(IRDLOperation):
    object = operand_def(RefType)
    assembly_format = "$object attr-dict"


@irdl_op_definition
class RetainOp(OnObject):
    """Adds one to the count. Null is ignored."""

    name = "rt.retain"
    traits = traits_def(ChangesCount(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class ReleaseOp(OnObject):
    """Takes one from the count, and destroys the object at zero. Null is ignored."""

    name = "rt.release"
    traits = traits_def(ChangesCount(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class IsUniqueOp(OnObject):
    """Whether the count is one."""

    name = "rt.is_unique"
    result = result_def(i1)
    traits = traits_def(Reads(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i1])


@irdl_op_definition
class SizeOp(OnObject):
    """The payload's size in bytes, which never changes. Zero for null."""

    name = "rt.size"
    result = result_def(i64)
    traits = traits_def(NoMemoryEffect(), Inspects(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i64])


@irdl_op_definition
class LengthOp(OnObject):
    """
    The header's spare word: the number of elements of an array. Zero for null. It is at most 2^57,
    unless it is only read through masks.
    """

    name = "rt.length"
    result = result_def(i64)
    traits = traits_def(Reads(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object], result_types=[i64])


@irdl_op_definition
class SetLengthOp(IRDLOperation):
    """Sets what `rt.length` reads."""

    name = "rt.set_length"
    object = operand_def(RefType)
    length = operand_def(i64)
    traits = traits_def(Writes(0))
    assembly_format = "$object `,` $length attr-dict"

    def __init__(self, object: SSAValue, length: SSAValue):
        super().__init__(operands=[object, length])


@irdl_op_definition
class ClearOp(OnObject):
    """Sets every byte of the payload to zero."""

    name = "rt.clear"
    traits = traits_def(Writes(0))

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])


@irdl_op_definition
class SameOp(IRDLOperation):
    """Whether two references are the same object, or both null."""

    name = "rt.same"
    lhs = operand_def(RefType)
    rhs = operand_def(RefType)
    result = result_def(i1)
    traits = traits_def(Pure(), Inspects(0), Inspects(1))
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
    traits = traits_def(Reads(0))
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
    traits = traits_def(Stores(0), Writes(1))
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
    traits = traits_def(Reads(0), Writes(2))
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
