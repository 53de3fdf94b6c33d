"""How arrays are spread over devices, which changes no value."""

from typing import ClassVar, Self

from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.ir import Dialect
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, operand_def, prop_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from silad.mlir_dialects.stablehlo.attributes import Verbatim
from silad.mlir_dialects.stablehlo.base import HloOp, Properties, UniformOp
from silad.mlir_dialects.stablehlo.movement import PureOp
from silad.mlir_dialects.stablehlo.types import element, require_type, shape


@irdl_attr_definition
class MeshAttr(Verbatim):
    name = "sdy.mesh"


@irdl_attr_definition
class ShardingAttr(Verbatim):
    name = "sdy.sharding"


@irdl_attr_definition
class ShardingPerValueAttr(Verbatim):
    name = "sdy.sharding_per_value"


@irdl_attr_definition
class ShardingRuleAttr(Verbatim):
    name = "sdy.op_sharding_rule"


@irdl_op_definition
class MeshOp(HloOp):
    name = "sdy.mesh"
    sym_name = prop_def(StringAttr)
    mesh = prop_def(MeshAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        parser.parse_punctuation("=")
        entries: Properties = {"sym_name": name, "mesh": MeshAttr(MeshAttr.parse_parameter(parser))}
        return cls.assemble((), (), entries | parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        printer.print_string(f" = <{self.mesh.data}>")
        self.print_entries(printer, self.properties)


class PlacementOp(UniformOp, PureOp):
    input = operand_def(TensorType)
    sharding = prop_def(ShardingAttr)
    SPELLED: ClassVar = ("sharding",)

    @classmethod
    def parse_head(cls, parser: Parser, properties: Properties) -> list[UnresolvedOperand]:
        operand = parser.parse_unresolved_operand()
        properties["sharding"] = ShardingAttr(ShardingAttr.parse_parameter(parser))
        return [operand]

    def print_head(self, printer: Printer) -> None:
        super().print_head(printer)
        printer.print_string(f" <{self.sharding.data}>")

    def verify_shapes(self) -> None:
        require_type(self.result, element(self.input), shape(self.input))


@irdl_op_definition
class ShardingConstraintOp(PlacementOp):
    name = "sdy.sharding_constraint"


@irdl_op_definition
class ReshardOp(PlacementOp):
    name = "sdy.reshard"


SDY = Dialect(
    "sdy",
    [MeshOp, ShardingConstraintOp, ReshardOp],
    [MeshAttr, ShardingAttr, ShardingPerValueAttr, ShardingRuleAttr],
)
