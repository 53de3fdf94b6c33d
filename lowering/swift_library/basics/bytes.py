"""Copying and filling memory by a count of bytes, which is done a cell at a time."""

from collections.abc import Iterator

from xdsl.dialects import arith

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr, constant_value
from silad.lowering.abi.shapes import LEAF_BYTES
from silad.lowering.swift_base.building.bindings import (
    UNBOUND,
    binding_at,
    bound_to,
    check_bounds,
    leaf_binding,
)
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.model.swift_layout import NUMBER_LEAVES
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


def cells_at(c: Context, pointer: Value, type: Type, count: Number) -> Memory:
    """The first of `count` values, which must lie within their object."""
    object, offset, _ = map(c.b.dynamic, bound_to(c.b, pointer, type).atoms)
    with c.when(c(count).ne(0)):
        c.b.check((c(count) > 0) & (c(count) <= 2**62 // type.stride), "A count is out of range")
        check_bounds(c.b, object, c(offset), c(count) * type.stride)
    return Memory(c.b, type, object, offset)


def indices_for_moving(c: Context, target: Memory, source: Memory, count: Number) -> Iterator[Expr]:
    """In the order in which no cell is written before it is read."""
    is_shared = c(rt.SameOp(target.object, source.object))
    is_backwards = is_shared & (c(target.address()[1]) > c(source.address()[1]))
    for i in c.count(0, count):
        yield is_backwards.select(c(count) - 1 - i, i)


def _cell_types(c: Context, pointer: Value, size: Value) -> Iterator[tuple[Type, Expr]]:
    """Emits its loop's body for each kind of number that may be there, with how many there are."""
    binding = binding_at(c.b, pointer, c.b.i64(UNBOUND))
    for leaf in NUMBER_LEAVES:
        if constant_value(binding.value) in (None, leaf_binding(leaf)):
            with c.when(c.b.equals(binding.value, leaf_binding(leaf))):
                width = LEAF_BYTES[leaf]
                c.b.check((c(size) & (width - 1)).eq(0), "A part of a number cannot be written")
                yield c.types.raw(leaf), c(size).apply(arith.DivUIOp, width)
                c.returns()
    c.b.check(c(size).eq(0), "Only numbers of one type can be copied or set as bytes")


def move_bytes(c: Context, target: Value, source: Value, size: Value) -> None:
    for type, count in _cell_types(c, source, size):
        cells, given = cells_at(c, target, type, count), cells_at(c, source, type, count)
        for i in indices_for_moving(c, cells, given, count):
            cells.advanced(i.value).store(given.advanced(i.value).load())


def clear_bytes(c: Context, target: Value, size: Value) -> None:
    for type, count in _cell_types(c, target, size):
        cells = cells_at(c, target, type, count)
        for i in c.count(0, count):
            cells.advanced(i.value).store(c.b.zeros(type))
