"""Ops of `vector` that combine lanes, and the mask that leaves some out."""

from typing import ClassVar, Self

from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import (
    I1,
    I64,
    AffineMapAttr,
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    StringAttr,
    VectorType,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.dialects.vector import CombiningKindAttr, CombiningKindFlag
from xdsl.ir import Attribute, Block
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import (
    AnyAttr,
    ParsePropInAttrDict,
    VarConstraint,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from silad.mlir_dialects.facts.indexing_maps import plain_loops
from silad.mlir_dialects.facts.shaped import shape_of
from silad.mlir_dialects.ops.composite import CompositeOp, require, require_axes, require_body

_SUM = CombiningKindAttr(CombiningKindFlag.ADD)


def _parse_operands(parser: Parser):
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def _parse_types(parser: Parser) -> list[Attribute]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def _require_reduced(source: Attribute, axes: list[int], result: Attribute) -> None:
    shape = shape_of(source)
    require_axes(axes, len(shape))
    kept = tuple(size for axis, size in enumerate(shape) if axis not in axes)
    require(shape_of(result) == kept, "the shape without the reduced axes")
    lanes = map(get_element_type_or_self, (source, result))
    require(len(set(lanes)) == 1, "one type of lane")


@irdl_op_definition
class ContractOp(CompositeOp):
    name = "vector.contract"

    T: ClassVar = VarConstraint("T", AnyAttr())

    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def(T)
    result = result_def(T)
    indexing_maps = prop_def(ArrayAttr[AffineMapAttr])
    iterator_types = prop_def(ArrayAttr[StringAttr])
    kind = prop_def(CombiningKindAttr, default_value=_SUM)
    fastmath = opt_prop_def(FastMathFlagsAttr)

    def loop_extents(self) -> list[int]:
        extents: dict[int, int] = {}
        for map, type in zip(self.indexing_maps, self.operand_types):
            require(len(map.data.results) == len(shape_of(type)), "an index for each axis")
            for index, size in zip(map.data.results, shape_of(type)):
                assert isinstance(index, AffineDimExpr)
                require(extents.setdefault(index.position, size) == size, "shapes that agree")
        require(len(extents) == len(self.iterator_types), "an extent for each loop")
        return [size for _, size in sorted(extents.items())]

    def verify_(self) -> None:
        maps, loops = [map.data for map in self.indexing_maps], len(self.iterator_types)
        are_plain = all(map.is_projected_permutation() and map.num_dims == loops for map in maps)
        require(len(maps) == 3 and are_plain, "three projections of the loops")
        kept = plain_loops(maps[2])
        kinds = ["parallel" if loop in kept else "reduction" for loop in range(loops)]
        require([kind.data for kind in self.iterator_types] == kinds, f"iterator types {kinds}")
        self.loop_extents()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(trait := parser.parse_attribute(), DictionaryAttr):
            parser.raise_error("expected the indexing maps and iterator types")
        written = _parse_operands(parser)
        attributes = {**trait.data, **parser.parse_optional_attr_dict()}
        parser.parse_punctuation(":")
        types = _parse_types(parser)
        parser.parse_keyword("into")
        types.append(parser.parse_type())
        return cls.build(
            operands=parser.resolve_operands(written, types, parser.pos),
            result_types=types[-1:],
            properties={n: attributes.pop(n, None) for n in cls.get_irdl_definition().properties},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.properties | self.attributes)
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        with printer.delimited(" : ", " into "):
            printer.print_list(self.operand_types[:2], printer.print_attribute)
        printer.print_attribute(self.result.type)


@irdl_op_definition
class OuterProductOp(CompositeOp):
    name = "vector.outerproduct"

    LANE: ClassVar = VarConstraint("LANE", AnyAttr())
    T: ClassVar = VarConstraint("T", VectorType.constr(LANE))

    lhs = operand_def(VectorType.constr(LANE))
    rhs = operand_def()
    acc = opt_operand_def(T)
    result = result_def(T)
    kind = prop_def(CombiningKindAttr, default_value=_SUM)

    def verify_(self) -> None:
        rows, columns = shape_of(self.lhs.type), shape_of(self.rhs.type)
        require(len(rows) == 1 and len(columns) <= 1, "a vector, and a vector or a number")
        require(shape_of(self.result.type) == rows + columns, "the shape of the product")
        lanes = map(get_element_type_or_self, self.operand_types)
        require(len(set(lanes)) == 1, "one type of lane")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written, attributes = _parse_operands(parser), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = _parse_types(parser)
        if len(types) != 2 or not isa(types[0], VectorType):
            parser.raise_error("expected the types of the two factors")
        type = VectorType(types[0].element_type, shape_of(types[0]) + shape_of(types[1]))
        types += [type] * (len(written) == 3)
        lhs, rhs, *acc = parser.resolve_operands(written, types, parser.pos)
        return cls.build(
            operands=[lhs, rhs, acc],
            result_types=[type],
            properties={"kind": attributes.pop("kind", None)},
            attributes=attributes,
        )


@irdl_op_definition
class MultiReductionOp(CompositeOp):
    name = "vector.multi_reduction"

    T: ClassVar = VarConstraint("T", AnyAttr())

    source = operand_def(VectorType)
    acc = operand_def(T)
    result = result_def(T)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(DenseArrayBase[I64])

    assembly_format = """
        $kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($result)
    """

    def verify_(self) -> None:
        _require_reduced(self.source.type, [*self.reduction_dims.get_values()], self.result.type)


@irdl_op_definition
class ScanOp(CompositeOp):
    name = "vector.scan"

    T: ClassVar = VarConstraint("T", base(VectorType))
    REDUCED: ClassVar = VarConstraint("REDUCED", base(VectorType))

    source = operand_def(T)
    initial = operand_def(REDUCED)
    result = result_def(T)
    last = result_def(REDUCED)
    kind = prop_def(CombiningKindAttr)
    reduction_dim = prop_def(IntegerAttr[I64])
    inclusive = prop_def(BoolAttr)

    irdl_options = (ParsePropInAttrDict(),)

    assembly_format = """
        $kind `,` $source `,` $initial attr-dict `:` type($source) `,` type($initial)
    """

    def verify_(self) -> None:
        _require_reduced(self.source.type, [self.reduction_dim.value.data], self.initial.type)


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    name = "vector.yield"

    traits = traits_def(IsTerminator())


@irdl_op_definition
class MaskOp(CompositeOp):
    name = "vector.mask"

    mask = operand_def(VectorType[I1])
    passthru = opt_operand_def()
    values = var_result_def()
    body = region_def("single_block")

    def verify_(self) -> None:
        require_body(self.body, (), self.result_types)
        *masked, end = self.body.block.ops
        require(len(masked) <= 1, "one masked op at most")
        gives_results = all(op.results == tuple(end.operands) for op in masked)
        require(gives_results, "the results of the masked op")
        require(self.operand_types[1:] in ((), self.result_types), "a passthru like the result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        written, body = _parse_operands(parser), parser.parse_region()
        if body.first_block is None:
            body.add_block(Block())
        if not isinstance(last := body.block.last_op, YieldOp):
            body.block.add_op(YieldOp(*(last.results if last else ())))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        mask_type = parser.parse_type()
        types = _parse_types(parser) if parser.parse_optional_punctuation("->") else []
        given = [mask_type, *types[: len(written) - 1]]
        mask, *passthru = parser.resolve_operands(written, given, parser.pos)
        return cls.build(
            operands=[mask, passthru], result_types=[types], attributes=attributes, regions=[body]
        )
