"""The little of an array's storage that the library's bodies may see: no elements, and a count."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import aggregates, casts, existentials, lifetimes, literals
from sil_dialect.types import RAW_POINTER
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, handler_of
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.swift_base.building.bindings import UNBOUND
from silad.lowering.swift_base.building.existentials import box
from silad.lowering.swift_base.building.places import Borrowed
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value

_TO_EMPTY_STORAGE = (casts.AddressToPointerOp, casts.RawPointerToRefOp)


def _is_empty_storage(value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, _TO_EMPTY_STORAGE):
        return _is_empty_storage(op.operand)
    return isinstance(op, literals.GlobalAddrOp) and (
        op.symbol.string_value() == "_swiftEmptyArrayStorage"
    )


@lowers_in_library(literals.GlobalAddrOp, *_TO_EMPTY_STORAGE)
def shared_empty_storage(frame: Frame, op: Operation) -> Meaning | None:
    """Swift has one for all empty arrays. Only a copy of the reference has a meaning here."""
    if not _is_empty_storage(op.results[0]):
        return handler_of(op)(frame, op)
    users = (use.operation for use in op.results[0].uses)
    if not all(isinstance(user, (*_TO_EMPTY_STORAGE, lifetimes.CopyValueOp)) for user in users):
        raise Unsupported("it depends on how 'Array' is stored")
    return None


@lowers_in_library(lifetimes.CopyValueOp)
def copy(frame: Frame, op: lifetimes.CopyValueOp) -> Meaning | None:
    if not _is_empty_storage(op.operand):
        return handler_of(op)(frame, op)
    return Value(frame.b.types.raw("ref"), (frame.b.value(rt.AllocOp(frame.b.i64(0))),))


@lowers_in_library(aggregates.RefElementAddrOp)
def header(frame: Frame, op: aggregates.RefElementAddrOp) -> Meaning | None:
    if op.field.identifier != "countAndCapacity":
        return handler_of(op)(frame, op)
    length = frame.b.value(rt.LengthOp(frame.value(op.operand).ssa))
    return Borrowed(frame.b, Value(frame.pointee(op.result), (length,)))


@lowers_in_library(existentials.InitExistentialRefOp)
def owner(frame: Frame, op: existentials.InitExistentialRefOp) -> Meaning | None:
    """An array's storage is kept alive as `AnyObject`, but does not begin with a tag."""
    storage = frame.value(op.operand)
    if storage.type.name != "__ContiguousArrayStorageBase":
        return handler_of(op)(frame, op)
    return box(frame.b, storage, frame.type(op.result.type))


@lowers_in_library(casts.UncheckedTrivialBitCastOp)
def identity_of_type(frame: Frame, op: casts.UncheckedTrivialBitCastOp) -> Meaning | None:
    """`ObjectIdentifier` keeps a type as a pointer, which is only ever compared."""
    value, type = frame.value(op.operand), frame.type(op.result.type)
    if value.type.kind is not TypeKind.METATYPE or type.swift is not RAW_POINTER:
        return handler_of(op)(frame, op)
    return frame.b.make(type, frame.b.null, frame.b(arith.ExtUIOp(value.ssa, i64)), UNBOUND)
