"""The words that MLIR lets follow the operands of an `arith` op, and that xDSL lacks."""

from xdsl.dialects.builtin import IntegerAttr, StringAttr, i32
from xdsl.ir import Attribute
from xdsl.parser import Parser

ROUNDING = "roundingmode"
TO_NEAREST_EVEN = IntegerAttr(0, i32)

_OTHER_ROUNDINGS = ("downward", "upward", "toward_zero", "to_nearest_away")
_PROMISES = ("exact", "nneg", "fastmath", "overflow", "to_nearest_even")


def parse_flags(parser: Parser) -> dict[str, Attribute]:
    """Skips the promises, which need not be used. Gives what may change the result."""
    flags: dict[str, Attribute] = {}
    while word := parser.parse_optional_keyword_in((*_PROMISES, *_OTHER_ROUNDINGS)):
        parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_identifier)
        if word in _OTHER_ROUNDINGS:
            flags[ROUNDING] = StringAttr(word)
    return flags
