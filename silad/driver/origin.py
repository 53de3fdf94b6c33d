"""An input with its settings. Answers come from the disk cache, or else from the compiler."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from silad.driver.compiled import Contents
from silad.driver.forks import delaying_forks
from silad.frontends.mlir import MLIR
from silad.frontends.sources import Source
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
    with delaying_forks(), _LOCK:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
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
        self._key = cache.digest(source, settings) if unit is None and cache.folder() else None
        self.contents = self._read_contents()

    @staticmethod
    def of_module(module: ModuleOp, settings: Settings) -> Origin:
        from silad.driver.unit import Unit, new_context

        front_end, copy = MLIR(), module.clone()
        front_end.check(copy)
        unit = Unit(front_end, copy, new_context(), settings)
        return Origin(Source("<module>", "", front_end.language), settings, unit)

    def _read_contents(self) -> Contents:
        if self._key and (known := cache.read(self._key)):
            return known
        contents = self.with_unit(lambda unit: unit.contents())
        if not contents.cacheable:
            self._key = None
        if self._key:
            cache.write(self._key, contents)
        return contents

    def with_unit(self, work: Callable[[Unit], T]) -> T:
        with _compiling():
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
        return make() if self._key is None else cache.remembered((self._key, key), make)

    def remembered(self, key: object, work: Callable[[Unit], T]) -> T:
        return self.cached(key, lambda: self.with_unit(work))

    def __reduce__(self) -> tuple[Any, ...]:
        source = self.source
        if self._in_memory:
            source = replace(source, text=self.with_unit(lambda unit: unit.exact_text()))
        return _unpickled, (source, self.settings)


@lru_cache(maxsize=16)
def _unpickled(source: Source, settings: Settings) -> Origin:
    return Origin(source, settings)
