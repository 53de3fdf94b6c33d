"""`scf.forall`, whose iterations each give a slice of the results."""

from typing import Self

from xdsl.dialects.builtin import I64, ArrayAttr, DenseArrayBase, IndexType, TensorType, i64
from xdsl.dialects.utils import DynamicIndexList
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.traits import IsTerminator, NoTerminator

from silad.mlir_dialects.ops.composite import (
    CompositeOp,
    parse_numbers,
    require,
    require_body,
    require_values_for,
)


@irdl_op_definition
class ForallOp(CompositeOp):
    name = "scf.forall"

    lower = var_operand_def(IndexType)
    upper = var_operand_def(IndexType)
    step = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    tensors = var_result_def(TensorType)
    body = region_def("single_block")

    static_lower = prop_def(DenseArrayBase[I64], prop_name="staticLowerBound")
    static_upper = prop_def(DenseArrayBase[I64], prop_name="staticUpperBound")
    static_step = prop_def(DenseArrayBase[I64], prop_name="staticStep")

    mapping = opt_prop_def(ArrayAttr)
    """To the processors of a device, which does not change the results."""

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @property
    def bounds(self):
        """The lower ones, the upper ones and the steps, each in its two halves."""
        static = (self.static_lower, self.static_upper, self.static_step)
        return zip(static, (self.lower, self.upper, self.step))

    def verify_(self) -> None:
        loops = len(self.static_upper)
        for static, dynamic in self.bounds:
            require(len(static) == loops, "two bounds and a step for each loop")
            require_values_for(static.get_values(), dynamic)
        require(self.outputs.types == self.tensors.types, "a result for each shared output")
        require_body(self.body, [*[IndexType()] * loops, *self.outputs.types], ())
        require(isinstance(self.body.block.last_op, InParallelOp), "an scf.forall.in_parallel")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parens = parser.Delimiter.PAREN
        counters = parser.parse_comma_separated_list(
            parens, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
        )
        bounds: list[tuple[Attribute, list[SSAValue]]] = []
        if parser.parse_optional_keyword("in"):
            zeros, ones = (DenseArrayBase.from_list(i64, [n] * len(counters)) for n in (0, 1))
            bounds += (zeros, []), parse_numbers(parser, parens), (ones, [])
        else:
            for word in ("=", "to", "step"):
                parser.parse_characters(word)
                bounds.append(parse_numbers(parser, parens))

        def shared_output() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            return argument, parser.parse_unresolved_operand()

        shared, types = [], []
        if parser.parse_optional_keyword("shared_outs"):
            shared = parser.parse_comma_separated_list(parens, shared_output)
            parser.parse_punctuation("->")
            types = parser.parse_comma_separated_list(parens, parser.parse_type)
        outputs = parser.resolve_operands([output for _, output in shared], types, parser.pos)
        arguments = [argument.resolve(type) for (argument, _), type in zip(shared, types)]
        body = parser.parse_region([*counters, *arguments])
        if not isinstance(body.block.last_op, InParallelOp):
            body.block.add_op(InParallelOp.create(regions=[Region(Block())]))
        attributes = parser.parse_optional_attr_dict()
        attributes.pop("mapping", None)
        names = ("staticLowerBound", "staticUpperBound", "staticStep")
        return cls.build(
            operands=[*(dynamic for _, dynamic in bounds), outputs],
            result_types=[types],
            properties={name: static for name, (static, _) in zip(names, bounds)},
            attributes=attributes,
            regions=[body],
        )


@irdl_op_definition
class InParallelOp(CompositeOp):
    name = "scf.forall.in_parallel"

    body = region_def()

    traits = traits_def(IsTerminator(), NoTerminator())

    assembly_format = "$body attr-dict"

    def verify_(self) -> None:
        require(isinstance(self.parent_op(), ForallOp), "an scf.forall around it")
        inserts = (isinstance(op, ParallelInsertSliceOp) for op in self.body.walk())
        require(all(inserts), "only tensor.parallel_insert_slice in it")


@irdl_op_definition
class ParallelInsertSliceOp(CompositeOp):
    name = "tensor.parallel_insert_slice"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase[I64])
    static_sizes = prop_def(DenseArrayBase[I64])
    static_strides = prop_def(DenseArrayBase[I64])

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    custom_directives = (DynamicIndexList,)

    assembly_format = """
        $source `into` $dest `` custom<DynamicIndexList>($offsets, $static_offsets)
        custom<DynamicIndexList>($sizes, $static_sizes)
        custom<DynamicIndexList>($strides, $static_strides)
        attr-dict `:` type($source) `into` type($dest)
    """

    def verify_(self) -> None:
        end = self.parent_op()
        is_shared = isinstance(end, InParallelOp) and self.dest.owner is end.parent
        require(is_shared, "a shared output of the scf.forall around it")
