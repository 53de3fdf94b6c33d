"""The words that MLIR lets stand before the attributes of an op, and that xDSL lacks."""

from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.ir import Attribute
from xdsl.parser import Parser

from silad.mlir_dialects.facts.kinds import ROUNDINGS

ROUNDING = "roundingmode"
TO_NEAREST_EVEN = IntegerAttr(0, i32)

_PROMISES = ("exact", "nneg", "fastmath", "overflow")

_PROPERTIES = (
    *("alignment", "nontemporal", "invariant"),
    *("inclusive", "offsets", "reduction_dim", "sizes", "strides"),
)
"""Recent versions of MLIR write these outside of the braces."""


def _parse_arithmetic_flags(parser: Parser) -> dict[str, Attribute]:
    """Skips the promises, which need not be used. Gives what may change the result."""
    flags: dict[str, Attribute] = {}
    while word := parser.parse_optional_keyword_in((*_PROMISES, *ROUNDINGS)):
        parser.parse_optional_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_identifier)
        if word in ROUNDINGS[1:]:
            flags[ROUNDING] = IntegerAttr(ROUNDINGS.index(word), i32)
    return flags


def _parse_properties(parser: Parser) -> dict[str, Attribute]:
    """`alignment = 8`, `alignment(8)`, or `offsets = [1], sizes = [2]`."""
    properties: dict[str, Attribute] = {}
    while name := parser.parse_optional_keyword_in(_PROPERTIES):
        if not parser.parse_optional_punctuation("="):
            with parser.in_parens():
                properties[name] = parser.parse_attribute()
        elif (truth := parser.parse_optional_boolean()) is not None:
            properties[name] = IntegerAttr.from_bool(truth)
        elif (number := parser.parse_optional_integer()) is not None:
            # As an attribute, it would take the op's type for its own.
            properties[name] = IntegerAttr(number, 64)
        else:
            properties[name] = parser.parse_attribute()
        parser.parse_optional_punctuation(",")
    return properties


def parse_flags(parser: Parser, op_name: str) -> dict[str, Attribute]:
    if op_name.startswith(("arith.", "math.")):
        return _parse_arithmetic_flags(parser)
    return _parse_properties(parser) if op_name.startswith(("memref.", "vector.")) else {}
