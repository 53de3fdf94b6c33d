"""A few lines of MLIR, and how to judge what they compute."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from string import Template

from tests.differential.mlir_ops.values import Type, arrays

ARGUMENTS, RESULTS = "abcdefgh", "rstuvwxyz"


@dataclass(frozen=True)
class Oracle:
    """A function of one row of arguments, and why upstream's lowering is not enough."""

    reason: str
    function: Callable


@dataclass(frozen=True)
class Probe:
    """
    The body reads `%a`, `%b`... and defines `%r`, `%s`..., whose types are `$a`, `$r` and so on.
    `%i3` is the index 3. In the name of a symbol, `$own` is unique to the probe.
    """

    signature: str
    body: str
    draw: Callable = field(default_factory=arrays)
    ulps: int = 0
    signed_zeros: bool = True
    declarations: str = ""

    in_mlir_19: str | None = None
    """The body, where MLIR 19 spells it in another way."""

    is_newer: bool = False
    """Whether MLIR 19 cannot even print it."""

    is_smooth: bool = True
    """Whether central differences give its slopes."""

    instead: Oracle | None = None
    besides: Oracle | None = None
    """Where MLIR leaves the result open, this one is right too."""

    def _types(self, side):
        return [Type.parse(text) for text in self.signature.split("->")[side].split()]

    @cached_property
    def arguments(self):
        return self._types(0)

    @cached_property
    def results(self):
        return self._types(1)

    def filled(self, text, own):
        types = dict(zip(ARGUMENTS, self.arguments)) | dict(zip(RESULTS, self.results))
        return Template(text).substitute(types, own=own)

    def __str__(self):
        return f"[{self.signature}] {' '.join(self.filled(self.body, 'own').split())}"
