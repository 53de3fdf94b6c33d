"""The library's static stored properties, which SIL reaches by their address."""

from collections.abc import Callable

from ad_dialect import runtime as rt
from silad.lowering.swift_base.building.bindings import pointer_to
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.types import Type, Types


def static_constant(name: str, on: str, type_of: Callable[[Types], Type], *parts: object) -> None:
    """Defines one that holds no object."""

    @function(f"{name}.address", on=on)
    def address(c: Context) -> object:
        type = type_of(c.types)
        place = Memory(c.b, type, c.b.value(rt.GlobalOp(f"swift.{name}", type.stride)))
        place.store(c.b.make(type, *parts))
        return pointer_to(place)
