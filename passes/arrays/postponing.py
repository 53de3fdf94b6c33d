"""Whether the work of a loop can be done later in its block, and what must stay alive for that."""

from collections.abc import Collection, Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.traits import allocates
from silad.passes.analysis.aliasing import function_of
from silad.passes.analysis.copy_on_write import as_copy
from silad.passes.analysis.effect_flags import OPAQUE, RELEASES, TRAPS, class_flags
from silad.passes.analysis.effects import Effects, effects_of
from silad.passes.analysis.forwarding import sources
from silad.passes.analysis.memory_areas import COUNT, MemoryArea, is_pointer
from silad.passes.analysis.nesting import nested_ops, with_contents
from silad.passes.analysis.scopes import captured, defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.temporaries import ops_until
from silad.passes.editing import move_before

_MOST_OPS_CROSSED = 1200


def is_made_by(
    pointer: SSAValue | None, ops: Collection[Operation], program: ModuleSummary
) -> bool:
    """Whether these ops allocate it, in the same run of them. Origins cannot tell runs apart."""
    if pointer is None:
        return False
    aliases, seen, pending = program.aliases(), {pointer}, [pointer]
    while pending:
        value = pending.pop()
        owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
        if owner not in ops:
            return False
        earlier = sources(value)
        if earlier is None:
            if owner is None or not aliases.is_new(value):
                return False
            earlier = [] if allocates(owner) else list(filter(is_pointer, owner.operands))
        pending += set(earlier) - seen
        seen.update(earlier)
    return True


def _is_borrowed_parameter(value: SSAValue) -> bool:
    if function_of(value) is None:
        return False
    kinds = (rt.LoadOp, rt.LengthOp, rt.SizeOp, rt.RetainOp)
    return all(type(use.operation) in kinds for use in value.uses)


class Postponement:
    """For a loop whose work is to be done where some later ops of its block, `readers`, are."""

    def __init__(
        self,
        loop: Operation,
        dropped: Collection[Operation],
        array: SSAValue | None,
        readers: Sequence[Operation],
        program: ModuleSummary,
    ):
        """`dropped` are the ops of the loop that make `array`, and will not be run."""
        span = ops_until(loop, readers)
        self._loop, self._span, self._program = loop, span or [], program
        self._aliases = program.aliases()
        self._own = {op for op in nested_ops(loop.regions) if op not in dropped}
        self._crossed = {op for op in with_contents(self._span) if array not in op.operands}
        inputs = (v for op in nested_ops(loop.regions) if op in self._own for v in op.operands)
        outside = set(captured(loop))
        self._sources = [v for v in dict.fromkeys(inputs) if is_pointer(v) and v in outside]
        self._reads: list[MemoryArea] = []
        self._late_releases: list[Operation] = []
        self._retained: list[SSAValue] = []
        self.may_trap = False
        self.crosses_output = False
        """Whether something may be printed in between, so that a trap must not come later."""
        is_near = span is not None and len(self._crossed) <= _MOST_OPS_CROSSED
        self.is_possible = is_near and self._only_reads() and self._can_cross()

    def _outer(self, places: Collection[MemoryArea], ops: set[Operation]) -> list[MemoryArea]:
        return [place for place in places if not is_made_by(place.base, ops, self._program)]

    def _only_reads(self) -> bool:
        effects = Effects()
        for op in self._own:
            # What a release reads is of no consequence for any result.
            if type(op) is not rt.ReleaseOp:
                effects.add(op, self._program.summaries)
        self.may_trap = bool(effects.flags & TRAPS)
        self._reads = self._outer(effects.reads, self._own)
        if effects.flags & OPAQUE or any(place.space == COUNT for place in self._reads):
            return False
        return all(place.space == COUNT for place in self._outer(effects.writes, self._own))

    def _can_cross(self) -> bool:
        effects = Effects()
        for op in self._crossed:
            effects.add(op, self._program.summaries)
        self.crosses_output = bool(effects.flags & OPAQUE)
        for write in self._outer(effects.writes, self._crossed):
            if write.space != COUNT and any(self._overlap(read, write) for read in self._reads):
                return False
        if not effects.flags & RELEASES:
            return True
        kept = self._plan_lifetimes()
        if any(source.type != rt.ref for source in self._retained):
            return False  # A tape has no count that could keep it.
        # A count that stays higher could turn a write in place into a copy.
        tests = [p for p in self._outer(effects.reads, self._crossed) if p.space in (COUNT, None)]
        return not any(self._may_keep(source, test.base) for source in kept for test in tests)

    def _overlap(self, read: MemoryArea, write: MemoryArea) -> bool:
        if read.base is not None and write.base is not None:
            if self._is_younger(write.base, read.base):
                return False
        return self._aliases.overlap(read, write)

    def _is_younger(self, new: SSAValue, old: SSAValue) -> bool:
        """Whether one is allocated in the loop's block, and the other was there before that."""
        block = self._loop.parent
        if type(new.owner) is not rt.AllocOp or defining_block(new) is not block:
            return False
        return old.owner is block or (old in self._sources and defining_block(old) is not block)

    def _holds_nothing(self, pointer: SSAValue) -> bool:
        origins = self._aliases.origins(pointer)
        return origins is not None and all(
            type(origin.owner) is rt.AllocOp and origin.owner.destructor is None
            for origin in origins
        )

    def _may_keep(self, holder: SSAValue, other: SSAValue | None) -> bool:
        """Whether `other` may be the first object, or live only through it."""
        if other is None or not self._holds_nothing(holder):
            return True
        return self._aliases.may_be_same(holder, other)

    def _may_free(self, op: Operation, source: SSAValue) -> bool:
        if type(op) is not rt.ReleaseOp:
            flags = effects_of(op, self._program.summaries).flags
            return bool(flags & RELEASES)
        copy = as_copy(op.parent_op())
        if not self._holds_nothing(op.object) and (copy is None or copy.array is not op.object):
            return True
        if is_made_by(op.object, self._crossed, self._program):
            return False
        return self._overlap(MemoryArea(None, source), MemoryArea(None, op.object))

    def _plan_lifetimes(self) -> list[SSAValue]:
        """Gives the sources that will live longer."""
        releases = {op.object: op for op in self._span if type(op) is rt.ReleaseOp}
        late = {source: releases[source] for source in self._sources if source in releases}
        self._late_releases = list(late.values())
        freeing = [
            op
            for op in self._crossed.difference(self._late_releases)
            if type(op) is func.CallOp or class_flags(type(op)) & RELEASES
        ]
        self._retained = [
            source
            for source in self._sources
            if source not in late
            and any(self._may_free(op, source) for op in freeing)
            and not _is_borrowed_parameter(source)
        ]
        return [*late, *self._retained]

    def keep_sources_alive(self) -> None:
        """Until the end of the span."""
        if not self._span:
            return
        before, after = Emitter.before(self._loop), Emitter.after(self._span[-1])
        assert after.anchor is not None
        for release in self._late_releases:
            move_before(release, after.anchor)
        for source in self._retained:
            before.insert(rt.RetainOp(source))
            after.insert(rt.ReleaseOp(source))
