"""A list of millions of numbers, read a piece of text at a time rather than token by token."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, f32, f64, i64

from silad.mlir_dialects.constants.storage import is_stored_alike

SHORTEST = 1 << 12
"""In characters."""

_PIECE = 1 << 20
_BRACKETS_TO_SPACES = str.maketrans("[]()", "    ")
_ONLY_PUNCTUATION = dict.fromkeys(code for code in range(128) if chr(code) not in "[](),")


@dataclass(frozen=True)
class LongList:
    text: str
    start: int
    stop: int

    def pieces(self) -> Iterator[tuple[int, str]]:
        """Each with its position. All but the last end with a comma."""
        start = self.start
        while start < self.stop:
            stop = self.text.find(",", start + _PIECE, self.stop) + 1 or self.stop
            yield start, self.text[start:stop]
            start = stop

    def has_shape(self, shape: tuple[int, ...], *, of_pairs: bool) -> bool:
        written = "".join(piece.translate(_ONLY_PUNCTUATION) for _, piece in self.pieces())
        expected = "(,)" if of_pairs else ""
        for extent in reversed(shape):
            if (len(expected) + 1) * extent > len(written):
                return False
            expected = f"[{f'{expected},' * (extent - 1)}{expected}]"
        return written == expected


def plain_numbers(piece: str, type: AnyFloat | IntegerType | IndexType) -> bytes | None:
    """`None` unless each number of the piece is decimal, and in the range of the type."""
    # Python would also read `inf`, `nan` and `1_000`.
    if any(letter in piece for letter in "nN_") or not is_stored_alike(type):
        return None
    words = piece.removesuffix(",").translate(_BRACKETS_TO_SPACES).split(",")
    try:
        if not isinstance(type, AnyFloat):
            return (i64 if isinstance(type, IndexType) else type).pack(list(map(int, words)))
        numbers = map(float, words)
        return type.pack(list(numbers if type in (f32, f64) else map(type.round, numbers)))
    except (ValueError, OverflowError, struct.error):
        return None
