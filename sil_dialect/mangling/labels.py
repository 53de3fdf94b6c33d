"""The argument labels of the method that an entry of a table stands for."""

import re
from collections.abc import Sequence

from sil_dialect.mangling.symbol import try_demangle

_WITNESS_DERIVATIVE = re.compile(r"AD__(\$s.*)_(?:jvp|vjp)_[SU]+")


def labels_of(symbol: str) -> str | None:
    derivative = _WITNESS_DERIVATIVE.fullmatch(symbol)
    demangled = try_demangle(derivative[1] if derivative else symbol)
    if demangled is None or demangled.labels is None:
        return None
    return spell_labels(demangled.labels)


def spell_labels(labels: Sequence[str]) -> str:
    """`twice:_:`; but `_:` for any number of parameters without labels, which swiftc omits."""
    return "".join(f"{label}:" for label in labels) if set(labels) - {"_"} else "_:"
