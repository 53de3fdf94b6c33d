"""
Noncopyable structs with a `deinit`. Each is kept as a class instance is, and so finalized.

Raw SIL copies such a value where it means to move it, and leaves that to a later pass. A copy that
is kept is a move here too, so that the `deinit` runs where the value is consumed.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import aggregates, allocations, lifetimes, literals, memory, move_only
from sil_dialect.ops.traits import Use, operand_use
from sil_dialect.ownership.storage import unmarked
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, lowers
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.instances import instance_field, new_instance
from silad.lowering.swift_base.building.places import Borrowed, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value
from silad.passes.analysis.order import ops_from

_MARKS = (move_only.MarkUnresolvedNonCopyableValueOp, lifetimes.MoveValueOp)
_PROJECTIONS = (
    allocations.ProjectBoxOp,
    memory.BeginAccessOp,
    aggregates.StructElementAddrOp,
    aggregates.TupleElementAddrOp,
    aggregates.PayloadAddress,
    move_only.MarkUnresolvedNonCopyableValueOp,
    move_only.DropDeinitOp,
)
_NO_USES = (memory.EndAccessOp, literals.DebugValueOp)


def _is_kept(copy: SSAValue) -> bool:
    for use in copy.uses:
        user = use.operation
        if isinstance(user, _MARKS):
            if isinstance(user, lifetimes.MoveValueOp) or _is_kept(user.results[0]):
                return True
        elif operand_use(user, use.index) in (Use.CONSUME, Use.FORWARD):
            if not isinstance(user, lifetimes.DestroyValueOp):
                return True
    return False


def holds_deinit(place: Place) -> bool:
    if not place.b.program.source.values_with_deinit or isinstance(place, Borrowed):
        return False
    return any(part.has_value_deinit for part in place.type.leaf_types)


def is_move(source: Place, op: memory.LoadOp | memory.Copying) -> bool:
    """For an instruction that says that it copies."""
    if not holds_deinit(source):
        return False
    if isinstance(op, memory.LoadOp):
        return _is_kept(op.result)
    users = (use.operation for use in op.destination.uses)
    is_local = isinstance(op.destination.owner, allocations.AllocStackOp)
    return not (is_local and any(isinstance(user, memory.DestroyAddrOp) for user in users))


def _variable(address: SSAValue) -> SSAValue:
    """The box or the slot that an address is of, or is a part of."""
    address = unmarked(address)
    if isinstance(op := address.owner, _PROJECTIONS):
        return _variable(op.operands[0])
    return address


def end_on_other_paths(frame: Frame, move: Operation, address: SSAValue) -> None:
    """Where a path that has consumed a variable joins one that has not, Swift destroys it."""
    place = frame.place(address)
    if not holds_deinit(place):
        return
    variable = _variable(address)

    def is_over(op: Operation) -> bool:
        """The next use of a consumed variable gives it a value again, or ends its scope."""
        return not isinstance(op, _NO_USES) and any(_variable(x) is variable for x in op.operands)

    for op in ops_from(move.next_op, is_over):
        if op.prev_op is None and op.parent and len(op.parent.predecessors()) > 1:
            frame.preludes[op][address] = place.destroy


def assembled(b: ValueBuilder, type: Type, parts: Sequence[Value]) -> Value:
    instance = new_instance(b, type)
    for index, part in enumerate(parts):
        instance_field(b, instance, index).store(part)
    return instance


def field_of(place: Place, name: str) -> Place:
    """An initializer sets the fields one by one, and the first of them makes the instance."""
    b, c = place.b, Context.outside_calls(place.b)
    if not isinstance(place, Borrowed):
        with c.when(c(rt.SameOp(place.load().ssa, b.null))):
            place.store(new_instance(b, place.type))
    return instance_field(b, place.load(), name)


@lowers(move_only.DropDeinitOp)
def drop_deinit(frame: Frame, op: move_only.DropDeinitOp) -> Meaning:
    """The instance takes the tag of a type that has nothing to finalize."""
    b, meaning = frame.b, frame.meanings[op.operand]
    value = meaning.load() if isinstance(meaning, Place) else frame.value(op.operand)
    if value.type.has_value_deinit:
        tag = b.constant(b.program.dynamic_types.tag(b.types.void), i32)
        b.insert(rt.StoreOp(tag, value.ssa, b.i64(0)))
    return meaning
