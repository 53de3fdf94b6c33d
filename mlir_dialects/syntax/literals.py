"""The elements of `dense<...>`."""

from typing import Any, TypeVar

from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, IntegerType, ShapedType
from xdsl.parser import AttrParser
from xdsl.utils.hints import isa

MAX_ELEMENTS = 1 << 24
"""xDSL spells out every element, also of a constant that gives one number for all of them."""

ShapedT = TypeVar("ShapedT", bound=ShapedType)


def limited(parser: AttrParser, type: ShapedT) -> ShapedT:
    if type.element_count() > MAX_ELEMENTS:
        parser.raise_error(f"a constant may have {MAX_ELEMENTS} elements at most; use linalg.fill")
    return type


def _as_float(text: str, number: int | float, type: AnyFloat) -> float:
    if "0x" not in text.lower():
        return float(number)
    if not 0 <= number < 1 << type.bitwidth:
        raise ValueError(f"{text.strip()} is not the bits of an {type}")
    return type.unpack(int(number).to_bytes(type.compile_time_size, "little"), 1)[0]


class DenseLiterals(AttrParser):
    """MLIR writes an infinity or a NaN as its bits, which xDSL takes for an integer's value."""

    class _Element(AttrParser._TensorLiteralElement):  # pyright: ignore[reportPrivateUsage]
        def to_type(
            self, parser: AttrParser, type: AnyFloat | IntegerType | IndexType | ComplexType
        ) -> Any:
            if isinstance(self.value, tuple):
                if isa(type, ComplexType[AnyFloat]):
                    parts = zip(self.span.text.split(","), self.value)
                    return tuple(_as_float(text, part, type.element_type) for text, part in parts)
            elif isinstance(type, AnyFloat):
                return _as_float(self.span.text, self.value, type)
            return super().to_type(parser, type)

    def _parse_dense_literal_type(self) -> Any:
        return limited(self, super()._parse_dense_literal_type())

    def _parse_tensor_literal_element(self) -> _Element:
        element = super()._parse_tensor_literal_element()
        return self._Element(element.is_negative, element.value, element.span)
