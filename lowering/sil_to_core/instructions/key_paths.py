"""Key paths as values, and the runtime's functions that apply, join and compare them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from sil_dialect.ops.literals import KeypathOp
from sil_dialect.types.attributes import KeyPathPattern
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.instructions.key_path_steps import (
    Step,
    class_of,
    hold_along,
    read_along,
    write_along,
)
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.dispatch import with_static
from silad.lowering.swift_base.building.existentials import box
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Head, Static, Value
from silad.lowering.swift_library.language.casts import KEY_PATHS, cast_value, is_key_path


@representation(*KEY_PATHS)
def key_path_object(types: Types, *arguments: Type) -> str:
    return REF


@dataclass(frozen=True)
class _Literal(Head):
    """Its parts are the indices of its subscripts."""

    pattern: KeyPathPattern
    generics: tuple[Type, ...]

    def steps(self, this: Static) -> list[Step]:
        return [
            Step(component, self.generics, [this.parts[index] for index in component.indices])
            for component in self.pattern.components
        ]


@dataclass(frozen=True)
class _Appended(Head):
    """Its parts are two key paths."""


@lowers(KeypathOp)
def keypath(frame: Frame, op: KeypathOp) -> Value:
    generics = tuple(map(frame.type, op.substitutions.types if op.substitutions else ()))
    indices = (
        frame.place(x).take() if isinstance(frame.meanings[x], Place) else frame.value(x)
        for x in op.arguments
    )
    head, type = _Literal(op.pattern, generics), frame.type(op.result.type)
    path, c = Static(head, type, tuple(indices)), Context(Call(frame.b, (), type))
    actual = c.types.named(class_of(c, type.arguments[0], head.steps(path)), *type.arguments)
    return Value(type, (replace(path, type=actual),))


def _along(
    c: Context, path: Value, emitter: Callable[..., object], *items: Item, result: Type
) -> Value:
    """Calls `emitter(context, what the path is, *items)`."""
    known = path.type.arguments

    def accepts(static: Static) -> bool:
        return is_key_path(static.type) and static.type.arguments[: len(known)] == known

    def action(call: Call, static: Static) -> None:
        def along(inner: Context, *rest: Item) -> object:
            return emitter(inner, static, *rest)

        Context(call).run(along)

    return c.emit(lambda call: with_static(call, path, emitter, accepts, action), items, result)


def _value_at(c: Context, root: Value, path: Value) -> Value:
    return _along(c, path, _get, root, result=path.type.arguments[1])


def _get(c: Context, path: Static, root: Value) -> Value:
    if isinstance(path.head, _Literal):
        return read_along(c, root, path.head.steps(path))
    first, second = path.parts
    return _value_at(c, _value_at(c, root, first), second)


def _set(c: Context, path: Static, root: Item, value: Value) -> None:
    place = root if isinstance(root, Place) else c.variable(root.type, root)
    if isinstance(path.head, _Literal):
        return write_along(c, place, value, path.head.steps(path))
    first, second = path.parts
    middle = c.variable(first.type.arguments[1], _value_at(c, place.load(), first))
    set_at(c, middle, second, value)
    if second.type.name != "ReferenceWritableKeyPath":
        set_at(c, place, first, middle.load())


@function("swift_getAtKeyPath(_:_:)")
def get_at(c: Context, root: Value, path: Value) -> Value:
    return _along(c, path, _get, root, result=c.result)


def _get_erased(c: Context, path: Static, root: Value) -> Value:
    value = _value_at(c, root, Value(path.type, (path,)))
    return c.own(box(c.b, c.b.copy(value), c.result))


@function("swift_getAtPartialKeyPath(_:_:)")
def get_erased(c: Context, root: Value, path: Value) -> Value:
    return _along(c, path, _get_erased, root, result=c.result)


def _get_if_root_fits(c: Context, path: Static, root: Value) -> Value:
    fitted = cast_value(c, root, path.type.arguments[0])
    with c.when(c.is_case(fitted, "some")):
        whole = Value(path.type, (path,))
        erased = _along(c, whole, _get_erased, fitted["some"], result=c.result.arguments[0])
        c.returns(c.b.case(c.result, "some", erased))
    return c.b.case(c.result, "none")


@function("swift_getAtAnyKeyPath(_:_:)")
def get_at_any(c: Context, root: Value, path: Value) -> Value:
    return _along(c, path, _get_if_root_fits, root, result=c.result)


@function("swift_setAtWritableKeyPath(_:_:_:)", "swift_setAtReferenceWritableKeyPath(_:_:_:)")
def set_at(c: Context, root: Item, path: Value, value: Value) -> None:
    _along(c, path, _set_if_writable, root, value, result=c.types.void)


def _set_if_writable(c: Context, path: Static, root: Item, value: Value) -> None:
    """A dispatch has a case for every key path between the two types."""
    if path.type.name == "KeyPath":
        return c.b.trap("The key path is read-only")
    _set(c, path, root, value)


@function("swift_readAtKeyPath(_:_:)")
def read_at(c: Context, root: Value, path: Value) -> Lend:
    return Lend(get_at(c, root, path))


@function("swift_modifyAtWritableKeyPath(_:_:)", "swift_modifyAtReferenceWritableKeyPath(_:_:)")
def modify_at(c: Context, root: Item, path: Value) -> Lend:
    whole = root.load() if isinstance(root, Place) else root
    part = c.variable(c.result, get_at(c, whole, path))
    static, access = path.static, None
    if static and isinstance(static.head, _Literal):
        access = hold_along(c, whole, static.head.steps(static))

    def write_back() -> None:
        if access:
            access.end(c.b)
        set_at(c, root, path, part.load())

    return Lend(part, write_back)


@function(
    "appending(path:)", on="_AppendKeyPath", when=lambda c, second, first: is_key_path(c.result)
)
def appending(c: Context, second: Value, first: Value) -> Static:
    return Static(_Appended(), c.result, (first, second))


def _all_steps(path: Static | None) -> list[Step]:
    if path is None:
        raise Unsupported("comparing a key path that is appended at run time is not supported")
    if isinstance(path.head, _Literal):
        return path.head.steps(path)
    return [step for part in path.parts for step in _all_steps(part.static)]


def _outline(path: Static) -> object:
    """All that tells two key paths apart but the values of their indices."""
    return path.type.arguments, [
        (step.key, step.component.identity or step.component.kind, [x.type for x in step.indices])
        for step in _all_steps(path)
    ]


@function("hash(into:)", on=KEY_PATHS)
def hash_path(c: Context, hasher: Place, path: Value) -> None:
    """A program has few key paths, so they may all collide."""


@function("==(_:_:)", on=KEY_PATHS)
def equals(c: Context, first: Value, second: Value) -> Value:
    return _along(c, first, _equals, second, result=c.result)


def _equals(c: Context, first: Static, second: Value) -> Value:
    def compare(inner: Context, other: Static, known: Value) -> bool:
        assert known.static is not None
        if _outline(known.static) != _outline(other):
            return False
        for one, another in zip(_all_steps(known.static), _all_steps(other)):
            for x, y in zip(one.indices, another.indices):
                with inner.unless(inner.method(x.type, "Equatable.==", x, y, result=c.result)):
                    inner.returns(False)
        return True

    return _along(c, second, compare, Value(first.type, (first,)), result=c.result)
