"""A callable function of the input, or a derivative of one."""

from collections.abc import Callable
from typing import Any

from ad_dialect.errors import SiladError
from silad.driver.compiled import STAGES
from silad.driver.forks import delaying_forks
from silad.driver.recipe import Recipe
from silad.plans.describing import spell_signature


class Function:
    """Compiled to machine code when it is first called. It may be called from several threads."""

    __module__ = "silad"
    __slots__ = ("__weakref__", "_call", "_recipe")

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self._call = self._recipe.call
        return self._call(*arguments)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        if named:
            arguments = self._recipe.parameter_names.in_order(arguments, named)
        return self._call(*arguments)

    @delaying_forks()
    def ir(self, stage: str = "optimized") -> str:
        """
        The code at one stage of compilation: "input", "core", "simplified", "differentiated",
        "optimized", "llvm" or "asm".
        """
        if stage not in STAGES:
            raise ValueError(f"stage must be one of {STAGES}, not {stage!r}")
        from silad.driver.listings import listing

        recipe = self._recipe
        return recipe.origin.with_unit(lambda unit: listing(unit, recipe.target, stage))

    @delaying_forks()
    def pipeline(self) -> str:
        """The passes that take `ir("core")` to `ir("optimized")`, as `xdsl-opt -p` takes them."""
        recipe = self._recipe
        return recipe.origin.with_unit(lambda unit: unit.build(recipe.target).pipeline)

    @property
    def __name__(self) -> str:
        return self._recipe.target.title

    def __repr__(self) -> str:
        try:
            signature = spell_signature(self._recipe.signature)
        except SiladError:
            return f"<silad.Function {self.__name__}, which does not compile>"
        return f"<silad.Function {self.__name__}: {signature}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._recipe,)

    @staticmethod
    def recipe_of(function: object) -> Recipe:
        """For silad's own transformations."""
        if not isinstance(function, Function):
            raise TypeError(
                f"expected a function of a silad module, or one derived from it, not {function!r}"
            )
        return function._recipe
