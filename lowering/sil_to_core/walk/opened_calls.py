"""Calls of a generic function at the type inside an existential, which only a run knows."""

from __future__ import annotations

from dataclasses import dataclass

from sil_dialect import types as sil
from silad.lowering.swift_base.building.calls import (
    Call,
    Callee,
    call_static,
    callee_of,
    lend_through_accessors,
    values_as_arguments,
)
from silad.lowering.swift_base.building.dispatch import Body, dispatch
from silad.lowering.swift_base.building.existentials import box, is_instance, type_tag, unbox
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value


@dataclass(frozen=True)
class OpenedCall(Callee):
    """
    A generic function at arguments that depend on an opened existential. Its parts are the function
    and the existential's tag.
    """

    generics: tuple[Type, ...]
    opened: sil.OpenedType

    def call(self, call: Call, this: Static) -> None:
        function, tag = this.parts[0].static, this.parts[1]
        assert function is not None
        if call.is_coroutine:
            return lend_through_accessors(call, this)
        existential = call.b.types.of(self.opened.existential)

        def case(type: Type) -> Body | None:
            if not is_instance(type, existential):
                return None

            def at_type(c: Context, *items: Value | Place) -> Value:
                return self._call_at(c, function, type, items)

            return lambda inner: Context(inner).run(at_type)

        dispatch(call, (self, function), tag.ssa, call.b.program.dynamic_types, case)

    def member_name(self, this: Static) -> str:
        function = this.parts[0].static
        assert function is not None
        return callee_of(function).member_name(function)

    def accessor(self, this: Static, name: str) -> Static:
        function, tag = this.parts
        inner = function.static
        assert inner is not None
        part = Value(function.type, (callee_of(inner).accessor(inner, name),))
        return Static(self, this.type, (part, tag))

    def _call_at(
        self, c: Context, function: Static, type: Type, items: tuple[Value | Place, ...]
    ) -> Value:
        def concrete(abstract: Type) -> Type:
            return c.types.substitute(abstract.swift, {self.opened: type})

        passed: list[Value | Place] = []
        for item in items:
            if not item.type.opened:
                passed.append(item)
            elif isinstance(item, Value):
                passed.append(_convert(c, item, concrete(item.type)))
            else:
                contents = _convert(c, item.load(), concrete(item.type))
                passed.append(c.variable(contents.type, contents))
                item.destroy()
        callee = function.head.specialized(function, tuple(map(concrete, self.generics)))
        call = Call(c.b, values_as_arguments(passed), concrete(c.result), c.call.error)
        call_static(call, callee)

        def write_back() -> None:
            for item, local in zip(items, passed):
                if isinstance(item, Place) and isinstance(local, Place) and item is not local:
                    item.assign(_convert(c, local.load(), item.type))

        for error in call.each_throw():
            with c.scope():
                write_back()
            c.throws(error)
        result = c.own(call.merged())
        write_back()
        return _convert(c, result, c.result)


def _convert(c: Context, value: Value, target: Type) -> Value:
    """Between a type that mentions an opened existential and the same at the dynamic type."""
    b, source = c.b, value.type
    if not source.opened and not target.opened:
        return value
    if source.kind is TypeKind.OPENED:
        return unbox(b, value, target)
    if target.kind is TypeKind.OPENED:
        return c.own(box(b, b.copy(value), target))
    if source.kind is TypeKind.METATYPE:
        if source.leaves:
            return Value(target, value.atoms[: len(target.leaves)])
        return Value(target, (type_tag(b, source.arguments[0]),) * len(target.leaves))
    if source.is_tuple:
        return b.make(target, [_convert(c, x, f.type) for x, f in zip(value, target.fields)])
    if source.name == "Optional":
        return c.choose(
            c.is_case(value, "some"),
            target,
            lambda: b.case(target, "some", _convert(c, value["some"], target.arguments[0])),
            lambda: b.case(target, "none"),
        )
    abstract = source if source.opened else target
    raise Unsupported(f"'{abstract}' depends on an existential's type, which is not supported")
