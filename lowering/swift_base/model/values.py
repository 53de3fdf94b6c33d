"""Swift values at lowering time: core values side by side with what is known statically."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import SSAValue

from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported


@dataclass(frozen=True)
class Head:
    """The part of a function value or literal that no run of the program can change."""

    def specialized(self, this: Static, substitutions: tuple[Type, ...]) -> Static:
        """`this` at generic arguments, which by default go to the functions among its parts."""
        parts: list[Value] = []
        for part in this.parts:
            if inner := part.static:
                parts.append(Value(part.type, (inner.head.specialized(inner, substitutions),)))
            else:
                parts.append(part)
        return Static(self, this.type, tuple(parts))


@dataclass(frozen=True)
class Static:
    """
    A function value or literal that needs no object yet. It owns its `parts`, such as a closure's
    captures, the way a struct owns its fields.
    """

    head: Head
    type: Type
    parts: tuple[Value, ...] = ()


Atom = SSAValue | Static
"""What stands for one leaf."""


@dataclass(frozen=True, slots=True)
class Value:
    """One atom for each leaf of `type`."""

    type: Type
    atoms: tuple[Atom, ...]

    def __getitem__(self, key: int | str) -> Value:
        """A field of a struct or tuple, or the payload of an enum's case."""
        field = self.type.field(key)
        return Value(field.type, self.atoms[field.start : field.stop])

    def __iter__(self) -> Iterator[Value]:
        return (self[index] for index in range(len(self.type.fields)))

    @property
    def ssa(self) -> SSAValue:
        """The first leaf: a number itself, the tag of an enum, the reference of an object."""
        atom = self.atoms[0]
        if isinstance(atom, Static):
            raise Unsupported(f"a constant of type '{self.type}' cannot be used here")
        return atom

    @property
    def static(self) -> Static | None:
        atom = self.atoms[0] if self.atoms else None
        return atom if isinstance(atom, Static) else None

    @property
    def references(self) -> list[Value]:
        """The leaves that are counted, each as a value."""
        return [
            Value(self.type.leaf_types[leaf], (self.atoms[leaf],)) for leaf in self.type.counted
        ]

    def as_type(self, type: Type) -> Value:
        """The same leaves under another type."""
        if type is not self.type and type.core_types != self.type.core_types:
            raise Unsupported(f"cannot reinterpret '{self.type}' as '{type}'")
        return Value(type, self.atoms)


def split(atoms: Iterable[Atom], types: Iterable[Type]) -> list[Value]:
    """One value of each type, from a row of atoms."""
    remaining = iter(atoms)
    return [Value(type, tuple([next(remaining) for _ in type.leaves])) for type in types]


class StaticTemplate(NamedTuple):
    """A `Static` without its core values."""

    head: Head
    type: Type
    parts: tuple[Template, ...]


@dataclass(frozen=True)
class Template:
    """A value without its core values: what a function that receives it is specialized for."""

    type: Type
    statics: tuple[StaticTemplate | None, ...]
    """One for each leaf. None stands for a core value."""

    @staticmethod
    def of(value: Value, found: list[SSAValue]) -> Template:
        """Appends the value's core values to `found`."""
        statics: list[StaticTemplate | None] = []
        for atom in value.atoms:
            if isinstance(atom, Static):
                parts = tuple(Template.of(part, found) for part in atom.parts)
                statics.append(StaticTemplate(atom.head, atom.type, parts))
            else:
                found.append(atom)
                statics.append(None)
        return Template(value.type, tuple(statics))

    @staticmethod
    def dynamic(type: Type) -> Template:
        """For a value of which nothing is known but its type."""
        return Template(type, (None,) * len(type.leaves))

    @property
    def leaves(self) -> list[str]:
        """Those of the core values that were left out, in order."""
        found: list[str] = []
        for leaf, static in zip(self.type.leaves, self.statics):
            if static is None:
                found.append(leaf)
            else:
                for part in static.parts:
                    found += part.leaves
        return found

    @property
    def depth(self) -> int:
        """How deeply static values are nested in it. Zero if it has none."""
        deepest = 0
        for static in self.statics:
            if static is not None:
                inner = max((part.depth for part in static.parts), default=0)
                deepest = max(deepest, 1 + inner)
        return deepest

    def fill(self, values: Iterator[SSAValue]) -> Value:
        """The inverse of `of`: takes as many core values as it has `leaves`."""
        atoms: list[Atom] = []
        for static in self.statics:
            if static is None:
                atoms.append(next(values))
            else:
                parts = tuple(part.fill(values) for part in static.parts)
                atoms.append(Static(static.head, static.type, parts))
        return Value(self.type, tuple(atoms))
