"""Affine expressions, and those of values, as in `%a[%i + 1, symbol(%n)]`."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.parser import AffineParser, Parser
from xdsl.utils.mlir_lexer import MLIRToken


class SemiAffineParser(AffineParser):
    """Also reads a product with a symbol, and a division by one."""

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            kind = next(kind for kind in AffineBinaryOpKind if kind.get_token() == binop.text)
            if rhs.used_dims() and (kind != AffineBinaryOpKind.Mul or lhs.used_dims()):
                self.raise_error(f"this '{binop.text}' by a dimension is not affine", binop.span)
            return AffineBinaryOpExpr(kind, lhs, rhs)


class SubscriptParser(SemiAffineParser):
    """Takes every value for a symbol, as xDSL does. Also reads `symbol(%n)` and `%pair#1`."""

    def __init__(self, parser: Parser):
        super().__init__(parser._parser_state)  # pyright: ignore[reportPrivateUsage]
        self._parser = parser
        self._values: list[SSAValue[IndexType]] = []

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self.parse_optional_keyword("symbol")
        return super()._parse_primary(parse_optional_bare_id)

    def _parse_optional_value(self) -> AffineExpr | None:
        if (value := self._parser.parse_optional_operand(IndexType())) is None:
            return None
        if value not in self._values:
            self._values.append(value)
        return AffineExpr.symbol(self._values.index(value))

    def _parse_expression(self) -> AffineExpr:
        return self._parse_affine_expr(self._parse_optional_value)

    def parse_subscripts(self) -> tuple[AffineMap, Sequence[SSAValue[IndexType]]]:
        expressions = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_expression)
        return AffineMap(0, len(self._values), tuple(expressions)), self._values

    def parse_bounds(self, keyword: str) -> tuple[AffineMap, Sequence[int], Sequence[SSAValue]]:
        """`(%i, max(0, %j))`: all expressions, how many each bound has, and their operands."""

        def bound() -> Sequence[AffineExpr]:
            if self.parse_optional_keyword(keyword):
                return self._parse_multi_affine_expr(self._parse_optional_value)
            return [self._parse_expression()]

        groups = self.parse_comma_separated_list(self.Delimiter.PAREN, bound)
        expressions = tuple(expression for group in groups for expression in group)
        return AffineMap(0, len(self._values), expressions), [*map(len, groups)], self._values
