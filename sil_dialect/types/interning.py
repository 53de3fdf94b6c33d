"""Attributes of which equal ones are one object, so that comparing and hashing cost nothing."""

from abc import ABCMeta
from dataclasses import dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform

from xdsl.ir import Data

_T = TypeVar("_T")
_instances: dict[tuple[type, tuple[Any, ...]], Any] = {}


@cache
def _field_names(cls: type[Any]) -> tuple[str, ...]:
    return tuple(entry.name for entry in fields(cls) if entry.init)


class _Interning(ABCMeta):
    def __call__(cls: type[_T], *arguments: Any, **keywords: Any) -> _T:
        if not keywords and (known := _instances.get((cls, arguments))) is not None:
            return known
        if "name" in vars(cls) and arguments and isinstance(arguments[0], cls):
            # xDSL wraps what `parse_parameter` returns, which here is the attribute already.
            return arguments[0]
        made = type.__call__(cls, *arguments, **keywords)
        data = tuple(getattr(made, name) for name in _field_names(cls))
        object.__setattr__(made, "data", data)
        made = _instances.setdefault((cls, data), made)
        if not keywords:
            _instances[cls, arguments] = made
        return made


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def interned(cls: type[_T]) -> type[_T]:
    """Declares the fields of a subclass of `Interned`. Sequences among them are tuples."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


@interned
class Interned(Data[tuple[Any, ...]], metaclass=_Interning):
    """An attribute whose `data` is its fields."""

    data: tuple[Any, ...] = field(init=False)

    if not TYPE_CHECKING:
        __eq__ = object.__eq__
        __hash__ = object.__hash__

    def __post_init__(self) -> None:
        pass

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), self.data

    @classmethod
    def new(cls, params: Any) -> Self:
        return cls(*params)
