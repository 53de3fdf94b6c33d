"""
What compiled code knows of Unicode, from Python's database.

A table is a step function, written as ASCII text so that it can be a string literal: a record for
each key from which on the value is another one.
"""

import unicodedata
from collections.abc import Iterable, Mapping
from enum import IntEnum, IntFlag, auto
from functools import cache

SCALAR_BITS = 21
DIGIT_BITS = 6
DIGITS = 7
"""A record is a key and a value, each of this many digits. The digit zero is "0"."""


class Joining(IntEnum):
    """How a scalar forms a character with its neighbours."""

    ALONE = 0
    CONTROL = 1
    """Not even a mark joins it."""
    MARK = 2
    """Joins the one before."""
    LINK = 3
    """Joins the one before, and perhaps the next: a virama, or the zero-width joiner."""
    PART = 4
    """May join its like: a part of a Hangul syllable or of a flag."""
    UNCLEAR = 5
    UNASSIGNED = 6


class Kind(IntFlag):
    """What a scalar is."""

    LETTER = auto()
    MARK = auto()
    NUMBER = auto()
    DIGIT = auto()
    PUNCTUATION = auto()
    UPPER = auto()
    LOWER = auto()
    UNCLEAR = auto()
    """Swift may take it for a letter or a number, though its general category does not say so."""


_Ranges = tuple[tuple[int, int], ...]

# Where the general category does not tell. The first that applies counts.
_JOINING: dict[Joining, _Ranges] = {
    Joining.LINK: ((0x200D, 0x200D),),
    Joining.MARK: (
        *((0xE33, 0xE33), (0xEB3, 0xEB3), (0x200C, 0x200C), (0xFF9E, 0xFF9F)),
        *((0x1F3FB, 0x1F3FF), (0xE0020, 0xE007F)),
    ),
    Joining.PART: ((0x1100, 0x11FF), (0xA960, 0xA97C), (0xD7B0, 0xD7FB), (0x1F1E6, 0x1F1FF)),
    # These join the next one.
    Joining.UNCLEAR: (
        *((0x600, 0x605), (0x6DD, 0x6DD), (0x70F, 0x70F), (0x890, 0x891), (0x8E2, 0x8E2)),
        *((0xD4E, 0xD4E), (0x110BD, 0x110BD), (0x110CD, 0x110CD), (0x111C2, 0x111C3)),
        *((0x113D1, 0x113D1), (0x1193F, 0x11941), (0x11A3A, 0x11A3A), (0x11A84, 0x11A89)),
        *((0x11D46, 0x11D46), (0x11F02, 0x11F02), (0x16D63, 0x16D6A)),
    ),
}
_IRREGULAR_VOWELS: _Ranges = ((0x1000, 0x109F), (0x1A20, 0xAA7F), (0x11700, 0x1174F))
"""Scripts in which some spacing marks stand alone."""
_ONLY_PLAIN: _Ranges = ((0xFDD0, 0xFDEF), (0xFFFE, 0xFFFF), (0x1F000, 0x1FFFF))
"""What is added here, as emoji are, neither decomposes nor joins."""
_VIRAMA = 9
"""The combining class of the marks that join two consonants."""
_BASIC_PLANES = 0x20000
_IDEOGRAPHS_END, _TAGS, _PRIVATE_USE = 0x40000, 0xE0000, 0xF0000


def _members(ranges: _Ranges) -> set[int]:
    return {scalar for low, high in ranges for scalar in range(low, high + 1)}


def _table(steps: Iterable[tuple[int, int]]) -> str:
    numbers = [0, 0]
    for key, value in steps:
        if value != numbers[-1]:
            numbers += key, value
    places = [DIGIT_BITS * place for place in reversed(range(DIGITS))]
    return "".join(chr(ord("0") + (x >> at) % (1 << DIGIT_BITS)) for x in numbers for at in places)


def _sparse_table(values: Mapping[int, int]) -> str:
    """Zero for any other key."""
    return _table(sorted(({key + 1: 0 for key in values} | dict(values)).items()))


@cache
def properties() -> str:
    """For a scalar, its combining class above one byte for its `Joining`."""
    special = {x: kind for kind, ranges in _JOINING.items() for x in _members(ranges)}
    irregular, plain = _members(_IRREGULAR_VOWELS), _members(_ONLY_PLAIN)

    def joining(scalar: int) -> Joining:
        category = unicodedata.category(chr(scalar))
        if scalar in special:
            return special[scalar]
        if category == "Cn":
            return Joining.ALONE if scalar in plain else Joining.UNASSIGNED
        if category == "Mc" and scalar in irregular:
            return Joining.UNCLEAR
        if category[0] == "M":
            is_virama = unicodedata.combining(chr(scalar)) == _VIRAMA
            return Joining.LINK if is_virama else Joining.MARK
        return Joining.CONTROL if category in ("Cc", "Cf", "Zl", "Zp") else Joining.ALONE

    def steps(start: int, stop: int) -> list[tuple[int, int]]:
        return [(x, unicodedata.combining(chr(x)) << 8 | joining(x)) for x in range(start, stop)]

    ideographs = [(_BASIC_PLANES, Joining.ALONE), (_IDEOGRAPHS_END, Joining.UNASSIGNED)]
    rest = [*steps(_TAGS, _TAGS + 0x200), (_PRIVATE_USE, Joining.ALONE)]
    return _table([*steps(0, _BASIC_PLANES), *ideographs, *rest])


_KINDS = {"L": Kind.LETTER, "M": Kind.MARK | Kind.UNCLEAR, "N": Kind.NUMBER, "P": Kind.PUNCTUATION}


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    kind = int(_KINDS.get(category[0], 0))
    if category == "Nd":
        kind |= Kind.DIGIT.value
    if character.isupper():
        kind |= Kind.UPPER.value
    if character.islower():
        kind |= Kind.LOWER.value
    is_cased_symbol = category == "So" and kind != 0
    is_numeral = category == "Nl" or (category == "Lo" and character.isnumeric())
    if is_cased_symbol or is_numeral or category == "Cn":
        kind |= Kind.UNCLEAR.value
    return kind


@cache
def kinds() -> str:
    """For a scalar, its `Kind`."""
    steps = [(scalar, _kind(chr(scalar))) for scalar in range(_BASIC_PLANES)]
    ideographs = (_BASIC_PLANES, int(Kind.LETTER | Kind.UNCLEAR))
    return _table([*steps, ideographs, (_IDEOGRAPHS_END, int(Kind.UNCLEAR))])


@cache
def _canonical_parts() -> dict[int, list[int]]:
    found = ((x, unicodedata.decomposition(chr(x))) for x in range(0x30000))
    return {x: [int(y, 16) for y in text.split()] for x, text in found if text and "<" not in text}


def _pair(first: int, second: int = 0) -> int:
    return first << SCALAR_BITS | second


@cache
def decompositions() -> str:
    """For a scalar, the one or two that it stands for. The first may decompose again."""
    return _sparse_table({x: _pair(*parts) for x, parts in _canonical_parts().items()})


@cache
def compositions() -> str:
    """For two scalars, the one that stands for them in normal form C."""
    parts = _canonical_parts()
    return _sparse_table(
        {_pair(*parts[x]): x for x in parts if unicodedata.is_normalized("NFC", chr(x))}
    )
