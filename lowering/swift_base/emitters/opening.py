"""Emitting the same code for each type that an existential can hold."""

from __future__ import annotations

from collections.abc import Callable

from silad.lowering.swift_base.building.dispatch import Body, dispatch
from silad.lowering.swift_base.building.existentials import is_instance, unbox
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


def open_existential(
    c: Context,
    existential: Value,
    emitter: Callable[..., object],
    *items: Value | Place,
    result: Type,
) -> Value:
    """Calls `emitter(context, contents, *items)` for each type that the existential can hold."""

    def case(type: Type) -> Body | None:
        def opened(inner: Context, whole: Value, *rest: Value | Place) -> object:
            return emitter(inner, unbox(inner.b, whole, type), *rest)

        return (
            (lambda call: Context(call).run(opened))
            if is_instance(type, existential.type)
            else None
        )

    tags, tag = c.b.program.dynamic_types, c.b.tag_of(existential.ssa)
    return c.emit(
        lambda call: dispatch(call, emitter, tag, tags, case), [existential, *items], result
    )
