"""
Derivatives that different files register for the same parameter of one function.

Which of them swiftc's program calls is up to its imports and its linker. Joined SIL has one for all
callers, so the thunk of each is marked with the reason why it cannot be used.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.text.positions import SWIFT_POSITION

_MARK = "silad.rival: "
"""The `@_semantics` of such a thunk: this, then the reason."""

_WITNESS = re.compile(
    r"^sil_differentiability_witness .*?\[parameters (?P<parameters>[\d ]+)\] \[results [\d ]+\] "
    r"(?P<original>.*?@\S+) .*\{\n(?P<derivatives>(?:  .*\n)+)",
    re.MULTILINE,
)
_DERIVATIVE = re.compile(r"(jvp|vjp): @(\S+)")
_CALLEE = re.compile(rf"= function_ref @(?P<symbol>\S+) (?:.*, {SWIFT_POSITION})?")


class _Registration(NamedTuple):
    module: str
    parameters: frozenset[str]
    thunk: str
    description: str

    def is_rival(self, other: "_Registration") -> bool:
        """One module may have several that overlap, of which the smallest that serves is taken."""
        overlaps = bool(self.parameters & other.parameters)
        return self.thunk == other.thunk or (self.module != other.module and overlaps)


class Registrations:
    def __init__(self) -> None:
        self._found = defaultdict[tuple[str, str], dict[tuple[str, str], _Registration]](dict)
        """By original, with its generic signature, and role; then by thunk and what it calls."""

    def add(self, module: str, sil: str, functions: Mapping[str, str]) -> None:
        """`functions` has the text of each that the file defines."""
        for witness in _WITNESS.finditer(sil):
            parameters = frozenset(witness["parameters"].split())
            for role, thunk in _DERIVATIVE.findall(witness["derivatives"]):
                if callee := _CALLEE.search(functions.get(thunk, "")):
                    place = f" at {callee['file'][1:-1]}:{callee['line']}" if callee["file"] else ""
                    description = f"'{module}.{readable_name(callee['symbol'])}'{place}"
                    self._found[witness["original"], role].setdefault(
                        (thunk, callee["symbol"]),
                        _Registration(module, parameters, thunk, description),
                    )

    def marks(self) -> dict[str, str]:
        """The attribute for each thunk that has a rival."""
        marks: dict[str, str] = {}
        for registrations in self._found.values():
            for first, second in combinations(registrations.values(), 2):
                if first.is_rival(second):
                    reason = (
                        f"both {first.description} and {second.description} are registered as "
                        "its derivative; remove one of them"
                    )
                    text = re.sub(r'["\\]', "'", _MARK + reason)
                    marks[first.thunk] = marks[second.thunk] = f'[_semantics "{text}"]'
        return marks


def rivalry(
    witnesses: Iterable[DifferentiabilityWitnessOp], functions: Mapping[str, FuncOp]
) -> str | None:
    """Why the function that has these witnesses cannot be differentiated, if it is for rivals."""
    for witness in witnesses:
        for reference in (witness.jvp, witness.vjp):
            thunk = functions.get(reference.string_value()) if reference else None
            for semantics in thunk.semantics if thunk else ():
                if semantics.startswith(_MARK):
                    return semantics.removeprefix(_MARK)
    return None
