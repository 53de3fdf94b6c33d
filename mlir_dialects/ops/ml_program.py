"""The globals of `ml_program`, in which exporters keep weights and random seeds."""

from abc import ABC
from typing import Self

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser

from silad.mlir_dialects.ops.composite import CompositeOp, require


@irdl_op_definition
class GlobalOp(CompositeOp):
    name = "ml_program.global"

    sym_name = prop_def(StringAttr)
    sym_visibility = opt_prop_def(StringAttr)
    type = prop_def(TensorType)
    is_mutable = opt_prop_def(UnitAttr)
    value = opt_prop_def(DenseIntOrFPElementsAttr)

    def verify_(self) -> None:
        require(self.value is not None or self.is_mutable, "the value of a constant")
        require(self.value is None or self.value.type == self.type, "a value of the global's type")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility = parser.parse_optional_visibility_keyword()
        is_mutable = UnitAttr() if parser.parse_optional_keyword("mutable") else None
        name, value = parser.parse_symbol_name(), None
        if parser.parse_optional_punctuation("("):
            value = parser.parse_attribute()
            parser.parse_punctuation(")")
        parser.parse_punctuation(":")
        properties = {"sym_name": name, "sym_visibility": visibility, "is_mutable": is_mutable}
        return cls.build(
            properties={**properties, "value": value, "type": parser.parse_type()},
            attributes=parser.parse_optional_attr_dict(),
        )


class Load(CompositeOp, ABC):
    symbol = prop_def(SymbolRefAttr, prop_name="global")
    result = result_def(TensorType)

    assembly_format = "$global attr-dict `:` type($result)"


@irdl_op_definition
class GlobalLoadOp(Load):
    name = "ml_program.global_load"


@irdl_op_definition
class GlobalLoadConstOp(Load):
    name = "ml_program.global_load_const"


@irdl_op_definition
class GlobalStoreOp(CompositeOp):
    name = "ml_program.global_store"

    symbol = prop_def(SymbolRefAttr, prop_name="global")
    value = operand_def(TensorType)

    assembly_format = "$global `=` $value attr-dict `:` type($value)"
