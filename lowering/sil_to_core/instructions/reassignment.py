"""
When a noncopyable value ends that is given to a variable after that may have been consumed.

swiftc keeps a value to the end of its variable's scope, except in the blocks that follow one which
leaves the variable consumed. There it destroys the value after its last use. If that use is of a
field or a payload, it destroys the value piece by piece and skips the `deinit`, which is refused.
"""

from collections.abc import Iterator
from enum import Enum, auto

from xdsl.ir import Block, Operation, SSAValue, Use

from sil_dialect.ops import aggregates, allocations, calls, control, lifetimes, literals, memory
from sil_dialect.ops.casts import FunctionConversion
from sil_dialect.ownership.storage import Path
from silad.lowering.sil_to_core.instructions.noncopyable import holds_deinit, is_move
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.passes.analysis.reachability import reachable

_SAME_VARIABLE = (
    allocations.ProjectBoxOp,
    lifetimes.Identity,
    memory.BeginAccessOp,
    memory.MarkUninitializedOp,
)
_CLOSURES = (calls.PartialApplyOp, FunctionConversion, lifetimes.Identity)
_EXITS = (control.ReturnOp, control.ThrowOp, control.ThrowAddrOp, control.UnwindOp)


class _Event(Enum):
    ASSIGNS = auto()
    USES = auto()
    CONSUMES = auto()
    ENDS_SCOPE = auto()


def _parts(place: Place, path: Path = ()) -> Iterator[tuple[Place, Path]]:
    """Each field of a struct without a `deinit` has a lifetime of its own."""
    if place.type.kind is TypeKind.RECORD:
        for index, field in enumerate(place.type.fields):
            yield from _parts(place[index], (*path, field.name))
    elif holds_deinit(place):
        yield place, path


def _uses(variable: SSAValue) -> Iterator[tuple[Use, Path]]:
    pending: list[tuple[SSAValue, Path]] = [(variable, ())]
    for value, path in pending:
        for use in value.uses:
            if isinstance(op := use.operation, aggregates.StructElementAddrOp):
                pending.append((op.result, (*path, op.field.identifier)))
            elif isinstance(op, _SAME_VARIABLE):
                pending.append((op.results[0], path))
            elif not isinstance(op, literals.DebugValueOp | memory.EndAccessOp):
                yield use, path


def _event(use: Use, place: Place, is_whole: bool) -> _Event:
    match op := use.operation:
        case lifetimes.DestroyValueOp() | lifetimes.EndBorrowOp() | allocations.DeallocBoxOp():
            return _Event.ENDS_SCOPE
        case memory.Storing() | memory.Copying() if use.index == 1:
            return _Event.ASSIGNS if is_whole else _Event.USES
        case memory.LoadOp() | memory.Copying():
            is_taken = "take" in op.flags or (is_whole and is_move(place, op))
            return _Event.CONSUMES if is_taken else _Event.USES
        case calls.CallInstruction() if use.index:
            is_taken = op.passed_slots(op.callee_type)[use.index - 1].is_consumed
            return _Event.CONSUMES if is_taken else _Event.USES
        case _:
            return _Event.USES


def _extent(use: Use) -> Iterator[Operation]:
    """Where a use is over: at the end of its access, or of the closure that has captured it."""
    address = use.operation.operands[use.index]
    while isinstance(op := address.owner, (*_SAME_VARIABLE, aggregates.StructElementAddrOp)):
        if isinstance(op, memory.BeginAccessOp):
            users = (each.operation for each in op.result.uses)
            yield from (user for user in users if isinstance(user, memory.EndAccessOp))
        address = op.operands[0]

    def users_of_closure(op: Operation) -> list[Operation]:
        is_closure = isinstance(op, _CLOSURES)
        return [each.operation for each in op.results[0].uses] if is_closure else []

    yield from reachable([use.operation], users_of_closure)


def _refuse_skipped_deinit() -> None:
    raise Unsupported(
        "swiftc may skip the 'deinit' of a value that was assigned to a consumed variable, if its "
        "last use is of a part, as here; end it with '_ = consume', or use a new variable"
    )


class _Lifetime:
    """That of one part of a variable."""

    def __init__(self, frame: Frame, variable: SSAValue, place: Place, part: Path):
        self._frame, self._place, self._key = frame, place, (variable, part)
        self._events: dict[Operation, _Event] = {}
        self._uses_of_pieces: set[Operation] = set()
        for use, path in _uses(variable):
            if path[: len(part)] == part[: len(path)]:
                event = _event(use, place, len(path) <= len(part))
                ops = list(_extent(use)) if event is _Event.USES else [use.operation]
                self._events.update(dict.fromkeys(ops, event))
                if len(path) > len(part) or isinstance(use.operation, aggregates.PayloadAddress):
                    self._uses_of_pieces.update(ops)
        if isinstance(variable.owner, Block):
            # The caller goes on to use what it has passed as `inout`.
            lasts = (block.last_op for block in frame.body.order)
            self._events.update((op, _Event.USES) for op in lasts if isinstance(op, _EXITS))
        self._in_block: dict[Block, list[_Event]] = {
            block: [self._events[op] for op in block.ops if op in self._events]
            for block in {op.parent for op in self._events if op.parent}
        }

    def end_after_last_uses(self) -> None:
        consuming = filter(self._leaves_consumed, self._in_block)
        following = reachable(
            (after for block in consuming for after in self._successors(block)), self._successors
        )
        if not any(_Event.ASSIGNS in self._in_block.get(block, ()) for block in following):
            return
        live = self._live_at_entry()
        for block in following:
            if block not in live:
                self._destroy_before(block.first_op)
            if live.isdisjoint(self._successors(block)):
                # A value that is replaced within a block that uses it lasts until then.
                ops = (op for op in block.ops if op in self._events)
                last = [op for op in ops if self._events[op] is not _Event.ENDS_SCOPE][-1:]
                if last and self._events[last[0]] is not _Event.CONSUMES:
                    self._destroy_after(last[0])

    def _successors(self, block: Block) -> list[Block]:
        if block.last_op is None or _Event.ENDS_SCOPE in self._in_block.get(block, ()):
            return []
        return list(block.last_op.successors)

    def _leaves_consumed(self, block: Block) -> bool:
        changes = (_Event.ASSIGNS, _Event.CONSUMES)
        return [e for e in self._in_block[block] if e in changes][-1:] == [_Event.CONSUMES]

    def _live_at_entry(self) -> set[Block]:
        needs = (_Event.USES, _Event.CONSUMES)
        return reachable(
            (block for block, events in self._in_block.items() if events[0] in needs),
            lambda block: (b for b in block.predecessors() if b not in self._in_block),
        )

    def _destroy_after(self, op: Operation) -> None:
        if op in self._uses_of_pieces:
            self._frame.preludes[op][self._key] = _refuse_skipped_deinit
        else:
            self._destroy_before(op.next_op)

    def _destroy_before(self, op: Operation | None) -> None:
        if op is not None:
            self._frame.preludes[op][self._key] = self._place.destroy


def end_reassigned_values(frame: Frame, variable: SSAValue, place: Place) -> None:
    """`variable` is a local box or an `inout` parameter, none of whose uses is lowered yet."""
    if holds_deinit(place):
        for part, path in _parts(place):
            _Lifetime(frame, variable, part, path).end_after_last_uses()
