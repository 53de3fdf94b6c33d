"""Describes the storage of Swift types to a shim, or says why a value cannot cross."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sil_dialect import types as sil
from sil_dialect.typesystem.index import Declaration
from silad.lowering.abi import storage
from silad.lowering.abi.shapes import LEAF_BYTES, REF, Scalar
from silad.lowering.abi.storage import Layout, Member, Storage
from silad.lowering.sil_to_core.app.usage import Usage
from silad.lowering.swift_base.building.builder import PAYLOAD
from silad.lowering.swift_base.building.existentials import is_instance
from silad.lowering.swift_base.building.instances import field_offsets
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.model.boundary import is_array, is_inline_array, shape_of
from silad.lowering.swift_base.model.leaves import pack
from silad.lowering.swift_base.model.types import Component, Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_library.hashed.dictionaries import TABLES
from silad.lowering.swift_library.numeric.simd import VECTORS

_SAME_FIELDS = (
    "Array.DifferentiableView",
    "Optional.TangentVector",
    "Character",
    "Range",
    "ClosedRange",
    "PartialRangeFrom",
    "PartialRangeUpTo",
    "PartialRangeThrough",
)
"""The library's structs whose model has the stored properties that Swift gives them."""


class CannotCross(Unsupported):
    pass


def entries_of(table: Type) -> Type:
    """The keys and the values of a dictionary or set, which are its first two fields."""
    return table.table.tuple(*(field.type for field in table.fields[:2]))


