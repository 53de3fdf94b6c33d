"""Parameter packs. A pack is held as a tuple is, and `Frame` unrolls each loop over one."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.emit import constant_value
from sil_dialect import types as sil
from sil_dialect.ops import packs
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Value


class _Addresses(Place):
    """A pack that a function fills with the addresses of its elements, to pass them on."""

    def __init__(self, b: ValueBuilder, type: Type):
        super().__init__(b, type)
        self.elements: dict[int, Place] = {}

    def _locate(self, leaf: int) -> tuple[Place, int]:
        for index, field in enumerate(self.type.fields):
            if field.start <= leaf < field.stop and index in self.elements:
                return self.elements[index], leaf - field.start
        raise Unsupported("an element of this pack has no address")

    def read(self, leaf: int) -> Atom:
        place, inner = self._locate(leaf)
        return place.read(inner)

    def write(self, leaf: int, atom: Atom) -> None:
        place, inner = self._locate(leaf)
        place.write(inner, atom)

    def part(self, type: Type, start: int) -> Place:
        if not type.leaves:
            return self.b.variable(type)
        if type.leaves == self.type.leaves:
            return self
        place, inner = self._locate(start)
        return place.part(type, inner)


@lowers(packs.AllocPackOp)
def allocate(frame: Frame, op: packs.AllocPackOp) -> Place:
    return _Addresses(frame.b, frame.type(op.allocated))


@lowers(packs.DeallocPackOp)
def deallocate(frame: Frame, op: packs.DeallocPackOp) -> None:
    pass


def _count(frame: Frame, components: Sequence[sil.SwiftType]) -> int:
    return len(frame.type(sil.PackType(tuple(components))).arguments)


@lowers(packs.PackLengthOp)
def length(frame: Frame, op: packs.PackLengthOp) -> Value:
    return frame.b.make(frame.type(op.result.type), _count(frame, op.pack.children))


def _index(frame: Frame, pack: sil.SwiftType, component: int, position: int) -> Value:
    """A position in a pack, and the length of the pack."""
    start, count = _count(frame, pack.children[:component]), _count(frame, pack.children)
    return frame.b.make(frame.b.types.raw("i64", "i64"), start + position, count)


def _known(frame: Frame, index: SSAValue, leaf: int = 0) -> int:
    number = constant_value(frame.b.dynamic(frame.value(index).atoms[leaf]))
    if number is None:
        raise Unsupported("an element of a pack that is chosen at run time is not supported")
    return int(number)


@lowers(packs.ScalarPackIndexOp)
def scalar_index(frame: Frame, op: packs.ScalarPackIndexOp) -> Value:
    return _index(frame, op.pack, op.index.data, 0)


@lowers(packs.DynamicPackIndexOp)
def dynamic_index(frame: Frame, op: packs.DynamicPackIndexOp) -> Value:
    return _index(frame, op.pack, 0, _known(frame, op.operand))


@lowers(packs.PackPackIndexOp)
def nested_index(frame: Frame, op: packs.PackPackIndexOp) -> Value:
    return _index(frame, op.pack, op.index.data, _known(frame, op.operand))


@lowers(packs.OpenPackElementOp)
def open_element(frame: Frame, op: packs.OpenPackElementOp) -> Value:
    arguments = op.substitutions.types if op.substitutions else ()
    for parameter, argument in zip(op.signature.parameters, arguments):
        own = sil.PackType((sil.ModifiedType("repeat", parameter),))
        if argument not in (parameter, own):
            raise Unsupported("only the function's own packs can be opened")
    position = sil.IntegerArgument(_known(frame, op.operand))
    frame.bind(
        sil.pack_position(f'@pack_element("{op.identity.data}")'), frame.b.types.of(position)
    )
    return Value(frame.b.types.void, ())


@lowers(packs.PackElementGetOp)
def get_element(frame: Frame, op: packs.PackElementGetOp) -> Place:
    return frame.place(op.pack)[_known(frame, op.index)].part(frame.pointee(op.result), 0)


@lowers(packs.PackElementSetOp)
def set_element(frame: Frame, op: packs.PackElementSetOp) -> None:
    if not isinstance(pack := frame.place(op.pack), _Addresses):
        raise Unsupported("changing a pack that was passed in is not supported")
    pack.elements[_known(frame, op.index)] = frame.place(op.source)


@lowers(packs.TuplePackElementAddrOp)
def tuple_element(frame: Frame, op: packs.TuplePackElementAddrOp) -> Place:
    """A tuple that expands to one element is that element."""
    whole = frame.place(op.operand)
    return whole if _known(frame, op.index, leaf=1) == 1 else whole[_known(frame, op.index)]
