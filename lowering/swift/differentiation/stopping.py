"""Values as constants to derivatives: `withoutDerivative(at:)` and `@noDerivative` properties."""

from __future__ import annotations

from ad_dialect.support.emit import constant_value
from ad_dialect.tangents import StopGradientOp
from lowering.swift.boundary import holds_floats, is_array, shape_of
from lowering.swift.builder import Builder
from lowering.swift.leaves import FLOAT_LEAVES
from lowering.swift.places import Place
from lowering.swift.types import Kind, Type
from lowering.swift.values import Atom, Static, Value


def _stopped_leaf(b: Builder, type: Type, atom: Atom) -> Atom:
    if isinstance(atom, Static) or atom is b.null or constant_value(atom) is not None:
        return atom
    if type.kind is Kind.PRIMITIVE and type.leaves[0] in FLOAT_LEAVES:
        return b.value(StopGradientOp(atom))
    if not is_array(type) or not holds_floats(type):
        return atom
    # An array among the leaves of an enum may be null.
    shape = shape_of(type.optional, whole=True)
    copy = b.program.values.deep_copy(b, shape, [b.zero("i32"), atom], stop_gradient=True)[1]
    b.release(atom)
    return copy


def stopped(b: Builder, value: Value) -> Value:
    """An owned value for an owned one. What lies behind a class or a closure is left as it is."""
    pairs = zip(value.type.leaf_types, value.atoms)
    return Value(value.type, tuple([_stopped_leaf(b, type, atom) for type, atom in pairs]))


class Stopping(Place):
    """A `@noDerivative` property: all that is written to it is stopped."""

    def __init__(self, inner: Place):
        super().__init__(inner.b, inner.type)
        self.inner = inner

    def read(self, leaf: int) -> Atom:
        return self.inner.read(leaf)

    def write(self, leaf: int, atom: Atom) -> None:
        self.inner.write(leaf, _stopped_leaf(self.b, self.type.leaf_types[leaf], atom))

    def part(self, type: Type, start: int) -> Place:
        return Stopping(self.inner.part(type, start))


def property_place(place: Place, no_derivative: bool) -> Place:
    return Stopping(place) if no_derivative and holds_floats(place.type) else place
