"""Variables and arrays as pointer arguments, and the functions that take any pointer."""

from silad.lowering.swift_base.building.bindings import (
    POINTERS,
    bound_to,
    is_pointer,
    reinterpreted,
)
from silad.lowering.swift_base.building.existentials import box
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.swift_layout import require_shared_layout
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.bytes import clear_bytes, move_bytes
from silad.lowering.swift_library.collections.contiguous import storage_of


def _converted(c: Context, pointer: Value, type: Type) -> Value:
    checked = bound_to(c.b, pointer, type.arguments[0]) if type.name in POINTERS else pointer
    return checked.as_type(type)


@function("_convertInOutToPointerArgument(_:)", "_convertPointerToPointerArgument(_:)")
def pointer_argument(c: Context, pointer: Value) -> Value:
    return _converted(c, pointer, c.result)


@function("_convertConstArrayToPointerArgument(_:)", "_convertMutableArrayToPointerArgument(_:)")
def array_argument(c: Context, array: Item) -> object:
    """Also gives an object that keeps the storage alive."""
    pointer, _ = storage_of(c, array)
    owner, wanted = c.result.arguments
    whole = array.load() if isinstance(array, Place) else array
    kept = c.own(box(c.b, c.b.copy(whole), owner.arguments[0]))
    return c.b.case(owner, "some", kept), _converted(c, pointer, wanted)


def _unwrapped(c: Context, pointer: Value) -> Value:
    if pointer.type.name != "Optional":
        return pointer
    c.b.check(c.is_case(pointer, "some"), "A pointer is nil")
    return pointer["some"]


def _result(c: Context, target: Value) -> Value:
    return c.b.case(c.result, "some", target) if c.result.name == "Optional" else target


@function("memcpy(_:_:_:)", "memmove(_:_:_:)")
def copy_memory(c: Context, target: Value, source: Value, size: Value) -> Value:
    target = _unwrapped(c, target)
    c.emit(
        lambda call: Context(call).run(move_bytes),
        [target, _unwrapped(c, source), size],
        c.types.void,
    )
    return _result(c, target)


@function("memset(_:_:_:)")
def set_memory(c: Context, target: Value, byte: Value, size: Value) -> Value:
    target = _unwrapped(c, target)
    c.b.check(c(byte).eq(0), "'memset' is supported with zero only")
    c.emit(lambda call: Context(call).run(clear_bytes), [target, size], c.types.void)
    return _result(c, target)


def _of_pointer(c: Context, pointer: Value, *others: Value) -> bool:
    return is_pointer(pointer.type)


@function("unsafeBitCast(_:to:)", when=_of_pointer)
def as_other_pointer(c: Context, pointer: Value, type: Value) -> Value:
    return reinterpreted(c.b, pointer, c.result)


@function("swift_stdlib_isStackAllocationSafe(_:_:)")
def fits_on_stack(c: Context, size: Value, alignment: Value) -> bool:
    return False


@function("init(bitPattern:)", on=("Int", "UInt"), when=_of_pointer)
def address_as_number(c: Context, pointer: Value) -> None:
    raise Unsupported("the address of a pointer as a number is not supported")


@function("alignment", on="MemoryLayout")
def alignment(c: Context) -> int:
    """The library's own tests of alignment pass for any type, so only this one must refuse."""
    return require_shared_layout(c.self_type.arguments[0]).alignment
