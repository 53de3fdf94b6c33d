"""Copies, borrows and conversions, most of which emit nothing."""

from xdsl.dialects import arith
from xdsl.ir import Block, Operation

from ad_dialect import runtime as rt
from sil_dialect.ops import (
    allocations,
    casts,
    counting,
    lifetimes,
    literals,
    memory,
    move_only,
    uniqueness,
)
from silad.lowering.sil_to_core.instructions.reassignment import end_reassigned_values
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, lowers
from silad.lowering.swift_base.building.bindings import reinterpreted
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.values import Value


@lowers(
    allocations.DeallocStackRefOp,
    lifetimes.ArgumentOp,
    lifetimes.EndBorrowOp,
    lifetimes.EndLifetimeOp,
    lifetimes.ExtendLifetimeOp,
    lifetimes.FixLifetimeOp,
    lifetimes.MarkDependenceAddrOp,
    literals.AllocGlobalOp,
    literals.DebugStepOp,
    literals.DebugValueOp,
    literals.IgnoredUseOp,
    memory.MarkFunctionEscapeOp,
)
def nothing(frame: Frame, op: Operation) -> None:
    pass


@lowers(
    lifetimes.BeginBorrowOp,
    lifetimes.BorrowedOp,
    move_only.CopyableToMoveonlywrapperAddrOp,
    move_only.CopyableToMoveonlywrapperOp,
    lifetimes.EndInitLetRefOp,
    lifetimes.MarkDependenceOp,
    lifetimes.MoveValueOp,
    move_only.MoveonlywrapperToCopyableAddrOp,
    move_only.MoveonlywrapperToCopyableBoxOp,
    move_only.MoveonlywrapperToCopyableOp,
    lifetimes.UncheckedOwnershipConversionOp,
    lifetimes.UncheckedOwnershipOp,
    memory.MarkUninitializedOp,
)
def same(frame: Frame, op: Operation) -> Meaning:
    return frame.meanings[op.operands[0]]


@lowers(move_only.MarkUnresolvedNonCopyableValueOp)
def mark_noncopyable(frame: Frame, op: Operation) -> Meaning:
    meaning = same(frame, op)
    if isinstance(meaning, Place) and isinstance(op.operands[0].owner, Block):
        end_reassigned_values(frame, op.operands[0], meaning)
    return meaning


@lowers(
    casts.ConvertFunctionOp,
    casts.RefToUnmanagedOp,
    casts.ThinToThickFunctionOp,
    casts.UncheckedRefCastOp,
    casts.UncheckedValueCastOp,
    casts.UnmanagedToRefOp,
    casts.UpcastOp,
)
def retyped(frame: Frame, op: Operation) -> Value:
    return frame.value(op.operands[0]).as_type(frame.type(op.results[0].type))


@lowers(casts.ConvertEscapeToNoescapeOp)
def without_escaping(frame: Frame, op: casts.ConvertEscapeToNoescapeOp) -> Value:
    """With ownership, the result is destroyed apart from the operand."""
    value = retyped(frame, op)
    return frame.b.copy(value) if frame.function.has_ownership else value


@lowers(lifetimes.CopyValueOp, lifetimes.ExplicitCopyValueOp)
def copy(frame: Frame, op: Operation) -> Value:
    return frame.b.copy(frame.value(op.operands[0]))


@lowers(
    counting.StrongRetainOp,
    counting.RetainValueOp,
    counting.UnownedRetainOp,
    counting.UnmanagedRetainValueOp,
)
def retain(frame: Frame, op: Operation) -> None:
    if not frame.is_uncounted((value := frame.value(op.operands[0])).type):
        frame.b.copy(value)


@lowers(counting.RetainValueAddrOp)
def retain_contents(frame: Frame, op: Operation) -> None:
    frame.b.copy(frame.place(op.operands[0]).load())


@lowers(counting.ReleaseValueAddrOp)
def release_contents(frame: Frame, op: Operation) -> None:
    frame.b.destroy(frame.place(op.operands[0]).load())


@lowers(
    lifetimes.DestroyValueOp,
    counting.StrongReleaseOp,
    counting.ReleaseValueOp,
    counting.UnownedReleaseOp,
    counting.UnmanagedReleaseValueOp,
)
def destroy(frame: Frame, op: Operation) -> None:
    meaning = frame.meanings[op.operands[0]]
    if isinstance(meaning, Place):
        meaning.destroy()
        frame.deallocate(meaning)
    elif not frame.is_uncounted((value := frame.value(op.operands[0])).type):
        frame.b.destroy(value)


@lowers(uniqueness.IsEscapingClosureOp, uniqueness.DestroyNotEscapedClosureOp)
def has_escaped(frame: Frame, op: Operation) -> Value:
    b, closure = frame.b, frame.value(op.operands[0])
    escaped = False if closure.static else ~b(rt.IsUniqueOp(closure.ssa))
    if isinstance(op, uniqueness.DestroyNotEscapedClosureOp):
        destroy(frame, op)
    return b.make(frame.type(op.results[0].type), escaped)


@lowers(uniqueness.IsUniqueOp)
def is_unique(frame: Frame, op: uniqueness.IsUniqueOp) -> Value:
    b, object = frame.b, frame.place(op.operand).references()[0].ssa
    answer = b.branch(
        b.value(rt.SameOp(object, b.null)),
        lambda emit: [emit.boolean(False)],
        lambda emit: [emit.value(rt.IsUniqueOp(object))],
    )
    return b.make(frame.type(op.result.type), *answer)


@lowers(casts.UncheckedTrivialBitCastOp, casts.UncheckedBitwiseCastOp)
def reinterpret(frame: Frame, op: Operation) -> Value:
    value, type = frame.value(op.operands[0]), frame.type(op.results[0].type)
    if value.type.kind is TypeKind.METATYPE and not type.leaves:
        return Value(type, ())
    if _are_numbers_of_one_width(value.type, type):
        return frame.b.make(type, frame.b(arith.BitcastOp(value.ssa, type.core_types[0])))
    return reinterpreted(frame.b, value, type)


def _are_numbers_of_one_width(first: Type, second: Type) -> bool:
    return {first.leaves, second.leaves} in ({("f32",), ("i32",)}, {("f64",), ("i64",)})


@lowers(casts.RefToRawPointerOp)
def identity_of_instance(frame: Frame, op: casts.RefToRawPointerOp) -> Value:
    """It can be compared. No type has this binding, so nothing can be read through it."""
    return frame.b.make(frame.type(op.result.type), frame.value(op.operand).ssa, 0, -1)
