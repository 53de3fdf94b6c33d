"""Finds the parameters that a user means by their names."""

from collections.abc import Mapping, Sequence
from typing import Any

from silad.lowering.abi.shapes import Field


class ParameterNames:
    """A parameter goes by its own name, and in Swift by its argument label too."""

    def __init__(self, function: str, fields: Sequence[Field], labels: Sequence[str]) -> None:
        self._function = function
        self._shown = [field.name or str(index) for index, field in enumerate(fields)]
        self._positions: dict[str, set[int]] = {}
        for index, name in (*enumerate(field.name for field in fields), *enumerate(labels)):
            if name:
                self._positions.setdefault(name, set()).add(index)

    def position(self, name: str, error: type[Exception]) -> int:
        if name not in self._positions:
            known = ", ".join(self._shown)
            raise error(f"{self._function} has no parameter named {name!r}; it takes: {known}")
        first, *others = self._positions[name]
        if others:
            raise error(f"{name!r} names several parameters of {self._function}; use positions")
        return first

    def in_order(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        given = dict(enumerate(arguments))
        for name, value in named.items():
            if (position := self.position(name, TypeError)) in given:
                raise TypeError(f"{self._function} got two values for the parameter {name!r}")
            given[position] = value
        if missing := [name for index, name in enumerate(self._shown) if index not in given]:
            raise TypeError(f"{self._function} got no value for: {', '.join(missing)}")
        return tuple(given[position] for position in sorted(given))
