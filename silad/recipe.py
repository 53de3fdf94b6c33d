"""A function of an input and the steps that derive another from it, compiled when first needed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from ad_dialect.errors import NotDifferentiableError
from lowering.shapes import Buffer, Signature
from silad.compiled import ENTRY, PULLBACK_ENTRY, Compiled
from silad.describing import describe_parameter
from silad.origin import Origin
from silad.steps import Argnums, Step, Sweeps, Target


def _has_nan(result: Any) -> bool:
    kind = result.__class__
    if kind is tuple or kind is list:
        return any(map(_has_nan, result))
    if kind is dict:
        return any(map(_has_nan, result.values()))
    if kind is np.ndarray:
        # A maximum is NaN if any element is, and needs no temporary array.
        result = result.max() if result.size else 0
    return result != result


class Recipe:
    def __init__(self, origin: Origin, target: Target) -> None:
        self.origin = origin
        self.target = target
        self._derived: dict[Step, Recipe] = {}

    def derive(self, step: Step) -> Recipe:
        """The same step gives the same object, so asking in a loop compiles once."""
        if (known := self._derived.get(step)) is not None:
            return known
        target = replace(self.target, steps=(*self.target.steps, step))
        return self._derived.setdefault(step, Recipe(self.origin, target))

    @cached_property
    def signature(self) -> Signature:
        key = ("signature", self.target)
        return self.origin.remembered(key, lambda unit: unit.signature(self.target))

    @cached_property
    def compiled(self) -> Compiled:
        key = ("code", self.target)
        return self.origin.remembered(key, lambda unit: unit.compile(self.target))

    @cached_property
    def is_differentiable(self) -> bool:
        try:
            return bool(self.compiled)
        except NotDifferentiableError:
            return False

    @cached_property
    def call(self) -> Callable[..., Any]:
        call = self.compiled.program.function(ENTRY)
        if self.compiled.speculative:
            call = self._confirmed(call)
        if not self.compiled.written:
            return call

        def checked_call(*arguments: Any) -> Any:
            self._refuse_overlaps(arguments)
            return call(*arguments)

        return checked_call

    def _confirmed(self, speculative: Callable[..., Any]) -> Callable[..., Any]:
        """After the first NaN, only the guarded code runs."""
        guarded: Recipe | None = None

        def call(*arguments: Any) -> Any:
            nonlocal guarded
            if guarded is None:
                if not _has_nan(result := speculative(*arguments)):
                    return result
                guarded = Recipe(self.origin, replace(self.target, guarded=True))
            return guarded.call(*arguments)

        return call

    def linearize(
        self, arguments: tuple[Any, ...], argnums: Argnums | None
    ) -> tuple[Any, Callable[[Any], Any], Signature]:
        """Runs the first sweep. Gives the value, the second sweep, and this one's signature."""
        sweeps = self.derive(Sweeps(argnums))
        sweeps._refuse_overlaps(arguments)
        session = sweeps.compiled.program.session()
        value, tape = session.call(ENTRY, *arguments)
        return (
            value,
            lambda cotangent: session.call(PULLBACK_ENTRY, tape, cotangent),
            sweeps.compiled.inner,
        )

    def check_count(self, signature: Signature, arguments: Sequence[Any]) -> None:
        """For derivatives that take seeds too, whose own count would mislead."""
        if (count := len(signature.parameters)) != len(arguments):
            raise TypeError(f"{self.target.name} takes {count} arguments, not {len(arguments)}")

    def _refuse_overlaps(self, arguments: tuple[Any, ...]) -> None:
        fields = self.compiled.original.parameters
        buffers = {
            index: cast(Any, argument)
            for index, (field, argument) in enumerate(zip(fields, arguments))
            if isinstance(field.shape, Buffer) and isinstance(argument, np.ndarray)
        }
        for written in self.compiled.written & buffers.keys():
            for other, array in buffers.items():
                if other != written and np.shares_memory(buffers[written], array):
                    raise ValueError(
                        f"{self.target.name}: {describe_parameter(written, fields[written])} may "
                        f"be written to, and overlaps {describe_parameter(other, fields[other])}; "
                        "pass a copy of one"
                    )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.origin, self.target)


@lru_cache(maxsize=256)
def _unpickled(origin: Origin, target: Target) -> Recipe:
    """A worker that is sent the same function with every task compiles it once."""
    return Recipe(origin, target)
