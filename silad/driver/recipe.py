"""A function of an input and the steps that derive another from it, compiled when first needed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

from ad_dialect.errors import ArgnumsError, NotDifferentiableError
from silad import progress
from silad.driver import calling
from silad.driver.batch_sizes import explaining_sizes
from silad.driver.compiled import ENTRY, PULLBACK_ENTRY, Compiled
from silad.driver.forks import compiled_property, delaying_forks
from silad.driver.names import argument_labels
from silad.driver.origin import Origin
from silad.driver.parameters import ParameterNames
from silad.lowering.abi.shapes import Signature
from silad.plans.steps import Argnums, Batch, Gradient, Step, Sweeps, Target, checked_argnums


class Recipe:
    def __init__(self, origin: Origin, target: Target) -> None:
        self.origin = origin
        self.target = target
        self._derived: dict[Step, Recipe] = {}
        self._rules_revision = origin.rules_revision

    @property
    def is_current(self) -> bool:
        """False once a rule is registered that the code, if it is compiled already, has missed."""
        return self._rules_revision == self.origin.rules_revision

    def derive(self, step: Step) -> Recipe:
        """The same step gives the same object, so asking in a loop compiles once."""
        if (known := self._derived.get(step)) is not None:
            if known.is_current:
                return known
            self._derived.pop(step, None)
        target = replace(self.target, steps=(*self.target.steps, step))
        return self._derived.setdefault(step, Recipe(self.origin, target))

    @compiled_property
    def signature(self) -> Signature:
        key = ("signature", self.target)
        return self.origin.remembered(key, lambda unit: unit.signature(self.target))

    @compiled_property
    def parameter_names(self) -> ParameterNames:
        """Those of the input's own function, which a gradient shares."""
        target = replace(self.target, steps=())
        fields = Recipe(self.origin, target).signature.parameters
        return ParameterNames(target.name, fields, argument_labels(target.symbol))

    @compiled_property
    def with_stored_tangents(self) -> Recipe:
        """For JAX and PyTorch, to which a tangent has the structure of its value."""
        if self.target.steps or not self.signature.has_own_tangents:
            return self
        return Recipe(self.origin, replace(self.target, stored_tangents=True))

    def argnums(self, chosen: object) -> Argnums:
        """From a user's choice: a position or a name, or several."""

        def position(item: object) -> object:
            if not isinstance(item, str):
                return item
            return self.parameter_names.position(item, ArgnumsError)

        if isinstance(chosen, tuple | list):
            return checked_argnums([*map(position, cast(Sequence[object], chosen))])
        return checked_argnums(position(chosen))

    @compiled_property
    def compiled(self) -> Compiled:
        def compile() -> Compiled:
            with progress.showing(self.origin.source.name):
                finish = self.origin.with_unit(lambda unit: unit.prepare(self.target))
                return finish()

        return self.origin.cached(("code", self.target), compile)

    def require_repeatable(self, purpose: str) -> None:
        """For whoever runs the function more than once, and needs the same numbers each time."""
        if (draw := self.compiled.draw) is not None:
            reason = f"{purpose} would run '{self.target.name}' again, and draw anew here"
            raise NotDifferentiableError(f"{draw}: error: {reason}")
        if not self.compiled.has_effects:
            return
        target = Target(self.target.symbol, self.target.name)
        clock = self.origin.remembered(("clock", target), lambda unit: unit.clock_in_result(target))
        if clock is not None:
            reason = f"{purpose} would run '{target.name}' again, and its result uses this clock"
            raise NotDifferentiableError(f"{clock}: error: {reason}")

    @compiled_property
    def call(self) -> calling.Call:
        compiled, origin, target = self.compiled, self.origin, self.target
        call = compiled.program.function(ENTRY)
        if target.steps and isinstance(step := target.steps[-1], Gradient):
            call = calling.with_gradient_arrays(call, target.name, compiled.inner, step)
        if compiled.speculative:
            guarded = Recipe(origin, replace(target, guarded=True))
            call = calling.confirmed(call, lambda: guarded.call)
        if batches := [(i, s) for i, s in enumerate(target.steps) if isinstance(s, Batch)]:
            position, outermost = batches[-1]
            batched = Recipe(origin, replace(target, steps=target.steps[: position + 1]))
            call = explaining_sizes(call, outermost, lambda: batched.signature)
        if compiled.written:
            call = calling.without_overlaps(call, target.name, compiled)
        return call

    def linearize(
        self, arguments: tuple[Any, ...], argnums: Argnums | None
    ) -> tuple[Any, Callable[[Any], Any], Signature]:
        """Runs the first sweep. Gives the value, the second sweep, and this one's signature."""
        compiled = self.derive(Sweeps(argnums)).compiled
        calling.refuse_overlaps(self.target.name, compiled, arguments)
        with delaying_forks():
            session = compiled.program.session()
        value, tape = session.call(ENTRY, *arguments)
        return value, lambda seed: session.call(PULLBACK_ENTRY, tape, seed), compiled.inner

    def check_count(self, signature: Signature, arguments: Sequence[Any]) -> None:
        calling.check_count(self.target.name, signature, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.origin, self.target)


def _unpickled(origin: Origin, target: Target) -> Recipe:
    return _shared(origin, target, origin.rules_revision)


@lru_cache(maxsize=256)
def _shared(origin: Origin, target: Target, rules_revision: int) -> Recipe:
    """A worker that is sent the same function with every task compiles it once."""
    return Recipe(origin, target)
