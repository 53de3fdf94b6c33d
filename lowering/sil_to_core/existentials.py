"""
Values whose type only a run knows.

An existential is a reference to an object that begins with the tag of the type inside: a class
instance itself, or else a box that is never changed once it is filled.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from sil_dialect import types as sil
from silad.lowering.sil_to_core.builder import PAYLOAD, ValueBuilder
from silad.lowering.sil_to_core.calls import Call, lend_through_accessors, values_as_arguments
from silad.lowering.sil_to_core.context import Context
from silad.lowering.sil_to_core.dispatch import Body, dispatch
from silad.lowering.sil_to_core.leaves import Unsupported
from silad.lowering.sil_to_core.places import Memory, Place
from silad.lowering.sil_to_core.types import Type, TypeKind
from silad.lowering.sil_to_core.values import Head, Static, Value

_MARKERS = ("Copyable", "Escapable", "Sendable")
_CAST_BY_ELEMENTS = ("Array", "Set", "Dictionary")


def type_tag(b: ValueBuilder, type: Type) -> SSAValue:
    return b.constant(b.program.dynamic_types.tag(type), i32)


def metatype_value(b: ValueBuilder, metatype: Type) -> Value:
    return Value(metatype, (type_tag(b, metatype.arguments[0]),) if metatype.leaves else ())


def new_box(b: ValueBuilder, type: Type) -> Memory:
    """An uninitialized box for a type that is not tagged itself."""
    payload = Memory(b, type, b.allocate(type.leaves, b.program.dynamic_types.tag(type)), PAYLOAD)
    payload.forget()
    return payload


def box(b: ValueBuilder, value: Value, existential: Type) -> Value:
    """Moves an owned value into an existential."""
    if value.type.is_tagged:
        return Value(existential, value.atoms)
    payload = new_box(b, value.type)
    payload.store(value)
    return Value(existential, (payload.object,))


def unbox(b: ValueBuilder, existential: Value, type: Type) -> Value:
    """What an existential of this dynamic type holds, borrowed."""
    if type.is_tagged:
        return Value(type, existential.atoms)
    return Memory(b, type, existential.ssa, PAYLOAD).load()


def is_instance(type: Type, target: Type) -> bool:
    """Whether a value whose dynamic type is `type` is also a `target`."""
    if isinstance(target.swift, sil.ExistentialType):
        return all(is_instance(type, member) for member in target.arguments)
    if target.name in _MARKERS or isinstance(target.swift, sil.ModifiedType):
        return True
    if target.name == "AnyObject":
        return type.is_tagged
    if target.name and type.table.context.kind(target.swift) == "protocol":
        return type.conforms(target.name)
    return type.inherits(target) or (type.is_tuple and _unlabelled(type) is _unlabelled(target))


def _may_convert(source: Type, target: Type) -> bool:
    """Whether a cast may succeed by changing the parts of a tuple, collection or metatype."""
    if source.is_users or is_instance(source, target):
        return False
    if source.kind is target.kind is TypeKind.METATYPE:
        inner, wanted = source.arguments[0], target.arguments[0]
        return is_instance(inner, wanted) or is_instance(wanted, inner)
    is_alike = source.is_tuple and target.is_tuple or source.name == target.name != ""
    if not is_alike or len(source.arguments) != len(target.arguments):
        return False
    return all(
        x is y
        or x.is_tagged
        or y.is_tagged
        or (x.name == "Optional") != (y.name == "Optional")
        or _may_convert(x, y)
        for x, y in zip(source.arguments, target.arguments)
    )


def _unlabelled(type: Type) -> Type:
    return type.table.tuple(*map(_unlabelled, type.arguments)) if type.is_tuple else type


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


def _has_type(c: Context, tag: SSAValue, target: Type) -> Value:
    def answer(truth: bool) -> Body:
        return lambda call: call.finish([call.b.boolean(truth)])

    def case(type: Type) -> Body | None:
        if type.name == "Optional" and is_instance(type.arguments[0], target):
            if not is_instance(type, target):
                raise Unsupported(
                    f"a cast from an existential that holds '{type}' is not supported"
                )
        if _may_convert(type, target):
            raise Unsupported(f"a cast from '{type}' to '{target}' is not supported")
        return answer(True) if is_instance(type, target) else None

    tags = c.b.program.dynamic_types
    return c.emit(
        lambda call: dispatch(call, ("is", target), tag, tags, case, answer(False)),
        [],
        c.types.bool,
    )


def cast_value(c: Context, value: Value, target: Type) -> Value:
    """`value as? target`."""
    return c.emit(lambda call: Context(call).run(cast), [value], target.optional)


def cast(c: Context, value: Value) -> None:
    """The emitter of `value as? T`."""
    b, source, target = c.b, value.type, c.result.arguments[0]
    converted = None
    if source is target:
        converted = value
    elif source.name == "Optional":
        with c.when(c.is_case(value, "some")):
            cast(c, value["some"])
        if target.name == "Optional":
            converted = b.case(target, "none")
        elif is_instance(source, target):
            converted = c.own(box(b, b.copy(value), target))
    elif target.name == "Optional":
        inner = cast_value(c, value, target.arguments[0])
        with c.when(c.is_case(inner, "some")):
            c.returns(b.case(c.result, "some", inner))
    elif source.kind is TypeKind.METATYPE and target.kind is TypeKind.METATYPE:
        tag = value.ssa if source.leaves else type_tag(b, source.arguments[0])
        with c.when(_has_type(c, tag, target.arguments[0])):
            c.returns(b.case(c.result, "some", [tag] * len(target.leaves)))
    elif target.opened or _may_convert(source, target):
        raise Unsupported(f"a cast from '{source}' to '{target}' is not supported")
    elif source.is_tagged:
        with c.when(_has_type(c, b.tag_of(value.ssa), target)):
            c.returns(b.case(c.result, "some", unbox(b, value, target)))
    elif is_instance(source, target):
        converted = c.own(box(b, b.copy(value), target)) if target.is_tagged else value
    if converted is None and target.name in _CAST_BY_ELEMENTS and not target.is_users:
        from silad.lowering.swift_library.array_casts import cast_by_elements

        if source.is_tagged:
            return c.returns(open_existential(c, value, cast_by_elements, result=c.result))
        return c.returns(cast_by_elements(c, value))
    c.returns(b.case(c.result, "some", converted) if converted else b.case(c.result, "none"))


@dataclass(frozen=True)
class Opening(Head):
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
        return function.head.member_name(function)

    def accessor(self, this: Static, name: str) -> Static:
        function, tag = this.parts
        inner = function.static
        assert inner is not None
        part = Value(function.type, (inner.head.accessor(inner, name),))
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
        callee.head.call(call, callee)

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
