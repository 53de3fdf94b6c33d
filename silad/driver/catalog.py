"""The functions of an input, by the names that users give them."""

from silad.driver.forks import delaying_forks
from silad.driver.names import FunctionNames
from silad.driver.origin import Origin
from silad.driver.recipe import Recipe
from silad.frontends.sources import LinkedSource
from silad.plans.steps import Target


class Catalog:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        source = origin.source
        roots = source.roots if isinstance(source, LinkedSource) else ()
        self._names = FunctionNames(source.name, origin.contents.symbols, roots)

    @delaying_forks()
    def names(self) -> list[str]:
        return self._names.listed()

    @delaying_forks()
    def recipe(self, name: str) -> Recipe:
        if name in self.origin.contents.symbols:
            target = self._target(name)
        else:
            # Loading the demangler would double the time of a load from the cache.
            target = self.origin.cached(("name", name), lambda: self._target(name))
        return Recipe(self.origin, target)

    def _target(self, name: str) -> Target:
        symbol = self._names.symbol(name)
        return Target(symbol, self._names.display(symbol))
