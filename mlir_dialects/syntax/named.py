"""
Reads the named operations of `linalg`.

One stays named where xDSL has the op and means by it what MLIR does. Any other is read as the
`linalg.generic` that it stands for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IntegerType,
    ShapedType,
    StringAttr,
    TensorType,
    i1,
    i64,
)
from xdsl.dialects.linalg import Linalg, ops
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.mlir_dialects.syntax.linalg_bodies import Scalars, on_cast_inputs
from silad.mlir_dialects.syntax.linalg_names import FUNCTIONS, NAMED, Definition
from silad.mlir_dialects.syntax.structured import (
    block_of_elements,
    generic,
    operands_after,
    result_types,
    single_output,
)

_SPACE = "dhw"
_XDSL_OPS = {kind.name: kind for kind in Linalg.operations if issubclass(kind, NamedOperation)}


@dataclass
class _Use:
    """A named op as it was written. What is interpreted is taken out of `attributes`."""

    name: str
    inputs: Sequence[SSAValue]
    output: SSAValue
    attributes: dict[str, Attribute]

    @cached_property
    def definition(self) -> Definition:
        named = NAMED[self.name]
        if named.chosen_by is None:
            return named
        function = self.attributes.pop(named.chosen_by, None)
        if isinstance(function, StringAttr) and function.data in FUNCTIONS:
            named = FUNCTIONS[function.data]
        elif function is not None or self.name == "linalg.elementwise":
            raise ValueError(f"expected a known function as the {named.chosen_by} of {self.name}")
        return replace(named, body=on_cast_inputs(named.body))

    @property
    def operands(self) -> Sequence[SSAValue]:
        return (*self.inputs, self.output)


def _rank(value: SSAValue) -> int:
    return value.type.get_num_dims() if isinstance(value.type, ShapedType) else 0


def _steps(use: _Use, name: str, count: int) -> Sequence[int]:
    """The strides or the dilations."""
    if (given := use.attributes.pop(name, None)) is None:
        return [1] * count
    if not isa(given, DenseIntOrFPElementsAttr[IntegerType]) or given.get_shape() != (count,):
        raise ValueError(f"expected {count} integers as the {name} of {use.name}")
    return given.get_values()


def _maps(use: _Use, window: dict[str, tuple[int, int]]) -> list[AffineMap]:
    """`window` has the stride and the dilation of each axis of space."""
    if not use.definition.axes:
        rank = _rank(use.output)
        return [
            AffineMap.identity(rank) if _rank(v) else AffineMap(rank, 0, ()) for v in use.operands
        ]
    source, kernel, *others = use.definition.axes
    kernel = "".join(axis.upper() if axis in window else axis for axis in kernel)
    loops = list(dict.fromkeys(others[-1] + use.definition.sums + kernel + source))

    def loop(axis: str) -> AffineExpr:
        return AffineExpr.dimension(loops.index(axis))

    def sliding(axis: str) -> AffineExpr:
        if axis not in window:
            return loop(axis)
        stride, dilation = window[axis]
        return loop(axis) * stride + loop(axis.upper()) * dilation

    indices = [map(sliding, source), *(map(loop, axes) for axes in (kernel, *others))]
    return [AffineMap(len(loops), 0, tuple(each)) for each in indices]


def _casts_unsigned(use: _Use) -> bool:
    """The reader gives `#linalg.type_fn<...>`, which xDSL lacks, as a string."""
    if (cast := use.attributes.pop("cast", None)) is None:
        return use.definition.is_unsigned
    if cast not in (StringAttr("cast_signed"), StringAttr("cast_unsigned")):
        raise ValueError(f"unknown kind of cast {cast}")
    return cast == StringAttr("cast_unsigned")


def _body(use: _Use) -> Region:
    block = block_of_elements(use.operands)
    element = block.args[-1].type
    scalars = Scalars(Emitter(block), element, _casts_unsigned(use))
    result = use.definition.body(scalars, block.args)
    if result.type != element:
        raise ValueError(f"{use.name} gives {result.type}, and its output holds {element}")
    block.add_op(ops.YieldOp(result))
    return Region(block)


def _xdsl_agrees(use: _Use, body: Region) -> bool:
    """xDSL knows no casts, no booleans, no complex numbers and no scalar operands."""
    # The condition of a selection has a type of its own.
    types = set(body.block.arg_types[1:] if use.name == "linalg.select" else body.block.arg_types)
    element = types.pop()
    is_plain = isinstance(element, AnyFloat | IntegerType) and element != i1 and not types
    if use.name == "linalg.fill":
        return is_plain and not isinstance(use.inputs[0].type, ShapedType)
    if use.definition.axes:
        return is_plain and use.definition.inputs == 2
    shapes = [value.type for value in use.operands if isinstance(value.type, ShapedType)]
    has_one_rank = all(shape.get_num_dims() == _rank(use.output) for shape in shapes)
    return is_plain and len(shapes) == len(use.operands) and has_one_rank


def _build(use: _Use, given_body: Region | None) -> Operation:
    definition, attributes = use.definition, use.attributes
    if len(use.inputs) != definition.inputs:
        raise ValueError(f"{use.name} takes {definition.inputs} inputs")
    window: dict[str, tuple[int, int]] = {}
    properties: dict[str, Attribute] = {}
    if definition.is_windowed:
        space = [axis for axis in definition.axes[0] if axis in _SPACE]
        strides, dilations = (_steps(use, name, len(space)) for name in ("strides", "dilations"))
        window = dict(zip(space, zip(strides, dilations)))
        type = TensorType(i64, [len(space)])
        properties["strides"] = DenseIntOrFPElementsAttr.from_list(type, strides)
        properties["dilations"] = DenseIntOrFPElementsAttr.from_list(type, dilations)
    maps = usual_maps = _maps(use, window)
    if (given := attributes.pop("indexing_maps", None)) is not None:
        if not isa(given, ArrayAttr[AffineMapAttr]) or len(given) != len(maps):
            raise ValueError(f"expected {len(maps)} indexing maps")
        maps = [each.data for each in given]
    elif use.name == "linalg.contract":
        raise ValueError(f"expected the indexing maps of {use.name}")
    attributes.pop("linalg.memoized_indexing_maps", None)
    body = _body(use)
    # MLIR goes by the body that is written out. xDSL writes a wrong one for pooling.
    if given_body and "pooling" not in use.name and not given_body.is_structurally_equivalent(body):
        return generic(use.inputs, [use.output], given_body, maps, attributes)
    kind = _XDSL_OPS.get(use.name)
    if kind is None or maps != usual_maps or not _xdsl_agrees(use, body):
        return generic(use.inputs, [use.output], body, maps, attributes)
    return kind.build(
        operands=[use.inputs, [use.output]],
        result_types=[result_types([use.output])],
        properties=properties,
        attributes=attributes,
        regions=[body],
    )


def custom_form(name: str, parser: Parser) -> Operation:
    attributes: dict[str, Attribute] = {}
    if parser.parse_optional_punctuation("<"):
        attributes["kind"] = StringAttr(parser.parse_identifier())
        parser.parse_punctuation(">")
    while keyword := parser.parse_optional_keyword_in(("kind", "indexing_maps")):
        parser.parse_punctuation("=")
        attributes[keyword] = parser.parse_attribute()
    attributes |= parser.parse_optional_attr_dict()
    inputs, output = operands_after(parser, "ins"), single_output(parser)
    if parser.parse_optional_keyword("attrs"):
        parser.parse_punctuation("=")
    attributes |= parser.parse_optional_attr_dict()
    if parser.parse_optional_punctuation("->"):
        types = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_type
        )
        if list(types or [parser.parse_type()]) != result_types([output]):
            parser.raise_error("expected the type of the output")
    return _build(_Use(name, inputs, output, attributes), None)


def generic_form(name: str, written: Operation) -> Operation:
    *inputs, output = written.operands
    attributes = written.properties | written.attributes
    attributes.pop("operandSegmentSizes", None)
    if list(written.result_types) != result_types([output]) or len(written.regions) != 1:
        raise ValueError(f"{name} has one region, and the type of its output")
    return _build(_Use(name, inputs, output, attributes), written.detach_region(0))
