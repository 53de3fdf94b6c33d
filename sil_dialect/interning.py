"""Attributes of which equal ones are one object, so that comparing and hashing cost nothing."""

from abc import ABCMeta
from dataclasses import dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar, dataclass_transform

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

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
    """An attribute whose `data` is its fields. MLIR shows it as its SIL spelling, in quotes."""

    data: tuple[Any, ...] = field(init=False)

    if not TYPE_CHECKING:
        __eq__ = object.__eq__
        __hash__ = object.__hash__

    def __post_init__(self) -> None:
        pass

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), self.data

    @property
    def spelling(self) -> str:
        """How SIL writes it."""
        from sil_dialect.text.spelling import spell

        return spell(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.spelling})"

    @classmethod
    def new(cls, params: Any) -> Self:
        return cls(*params)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Any:
        from sil_dialect.text.quoted import parse_quoted

        return parse_quoted(cls, parser)

    def print_parameter(self, printer: Printer) -> None:
        escaped = self.spelling.replace("\\", "\\\\").replace('"', '\\"')
        printer.print_string(f'<"{escaped}">')
