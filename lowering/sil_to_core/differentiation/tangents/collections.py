"""Parts for the elements of arrays, slices and dictionaries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.abi import shapes
from silad.lowering.abi.tangents import MISFIT, add_to_shadows
from silad.lowering.sil_to_core.differentiation.tangents.parts import (
    Kept,
    Numbers,
    Part,
    TangentSite,
    scope,
)
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.boundary import is_array, shape_of
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Value
from silad.lowering.swift_library.basics.buffers import element, length, tabulate
from silad.lowering.swift_library.hashed.hashing import find


def array_part(type: Type, tangent: Type, each: Part) -> Part:
    """For two arrays or slices, whose elements correspond by `each`."""
    if is_array(type) and is_array(tangent) and (pairs := each.pairs()):
        shape = shape_of(each.type, whole=True)
        leaves = [leaf for leaf, _ in shapes.tangent_parts(shape)]
        same_order = [(leaf, position) for position, leaf in enumerate(leaves)]
        if len(leaves) == len(each.tangent.leaves) and pairs == same_order:
            return MirroredArray(type, tangent, each, shapes.Array(shape))
    return EachElement(type, tangent, each)


class MirroredArray(Part):
    """Its tangent is that of its shape, so numbers are copied in bulk, or not at all."""

    def __init__(self, type: Type, tangent: Type, each: Part, shape: shapes.Array):
        super().__init__(type, tangent, inner=[each])
        self._shape = shape

    def pairs(self) -> list[tuple[int, int]]:
        return [(0, 0)]

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        copy = b.program.values.deep_copy(b, self._shape, [value.ssa])
        b.release(value.ssa)
        return Value(self.type, tuple(copy))

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        leaves = [value.ssa], [tangent.ssa]
        return add_to_shadows(site.b, site.tape, self._shape, *leaves, site.is_of_tangent)

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        values = site.b.program.values
        found = values.read_shadows(site.b, site.tape, self._shape, [value.ssa], {}, take=site.take)
        return {0: found[0]}


class _StoredRange(NamedTuple):
    """The elements of a collection, among those of the array that stores them."""

    array: Value
    start: Expr
    size: Expr


def _storage(type: Type) -> tuple[Type, int]:
    """The array in which a collection has its elements, and which of its leaves that is."""
    if is_array(type):
        return type, 0
    field = type.field("values" if type.name == "Dictionary" else "base")
    return field.type, field.start


def _window(c: Context, collection: Value) -> _StoredRange:
    type, leaf = _storage(collection.type)
    array = Value(type, (collection.atoms[leaf],))
    if collection.type.name == "ArraySlice":
        return _StoredRange(
            array, c(collection["start"]), c(collection["end"]) - collection["start"].ssa
        )
    return _StoredRange(array, c(c.b.i64(0)), length(c, array))


class EachElement(Part):
    """One element at a time. An empty tangent is zero."""

    def __init__(self, type: Type, tangent: Type, each: Part):
        self._each = each
        self._array, self._leaf = _storage(type)
        kept = [type.table.named("Array", each.kept)] if each.kept.leaves else []
        super().__init__(type, tangent, [self._leaf], [each], kept)

    def unshared(self, b: ValueBuilder, value: Value) -> Value:
        with scope(b) as c:
            array = c.own(_window(c, value).array)

            def own_element(index: Expr) -> Value:
                return c.own(self._each.unshared(b, b.copy(element(c, array, index).load())))

            copy = b.copy(tabulate(c, array.type, length(c, array), own_element))
        atoms = list(value.atoms)
        atoms[self._leaf] = copy.ssa
        return Value(self.type, tuple(atoms))

    def keep(self, b: ValueBuilder, value: Value) -> Kept:
        if not self.kept.leaves:
            return ()
        with scope(b) as c:
            array, start, count = _window(c, value)

            def kept(index: Expr) -> Value:
                atoms = self._each.keep(b, element(c, array, start + index).load())
                return c.own(b.make(self._each.kept, atoms))

            return b.copy(tabulate(c, self.kept, count, kept)).atoms

    def mark_instances(self, site: TangentSite, value: Value) -> None:
        with scope(site.b) as c:
            array, start, count = _window(c, value)
            for index in c.count(0, count) if self.kept.leaves else ():
                self._each.mark_instances(site, element(c, array, start + index).load())

    def _stored(
        self, c: Context, window: _StoredRange, shadow: SSAValue, kept: Kept, index: Expr
    ) -> tuple[Memory, Value, Kept]:
        """An element's shadow, the element, and what is kept of it."""
        position = window.start + index
        own = element(c, Value(self.kept, tuple(kept)), index).load().atoms if kept else ()
        cells = element(c, Value(self._array, (shadow,)), position)
        return cells, element(c, window.array, position).load(), own

    def _steps(
        self, c: Context, site: TangentSite, value: Value, tangent: Value
    ) -> Iterator[tuple[Expr, Value]]:
        """A loop over the elements of the tangent, each with the index of its value."""
        steps, start, count = _window(c, tangent)
        size = _window(c, value).size
        if site.is_of_tangent:
            count = size.eq(0).select(count.like(0), count)
        fits = count.eq(0) | count.eq(size)
        c.b.check(fits, MISFIT)
        for index in c.count(0, count):
            yield index, element(c, steps, start + index).load()

    def add(self, site: TangentSite, value: Value, kept: Kept, tangent: Value) -> Numbers:
        assert site.tape is not None
        with scope(site.b) as c:
            window = _window(c, value)
            shadow = c.b.value(rt.ShadowOp(site.tape, window.array.ssa))
            for index, step in self._steps(c, site, value, tangent):
                self._each.add_stored(site, *self._stored(c, window, shadow, kept, index), step)
        return {}

    def _around(self, b: ValueBuilder, value: Value, steps: Value) -> Value:
        """The tangent that has this array of elements. Both are borrowed."""
        if is_array(self.tangent):
            return steps
        return b.make(self.tangent, steps, 0, b(rt.LengthOp(steps.ssa)))

    def read(
        self, site: TangentSite, value: Value, kept: Kept, numbers: Numbers
    ) -> Mapping[int, Atom]:
        assert site.tape is not None
        with scope(site.b) as c:
            window = _window(c, value)
            shadow = c.b.value(rt.ShadowOp(site.tape, window.array.ssa))

            def step(index: Expr) -> Value:
                stored = self._stored(c, window, shadow, kept, index)
                return c.own(self._each.read_stored(site, *stored))

            steps = tabulate(c, _storage(self.tangent)[0], window.size, step)
            return dict(enumerate(c.b.copy(self._around(c.b, value, steps)).atoms))


class EachEntry(EachElement):
    """Of a dictionary. A key that the tangent lacks is zero, and one of its own adds nothing."""

    def _steps(
        self, c: Context, site: TangentSite, value: Value, tangent: Value
    ) -> Iterator[tuple[Expr, Value]]:
        for entry in c.count(0, length(c, tangent["keys"])):
            index = find(c, element(c, tangent["keys"], entry).load(), value)
            with c.when(index >= 0):
                yield index, element(c, tangent["values"], entry).load()

    def _around(self, b: ValueBuilder, value: Value, steps: Value) -> Value:
        atoms = list(value.atoms)
        atoms[self._leaf] = steps.ssa
        return Value(self.tangent, tuple(atoms))
