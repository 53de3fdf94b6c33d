"""String objects, and output."""

import re

from xdsl.dialects.builtin import (
    I64,
    AnyFloat,
    BytesAttr,
    Float32Type,
    Float64Type,
    IntegerType,
    StringAttr,
    UnitAttr,
    i1,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.utils.exceptions import VerifyException

from ad_dialect.references import RefType, ref
from ad_dialect.runtime.objects import OnObject
from ad_dialect.traits import Allocates, Reads


@irdl_op_definition
class StringOp(IRDLOperation):
    """A new object that holds these bytes, and their number as its length."""

    name = "rt.string"
    text = prop_def(StringAttr | BytesAttr)
    result = result_def(RefType)
    traits = traits_def(Allocates())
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
    traits = traits_def(Allocates())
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
class FormatAsOp(IRDLOperation):
    """As `rt.format` with a specifier, where that is a string object. It must suit the value."""

    name = "rt.format_as"
    value = operand_def(AnyFloat | I64)
    specifier = operand_def(RefType)
    result = result_def(RefType)
    traits = traits_def(Allocates(), Reads(1))
    assembly_format = "$value `,` $specifier attr-dict `:` type($value)"

    def __init__(self, value: SSAValue, specifier: SSAValue):
        super().__init__(operands=[value, specifier], result_types=[ref])


@irdl_op_definition
class ParseOp(IRDLOperation):
    """The number that a string object spells, as Swift reads it, and whether it spells one."""

    name = "rt.parse"
    text = operand_def(RefType)
    number = result_def(Float32Type | Float64Type)
    is_number = result_def(i1)
    traits = traits_def(Reads(0))
    assembly_format = "$text attr-dict `->` type($number)"

    def __init__(self, text: SSAValue, type: AnyFloat):
        super().__init__(operands=[text], result_types=[type, i1])


@irdl_op_definition
class PrintOp(OnObject):
    """Writes a string object to standard output."""

    name = "rt.print"

    def __init__(self, object: SSAValue):
        super().__init__(operands=[object])
