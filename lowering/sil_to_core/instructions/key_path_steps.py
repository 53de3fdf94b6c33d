"""Reading and writing along a key path, one component at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.types.attributes import KeyPathComponent
from sil_dialect.types.functions import FunctionType
from silad.lowering.sil_to_core.differentiation.manifolds import stored_property
from silad.lowering.sil_to_core.differentiation.stopping import from_property, property_place
from silad.lowering.sil_to_core.walk.functions import call_function
from silad.lowering.swift_base.building.instances import instance_field
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.exclusivity import TrackedAccess, property_claim
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.values import Value

_FORCED_NIL = "Unexpectedly found nil while unwrapping an Optional value"


@dataclass(frozen=True)
class Step:
    """A component, with the generic arguments of its key path and the indices of its subscript."""

    component: KeyPathComponent
    generics: tuple[Type, ...]
    indices: Sequence[Value]

    @property
    def key(self) -> str | int | None:
        """That of a stored property or an element of a tuple."""
        member = self.component.member
        return int(member) if member and member.isdigit() else member

    def _accessor(self, c: Context, role: str) -> tuple[FunctionType, tuple[Type, ...]]:
        type = c.b.program.source.functions[self.component.functions[role]].function_type
        generics = self.generics if type.signature else ()
        return c.types.context.instantiate(type, tuple(each.swift for each in generics)), generics

    def access(self, c: Context, role: str, *items: Value | Place) -> Value:
        """Calls the "getter" or the "setter", which takes all indices as one last argument."""
        (type, generics), symbol = self._accessor(c, role), self.component.functions[role]
        if len(type.parameters) > len(items):
            items = (*items, c.b.make(c.types.of(type.parameters[-1].type), list(self.indices)))
        result = c.types.tuple(*(c.types.of(slot.type) for slot in type.results))
        return c.emit(lambda call: call_function(call, symbol, generics), items, result)

    def result(self, c: Context, base: Type) -> Type:
        if self.key is not None:
            return base.field(self.key).type
        if self.component.kind == "optional_force":
            return base.arguments[0]
        return c.types.of(self._accessor(c, "getter")[0].results[0].type)

    def leaves_base_alone(self, c: Context, base: Type) -> bool:
        """Whether a write here changes something that the base only refers to."""
        if "setter" in self.component.functions:
            return not self._accessor(c, "setter")[0].parameters[1].is_inout
        return self.key is not None and base.kind is TypeKind.CLASS

    def is_settable(self, base: Type) -> bool:
        if isinstance(self.key, str):
            return not base.table.context.field(base.swift, self.key).is_let
        return self.component.kind != "gettable_property"


def class_of(c: Context, root: Type, steps: Sequence[Step]) -> str:
    """What the path can do, which is more than its type says where it is only read."""
    name, base = "WritableKeyPath", root
    if any(step.component.kind == "optional_chain" for step in steps):
        return "KeyPath"
    for step in steps:
        if not step.is_settable(base):
            name = "KeyPath"
        elif step.leaves_base_alone(c, base):
            name = "ReferenceWritableKeyPath"
        base = step.result(c, base)
    return name


def read_along(c: Context, value: Value, steps: Sequence[Step]) -> Value:
    """Where an optional chain meets nil, the emitter returns nil."""
    for step in steps:
        if (key := step.key) is not None:
            is_class = value.type.kind is TypeKind.CLASS
            held = _accessed(c, value, key, False).load() if is_class else value[key]
            value = from_property(c.b, value.type.field(key), held)
        elif step.component.kind == "optional_chain":
            with c.unless(c.is_case(value, "some")):
                c.returns(c.b.case(c.result, "none"))
            value = value["some"]
        elif step.component.kind == "optional_force":
            c.b.check(c.is_case(value, "some"), _FORCED_NIL)
            value = value["some"]
        elif step.component.kind == "optional_wrap":
            value = c.b.case(value.type.optional, "some", value)
        else:
            value = step.access(c, "getter", value)
    return value


def write_along(c: Context, place: Place, value: Value, steps: Sequence[Step]) -> None:
    """What leads to the last reference is only read, so its setters and observers do not run."""
    start, base = 0, place.type
    for index, step in enumerate(steps):
        start = index if step.leaves_base_alone(c, base) else start
        base = step.result(c, base)
    if start:
        reference = read_along(c, place.load(), steps[:start])
        place = c.variable(reference.type, reference)
    _write(c, place, value, steps[start:])


def _write(c: Context, place: Place, value: Value, steps: Sequence[Step]) -> None:
    if not steps:
        return place.assign(value)
    step, *rest = steps
    if (key := step.key) is not None:
        is_class = place.type.kind is TypeKind.CLASS
        part = _accessed(c, place.load(), key, True) if is_class else place[key]
        field = place.type.field(key)
        part = property_place(stored_property(part, place.type, field), field)
        return _write(c, part, value, rest)
    if step.component.kind == "optional_force":
        c.b.check(c.is_case(place.load(), "some"), _FORCED_NIL)
        return _write(c, place["some"], value, rest)
    if rest:
        old = step.access(c, "getter", place.load())
        _write(c, changed := c.variable(old.type, old), value, rest)
        value = changed.load()
    step.access(
        c, "setter", value, place.load() if step.leaves_base_alone(c, place.type) else place
    )


def hold_along(c: Context, value: Value, steps: Sequence[Step]) -> TrackedAccess | None:
    """Begins an access to the last property of an instance that the path is seen to lead to."""
    last: tuple[Value, str] | None = None
    for step in steps:
        is_class = value.type.kind is TypeKind.CLASS
        if (key := step.key) is None:
            # A property that can be overridden is reached through its accessors.
            getter = try_demangle(step.component.functions.get("getter", ""))
            name = getter.base_name if getter and is_class else None
            if not (name and step is steps[-1] and any(f.name == name for f in value.type.fields)):
                return None
            last = value, name
            break
        last = (value, str(key)) if is_class else last
        value = instance_field(c.b, value, key).load() if is_class else value[key]
    if last is None:
        return None
    instance, name = last
    claim = property_claim(name, instance.type.field(name).type, modifies=True)
    return c.b.program.accesses.begin(c.b, instance.ssa, claim)


def _accessed(c: Context, instance: Value, key: str | int, modifies: bool) -> Place:
    """A stored property, after a check that no conflicting access to it is under way."""
    place = instance_field(c.b, instance, key)
    claim = property_claim(str(key), place.type, modifies)
    c.b.program.accesses.begin(c.b, instance.ssa, claim).end(c.b)
    return place
