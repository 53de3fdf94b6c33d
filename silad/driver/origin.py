"""An input with its settings. Answers come from the disk cache, or else from the compiler."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from ad_dialect.errors import CompileError
from silad import progress
from silad.driver.compiled import Contents
from silad.driver.forks import delaying_forks
from silad.frontends.mlir import MLIR
from silad.frontends.sources import Source
from silad.lowering.swift_toolchain import stamps
from silad.passes.extensions.registry import EXTENSIONS
from silad.plans.settings import Settings
from silad.storage import cache

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from silad.driver.unit import Unit

T = TypeVar("T")

_LOCK = threading.RLock()


@contextmanager
def _compiling() -> Generator[None]:
    """
    One thread at a time, since bodies are parsed on demand into shared IR. The cycle collector
    waits: it would go over that IR again and again.
    """
    with _LOCK:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            from silad.driver.lazy_formats import lazy_formats

            with lazy_formats():
                yield
        finally:
            if was_collecting:
                gc.enable()


class Origin:
    @delaying_forks()
    def __init__(self, source: Source, settings: Settings, unit: Unit | None = None) -> None:
        """If a `unit` is given, it was built in memory and `source` only names it."""
        self.source = source
        self.settings = settings
        self._unit = unit
        self._in_memory = unit is not None

        self.required_rules = frozenset[str]()
        """The built-in ops and types that had other rules in the process which pickled this."""

        self._key = cache.digest(source, settings) if unit is None and cache.folder() else None
        self.contents = self._read_contents()

    @staticmethod
    def of_module(module: ModuleOp, settings: Settings) -> Origin:
        from silad.driver.context import new_context
        from silad.driver.unit import Unit

        front_end, copy = MLIR(), module.clone()
        front_end.check(copy)
        unit = Unit(front_end, copy, new_context(), settings)
        return Origin(Source("<module>", "", front_end.language), settings, unit)

    def _read_contents(self) -> Contents:
        if self._key and (known := cache.read(self._key)):
            return known
        contents = self.with_unit(lambda unit: unit.contents())
        if self._key and contents.is_built_in:
            cache.write(self._key, contents)
        return contents

    @property
    def rules_revision(self) -> int:
        """Changes with each registration through `silad.rules` that can matter to this input."""
        if self.contents.is_built_in and not self._in_memory:
            return EXTENSIONS.built_in_revision
        return EXTENSIONS.revision

    def _may_use_cache(self) -> bool:
        """
        No key can describe a rule, which is any Python code. So the cache serves only inputs that
        no rule from elsewhere can reach.
        """
        has_key = self._key is not None
        return has_key and self.contents.is_built_in and not EXTENSIONS.built_in_revision

    def _require_rules(self) -> None:
        if missing := self.required_rules - EXTENSIONS.changed_built_ins():
            raise CompileError(
                f"{self.source.name}: error: this was pickled with other rules for "
                f"{', '.join(sorted(missing))}; register them in this process too"
            )

    def with_unit(self, work: Callable[[Unit], T]) -> T:
        with delaying_forks(), progress.showing(self.source.name), _compiling():
            if self._unit is None:
                from silad.driver.unit import Unit

                self._unit = Unit.read(self.source, self.settings)
            try:
                return work(self._unit)
            except KeyboardInterrupt:
                # A body may have been left half parsed.
                if not self._in_memory:
                    self._unit = None
                raise

    @delaying_forks()
    def cached(self, key: object, make: Callable[[], T]) -> T:
        self._require_rules()
        if self._may_use_cache() and (known := cache.read((self._key, key))) is not None:
            toolchain, value = known
            if stamps.is_current(toolchain):
                return value
        value = make()
        # Compiling imports plugins, which may have registered rules.
        if self._may_use_cache():
            cache.write((self._key, key), (stamps.stamp(), value))
        return value

    def remembered(self, key: object, work: Callable[[Unit], T]) -> T:
        return self.cached(key, lambda: self.with_unit(work))

    def __reduce__(self) -> tuple[Any, ...]:
        source = self.source
        if self._in_memory:
            source = replace(source, text=self.with_unit(lambda unit: unit.exact_text()))
        rules = self.required_rules | EXTENSIONS.changed_built_ins()
        return _unpickled, (source, self.settings, rules)


@lru_cache(maxsize=16)
def _unpickled(source: Source, settings: Settings, required_rules: frozenset[str]) -> Origin:
    origin = Origin(source, settings)
    origin.required_rules = required_rules
    return origin
