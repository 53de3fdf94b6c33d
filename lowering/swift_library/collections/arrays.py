"""`Array`: literals, subscripts and growth."""

from ad_dialect.emit import Expr, constant_value
from silad.lowering.swift_base.building.bindings import UNBOUND
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Lend
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import element, has_int_subscript, length


@function("_allocateUninitializedArray(_:)")
def allocate_literal(c: Context, count: Value) -> object:
    """References start as null, so that the array can be destroyed if an element throws."""
    known = constant_value(count.ssa)
    array = buffers.new_array(c, c.result.arguments[0], count if known is None else int(known))
    buffers.set_length(c, array, count)
    if array.type.arguments[0].counted and known != 0:
        for i in c.count(0, count):
            element(c, array, i).forget()
    return array, array, 0, UNBOUND


@function("_deallocateUninitializedArray(_:)")
def abandon_literal(c: Context, array: Value) -> None:
    pass


@function("_finalizeUninitializedArray(_:)")
@function("init(arrayLiteral:)", on=ARRAYS, witness="ExpressibleByArrayLiteral")
def from_literal(c: Context, array: Value) -> Value:
    return array


@function("init()", on=ARRAYS, witness="RangeReplaceableCollection")
def empty(c: Context) -> Value:
    return buffers.new_array(c, c.result, 0)


@function("init(repeating:count:)", on=ARRAYS)
def repeating(c: Context, value: Value, count: Value) -> Value:
    return buffers.tabulate(
        c, c.result, buffers.checked_capacity(c, c.result, count), lambda _: value
    )


@function("count", "endIndex", on=ARRAYS)
def count(c: Context, array: Value) -> Expr:
    return length(c, array)


@function("startIndex", on=ARRAYS)
def start_index(c: Context, array: Value) -> int:
    return 0


@function("indices", on=ARRAYS)
def indices(c: Context, array: Value) -> tuple[int, Expr]:
    return 0, length(c, array)


@function("subscript(_:)", on=ARRAYS, when=has_int_subscript)
def get(c: Context, index: Value, array: Value) -> Value:
    buffers.check_index(c, array, index)
    return element(c, array, index).load()


@function("subscript(_:).read", on=ARRAYS, when=has_int_subscript)
def read(c: Context, index: Value, array: Value) -> Lend:
    return Lend(get(c, index, array))


@function("subscript(_:).modify", on=ARRAYS, when=has_int_subscript)
def modify(c: Context, index: Value, place: Place) -> Lend:
    array = buffers.make_unique(c, place)
    buffers.check_index(c, array, index)
    return Lend(element(c, array, index))


@function("subscript(_:).setter", on=ARRAYS, when=has_int_subscript)
def set_(c: Context, value: Value, index: Value, place: Place) -> None:
    array = buffers.make_unique(c, place)
    buffers.check_index(c, array, index)
    element(c, array, index).assign(value)


@function(
    "append(_:)",
    on=ARRAYS,
    when=lambda c, x, array: not buffers.holds_elements_of(x.type, array.type),
)
def append(c: Context, value: Value, place: Place) -> None:
    buffers.append(c, place, value)
