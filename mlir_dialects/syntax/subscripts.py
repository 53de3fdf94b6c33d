"""Affine expressions of values, as in `%a[%i + 1, symbol(%n)]`."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.parser import AffineParser, Parser, UnresolvedOperand


class SubscriptParser(AffineParser):
    """Also reads `symbol(%n)`. xDSL takes every value in a subscript for a symbol anyway."""

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self.parse_optional_keyword("symbol")
        return super()._parse_primary(parse_optional_bare_id)

    def parse_bounds(
        self, parser: Parser, keyword: str
    ) -> tuple[AffineMap, Sequence[int], Sequence[SSAValue]]:
        """`(%i, max(0, %j))`: all expressions, how many each bound has, and their operands."""
        value, _, spans = self._get_parse_optional_ssa_value()

        def bound() -> Sequence[AffineExpr]:
            if self.parse_optional_keyword(keyword):
                return self._parse_multi_affine_expr(value)
            return [self._parse_affine_expr(value)]

        groups = self.parse_comma_separated_list(self.Delimiter.PAREN, bound)
        expressions = tuple(expression for group in groups for expression in group)
        operands = [parser.resolve_operand(UnresolvedOperand(s, 0), IndexType()) for s in spans]
        return AffineMap(0, len(spans), expressions), [*map(len, groups)], operands
