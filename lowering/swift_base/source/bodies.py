"""What lowering must know about a SIL body before it walks it. It holds for all specializations."""

from xdsl.ir import Block, Operation, SSAValue, Use

from ad_dialect import functions
from ad_dialect.cfg import reverse_post_order, successors
from sil_dialect.ops import (
    aggregates,
    allocations,
    calls,
    casts,
    control,
    lifetimes,
    literals,
    memory,
    move_only,
    packs,
    pointers,
    symbols,
    uniqueness,
)
from sil_dialect.ownership.storage import ALIASABLE, called_symbol
from sil_dialect.types import NominalType
from sil_dialect.types.functions import Slot
from silad.passes.analysis.reachability import reachable

_SAME_BOX = (
    lifetimes.BeginBorrowOp,
    lifetimes.MoveValueOp,
    move_only.MarkUnresolvedNonCopyableValueOp,
    memory.MarkUninitializedOp,
)
_BOX_USES = (
    lifetimes.DestroyValueOp,
    lifetimes.EndBorrowOp,
    lifetimes.ExtendLifetimeOp,
    literals.DebugValueOp,
    allocations.DeallocBoxOp,
    memory.MarkFunctionEscapeOp,
    allocations.ProjectBoxOp,
)
_PROJECTIONS = (
    *_SAME_BOX,
    aggregates.PayloadAddress,
    aggregates.StructElementAddrOp,
    aggregates.TupleElementAddrOp,
    calls.BeginApplyOp,
    casts.UncheckedAddrCastOp,
    lifetimes.MarkDependenceOp,
    memory.BeginAccessOp,
    memory.StoreBorrowOp,
    allocations.ProjectBoxOp,
)
_HOLDERS = (
    aggregates.EnumOp,
    aggregates.StructOp,
    aggregates.TupleOp,
    casts.ConvertFunctionOp,
    lifetimes.MarkDependenceOp,
    functions.DifferentiableFunctionOp,
)
_POINTING = ("$ss24withUnsafeMutablePointer", "$ss17withUnsafePointer")
_ARRAYS = ("Array", "ContiguousArray", "ArraySlice")
_SPANS = ("Span", "MutableSpan", "RawSpan", "MutableRawSpan")
_DECISIONS = (control.CondBrOp, control.EnumSwitch)
_MAX_REPEATED = 12


class BodyAnalysis:
    """The order in which blocks are lowered, the headers of loops, and the size of the body."""

    def __init__(self, function: symbols.FuncOp):
        self.order = reverse_post_order(function.body)
        self.rank = {block: index for index, block in enumerate(self.order)}
        self.headers = {
            target
            for block in self.order
            for target in successors(block)
            if self.rank[target] <= self.rank[block]
        }
        self.pack_loops = {
            header: self._dominated_by(block)
            for block in self.order
            if any(isinstance(op, packs.DynamicPackIndexOp) for op in block.ops)
            for header in block.predecessors()
            if header in self.headers
        }
        """For the header of a loop over a pack, the blocks that belong to one element."""
        self.size = sum(len(block.ops) for block in self.order)
        self.calls = sum(
            isinstance(op, calls.CallInstruction) for block in self.order for op in block.ops
        )

    def _dominated_by(self, first: Block) -> list[Block]:
        others = reachable(self.order[:1], lambda x: (y for y in successors(x) if y is not first))
        return [block for block in self.order if block not in others]


def is_local_box(box: SSAValue) -> bool:
    """Whether the reference to a box is never copied or passed on."""
    aliases = [box]
    for alias in aliases:
        for use in alias.uses:
            if isinstance(use.operation, _SAME_BOX):
                aliases += use.operation.results
            elif not isinstance(use.operation, _BOX_USES):
                return False
    return True


def needs_address(storage: SSAValue) -> bool:
    """Whether a slot, or a part of it, is captured or turned into a pointer."""
    aliases = [storage]
    for alias in aliases:
        for use in alias.uses:
            if _takes_address(use):
                return True
            if isinstance(use.operation, _PROJECTIONS):
                aliases += use.operation.results
    return False


def _takes_address(use: Use) -> bool:
    op = use.operation
    if not isinstance(op, calls.CallInstruction):
        return isinstance(op, casts.AddressToPointerOp | pointers.IndexAddrOp)
    slots = op.passed_slots(op.callee_type)
    if not 1 <= use.index <= len(slots):
        return False
    slot = slots[use.index - 1]
    if isinstance(op, calls.PartialApplyOp):
        return slot.is_inout
    return slot.convention == ALIASABLE or is_passed_by_address(op, slot)


def is_passed_by_address(call: calls.CallInstruction, slot: Slot) -> bool:
    """Whether a pointer into this argument may outlast the call, so that a copy would not do."""
    if not slot.is_indirect:
        return False
    if (called_symbol(call) or "").startswith(_POINTING):
        return slot.is_inout
    # The span of an array is of its object, wherever the variable is.
    is_array = isinstance(slot.type, NominalType) and slot.type.path in _ARRAYS
    outputs = call.callee_type.results + call.callee_type.yields
    parts = (part for output in outputs for part in output.type.walk())
    return not is_array and any(isinstance(x, NominalType) and x.path in _SPANS for x in parts)


def must_not_escape(closure: calls.PartialApplyOp) -> bool:
    """Whether it is the one that `withoutActuallyEscaping` lends."""
    aliases: list[SSAValue] = [closure.result]
    for alias in aliases:
        for user in (use.operation for use in alias.uses):
            if isinstance(
                user, uniqueness.IsEscapingClosureOp | uniqueness.DestroyNotEscapedClosureOp
            ):
                return True
            if isinstance(user, lifetimes.MarkDependenceOp | lifetimes.BeginBorrowOp):
                aliases += user.results
    return False


def is_shared_with_storage(value: SSAValue) -> bool:
    """Whether it, or something that holds it, is stored or passed to a block."""
    holders = [value]
    for holder in holders:
        for user in (use.operation for use in holder.uses):
            if isinstance(user, memory.StoreOp | control.BrOp | control.CondBrOp):
                return True
            if isinstance(user, _HOLDERS):
                holders += user.results
    return False


def decides_soon(call: Operation) -> bool:
    """
    Whether a few instructions lead from a call to a branch, and nothing later uses their results.
    They can then be emitted once for each exit of the callee, as after `next()` in a `for` loop.
    """
    op: Operation | None = call
    for _ in range(_MAX_REPEATED):
        if op is None or (op is not call and isinstance(op, calls.CallInstruction)):
            return False
        if isinstance(op, _DECISIONS):
            return True
        if any(use.operation.parent is not op.parent for r in op.results for use in r.uses):
            return False
        op = op.next_op
    return False
