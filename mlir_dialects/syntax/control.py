"""Operations with regions, whose terminators MLIR leaves out when they yield nothing."""

from collections.abc import Callable

from xdsl.dialects import scf
from xdsl.dialects.builtin import AffineSetAttr, DenseArrayBase, IndexType, UnitAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser
from xdsl.traits import IsTerminator

from silad.mlir_dialects.ops.composite import parse_indices
from silad.mlir_dialects.syntax.unsigned_loops import UNSIGNED


def terminated(region: Region, terminator: Callable[[], Operation]) -> Region:
    if region.first_block is None:
        region.add_block(Block())
    last = region.block.last_op
    if last is None or not last.has_trait(IsTerminator):
        region.block.add_op(terminator())
    return region


def result_types(parser: Parser) -> list[Attribute]:
    if not parser.parse_optional_punctuation("->"):
        return []
    listed = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
    if listed is None:
        listed = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return list(listed)


def counted_loop(parser: Parser) -> Operation:
    is_unsigned = parser.parse_optional_keyword("unsigned") is not None
    loop = scf.ForOp.parse(parser)
    if is_unsigned:
        loop.attributes[UNSIGNED] = UnitAttr()
    return loop


def execute_region(parser: Parser) -> Operation:
    types = result_types(parser)
    hints = {"no_inline": UnitAttr()} if parser.parse_optional_keyword("no_inline") else {}
    op = scf.ExecuteRegionOp(types, parser.parse_region())
    op.attributes |= hints | parser.parse_optional_attr_dict()
    return op


def index_switch(parser: Parser) -> Operation:
    selector = parser.parse_operand(IndexType())
    attributes, types = parser.parse_optional_attr_dict(), result_types(parser)
    values: list[int] = []
    regions: list[Region] = []
    while parser.parse_optional_keyword("case"):
        values.append(parser.parse_integer())
        regions.append(terminated(parser.parse_region(), scf.YieldOp))
    parser.parse_keyword("default")
    default = terminated(parser.parse_region(), scf.YieldOp)
    cases = DenseArrayBase.from_list(i64, values)
    return scf.IndexSwitchOp(selector, cases, default, regions, types, attributes)


def parallel(parser: Parser) -> Operation:
    parens = parser.Delimiter.PAREN
    counters = parser.parse_comma_separated_list(
        parens, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
    )
    bounds: list[list[SSAValue]] = []
    for word in ("=", "to", "step"):
        parser.parse_characters(word)
        bounds.append(parse_indices(parser, parens))
    initial = []
    if parser.parse_optional_keyword("init"):
        initial = parser.parse_comma_separated_list(parens, parser.parse_unresolved_operand)
    operands = parser.resolve_operands(initial, result_types(parser), parser.pos)
    lower, upper, steps = bounds
    body = terminated(parser.parse_region(counters), scf.ReduceOp)
    op = scf.ParallelOp(lower, upper, steps, body, operands)
    op.attributes |= parser.parse_optional_attr_dict()
    return op


def affine_if(parser: Parser) -> Operation:
    from xdsl.dialects import affine

    if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
        parser.raise_error("expected an affine set")
    operands = parse_indices(parser, parser.Delimiter.PAREN) + parse_indices(
        parser, parser.Delimiter.SQUARE
    )
    if len(operands) != condition.data.num_dims + condition.data.num_symbols:
        parser.raise_error("expected an operand for each dimension and symbol of the set")
    types = result_types(parser)
    regions = [terminated(parser.parse_region(), affine.YieldOp.get), Region()]
    if parser.parse_optional_keyword("else"):
        regions[1] = terminated(parser.parse_region(), affine.YieldOp.get)
    return affine.IfOp.create(
        operands=operands,
        result_types=types,
        properties={"condition": condition},
        attributes=parser.parse_optional_attr_dict(),
        regions=regions,
    )
