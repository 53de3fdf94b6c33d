"""Parts for numbers in class instances, and in the boxes of type-erased values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.abi.shapes import TAG
from silad.lowering.sil_to_core.differentiation.tangents.parts import (
    Kept,
    NoTangent,
    Numbers,
    Part,
    TangentSite,
    scope,
)
from silad.lowering.swift_base.building.builder import PAYLOAD, ValueBuilder
from silad.lowering.swift_base.building.existentials import box, type_tag, unbox
from silad.lowering.swift_base.building.instances import field_offsets, new_instance
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.opening import open_existential
from silad.lowering.swift_base.model.leaves import TAPE
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Value


def contents_type(instance: Type) -> Type:
    return instance.table.tuple(*(field.type for field in instance.fields))


def _contents(b: ValueBuilder, instance: Value) -> Memory:
    return Memory(b, contents_type(instance.type), instance.ssa, 0, field_offsets(instance.type))


class ClassInstance(Part):
    """An instance of a `Differentiable` class. `fields` relates its contents to the tangent."""

    def __init__(self, type: Type, fields: Part):
        super().__init__(type, fields.tangent, inner=[fields], kept=[fields.type, fields.kept])
        self._fields = fields

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        if self._fields.varying != self._fields.direct:
            contents = _contents(b, value)
            own = self._fields.unshared(b, contents.load())
            for leaf in set(self._fields.varying) - set(self._fields.direct):
                contents.write(leaf, own.atoms[leaf])
        return value

    def keep(self, b: ValueBuilder, value: Value) -> Kept:
        contents = b.copy(_contents(b, value).load())
        return [*contents.atoms, *self._fields.keep(b, contents)]

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        """It has one shadow, which cannot hold the derivatives by two references to it."""
        b = site.b
        mark = site.shadow(Memory(b, b.types.raw(TAG), value.ssa))
        message = f"cannot differentiate by the same instance of '{self.type}' twice"
        b.check(b(mark.read(0)).eq(0), message)
        mark.assign(1)
        self._fields.mark_instances(site, _contents(b, value).load())

    def _stored(self, site: TangentSite, value: Value, kept: Kept) -> tuple[Memory, Value, Kept]:
        count = len(self._fields.type.leaves)
        contents = Value(self._fields.type, tuple(kept[:count]))
        return site.shadow(_contents(site.b, value)), contents, kept[count:]

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        self._fields.add_stored(site, *self._stored(site, value, kept), tangent)
        return {}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        found = self._fields.read_stored(site, *self._stored(site, value, kept))
        return dict(enumerate(found.atoms))


def _instance_of(b: ValueBuilder, type: Type, contents: Value) -> Value:
    instance = new_instance(b, type)
    _contents(b, instance).store(contents)
    return instance


class SharedStorage(ClassInstance):
    """An instance in which a value type keeps its numbers. Copies of the value may share it."""

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        is_exact = b(b.tag_of(value.ssa)).eq(type_tag(b, self.type))
        b.check(is_exact, f"cannot differentiate by numbers in a subclass of '{self.type}'")
        contents = self._fields.unshared(b, b.copy(_contents(b, value).load()))
        b.destroy(value)
        return _instance_of(b, self.type, contents)

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        self._fields.mark_instances(site, _contents(site.b, value).load())


class TwinStorage(SharedStorage):
    """The tangent keeps its numbers in an instance too."""

    def __init__(self, type: Type, tangent: Type, fields: Part):
        super().__init__(type, fields)
        self.tangent = tangent

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        return super().add(site, value, kept, _contents(site.b, tangent).load())

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        contents = self._fields.read_stored(site, *self._stored(site, value, kept))
        return {0: _instance_of(site.b, self.tangent, contents).ssa}


@dataclass(frozen=True)
class _ForContents:
    """An emitter for each type that a box may hold. Equal ones share their dispatch."""

    action: Callable[..., object]
    part_of: Callable[[Type], Part]
    is_reverse: bool

    def __call__(self, c: Context, contents: Value, whole: Value, *others: Value) -> object:
        if contents.type is c.types.void:
            return whole if c.result.leaves else None
        try:
            part = self.part_of(contents.type)
            if part.kept.leaves:
                raise NoTangent(f"cannot differentiate by a type-erased '{contents.type}'")
        except NoTangent as error:
            return c.b.trap(str(error))
        site = TangentSite(c.b, None, self.is_reverse)
        return self.action(c, site, part, Memory(c.b, contents.type, whole.ssa, PAYLOAD), *others)


def _unshared_box(c: Context, site: TangentSite, part: Part, payload: Memory) -> Value:
    return c.own(box(c.b, part.unshared(c.b, c.b.copy(payload.load())), c.result))


def _add_to_box(
    c: Context, site: TangentSite, part: Part, payload: Memory, tape: Value, tangent: Value
) -> None:
    b, site = c.b, replace(site, tape=tape.ssa)
    fits = c(b.tag_of(tangent.ssa)).eq(type_tag(b, part.tangent))
    b.check(fits, f"Derivative type mismatch: expected '{part.tangent}'")
    part.add_stored(site, site.shadow(payload), payload.load(), (), unbox(b, tangent, part.tangent))


def _read_box(c: Context, site: TangentSite, part: Part, payload: Memory, tape: Value) -> Value:
    site = replace(site, tape=tape.ssa)
    found = part.read_stored(site, site.shadow(payload), payload.load(), ())
    return c.own(box(c.b, found, c.result))


def _is_not_zero(b: ValueBuilder, box: Value) -> Expr:
    return b(b.tag_of(box.ssa)).ne(type_tag(b, b.types.void))


def _check_point(site: TangentSite, box: Value) -> None:
    if site.is_start:
        message = "cannot differentiate by 'AnyDerivative.zero', which holds no number"
        site.b.check(_is_not_zero(site.b, box), message)


class Erased(Part):
    """The box of an `AnyDifferentiable` or an `AnyDerivative`, whose zero holds `()`."""

    def __init__(self, box: Type, part_of: Callable[[Type], Part]):
        super().__init__(box, box)
        self._part_of = part_of

    def _open(
        self,
        site: TangentSite,
        action: Callable[..., object],
        value: Value,
        *others: Value,
        result: Type,
    ) -> Value:
        emitter = _ForContents(action, self._part_of, site.is_reverse)
        with scope(site.b) as c:
            return site.b.copy(open_existential(c, value, emitter, value, *others, result=result))

    def _tape(self, site: TangentSite) -> Value:
        return site.b.make(site.b.types.raw(TAPE), site.tape)

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        copy = self._open(TangentSite(b, None, False), _unshared_box, value, result=self.type)
        b.insert(rt.ReleaseOp(value.ssa))
        return copy

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        b = site.b
        with scope(b) as c, c.when(_is_not_zero(b, tangent)):
            _check_point(site, value)
            self._open(site, _add_to_box, value, self._tape(site), tangent, result=b.types.void)
        return {}

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        _check_point(site, value)
        return {0: self._open(site, _read_box, value, self._tape(site), result=self.tangent).ssa}
