"""What a SIL address is at lowering time: variables in SSA form, or cells of an object."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.flow import Cell
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Value

if TYPE_CHECKING:
    from silad.lowering.swift_base.building.builder import ValueBuilder


class Place(ABC):
    """Storage that owns one value. A reference that it does not own is null."""

    def __init__(self, b: ValueBuilder, type: Type):
        self.b = b
        self.type = type

    @abstractmethod
    def read(self, leaf: int) -> Atom: ...

    @abstractmethod
    def write(self, leaf: int, atom: Atom) -> None: ...

    @abstractmethod
    def part(self, type: Type, start: int) -> Place:
        """The leaves from `start` on, as a place of another type."""

    def __getitem__(self, key: int | str) -> Place:
        """A field of a struct or tuple, or the payload of an enum's case."""
        field = self.type.field(key)
        return self.part(field.type, field.start)

    def load(self) -> Value:
        """The value, borrowed until the place changes."""
        return Value(self.type, tuple([self.read(leaf) for leaf in range(len(self.type.leaves))]))

    def store(self, value: Value) -> None:
        """Moves an owned value in, without destroying what was there."""
        if len(value.atoms) != len(self.type.leaves):
            raise Unsupported(f"cannot store '{value.type}' as '{self.type}'")
        for leaf, atom in enumerate(value.atoms):
            self.write(leaf, atom)

    def take(self) -> Value:
        """Moves the value out."""
        value = self.load()
        self.forget()
        return value

    def forget(self) -> None:
        """Sets the references to null without releasing them."""
        for leaf in self.type.counted:
            self.write(leaf, self.b.null)

    def references(self) -> list[Value]:
        return [Value(self.type.leaf_types[leaf], (self.read(leaf),)) for leaf in self.type.counted]

    def destroy(self) -> None:
        held = self.references()
        self.forget()
        self.b.destroy(*held)

    def replace(self, value: Value) -> None:
        """Moves an owned value in, and destroys the old one."""
        held = self.references()
        self.store(value)
        self.b.destroy(*held)

    def assign(self, *parts: object) -> None:
        """Replaces the value by a copy of a borrowed one, given as for `ValueBuilder.make`."""
        self.replace(self.b.copy(self.b.make(self.type, *parts)))


class Variable(Place):
    """A place whose address is never needed."""

    def __init__(self, b: ValueBuilder, type: Type, cells: Sequence[Cell] | None = None):
        super().__init__(b, type)
        self.cells = [Cell(leaf) for leaf in type.leaves] if cells is None else cells

    def read(self, leaf: int) -> Atom:
        return self.b.read(self.cells[leaf])

    def write(self, leaf: int, atom: Atom) -> None:
        self.b.write(self.cells[leaf], atom)

    def part(self, type: Type, start: int) -> Place:
        return Variable(self.b, type, self.cells[start : start + len(type.leaves)])


class Borrowed(Place):
    """A value that stands in for an address that is only read."""

    def __init__(self, b: ValueBuilder, value: Value):
        super().__init__(b, value.type)
        self.atoms = value.atoms

    def read(self, leaf: int) -> Atom:
        return self.atoms[leaf]

    def write(self, leaf: int, atom: Atom) -> None:
        raise Unsupported("a borrowed address is written to")

    def part(self, type: Type, start: int) -> Place:
        return Borrowed(self.b, Value(type, self.atoms[start : start + len(type.leaves)]))


class Memory(Place):
    """Cells of `object`: each leaf is at `base`, if any, plus its own constant offset."""

    def __init__(
        self,
        b: ValueBuilder,
        type: Type,
        object: SSAValue,
        base: SSAValue | int = 0,
        offsets: Sequence[int] | None = None,
    ):
        super().__init__(b, type)
        self.object = object
        self.base: SSAValue | None = None
        """The part of the address that only a run knows. A constant goes into the offsets."""
        start = 0
        if isinstance(base, int):
            start = base
        elif (known := constant_value(base)) is not None:
            start = int(known)
        else:
            self.base = base
        if offsets is None:
            offsets = type.offsets
        self.offsets = [start + offset for offset in offsets]

    def _offset(self, offset: int) -> SSAValue:
        if self.base is None:
            return self.b.i64(offset)
        return (self.b(self.base) + offset).value if offset else self.base

    def read(self, leaf: int) -> SSAValue:
        type = CORE_TYPES[self.type.leaves[leaf]]
        return self.b.value(rt.LoadOp(self.object, self._offset(self.offsets[leaf]), type))

    def write(self, leaf: int, atom: Atom) -> None:
        value = self.b.dynamic(atom)
        self.b.insert(rt.StoreOp(value, self.object, self._offset(self.offsets[leaf])))

    def part(self, type: Type, start: int) -> Place:
        offsets = self.offsets[start : start + len(type.leaves)]
        return Memory(self.b, type, self.object, 0 if self.base is None else self.base, offsets)

    def advanced(self, count: SSAValue) -> Memory:
        """The place `count` values further on."""
        b, known = self.b, constant_value(count)
        if known is None:
            base = (b(count) * self.type.stride).value
        else:
            base = int(known) * self.type.stride
        if self.base is not None:
            base = (b(self.base) + base).value
        return Memory(b, self.type, self.object, base, self.offsets)

    @property
    def is_addressable(self) -> bool:
        """Whether the leaves lie as they would in a value by itself. A field's may not."""
        return all(a - self.offsets[0] == b for a, b in zip(self.offsets, self.type.offsets))

    def address(self) -> tuple[SSAValue, SSAValue]:
        if not self.is_addressable:
            raise Unsupported(f"a pointer to a field of type '{self.type}' is not supported")
        return self.object, self._offset(self.offsets[0] if self.offsets else 0)


def counted_offsets(leaves: Sequence[str], offsets: Sequence[int]) -> tuple[int, ...]:
    return tuple(offset for leaf, offset in zip(leaves, offsets) if leaf == REF)
