"""Finds the function that a user means by a name."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ad_dialect.errors import FunctionNameError

_MAX_LISTED = 20
_RENAMED = re.compile(r"(?<=\w)\$0\d+")
"""What a type of a package gets after its name, if another has the same."""


class _Spellings(NamedTuple):
    """From the most exact to the least: `M.f(x: Int)`, `M.f(x:)`, `M.f`, `f(x:)`, `f`."""

    typed: str
    labelled: str
    qualified: str
    member: str
    base: str

    def within(self, module: str) -> tuple[str, ...]:
        return tuple(f"{module}.{name}" for name in (self.typed, self.labelled, self.qualified))


def _spellings(symbol: str) -> _Spellings | None:
    """`None` for what the compiler generated, and for what cannot be called on its own."""
    if not symbol.startswith("$"):
        return _Spellings(symbol, symbol, symbol, symbol, symbol)
    from sil_dialect.mangling.symbol import SymbolKind, try_demangle

    found = try_demangle(symbol)
    if found is None or found.kind not in (SymbolKind.FUNCTION, SymbolKind.INIT, SymbolKind.GETTER):
        return None
    context = "".join(f"{name}." for name in found.context)
    labelled = found.name.removesuffix(".getter")
    qualified = context + found.base_name
    parameters = (
        f"{label or '_'}: {type_}"
        for label, type_ in zip(found.labels or (), found.parameter_types)
    )
    typed = f"{qualified}({', '.join(parameters)})" if labelled.endswith(")") else labelled
    names = typed, labelled, qualified, labelled.removeprefix(context), found.base_name
    return _Spellings(*(_RENAMED.sub("", name) for name in names))


def _module(symbol: str) -> str:
    from sil_dialect.mangling.symbol import try_demangle

    found = try_demangle(symbol)
    return found.module if found else ""


def _key(name: str) -> str:
    """A raw identifier is mangled with its backticks, and with spaces that do not break."""
    return "".join(name.replace("`", "").split())


def _by_name(spelled: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    matches: dict[str, list[str]] = {}
    for equally_exact in zip(*spelled.values()):
        found: dict[str, list[str]] = defaultdict(list)
        for symbol, name in zip(spelled, equally_exact):
            found[_key(name)].append(symbol)
        matches = found | matches
    return matches


def argument_labels(symbol: str) -> Sequence[str]:
    """Of a Swift function. One that is left out is empty."""
    if not symbol.startswith("$"):
        return ()
    from sil_dialect.mangling.symbol import try_demangle

    found = try_demangle(symbol)
    return [label or "" for label in found.labels or ()] if found else ()


class FunctionNames:
    """
    For a package, `roots` are the modules that were asked for. Their functions are the ones listed,
    and hide those of dependencies. Any name may start with that of its module.
    """

    def __init__(self, file: str, symbols: Sequence[str], roots: Sequence[str] = ()) -> None:
        self._roots = roots
        self._file = file
        self._symbols = dict.fromkeys(symbols)

    @cached_property
    def _spelled(self) -> dict[str, _Spellings]:
        return {symbol: names for symbol in self._symbols if (names := _spellings(symbol))}

    @cached_property
    def _matches(self) -> dict[str, list[str]]:
        """Each name, without spaces, and the symbols that it spells most exactly."""
        own = {symbol: names for symbol, names in self._spelled.items() if self._is_own(symbol)}
        if not self._roots:
            return _by_name(own)
        full = {symbol: names.within(_module(symbol)) for symbol, names in self._spelled.items()}
        return _by_name(self._spelled) | _by_name(full) | _by_name(own)

    def _is_own(self, symbol: str) -> bool:
        return not self._roots or _module(symbol) in self._roots

    def display(self, symbol: str) -> str:
        """The name with argument labels, or a longer one if that is needed to tell it apart."""
        if symbol.startswith("$") and (names := self._spelled.get(symbol)):
            typed, labelled, _ = names.within(_module(symbol))
            for name in (names.labelled, names.typed, *((labelled, typed) if self._roots else ())):
                if self._matches[_key(name)] == [symbol]:
                    return name
        return symbol

    def listed(self) -> list[str]:
        return [self.display(symbol) for symbol in self._user_written()]

    def _user_written(self) -> list[str]:
        """Without the members that Swift synthesizes, which would crowd a list."""
        return [
            symbol
            for symbol, names in self._spelled.items()
            if ".TangentVector." not in names.qualified and not names.base.startswith("__derived")
            if self._is_own(symbol)
        ]

    def symbol(self, name: str) -> str:
        if name in self._symbols:
            return name
        matches = self._matches.get(_key(name), [])
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise self._error(f"'{name}' is ambiguous", [self.display(m) for m in matches])
        from difflib import SequenceMatcher

        def likeness(symbol: str) -> float:
            spellings = set(self._spelled[symbol])
            return max(SequenceMatcher(None, name, other).quick_ratio() for other in spellings)

        nearest = sorted(self._user_written(), key=likeness, reverse=True)
        raise self._error(f"no function is named '{name}'", [*map(self.display, nearest)])

    def _error(self, problem: str, candidates: Sequence[str]) -> FunctionNameError:
        lines = list(candidates[:_MAX_LISTED])
        if len(candidates) > _MAX_LISTED:
            lines.append(f"and {len(candidates) - _MAX_LISTED} more")
        listing = "; the candidates are:" if lines else "; the file defines none"
        return FunctionNameError("\n  ".join([f"{self._file}: error: {problem}{listing}", *lines]))
