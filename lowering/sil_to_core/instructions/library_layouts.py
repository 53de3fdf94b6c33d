"""The stored properties that the library's bodies name, in types that the model lays out."""

from xdsl.dialects import arith
from xdsl.ir import Operation

from sil_dialect.ops import aggregates
from silad.lowering.sil_to_core.instructions import aggregates as plain
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.swift_base.building.bindings import POINTERS, bound_to
from silad.lowering.swift_base.building.places import Borrowed, Place
from silad.lowering.swift_base.model.boundary import is_inline_array
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Value
from silad.lowering.swift_base.model.views import family_of
from silad.lowering.swift_base.source.library_failures import literal_text
from silad.lowering.swift_library.text.comparison import literal_hash


class _Lanes(Place):
    """
    A vector or a mask as its `_storage`. That has a fourth lane where the vector has three, and
    integers that are negative where the mask is true.
    """

    def __init__(self, type: Type, vector: Place):
        super().__init__(vector.b, type)
        self._vector = vector
        self._is_mask = vector.type.leaves[0] != type.leaves[0]

    def read(self, leaf: int) -> Atom:
        if leaf >= len(self._vector.type.leaves):
            return self.b.zero(self.type.leaves[leaf])
        lane = self.b.dynamic(self._vector.read(leaf))
        if self._is_mask:
            return self.b.value(
                arith.ExtSIOp.create(operands=[lane], result_types=[self.type.core_types[leaf]])
            )
        return lane

    def write(self, leaf: int, atom: Atom) -> None:
        if leaf < len(self._vector.type.leaves):
            lane = self.b(self.b.dynamic(atom))
            self._vector.write(leaf, (lane < 0 if self._is_mask else lane).value)

    def part(self, type: Type, start: int) -> Place:
        if type.leaves != self.type.leaves:
            raise Unsupported(f"a part of '{self.type}' has no address")
        return _Lanes(type, self._vector)


def _declared_fields(type: Type) -> list[str]:
    return [field.name for field in type.table.context.fields(type.swift)]


def _has_same_fields(type: Type) -> bool:
    """Whether the model's are the library's, whatever their names."""
    names = [field.name.lstrip("_") for field in type.fields]
    declared = [name.lstrip("_") for name in _declared_fields(type)]
    return names == declared


def _field(whole: Place, index: int, type: Type) -> Place:
    """The stored property that the library declares at this position."""
    outer = whole.type
    if outer.kind is TypeKind.PRIMITIVE:
        # Of an array's count and capacity, the model has the first.
        is_count = outer.name == "_SwiftArrayBodyStorage" and index == 0
        is_whole = is_count or len(_declared_fields(outer)) == 1
        if is_whole and type.core_types == outer.core_types:
            return whole.part(type, 0)
    elif is_inline_array(outer):
        return whole
    elif outer.name.startswith("SIMD"):
        type.require_known()
        return _Lanes(type, whole)
    elif outer.name == "IndexingIterator" and outer.arguments[0].is_users:
        return whole[index]
    elif family := family_of(outer.swift):
        outer.table.source.library.stop_modelling(family)
    elif _has_same_fields(outer) and outer.field(index).type.core_types == type.core_types:
        return whole.part(type, outer.field(index).start)
    raise Unsupported(f"it depends on how '{outer.name}' is stored")


def _named_field(whole: Place, name: str, type: Type) -> Place:
    return _field(whole, _declared_fields(whole.type).index(name), type)


@lowers_in_library(aggregates.StructOp)
def construct(frame: Frame, op: aggregates.StructOp) -> Value:
    type = frame.type(op.result.type)
    if type.is_users:
        return plain.aggregate(frame, op)
    if type.name == "StaticString" and (text := literal_text(op.result)) is not None:
        return frame.b.make(type, literal_hash(text))
    if type.name in POINTERS:
        return bound_to(frame.b, frame.value(op.operands[0]), type.arguments[0]).as_type(type)
    whole = frame.b.variable(type)
    for index, part in enumerate(map(frame.value, op.operands)):
        _field(whole, index, part.type).store(part)
    return whole.load()


@lowers_in_library(aggregates.StructExtractOp)
def extract(frame: Frame, op: aggregates.StructExtractOp) -> Value | Place:
    whole = frame.value(op.operand)
    if whole.type.is_users:
        return plain.struct_extract(frame, op)
    type = frame.type(op.result.type)
    return _named_field(Borrowed(frame.b, whole), op.field.identifier, type).load()


@lowers_in_library(aggregates.DestructureStructOp)
def destructure(frame: Frame, op: Operation) -> None:
    whole = frame.value(op.operands[0])
    if whole.type.is_users:
        return plain.destructure(frame, op)
    for index, result in enumerate(op.results):
        field = _field(Borrowed(frame.b, whole), index, frame.type(result.type))
        frame.meanings[result] = field.load()


@lowers_in_library(aggregates.StructElementAddrOp)
def address(frame: Frame, op: aggregates.StructElementAddrOp) -> Place:
    whole = frame.place(op.operand)
    if whole.type.is_users:
        return plain.struct_element(frame, op)
    return _named_field(whole, op.field.identifier, frame.pointee(op.result))
