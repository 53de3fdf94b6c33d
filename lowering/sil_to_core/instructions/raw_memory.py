"""The instructions and builtins on which the library builds its pointers."""

from collections.abc import Callable
from functools import partial

from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import aggregates, casts, pointers
from sil_dialect.ops.calls import ApplyOp, BuiltinOp
from silad.lowering.sil_to_core.instructions import storage
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.swift_base.building.bindings import UNBOUND, bound_to, check_bounds
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.swift_layout import require_shared_layout, shared_layout
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.bytes import cells_at, indices_for_moving, move_bytes

_RESULTS_OF_CALLS = (ApplyOp, aggregates.DestructureTupleOp, aggregates.TupleExtractOp)


def _checked(place: Place, address: SSAValue) -> Place:
    """An address that is only computed with may lie just past the end."""
    users = (use.operation for use in address.uses)
    is_used = not all(isinstance(x, pointers.IndexAddrOp | casts.AddressToPointerOp) for x in users)
    if is_used and isinstance(place, Memory) and place.type.leaves:
        object, offset = place.address()
        layout = shared_layout(place.type)
        check_bounds(place.b, object, place.b(offset), layout.size if layout else 1)
    return place


@lowers_in_library(casts.PointerToAddressOp)
def dereference(frame: Frame, op: casts.PointerToAddressOp) -> Place:
    # What a call gives is a global or a new array, rather than a pointer of the program's.
    is_from_call = isinstance(op.operand.owner, _RESULTS_OF_CALLS)
    if is_from_call or isinstance(frame.meanings[op.operand], Place):
        return storage.pointer_to_address(frame, op)
    bound_to(frame.b, frame.value(op.operand), frame.pointee(op.result))
    return _checked(storage.pointer_to_address(frame, op), op.result)


@lowers_in_library(pointers.IndexAddrOp)
def index(frame: Frame, op: pointers.IndexAddrOp) -> Place:
    place = storage.index_addr(frame, op)
    return (
        _checked(place, op.result) if isinstance(op.base.owner, casts.PointerToAddressOp) else place
    )


@lowers(pointers.IndexRawPointerOp)
def index_raw_pointer(frame: Frame, op: pointers.IndexRawPointerOp) -> Value:
    b, pointer, step = frame.b, frame.value(op.base), frame.b(frame.value(op.index).ssa)
    object, offset, binding = map(b.dynamic, pointer.atoms)
    b.check(
        (b(binding) >= 0) | step.eq(0), "the bytes at this pointer are not laid out as in Swift"
    )
    return b.make(pointer.type, object, b(offset) + step, binding)


@lowers(pointers.BindMemoryOp, pointers.RebindMemoryOp)
def bind(frame: Frame, op: Operation) -> Value:
    """The typed pointer that is made next is checked."""
    return frame.b.zeros(frame.type(op.results[0].type))


def _allocate(c: Context, size: Value, *alignment: Value) -> object:
    c.b.check(c(size) >= 0, "An allocation has a negative size")
    return c(rt.AllocOp(size.ssa)), 0, UNBOUND


def _allocate_on_stack(c: Context, count: Value, stride: Value, alignment: Value) -> object:
    return _allocate(c, c.b.make(count.type, c(count) * c(stride)))


def _deallocate(c: Context, pointer: Value, *sizes: Value) -> None:
    c.b.release(c.b.dynamic(pointer.atoms[0]))


def _transfer(
    copies: bool, assigns: bool, c: Context, metatype: Value, to: Value, start: Value, count: Value
) -> None:
    type = metatype.type.arguments[0]
    target, source = cells_at(c, to, type, count), cells_at(c, start, type, count)
    for i in indices_for_moving(c, target, source, count):
        given, cell = source.advanced(i.value), target.advanced(i.value)
        value = c.b.copy(given.load()) if copies else given.take()
        (cell.replace if assigns else cell.store)(value)


def _destroy(c: Context, metatype: Value, start: Value, count: Value) -> None:
    cells = cells_at(c, start, metatype.type.arguments[0], count)
    for i in c.count(0, count) if cells.type.counted else ():
        cells.advanced(i.value).destroy()


def _move(c: Context, target: Value, source: Value, size: Value, is_volatile: Value) -> None:
    move_bytes(c, target, source, size)


def _offset(c: Context, pointer: Value) -> object:
    """Objects are aligned, so this serves for the tests of alignment and for distances."""
    return pointer.atoms[1]


_ORDERS = ("NoAlias", "FrontToBack", "BackToFront")
_OF_VALUES: dict[str, Callable[..., object]] = {
    "allocRaw": _allocate,
    **dict.fromkeys(("stackAlloc", "unprotectedStackAlloc"), _allocate_on_stack),
    **dict.fromkeys(("deallocRaw", "stackDealloc"), _deallocate),
    "copyArray": partial(_transfer, True, False),
    "assignTakeArray": partial(_transfer, False, True),
    **{f"takeArray{order}": partial(_transfer, False, False) for order in _ORDERS},
    **{f"assignCopyArray{order}": partial(_transfer, True, True) for order in _ORDERS},
    "destroyArray": _destroy,
    **dict.fromkeys(("int_memcpy", "int_memmove"), _move),
    "ptrtoint": _offset,
}
_OF_TYPES: dict[str, Callable[[Type], object]] = {
    "sizeof": lambda type: require_shared_layout(type).size,
    "strideof": lambda type: require_shared_layout(type).stride,
    "alignof": lambda type: layout.alignment if (layout := shared_layout(type)) else 1,
    "ispod": lambda type: not type.counted,
}


def memory_builtin(frame: Frame, op: BuiltinOp, operation: str) -> Value | None:
    b, result = frame.b, frame.type(op.result.type)
    if operation in _OF_TYPES and op.substitutions:
        return b.make(result, _OF_TYPES[operation](frame.type(op.substitutions.types[0])))
    if operation not in _OF_VALUES or any(frame.value(x).static for x in op.arguments):
        return None
    call = Call(b, (), result).with_values([frame.value(operand) for operand in op.arguments])
    Context(call).run(_OF_VALUES[operation])
    return call.merged()
