"""The argument labels of the method that an entry of a table stands for."""

import re

from sil_dialect.mangling.symbol import try_demangle

_WITNESS_DERIVATIVE = re.compile(r"AD__(\$s.*)_(?:jvp|vjp)_[SU]+")


def labels_of(symbol: str) -> str | None:
    """As in `grow(twice:_:)`, without the name and the parentheses."""
    derivative = _WITNESS_DERIVATIVE.fullmatch(symbol)
    demangled = try_demangle(derivative[1] if derivative else symbol)
    if demangled is None or demangled.labels is None:
        return None
    return "".join(f"{label}:" for label in demangled.labels)
