"""
What a pointer knows of the memory that it points into.

A pointer is an object, an offset and a *binding*: a number for the cells that lie there. All types
made of `Double`s alone have one binding, so a pointer may go from one to another. Reading cells as
what they are not would lose their derivatives, and is refused, or traps where only a run can tell.
"""

from hashlib import blake2b

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr, constant_value
from sil_dialect.types import RAW_POINTER
from silad.lowering.abi.shapes import LEAF_BYTES
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.flow import Label
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.model.leaves import pack
from silad.lowering.swift_base.model.swift_layout import NUMBER_LEAVES, shared_layout
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value

POINTERS = ("UnsafePointer", "UnsafeMutablePointer")

UNBOUND = 0
"""That of a raw allocation, whose spare word holds the binding from its first use on."""


def leaf_binding(leaf: str) -> int:
    return 1 + NUMBER_LEAVES.index(leaf)


def _period(type: Type) -> int:
    """How many of its first leaves repeat to make up the type."""
    cells = list(zip(type.leaves, (part if part.counted else None for part in type.leaf_types)))
    for count in range(1, len(cells)):
        offsets, stride = pack(type.leaves[:count])
        repeats = range(len(cells) // count)
        if cells == cells[:count] * len(repeats):
            if type.offsets == tuple(i * stride + offset for i in repeats for offset in offsets):
                return count
    return len(cells)


def binding_of(type: Type) -> int:
    """Negative where Swift's byte offsets would not be ours."""
    if shared_layout(type) is None:
        return -_digest(str(type))
    parts = type.leaf_types[: _period(type)]
    if len(parts) == 1 and type.leaves[0] in NUMBER_LEAVES:
        return leaf_binding(type.leaves[0])
    return _digest(str([str(x) if x.counted else x.leaves for x in parts]))


def _digest(description: str) -> int:
    return 256 + int.from_bytes(blake2b(description.encode(), digest_size=7).digest())


def pointer_to(memory: Memory) -> tuple[SSAValue, SSAValue, int]:
    return *memory.address(), binding_of(memory.type)


def binding_at(b: ValueBuilder, pointer: Value, first_use: SSAValue) -> Expr:
    """That of the memory. A raw allocation that has none yet is given `first_use`."""
    object, _, binding = map(b.dynamic, pointer.atoms)

    def of_allocation(emit: Emitter) -> list[SSAValue]:
        word = emit(rt.LengthOp(object))
        bound = word.eq(UNBOUND).select(emit(first_use), word)
        emit.insert(rt.SetLengthOp(object, bound.value))
        return [bound.value]

    if constant_value(binding) not in (None, UNBOUND):
        return b(binding)
    return b(*b.branch(b(binding).eq(UNBOUND).value, of_allocation, lambda _: [binding]))


def bound_to(b: ValueBuilder, pointer: Value, type: Type) -> Value:
    """The pointer, once it is sure that values of this type may be there."""
    object, offset, _ = pointer.atoms
    wanted, message = binding_of(type), f"memory of another type cannot be used as '{type}'"
    if type.leaves:
        found = binding_at(b, pointer, b.i64(wanted))
        if (known := constant_value(found.value)) is None:
            b.check(found.eq(wanted), message)
        elif known != wanted:
            raise Unsupported(message)
        is_aligned = (b(b.dynamic(offset)) & (LEAF_BYTES.get(type.leaves[0], 8) - 1)).eq(0)
        b.check(is_aligned, f"a pointer to '{type}' is not aligned")
    return b.make(pointer.type, object, offset, wanted)


def check_bounds(b: ValueBuilder, object: SSAValue, start: Expr, size: Expr | int) -> None:
    """Unlike Swift, which would read or write whatever lies there."""
    limit = b(rt.SizeOp(object))
    starts_inside = b(arith.CmpiOp(start.value, limit.value, "ule"))
    b.check(starts_inside & (limit - start >= size), "A pointer is out of bounds")


def _without_optional(type: Type) -> Type:
    return type.arguments[0] if type.name == "Optional" else type


def is_pointer(type: Type) -> bool:
    """Typed, raw or opaque, or an optional one."""
    return _without_optional(type).leaves == type.table.of(RAW_POINTER).leaves


def reinterpreted(b: ValueBuilder, value: Value, type: Type) -> Value:
    """`unsafeBitCast`, which may make one pointer of another, or of an optional one."""
    if not (is_pointer(value.type) and is_pointer(type)):
        return value.as_type(type)
    source, target = _without_optional(value.type), _without_optional(type)
    pointer = value if source is value.type else value["some"]
    is_some = (
        b.boolean(True) if source is value.type else b.equals(value.ssa, value.type.index("some"))
    )
    end, (some, none) = Label(type.leaves), b.fork(is_some)
    b.resume(some)
    if target.name in POINTERS:
        pointer = bound_to(b, pointer, target.arguments[0])
    b.jump(end, (pointer if target is type else b.case(type, "some", pointer)).atoms)
    b.resume(none)
    if target is type:
        b.trap("A pointer is nil")
    b.jump(end, b.zeros(type).atoms if target is type else b.case(type, "none").atoms)
    return Value(type, b.enter(end))