class Layouts:
    """
    Describing a class or an existential gives a tag to each type that the app may pass for it.
    The program then has more to lower, and so its `usage` is only known for a second description.
    """

    def __init__(
        self, program: CoreModule, usage: Usage, table_step: Callable[[Type], int]
    ) -> None:
        self.storages: list[Storage] = []
        self._program = program
        self._usage = usage
        self._table_step = table_step
        self._positions: dict[tuple[Type, bool, bool], int] = {}

    def storage(self, type: Type, leaves: bool, is_tagged: bool = False) -> int:
        """A position in `storages`. `leaves` says that the value goes from silad to the app."""
        key = type, leaves, is_tagged
        if key not in self._positions:
            position = self._positions[key] = len(self.storages)
            self.storages.append(Storage(0, ()))
            try:
                describe = self._tagged if is_tagged else self._plain
                self.storages[position] = describe(type, leaves)
            except CannotCross:
                del self.storages[position:]
                self._positions = {k: p for k, p in self._positions.items() if p < position}
                raise
        return self._positions[key]

    def _plain(self, type: Type, leaves: bool) -> Storage:
        return Storage(type.stride, self._parts(type, type.offsets, leaves))

    def _tagged(self, type: Type, leaves: bool) -> Storage:
        """A class instance, or the box of an existential."""
        if type.kind is not TypeKind.CLASS:
            offsets, size = pack(type.leaves, PAYLOAD)
            return self._named(type, Storage(size, self._parts(type, offsets, leaves)))
        if self._program.types.finalizes:
            raise CannotCross(
                f"an instance of '{type}', while the function uses a 'deinit' or a weak reference"
            )
        if leaves and type.name in self._usage.allocated:
            raise CannotCross(f"an instance of '{type}' that the function makes")
        offsets, members = field_offsets(type), list[Member]()
        # The app keeps its instance, and only takes back what may have changed.
        for field in type.fields:
            changes = field.name in self._usage.changed
            members.append(replace(self._property(type, field, offsets, changes), changes=changes))
        size = pack(type.field_leaves, PAYLOAD)[1]
        return self._named(type, Storage(size, (storage.Fields(tuple(members)),)))

    def _named(self, type: Type, described: Storage) -> Storage:
        assert isinstance(type.swift, sil.NominalType)
        name = type.swift.source_path.rpartition(".")[2]
        return replace(described, name=name, tag=self._program.dynamic_types.tag(type))

    def _parts(self, type: Type, offsets: Sequence[int], leaves: bool) -> tuple[Layout, ...]:
        if not type.is_tuple:
            return (self._layout(type, offsets, leaves),)
        return tuple(part for field in type.fields for part in self._part(field, offsets, leaves))

    def _part(self, field: Component, offsets: Sequence[int], leaves: bool) -> tuple[Layout, ...]:
        return self._parts(field.type, offsets[field.start : field.stop], leaves)

    def _property(
        self, owner: Type, field: Component, offsets: Sequence[int], leaves: bool
    ) -> Member:
        try:
            return Member(field.name, self._part(field, offsets, leaves))
        except CannotCross as reason:
            if not owner.is_users:
                raise
            if leaves or field.name in self._usage.used or not _has_no_derivative(field):
                raise CannotCross(f"{reason}, in '{owner}.{field.name}'") from None
            return Member(field.name, (storage.Unused(),))

    def _layout(self, type: Type, offsets: Sequence[int], leaves: bool) -> Layout:
        library_name = "" if type.is_users else type.name
        if type.kind is TypeKind.METATYPE:
            return self._metatype(type, offsets, leaves)
        if is_array(type):
            return storage.Elements(offsets[0], self.storage(type.arguments[0], leaves))
        if library_name == "String":
            return storage.Text(offsets[0])
        if library_name in TABLES:
            entries = self.storage(entries_of(type), leaves)
            step = 0 if leaves else self._table_step(type)
            return storage.Table(offsets[0], type.stride, entries, step)
        if library_name in VECTORS or _is_numbers(type):
            return storage.Bytes(offsets[0], sum(LEAF_BYTES[leaf] for leaf in type.leaves))
        if type is self._program.types.raw(REF):
            return storage.Bytes(offsets[0], LEAF_BYTES[REF])
        if isinstance(type.swift, sil.BoxType):
            return storage.Box(offsets[0], self.storage(type.arguments[0], leaves))
        match type.kind:
            case TypeKind.ENUM:
                cases = (Member(f.name, self._part(f, offsets, leaves)) for f in type.fields)
                return storage.Cases(offsets[0], tuple(cases))
            case TypeKind.RECORD if type.is_users or library_name in _SAME_FIELDS:
                fields = (self._property(type, field, offsets, leaves) for field in type.fields)
                return storage.Fields(tuple(fields))
            case TypeKind.CLASS:
                return storage.Instance(offsets[0], self._dynamic(type, leaves))
            case TypeKind.EXISTENTIAL if storages := self._dynamic(type, leaves):
                return storage.Existential(offsets[0], storages)
            case TypeKind.FUNCTION:
                raise CannotCross("a closure")
            case _:
                raise CannotCross(f"a value of type '{type}'")

    def _metatype(self, type: Type, offsets: Sequence[int], leaves: bool) -> Layout:
        instance = type.arguments[0]
        if leaves or (type.leaves and instance.kind is not TypeKind.CLASS):
            raise CannotCross(f"the type of a '{instance}'")
        if not type.leaves:
            return storage.Unused()
        first = len(self.storages)
        self.storages += (self._named(each, Storage(0, ())) for each in self._subtypes(instance))
        return storage.Metatype(offsets[0], tuple(range(first, len(self.storages))))

    def _dynamic(self, type: Type, leaves: bool) -> tuple[int, ...]:
        return tuple(self.storage(each, leaves, is_tagged=True) for each in self._subtypes(type))

    def _subtypes(self, type: Type) -> list[Type]:
        """The types of the input that a value may have, but for generic ones other than itself."""
        found = [type] if type.kind is TypeKind.CLASS else []
        for declared in _concrete_types(self._program.source.context.index.root):
            candidate = self._program.types.of(declared)
            if candidate.is_users and candidate is not type and is_instance(candidate, type):
                found.append(candidate)
        names = [each.name.rpartition(".")[2].partition("$")[0] for each in found]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise CannotCross(f"a '{type}', which may be of two types called '{twice}'")
        return found


def _concrete_types(scope: Declaration) -> Iterator[sil.NominalType]:
    for declared in list(scope.nested.values()):
        if declared.kind not in (None, "protocol") and declared.type.is_concrete:
            yield declared.type
        yield from _concrete_types(declared)


def _is_numbers(type: Type) -> bool:
    """Whether it is one number, or several of one type side by side."""
    if is_inline_array(type):
        return _is_numbers(type.arguments[1])
    return isinstance(shape_of(type), Scalar)


def _has_no_derivative(field: Component) -> bool:
    return field.no_derivative or not field.type.conforms("Differentiable")
