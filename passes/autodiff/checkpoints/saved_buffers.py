"""The buffers that a segment must save, since they may not be the same by its second run."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import memref, ub
from xdsl.ir import Attribute, BlockArgument, OpResult, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.traits import allocates
from silad.passes.analysis.forwarding import sources
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.views import is_buffer
from silad.passes.autodiff.checkpoints.obstacles import Extent
from silad.passes.autodiff.engine.facts import CallSite, Everything, Facts, MemoryClass, MemoryUse
from silad.passes.autodiff.engine.overwrites import Overwrites

_Origin = SSAValue | Attribute | MemoryClass
"""An allocation or a parameter of the root; the name of a global; or any memory of a class."""


@dataclass(frozen=True)
class SavedBuffer:
    source: int | memref.GetGlobalOp
    """The index of an argument, or a global."""

    is_replaced: bool
    """
    Whether the second run works on a copy, since the buffer may be gone or read-only. Otherwise it
    is put back, which serves its views too.
    """

    def among(self, emit: Emitter, arguments: Sequence[SSAValue]) -> SSAValue:
        source = self.source
        return arguments[source] if isinstance(source, int) else emit.value(source.clone())


class BufferWrites:
    """
    Which buffers a derivation writes. Its classes of memory are too coarse for that: two buffers
    are in one class as soon as a function is given both.
    """

    def __init__(self, facts: Facts, overlapping: Collection[SSAValue]):
        """The `overlapping` parameters of the root may be one another."""
        self._facts, self._overlapping = facts, overlapping

    def _earlier(self, value: SSAValue) -> Sequence[SSAValue] | None:
        """The values that may be handed on as this one, across calls too."""
        facts = self._facts
        if isinstance(value, OpResult) and value.op in facts.calls:
            return [returned[value.index] for returned in facts.calls[value.op].callee.returns]
        if isinstance(value, BlockArgument) and (region := value.block.parent) is not None:
            if (body := facts.bodies.get(region)) is not None:
                return [call.arguments[value.index] for call in body.callers] or None
        return sources(value)

    def _origins(self, *buffers: SSAValue) -> set[_Origin]:
        found: set[_Origin] = set()
        for value in reachable(buffers, lambda value: self._earlier(value) or ()):
            if isinstance(value.owner, memref.GetGlobalOp):
                found.add(value.owner.name_)
            elif allocates(value.owner) or value in self._facts.root.parameters:
                found.update(self._overlapping if value in self._overlapping else [value])
            elif self._earlier(value) is None and not isinstance(value.owner, ub.PoisonOp):
                found.add(self._facts.memory(value))
        return found

    @cached_property
    def _written(self) -> set[_Origin]:
        references = (use.reference for use in self._facts.written)
        values = (each.value if isinstance(each, Everything) else each for each in references)
        return self._origins(*filter(is_buffer, values))

    def may_change(self, buffer: SSAValue) -> bool:
        origins, memory = self._origins(buffer), self._facts.memory(buffer)
        return memory in origins or not self._written.isdisjoint((*origins, memory))

    def _may_be_read_only(self, buffer: SSAValue) -> bool:
        unwritten = self._origins(buffer) - self._written
        return any(o in self._facts.root.parameters or isinstance(o, Attribute) for o in unwritten)

    def saved_by(self, call: CallSite, overwrites: Overwrites) -> Iterator[SavedBuffer]:
        facts = self._facts
        for index, argument in enumerate(call.arguments):
            if not is_buffer(argument) or overwrites.stays(MemoryUse(call.op, argument, None)):
                continue
            is_outside = facts.memory(argument).is_external and not overwrites.one_shot
            is_global = all(isinstance(origin, Attribute) for origin in self._origins(argument))
            if is_outside and not is_global:
                yield SavedBuffer(index, is_replaced=True)
            elif self.may_change(argument):
                yield SavedBuffer(index, self._may_be_read_only(argument))
        if any(map(is_buffer, facts.named.values())):
            variables = Extent(call.op, facts).global_buffers
            yield from (SavedBuffer(op, False) for op in variables if self.may_change(op.memref))
