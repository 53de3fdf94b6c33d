"""How a type's leaves correspond to those of its `TangentVector`. Fields are matched by name."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp
from silad.lowering.abi import shapes
from silad.lowering.abi.shapes import TAG
from silad.lowering.abi.tangents import add_to_shadows
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.instances import field_offsets, instance_field
from silad.lowering.swift_base.model.boundary import holds_floats, is_array, shape_of
from silad.lowering.swift_base.model.leaves import CORE_TYPES, FLOAT_LEAVES
from silad.lowering.swift_base.model.types import Component, Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value


class NoTangent(Unsupported):
    """A type whose derivative cannot be given as a value."""

    def at(self, where: Operation | Attribute) -> Exception:
        return not_differentiable(where, str(self))


class _LeafPair(NamedTuple):
    """A leaf of the snapshot and its leaf in the tangent. A number in an instance has a cell."""

    leaf: int
    tangent_leaf: int
    shape: shapes.Scalar | shapes.Array
    cell: tuple[int, int] | None = None
    """The leaf that refers to the instance, and the offset in it."""

    @property
    def is_number(self) -> bool:
        return isinstance(self.shape, shapes.Scalar) and self.shape.type != TAG


def tangent_type(type: Type) -> Type:
    tangent = type.table.context.tangent_type(type.swift)
    if tangent is None:
        raise NoTangent(f"'{type}' is not differentiable")
    return type.table.of(tangent)


def _optional(shape: shapes.Shape) -> shapes.Shape:
    """An array among the leaves of an optional may be null, which helpers then allow for."""
    return shapes.Variant("Optional", (shapes.Field("some", shape),))


def _or_empty(b: ValueBuilder, array: SSAValue) -> SSAValue:
    """An owned array for one that is owned or null."""

    def empty(emit: Emitter) -> list[SSAValue]:
        return [emit.value(rt.AllocOp(emit.i64(0)))]

    return b.branch(b.value(rt.SameOp(array, b.null)), empty, lambda _: [array])[0]


class TangentMap:
    """
    It works on a *snapshot*: a value, followed by the fields of the class instances that it leads
    to, so that the arrays they held can be found again after the instances have changed.
    """

    def __init__(self, type: Type, around: tuple[Type, ...] = ()):
        if type in around:
            raise NoTangent(f"the tangent of the recursive type '{type}' is not supported")
        self._around = (*around, type)
        self.type, self.tangent = type, tangent_type(type)
        self._pairs: list[_LeafPair] = []
        self._instances: list[tuple[int, Type]] = []
        self._parts = [type]
        self._match(type, self.tangent, 0, 0, None)
        self.snapshot_type = type.table.tuple(*self._parts)
        own = len(type.leaves)
        listed = {p.leaf for p in self._pairs if p.leaf < own and p.shape != shapes.Scalar(TAG)}
        self.varying = sorted(listed | {leaf for leaf, _ in self._instances if leaf < own})
        """The value's leaves that a request lists."""
        self.direct = [leaf for leaf in self.varying if type.leaves[leaf] in FLOAT_LEAVES]
        """Those of them whose tangents are passed by value."""
        self.uses_shadows = self.varying != self.direct

    def _match(
        self, type: Type, tangent: Type, leaf: int, at: int, cells: Sequence[tuple[int, int]] | None
    ) -> None:
        """
        Pairs the leaves of `type`, from `leaf` of the snapshot on, with those of `tangent`, from
        `at` on. Inside a class instance, `cells` says where each of them is stored.
        """
        if not type.is_users and not type.is_tuple and len(tangent.fields) == 1:
            if is_array(type) or type.name == "Optional":
                tangent = tangent.fields[0].type
        if type.kind is TypeKind.PRIMITIVE and type.leaves == tangent.leaves and not type.counted:
            if type.leaves[0] in FLOAT_LEAVES:
                self._pairs.append(
                    _LeafPair(leaf, at, shapes.Scalar(type.leaves[0]), cells[0] if cells else None)
                )
        elif is_array(type) and is_array(tangent):
            self._pairs.append(_LeafPair(leaf, at, _array_shape(type, tangent, self._around)))
        elif type.name == tangent.name == "Optional" and not type.arguments[0].is_tagged:
            self._pairs.append(_LeafPair(leaf, at, shapes.Scalar(TAG)))
            self._match(
                type.arguments[0], tangent.arguments[0], leaf + 1, at + 1, cells and cells[1:]
            )
        elif type.kind is TypeKind.CLASS and tangent.kind is TypeKind.RECORD:
            start = sum(len(part.leaves) for part in self._parts)
            self._instances.append((leaf, type))
            self._parts += [field.type for field in type.fields]
            offsets = field_offsets(type)
            self._match_fields(type, tangent, start, at, [(leaf, offset) for offset in offsets])
        elif type.kind is tangent.kind is TypeKind.RECORD:
            self._match_fields(type, tangent, leaf, at, cells)
        else:
            raise NoTangent(f"cannot match '{type}' with its tangent type '{tangent}'")

    def _match_fields(
        self, type: Type, tangent: Type, leaf: int, at: int, cells: Sequence[tuple[int, int]] | None
    ) -> None:
        context = type.table.context
        fields = [
            f for f in type.fields if not f.no_derivative and context.tangent_type(f.type.swift)
        ]
        if type.is_tuple and len(fields) == 1 and len(type.fields) > 1:
            # The tangent of a tuple with one differentiable element is that element's.
            inner = cells and cells[fields[0].start :]
            return self._match(fields[0].type, tangent, leaf + fields[0].start, at, inner)
        named = {field.name: field for field in tangent.fields}
        if not type.is_tuple:
            wrapped = {f: inner for f in type.fields if (inner := _wrapped_value(f, named))}
            fields = [wrapped.get(f, f) for f in type.fields if f in fields or f in wrapped]
        partners = tangent.fields if type.is_tuple else [named.pop(f.name, None) for f in fields]
        for field, partner in zip(fields, partners):
            if partner is None:
                raise NoTangent(f"'{tangent}' has no stored property for '{type}.{field.name}'")
            inner = cells and cells[field.start :]
            self._match(field.type, partner.type, leaf + field.start, at + partner.start, inner)
        if type.is_tuple:
            return
        for extra in named.values():
            if extra.type.counted or (holds_floats(extra.type) and not extra.no_derivative):
                raise NoTangent(
                    f"'{tangent}.{extra.name}' stands for no stored property of '{type}'"
                )

    def snapshot(self, b: ValueBuilder, value: Value, unshared: bool) -> Value:
        """An owned one. If `unshared`, no two of its arrays are the same, or known elsewhere."""
        atoms = list(b.stored(b.copy(value)).atoms)
        homes: dict[int, tuple[Value, int, int]] = {}
        for leaf, type in self._instances:
            instance = Value(type, (atoms[leaf],))
            for index, field in enumerate(type.fields):
                homes |= {len(atoms) + i: (instance, index, i) for i in field.type.counted}
                atoms += b.copy(instance_field(b, instance, index).load()).atoms
        for pair in self._pairs:
            if unshared and isinstance(pair.shape, shapes.Array):
                shared = b.dynamic(atoms[pair.leaf])
                shape = _optional(pair.shape)
                _, copy = b.program.values.deep_copy(b, shape, [b.zero(TAG), shared])
                atoms[pair.leaf] = copy
                if pair.leaf in homes:
                    instance, index, leaf = homes[pair.leaf]
                    instance_field(b, instance, index).write(leaf, copy)
                    b.insert(rt.RetainOp(copy))
                    b.release(shared)
                b.release(shared)
        return Value(self.snapshot_type, tuple(atoms))

    def instances(self, snapshot: Value) -> list[Value]:
        return [Value(type, (snapshot.atoms[leaf],)) for leaf, type in self._instances]

    def value(self, snapshot: Value) -> Value:
        return Value(self.type, snapshot.atoms[: len(self.type.leaves)])

    def _shadow_cell(
        self, b: ValueBuilder, tape: SSAValue, snapshot: Value, cell: tuple[int, int]
    ) -> tuple[SSAValue, SSAValue]:
        return b.value(rt.ShadowOp(tape, b.dynamic(snapshot.atoms[cell[0]]))), b.i64(cell[1])

    def add(
        self, b: ValueBuilder, tape: SSAValue | None, snapshot: Value, tangent: Value
    ) -> list[SSAValue]:
        """Adds a borrowed tangent to the shadows, and gives the tangents of the `direct` leaves."""
        direct: dict[int, SSAValue] = {}
        for pair in self._pairs:
            piece = b.dynamic(tangent.atoms[pair.tangent_leaf])
            if isinstance(pair.shape, shapes.Array):
                assert tape is not None
                add_to_shadows(b, tape, pair.shape, [b.dynamic(snapshot.atoms[pair.leaf])], [piece])
            elif pair.cell:
                assert tape is not None
                address = self._shadow_cell(b, tape, snapshot, pair.cell)
                total = b.value(AddOp(b.value(rt.LoadOp(*address, piece.type)), piece))
                b.insert(rt.StoreOp(total, *address))
            else:
                direct[pair.leaf] = piece
        return [direct[leaf] for leaf in self.direct]

    def read(
        self,
        b: ValueBuilder,
        tape: SSAValue | None,
        snapshot: Value,
        direct: Iterator[SSAValue],
        take: bool = False,
    ) -> Value:
        """The owned tangent that the shadows make up with the next of the `direct` tangents."""
        numbers = {leaf: next(direct) for leaf in self.direct}
        atoms = list(b.zeros(self.tangent).atoms)
        for pair in self._pairs:
            atom = b.dynamic(snapshot.atoms[pair.leaf])
            if isinstance(pair.shape, shapes.Array):
                assert tape is not None
                shape, leaves = _optional(pair.shape), [b.zero(TAG), atom]
                atom = b.program.values.read_shadows(b, tape, shape, leaves, {}, take=take)[1]
                if TAG in self.tangent.leaves:
                    atom = _or_empty(b, atom)
            elif pair.cell:
                assert tape is not None
                address = self._shadow_cell(b, tape, snapshot, pair.cell)
                atom = b.value(rt.LoadOp(*address, CORE_TYPES[pair.shape.type]))
            elif pair.is_number:
                atom = numbers[pair.leaf]
            else:
                # As in Swift, the tangent of `nil` is `.zero`, which is not `nil`.
                atom = b.constant(self.type.optional.index("some"), atom.type)
            atoms[pair.tangent_leaf] = atom
        return Value(self.tangent, tuple(atoms))

    def is_like(self, shape: shapes.Shape) -> bool:
        """Whether the tangent is that of the shape: the same leaves in the same order."""
        leaves = [leaf for leaf, _ in shapes.tangent_parts(shape)]
        pairs = [(pair.leaf, pair.tangent_leaf) for pair in self._pairs]
        same_order = [(leaf, position) for position, leaf in enumerate(leaves)]
        return len(leaves) == len(self.tangent.leaves) and pairs == same_order


def _wrapped_value(wrapper: Component, partners: Container[str]) -> Component | None:
    """The property that a wrapper stores, if the tangent has one for it and not for the wrapper."""
    name = wrapper.name.removeprefix("_")
    if wrapper.name in partners or name not in partners or wrapper.type.kind is not TypeKind.RECORD:
        return None
    for field in wrapper.type.fields:
        if field.name == "wrappedValue":
            return Component(
                name, field.type, wrapper.start + field.start, wrapper.start + field.stop
            )
    return None


def _array_shape(array: Type, tangent: Type, around: tuple[Type, ...]) -> shapes.Array:
    element = array.arguments[0]
    shape = shape_of(element, whole=True)
    if not TangentMap(element, around).is_like(shape):
        raise NoTangent(
            f"the tangent of an array needs the stored properties of '{tangent.arguments[0]}' "
            f"to be those of the struct '{element}', in the same order"
        )
    return shapes.Array(shape)
