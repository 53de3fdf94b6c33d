"""Conversions of a number, or of each element of a vector or tensor, to another type."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ad_dialect.emit import Expr
from silad.mlir_dialects.facts.shaped import with_element


def cast(kind: type[Operation], x: Expr, element: Attribute) -> Expr:
    """Emits nothing if the elements have that type already."""
    type = with_element(x.type, element)
    if type == x.type:
        return x
    return x.emit(kind.create(operands=[x.value], result_types=[type]))


def resized_integer(x: Expr, element: Attribute, *, is_signed: bool) -> Expr:
    source = get_element_type_or_self(x.type)
    if source == element:
        return x
    assert isa(source, IntegerType)
    assert isa(element, IntegerType)
    if element.bitwidth < source.bitwidth:
        return cast(arith.TruncIOp, x, element)
    return cast(arith.ExtSIOp if is_signed else arith.ExtUIOp, x, element)
