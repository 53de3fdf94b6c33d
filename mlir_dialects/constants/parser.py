"""Numbers, and the three forms of a constant array. All of those are read as `dense`."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.dialects.builtin import (
    AnyDenseElement,
    AnyFloat,
    BytesAttr,
    ComplexType,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    RankedStructure,
    i64,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from silad.mlir_dialects.constants.blobs import BlobParser
from silad.mlir_dialects.constants.floats import float_of_bits
from silad.mlir_dialects.constants.long_lists import SHORTEST, LongList, plain_numbers
from silad.mlir_dialects.constants.storage import stored_elements

MAX_IMPLIED_BYTES = 512 << 20
"""xDSL spells out every element, also of a constant that gives one number for all of them."""

ArrayType = RankedStructure[AnyDenseElement]
_ScalarType = AnyFloat | IntegerType | IndexType

_NUMBERS = (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.FLOAT_LIT)
_OPENING = (MLIRTokenKind.L_SQUARE, MLIRTokenKind.L_PAREN)
_CLOSING = (MLIRTokenKind.R_SQUARE, MLIRTokenKind.R_PAREN)


class _Number(NamedTuple):
    value: int | float | bool
    is_negative: bool
    span: Span

    @property
    def is_hexadecimal(self) -> bool:
        return self.span.text[:2] in ("0x", "0X")


@dataclass(frozen=True)
class _Literal:
    """Elements as written, before their type is known."""

    span: Span
    contents: bytes | list[tuple[_Number, ...]]

    shape: tuple[int, ...] = ()
    """Empty for bytes, and for one element that stands for all."""


class ConstantParser(BlobParser):
    def parse_optional_builtin_int_or_float_attr(self) -> Any:
        """xDSL changes some NaNs, and takes the bits after a minus sign for an integer."""
        first = self._current_token
        attribute = super().parse_optional_builtin_int_or_float_attr()
        if (
            isa(attribute, IntegerAttr[IndexType])
            and i64.normalized_value(attribute.value.data) is None
        ):
            self.raise_error("this number is no index", first.span)
        if not isa(attribute, FloatAttr) or first.kind == MLIRTokenKind.FLOAT_LIT:
            return attribute
        end = self.pos
        self._resume_from(first.span.start)
        number = self._parse_number()
        self._resume_from(end)
        if number.is_hexadecimal:
            return float_of_bits(self._float_bits(number, attribute.type), attribute.type)
        return attribute

    def _parse_optional_builtin_parametrized_attr(self) -> Attribute | None:
        if self._current_token.text in ("dense_resource", "sparse"):
            return self.parse_constant_array(None)
        return super()._parse_optional_builtin_parametrized_attr()

    def parse_constant_array(self, type: ArrayType | None) -> DenseIntOrFPElementsAttr:
        """Without `type`, it follows in the text."""
        if self.parse_optional_keyword("dense_resource"):
            return self._parse_resource_use(type)
        if self.parse_optional_keyword("sparse"):
            return self._parse_sparse(type)
        self.parse_keyword("dense")
        return self.parse_dense_int_or_fp_elements_attr(type)

    def parse_dense_int_or_fp_elements_attr(self, type: ArrayType | None) -> Any:
        with self.in_angle_brackets():
            literal = self._skip_long_list() or self._parse_literal()
        type = type or self._parse_array_type()
        if isinstance(literal, LongList):
            data = self._long_elements(literal, type.element_type, type.get_shape())
        else:
            data = self._elements(literal, type.element_type, type.get_shape())
        return DenseIntOrFPElementsAttr(type, BytesAttr(data))

    def _skip_long_list(self) -> LongList | None:
        if self._current_token.kind != MLIRTokenKind.L_SQUARE:
            return None
        text, start = self.lexer.input.content, self.pos
        stop = text.find(">", start)
        has_comment = text.find("/", start, stop) >= 0
        if stop - start < SHORTEST or has_comment:
            return None
        self._resume_from(stop)
        return LongList(text, start, stop)

    def _long_elements(
        self, listed: LongList, type: AnyDenseElement, shape: tuple[int, ...]
    ) -> bytes:
        if not listed.has_shape(shape, of_pairs=isinstance(type, ComplexType)):
            self.raise_error(f"expected elements of shape {list(shape)}", listed.start)
        if 0 in shape:
            return b""
        scalar, here = type.element_type if isinstance(type, ComplexType) else type, self.pos
        parts: list[bytes] = []
        for start, piece in listed.pieces():
            parts.append(plain_numbers(piece, scalar) or self._each_number(start, piece, scalar))
        self._resume_from(here)
        return b"".join(parts)

    def _each_number(self, start: int, piece: str, type: _ScalarType) -> bytes:
        self._resume_from(start)
        data = bytearray()
        while self.pos < start + len(piece):
            while self._parse_optional_token_in(_OPENING):
                pass
            data += self._scalar_bytes(self._parse_number(), type)
            while self._parse_optional_token_in(_CLOSING):
                pass
            if self._current_token.kind != MLIRTokenKind.GREATER:
                self.parse_punctuation(",")
        return bytes(data)

    def _parse_array_type(self) -> ArrayType:
        self.parse_punctuation(":", " before the type of a constant")
        return self._parse_dense_literal_type()

    def _parse_number(self) -> _Number:
        is_negative = self.parse_optional_punctuation("-") is not None
        token = self._current_token
        if token.kind not in _NUMBERS:
            if is_negative or (truth := self.parse_optional_boolean()) is None:
                self.raise_error("expected a number")
            return _Number(truth, False, token.span)
        self._consume_token()
        if token.kind == MLIRTokenKind.FLOAT_LIT:
            return _Number(token.kind.get_float_value(token.span), is_negative, token.span)
        return _Number(token.kind.get_int_value(token.span), is_negative, token.span)

    def _parse_literal(self) -> _Literal:
        token = self._current_token
        if token.kind == MLIRTokenKind.STRING_LIT:
            return _Literal(token.span, self._parse_hexadecimal())
        elements: list[tuple[_Number, ...]] = []

        def nested() -> tuple[int, ...]:
            rows = self.parse_optional_comma_separated_list(self.Delimiter.SQUARE, nested)
            if rows is None:
                parts = self.parse_optional_comma_separated_list(
                    self.Delimiter.PAREN, self._parse_number
                )
                elements.append((self._parse_number(),) if parts is None else tuple(parts))
                return ()
            if len(set(rows)) > 1:
                self.raise_error("the rows of this constant differ in shape", token.span)
            return (len(rows), *(rows[0] if rows else ()))

        shape = () if token.kind == MLIRTokenKind.GREATER else nested()
        return _Literal(token.span, elements, shape)

    def _float_bits(self, number: _Number, type: AnyFloat) -> int:
        if number.is_negative or number.value >= 1 << type.bitwidth:
            text = f"-{number.span.text}" if number.is_negative else number.span.text
            self.raise_error(f"{text} is not the bits of an {type}", number.span)
        return int(number.value)

    def _scalar_bytes(self, number: _Number, type: _ScalarType) -> bytes:
        value = number.value
        if isinstance(value, bool) and not (isa(type, IntegerType) and type.bitwidth == 1):
            self.raise_error(f"{number.span.text} is no {type}", number.span)
        sign = -1 if number.is_negative else 1
        if isinstance(type, AnyFloat):
            if number.is_hexadecimal:
                return self._float_bits(number, type).to_bytes(type.compile_time_size, "little")
            return type.pack([type.round(sign * float(value))])
        integer = i64 if isinstance(type, IndexType) else type
        if isinstance(value, float) or (exact := integer.normalized_value(sign * value)) is None:
            self.raise_error(f"this number is no {type}", number.span)
        return integer.pack([exact])

    def _element_bytes(self, parts: tuple[_Number, ...], type: AnyDenseElement) -> bytes:
        if len(parts) != (2 if isinstance(type, ComplexType) else 1):
            self.raise_error(
                f"expected an element of type {type}", parts[0].span if parts else None
            )
        scalar = type.element_type if isinstance(type, ComplexType) else type
        return b"".join([self._scalar_bytes(part, scalar) for part in parts])

    def _repeated(self, element: bytes, count: int, where: Span) -> bytes:
        if count > 1 and len(element) * count > MAX_IMPLIED_BYTES:
            limit = f"{MAX_IMPLIED_BYTES >> 20} MiB at most"
            self.raise_error(f"a constant may stand for {limit}; use linalg.fill", where)
        return element * count

    def _elements(self, literal: _Literal, type: AnyDenseElement, shape: tuple[int, ...]) -> bytes:
        count, size = math.prod(shape), type.compile_time_size
        if literal.shape and literal.shape != shape:
            message = f"expected elements of shape {list(shape)}, not {list(literal.shape)}"
            self.raise_error(message, literal.span)
        if isinstance(literal.contents, bytes):
            data = stored_elements(literal.contents, type, count)
        else:
            data = b"".join([self._element_bytes(parts, type) for parts in literal.contents])
        if len(data) == size:
            return self._repeated(data, count, literal.span)
        if len(data) != count * size:
            self.raise_error(f"these data are not {count} elements of type {type}", literal.span)
        return data

    def _parse_sparse(self, type: ArrayType | None) -> DenseIntOrFPElementsAttr:
        with self.in_angle_brackets():
            indices = self._parse_literal()
            values = self._parse_literal() if self.parse_optional_punctuation(",") else indices
        type = type or self._parse_array_type()
        shape, size = type.get_shape(), type.element_type.compile_time_size
        rank = len(shape)
        if isinstance(indices.contents, bytes) or (values is indices and indices.contents):
            self.raise_error("expected a list of indices, and then their values", indices.span)
        count = indices.shape[0] if indices.shape else len(indices.contents)
        is_flat = rank == 1 and len(indices.shape) == 1
        flat = self._elements(indices, i64, (count,) if is_flat else (count, rank))
        numbers = i64.unpack(flat, count * rank)
        given = self._elements(values, type.element_type, (count,))
        data = bytearray(self._repeated(bytes(size), math.prod(shape), indices.span))
        # Of two values for one index, MLIR takes the first.
        for entry in reversed(range(count)):
            offset = 0
            for index, extent in zip(numbers[entry * rank : (entry + 1) * rank], shape):
                if not 0 <= index < extent:
                    self.raise_error(f"index {index} is outside of {type}", indices.span)
                offset = offset * extent + index
            data[offset * size : (offset + 1) * size] = given[entry * size : (entry + 1) * size]
        return DenseIntOrFPElementsAttr(type, BytesAttr(bytes(data)))

    def _parse_resource_use(self, type: ArrayType | None) -> DenseIntOrFPElementsAttr:
        with self.in_angle_brackets():
            where, name = self._current_token.span, self._parse_resource_name()
        type = type or self._parse_array_type()
        if (blob := self._blobs.get(name)) is None:
            reason = "were elided" if name == "__elided__" else "are not in this file"
            self.raise_error(f"the data of resource '{name}' {reason}", where)
        element, count = type.element_type, type.element_count()
        data = stored_elements(blob, element, count)
        if len(data) != count * element.compile_time_size:
            self.raise_error(f"resource '{name}' has {len(blob)} bytes, which is no {type}", where)
        return DenseIntOrFPElementsAttr(type, BytesAttr(data))
