"""
Values as constants to derivatives: `withoutDerivative(at:)` and `@noDerivative` properties.

Numbers, arrays of them and captured numbers are stopped when they are written. What lies behind any
other reference may be shared and change later, so that reference is frozen when it is read.
"""

from __future__ import annotations

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from ad_dialect.tangents import StopGradientOp
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.boundary import holds_floats, is_array, shape_of
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES
from silad.lowering.swift_base.model.types import Component, Type, TypeKind
from silad.lowering.swift_base.model.values import Atom, Static, Value


def _may_vary(type: Type) -> bool:
    """A raw pointer is how a static property is reached."""
    return holds_floats(type) or type.swift.spelling == "Builtin.RawPointer"


def _is_plain(type: Type, around: tuple[Type, ...] = ()) -> bool:
    """Whether a leaf of this type leads to numbers through nothing but arrays."""
    if not _may_vary(type) or type.kind is TypeKind.ENUM:
        return True
    if not is_array(type):
        return rt.ref not in type.core_types
    parts = type.arguments[0].leaf_types
    return type not in around and all(_is_plain(part, (*around, type)) for part in parts)


def _is_number(type: Type, atom: Atom) -> bool:
    is_float = type.kind is TypeKind.PRIMITIVE and type.leaves[0] in FLOAT_LEAVES
    return is_float and not isinstance(atom, Static) and constant_value(atom) is None


def _marked(
    b: ValueBuilder, type: Type, atom: Atom, freezes: bool, is_captured: bool = False
) -> Atom:
    """Freezes or thaws one leaf. No count changes."""
    if isinstance(atom, Static):
        parts = (
            Value(part.type, tuple([_marked(b, *leaf, freezes, True) for leaf in _leaves(part)]))
            for part in atom.parts
        )
        return Static(atom.head, atom.type, tuple(parts))
    if atom.type != rt.ref or atom is b.null or not _may_vary(type):
        is_stopped = is_captured and _is_number(type, atom)
        return b.value(StopGradientOp(atom)) if is_stopped else atom
    if not is_captured and _is_plain(type):
        return atom
    noted, is_closure = b.program.freezes, type.kind is TypeKind.FUNCTION
    mark = b.insert(StopGradientOp(atom))
    noted.marks[mark] = freezes
    if freezes and is_closure:
        noted.of_closures.add(mark)
    elif not freezes and (is_closure or is_captured) and atom.owner not in noted.of_closures:
        noted.closures_share = True
    return mark.result


def _leaves(value: Value) -> list[tuple[Type, Atom]]:
    return list(zip(value.type.leaf_types, value.atoms))


def _written_leaf(b: ValueBuilder, type: Type, atom: Atom) -> Atom:
    atom = _marked(b, type, atom, freezes=False)
    if isinstance(atom, Static) or atom is b.null:
        return atom
    if _is_number(type, atom):
        return b.value(StopGradientOp(atom))
    if not is_array(type) or not holds_floats(type) or not _is_plain(type):
        return atom
    # An array among the leaves of an enum may be null.
    shape = shape_of(type.optional, whole=True)
    copy = b.program.values.deep_copy(b, shape, [b.zero("i32"), atom], stop_gradient=True)[1]
    b.release(atom)
    return copy


def _written(b: ValueBuilder, value: Value) -> Value:
    return Value(value.type, tuple([_written_leaf(b, *leaf) for leaf in _leaves(value)]))


def _read(b: ValueBuilder, value: Value) -> Value:
    return Value(value.type, tuple([_marked(b, *leaf, freezes=True) for leaf in _leaves(value)]))


def stopped(b: ValueBuilder, value: Value) -> Value:
    """Consumes a value, and gives the same as a constant to derivatives."""
    return _read(b, _written(b, value))


def into_property(b: ValueBuilder, field: Component, value: Value) -> Value:
    """What a stored property holds for an owned value."""
    return _written(b, value) if field.no_derivative else value


def from_property(b: ValueBuilder, field: Component, held: Value) -> Value:
    """The value of a stored property, owned or borrowed as `held` is."""
    return _read(b, held) if field.no_derivative else held


class Stopping(Place):
    """A `@noDerivative` property."""

    def __init__(self, inner: Place):
        super().__init__(inner.b, inner.type)
        self.inner = inner

    def read(self, leaf: int) -> Atom:
        return _marked(self.b, self.type.leaf_types[leaf], self.inner.read(leaf), freezes=True)

    def write(self, leaf: int, atom: Atom) -> None:
        self.inner.write(leaf, _written_leaf(self.b, self.type.leaf_types[leaf], atom))

    def part(self, type: Type, start: int) -> Place:
        return Stopping(self.inner.part(type, start))


def property_place(place: Place, field: Component) -> Place:
    return Stopping(place) if field.no_derivative and holds_floats(place.type) else place
