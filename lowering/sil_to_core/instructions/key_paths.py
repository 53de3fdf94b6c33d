"""Key paths through properties and tuple elements, and the runtime's functions that apply them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.literals import KeypathOp
from sil_dialect.types.attributes import KeyPathComponent, KeyPathPattern
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.stopping import from_property, property_place
from silad.lowering.sil_to_core.instructions.calls import static_result
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.functions import call_function
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.dispatch import with_static
from silad.lowering.swift_base.building.instances import instance_field
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.exclusivity import TrackedAccess, property_claim
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, TypeKind, Types
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Head, Static, Value

_SUPPORTED = ("stored_property", "tuple_element", "gettable_property", "settable_property")


@representation("KeyPath", "WritableKeyPath", "ReferenceWritableKeyPath")
def key_path_object(types: Types, *arguments: Type) -> str:
    return REF


@dataclass(frozen=True)
class _KeyPath(Head):
    pattern: KeyPathPattern
    generics: tuple[Type, ...]

    def _access(
        self, c: Context, component: KeyPathComponent, role: str, *items: Value | Place
    ) -> Value:
        symbol = component.functions[role]
        accessor = c.b.program.source.functions[symbol].function_type
        generics = self.generics if accessor.signature else ()
        type = c.types.context.instantiate(accessor, tuple(type.swift for type in generics))
        result = c.types.tuple(*(c.types.of(slot.type) for slot in type.results))
        return c.emit(lambda call: call_function(call, symbol, generics), items, result)

    def get(self, c: Context, value: Value) -> Value:
        for component in self.pattern.components:
            if component.member is None:
                value = self._access(c, component, "getter", value)
            else:
                key, is_class = _key(component.member), value.type.kind is TypeKind.CLASS
                held = _accessed(c, value, key, False).load() if is_class else value[key]
                value = from_property(c.b, value.type.field(key), held)
        return value

    def hold(self, c: Context, value: Value) -> TrackedAccess | None:
        """Begins an access to the last property of an instance that the path is seen to lead to."""
        last: tuple[Value, str] | None = None
        for component in self.pattern.components:
            is_class = value.type.kind is TypeKind.CLASS
            if component.member is None:
                # A property that can be overridden is reached through its accessors.
                getter = try_demangle(component.functions["getter"])
                name = getter.base_name if getter and is_class else None
                is_last = component is self.pattern.components[-1]
                if not (name and is_last and any(f.name == name for f in value.type.fields)):
                    return None
                last = value, name
                break
            key = _key(component.member)
            last = (value, component.member) if is_class else last
            value = instance_field(c.b, value, key).load() if is_class else value[key]
        if last is None:
            return None
        instance, name = last
        claim = property_claim(name, instance.type.field(name).type, modifies=True)
        return c.b.program.accesses.begin(c.b, instance.ssa, claim)

    def set(self, c: Context, place: Place, value: Value, path: Sequence[KeyPathComponent]) -> None:
        if not path:
            return place.assign(value)
        component, is_class = path[0], place.type.kind is TypeKind.CLASS
        if component.member is not None:
            key = _key(component.member)
            part = (
                _accessed(c, place.load(), key, _ends_here(place.type, path))
                if is_class
                else place[key]
            )
            return self.set(c, property_place(part, place.type.field(key)), value, path[1:])
        old = self._access(c, component, "getter", place.load())
        self.set(c, changed := c.variable(old.type, old), value, path[1:])
        if "setter" in component.functions:
            self._access(
                c, component, "setter", changed.load(), place.load() if is_class else place
            )


def _accessed(c: Context, instance: Value, key: str | int, modifies: bool) -> Place:
    """A stored property, after a check that no conflicting access to it is under way."""
    place = instance_field(c.b, instance, key)
    claim = property_claim(str(key), place.type, modifies)
    c.b.program.accesses.begin(c.b, instance.ssa, claim).end(c.b)
    return place


def _ends_here(owner: Type, path: Sequence[KeyPathComponent]) -> bool:
    """Whether a write along a path changes its first property, and not an instance beyond that."""
    for component in path[:-1]:
        if component.member is None:
            return True
        owner = owner.field(_key(component.member)).type
        if owner.kind is TypeKind.CLASS:
            return False
    return True


def _key(member: str) -> str | int:
    return int(member) if member.isdigit() else member


@lowers(KeypathOp)
def keypath(frame: Frame, op: KeypathOp) -> Value:
    if op.arguments or any(part.kind not in _SUPPORTED for part in op.pattern.components):
        raise Unsupported("a key path through a subscript or an optional is not supported")
    generics = tuple(map(frame.type, op.substitutions.types if op.substitutions else ()))
    return static_result(frame, op, _KeyPath(op.pattern, generics))


def _along(
    c: Context, path: Value, emitter: Callable[..., object], *items: Value | Place, result: Type
) -> Value:
    def accepts(static: Static) -> bool:
        return isinstance(static.head, _KeyPath) and static.type.arguments == path.type.arguments

    def action(call: Call, static: Static) -> None:
        def along(inner: Context, *rest: Value | Place) -> object:
            return emitter(inner, static.head, *rest)

        Context(call).run(along)

    return c.emit(lambda call: with_static(call, path, emitter, accepts, action), items, result)


def _get(c: Context, path: _KeyPath, root: Value) -> Value:
    return path.get(c, root)


def _set(c: Context, path: _KeyPath, root: Value | Place, value: Value) -> None:
    place = root if isinstance(root, Place) else c.variable(root.type, root)
    path.set(c, place, value, path.pattern.components)


@function("swift_getAtKeyPath(_:_:)")
def get_at(c: Context, root: Value, path: Value) -> Value:
    return _along(c, path, _get, root, result=c.result)


@function("swift_setAtWritableKeyPath(_:_:_:)", "swift_setAtReferenceWritableKeyPath(_:_:_:)")
def set_at(c: Context, root: Value | Place, path: Value, value: Value) -> None:
    _along(c, path, _set, root, value, result=c.types.void)


@function("swift_readAtKeyPath(_:_:)")
def read_at(c: Context, root: Value, path: Value) -> Lend:
    return Lend(get_at(c, root, path))


@function("swift_modifyAtWritableKeyPath(_:_:)", "swift_modifyAtReferenceWritableKeyPath(_:_:)")
def modify_at(c: Context, root: Value | Place, path: Value) -> Lend:
    whole = root.load() if isinstance(root, Place) else root
    part = c.variable(c.result, get_at(c, whole, path))
    head = path.static and path.static.head
    access = head.hold(c, whole) if isinstance(head, _KeyPath) else None

    def write_back() -> None:
        if access:
            access.end(c.b)
        set_at(c, root, path, part.load())

    return Lend(part, write_back)
