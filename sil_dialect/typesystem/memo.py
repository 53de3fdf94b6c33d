"""Remembered answers about types, with a guard against declarations that refer to themselves."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from xdsl.utils.exceptions import VerifyException

from sil_dialect.types.cursor import MAX_NESTING

_Self = TypeVar("_Self", bound="Memoizing")
_P = ParamSpec("_P")
_R = TypeVar("_R")


class Memoizing:
    def __init__(self) -> None:
        self.answers: dict[tuple[Any, ...], Any] = {}
        self.open_questions = 0

    def forget(self) -> None:
        self.answers.clear()


def memoized(method: Callable[Concatenate[_Self, _P], _R]) -> Callable[Concatenate[_Self, _P], _R]:
    @wraps(method)
    def ask(self: _Self, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
        key = (method, *arguments, *keywords.items())
        if key in self.answers:
            return self.answers[key]
        if self.open_questions > MAX_NESTING:
            raise VerifyException(f"a type contains itself, or nests over {MAX_NESTING} deep")
        self.open_questions += 1
        try:
            answer = self.answers[key] = method(self, *arguments, **keywords)
        finally:
            self.open_questions -= 1
        return answer

    return ask
