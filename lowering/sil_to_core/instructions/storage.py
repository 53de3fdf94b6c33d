"""Stack slots, boxes, loads and stores."""

from xdsl.ir import Operation

from sil_dialect.ops import allocations, casts, memory, pointers
from silad.lowering.sil_to_core.instructions.noncopyable import end_on_other_paths, is_move
from silad.lowering.sil_to_core.instructions.reassignment import end_reassigned_values
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, lowers
from silad.lowering.sil_to_core.walk.global_guards import guard_global
from silad.lowering.swift_base.building.bindings import pointer_to
from silad.lowering.swift_base.building.elements import Element, has_inline_array
from silad.lowering.swift_base.building.places import Borrowed, Memory, Place
from silad.lowering.swift_base.model.unsupported import Invalid, Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_base.source.bodies import is_local_box, needs_address
from silad.lowering.swift_base.source.constants import global_at


@lowers(allocations.AllocStackOp)
def alloc_stack(frame: Frame, op: allocations.AllocStackOp) -> Place:
    return frame.allocate(frame.type(op.allocated), op.result)


@lowers(allocations.AllocBoxOp)
def alloc_box(frame: Frame, op: allocations.AllocBoxOp) -> Meaning:
    b, box = frame.b, frame.type(op.result.type)
    content = box.arguments[0]
    if is_local_box(op.result):
        variable = frame.allocate(content, op.result)
        end_reassigned_values(frame, op.result, variable)
        return variable
    place = Memory(b, content, b.allocate(content.leaves))
    place.forget()
    return Value(box, (place.object,))


@lowers(allocations.ProjectBoxOp)
def project_box(frame: Frame, op: allocations.ProjectBoxOp) -> Place:
    if isinstance(local := frame.meanings[op.operand], Place):
        return local
    return Memory(frame.b, frame.pointee(op.result), frame.value(op.operand).ssa)


@lowers(allocations.DeallocStackOp, allocations.DeallocBoxOp)
def deallocate(frame: Frame, op: Operation) -> None:
    if isinstance(local := frame.meanings[op.operands[0]], Place):
        frame.deallocate(local)
    elif isinstance(op, allocations.DeallocBoxOp):
        box = frame.value(op.operand)
        # Without ownership, a load that takes the contents looks like any other.
        Memory(frame.b, box.type.arguments[0], box.ssa).forget()
        frame.b.destroy(box)
    elif not frame.function.has_ownership:
        # A closure on the stack, which nothing has released.
        frame.b.destroy(frame.value(op.operands[0]))


@lowers(memory.LoadOp, memory.LoadBorrowOp)
def load(frame: Frame, op: memory.LoadOp | memory.LoadBorrowOp) -> Value:
    place, flags = frame.place(op.operand), op.flags
    if "take" in flags or (isinstance(op, memory.LoadOp) and is_move(place, op)):
        end_on_other_paths(frame, op, op.operand)
        return place.take()
    return frame.b.copy(place.load()) if "copy" in flags else place.load()


def _put(place: Place, value: Value, replaces: bool) -> None:
    if replaces:
        place.replace(value)
    else:
        place.store(value)


@lowers(memory.StoreOp)
def store(frame: Frame, op: memory.StoreOp) -> None:
    _put(frame.place(op.destination), frame.value(op.source), "assign" in op.flags)


@lowers(memory.AssignOp, memory.AssignByWrapperOp, memory.AssignOrInitOp)
def assign(frame: Frame, op: Operation) -> None:
    raise Invalid("this assignment needs definite initialization: run sil-definite-init first")


@lowers(memory.StoreBorrowOp)
def store_borrow(frame: Frame, op: memory.StoreBorrowOp) -> Place:
    place, value = frame.place(op.destination), frame.value(op.source)
    if not (has_inline_array(value.type) and needs_address(op.result)):
        return Borrowed(frame.b, value)
    place.store(value)
    return place


@lowers(memory.CopyAddrOp, memory.ExplicitCopyAddrOp, memory.MarkUnresolvedMoveAddrOp)
def copy_addr(frame: Frame, op: memory.Copying) -> None:
    source = frame.place(op.source)
    is_taken = "take" in op.flags or is_move(source, op)
    if is_taken:
        end_on_other_paths(frame, op, op.source)
    value = source.take() if is_taken else frame.b.copy(source.load())
    initializes = "init" in op.flags or isinstance(op, memory.MarkUnresolvedMoveAddrOp)
    _put(frame.place(op.destination), value, not initializes)


@lowers(memory.TupleAddrConstructorOp)
def construct_tuple(frame: Frame, op: memory.TupleAddrConstructorOp) -> None:
    place, meanings = frame.place(op.destination), (frame.meanings[x] for x in op.elements)
    parts = [m.take() if isinstance(m, Place) else m for m in meanings]
    _put(place, frame.b.make(place.type, parts), "assign" in op.flags)


@lowers(memory.DestroyAddrOp)
def destroy_addr(frame: Frame, op: memory.DestroyAddrOp) -> None:
    frame.place(op.operand).destroy()


def in_memory(place: Place) -> Memory:
    if not isinstance(place, Memory):
        raise Unsupported(f"a pointer to this '{place.type}' is not supported")
    return place


@lowers(casts.AddressToPointerOp)
def address_to_pointer(frame: Frame, op: casts.AddressToPointerOp) -> Value:
    return frame.b.make(frame.type(op.result.type), pointer_to(in_memory(frame.place(op.operand))))


@lowers(casts.PointerToAddressOp)
def pointer_to_address(frame: Frame, op: casts.PointerToAddressOp) -> Place:
    if isinstance(constant := frame.meanings[op.operand], Place):
        return constant
    object, offset, _ = map(frame.b.dynamic, frame.value(op.operand).atoms)
    place = Memory(frame.b, frame.pointee(op.result), object, offset)
    if symbol := global_at(op.result, frame.b.program.source):
        guard_global(frame, op.result, symbol, place)
    return place


@lowers(pointers.IndexAddrOp)
def index_addr(frame: Frame, op: pointers.IndexAddrOp) -> Place:
    base, index = frame.place(op.base), frame.value(op.index).ssa
    return (base if isinstance(base, Element) else in_memory(base)).advanced(index)
