"""How identifiers are spelled in a mangled name: words, operators and Punycode."""

import re

from sil_dialect.mangling.tree import ManglingError

MAX_WORDS = 26

WORD = re.compile(r"[^0-9_](?:(?<=[A-Z])[A-Z]|[^_A-Z])*")
"""A word ends at an underscore, or where a capital follows something else."""

OPERATOR_CHARACTERS = str.maketrans("acdeglmnopqrstxz", "&@/=><*!|+?%-~^.")

_TO_STANDARD_DIGITS = str.maketrans("ABCDEFGHIJ", "0123456789")
_TO_SWIFT_DIGITS = str.maketrans("0123456789", "ABCDEFGHIJ")

# ASCII that a symbol may not contain, such as the space of a raw identifier, is moved here.
_ESCAPED = 0xD800
_SYMBOL_CHARACTER = re.compile(r"[\w$]", re.ASCII)


def needs_punycode(text: str) -> bool:
    return text[0] in "0123456789" or not all(map(_SYMBOL_CHARACTER.match, text))


def decode_punycode(encoded: str) -> str:
    plain, _, digits = encoded.rpartition("_")
    try:
        text = f"{plain}-{digits.translate(_TO_STANDARD_DIGITS)}".encode("ascii").decode("punycode")
        text = text.translate({_ESCAPED + code: code for code in range(0x80)})
        text.encode()  # Any other surrogate would fail later, when the name is printed.
    except UnicodeError as error:
        raise ManglingError(f"{encoded!r} is not Punycode") from error
    return text


def encode_punycode(text: str) -> str:
    escaped = "".join(
        chr(_ESCAPED + ord(char)) if char.isascii() and not _SYMBOL_CHARACTER.match(char) else char
        for char in text
    )
    plain, _, digits = escaped.encode("punycode").decode().rpartition("-")
    return (plain and plain + "_") + digits.translate(_TO_SWIFT_DIGITS)
