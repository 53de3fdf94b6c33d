"""
Why a loop or a call cannot be a segment.

The runtime saves objects by itself, and the code around a segment saves the buffers that it is
given. A buffer or tape that crosses its border in any other way could not be put back.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from ad_dialect.segments import AllowSegmentsOp
from ad_dialect.tape import TapeType
from ad_dialect.traits import allocates
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import used_by
from silad.passes.analysis.views import is_buffer, underlying
from silad.passes.autodiff.engine.facts import Body, Facts, MemoryClass

OF_A_DERIVATIVE = (
    "its derivative is differentiated again in reverse mode;"
    " take the outer derivative in forward mode"
)


class Extent:
    """All the ops that run under a loop or a call."""

    def __init__(self, op: Operation, facts: Facts):
        self._op, self._facts = op, facts
        self.ops = [op, *nested_ops(op.regions)]
        seen: set[Body] = set()
        for inner in self.ops:
            if (call := facts.calls.get(inner)) is not None and call.callee not in seen:
                seen.add(call.callee)
                self.ops += nested_ops([call.callee.region])

    @cached_property
    def global_buffers(self) -> Sequence[memref.GetGlobalOp]:
        return list({op.name_: op for op in self.ops if type(op) is memref.GetGlobalOp}.values())

    def _memories(self, values: Iterable[SSAValue]) -> set[MemoryClass]:
        return set(map(self._facts.memory, filter(self._facts.is_reference, values)))

    def obstacle(self) -> str | None:
        op, facts, inside = self._op, self._facts, set(self.ops)
        variables = (each.results[0] for each in self.ops if _is_global(each))
        given = self._memories([*used_by(op), *variables])
        border = given | self._memories(op.results)
        beyond = {
            m for memory in border for held in memory.holds.values() for m in held.reachable()
        }
        values = [value for each in self.ops for value in (*each.operands, *each.results)]
        tapes = self._memories(value for value in values if isinstance(value.type, TapeType))
        if not tapes.isdisjoint(border | beyond):
            return OF_A_DERIVATIVE
        if any(isinstance(each, AllowSegmentsOp) for each in self.ops):
            return "it takes a derivative that has checkpoints of its own"
        buffers = self._memories(filter(is_buffer, values))
        if not buffers.isdisjoint(beyond) or any(memory.holds for memory in buffers & border):
            return "it uses a buffer that is stored in memory, or that holds other buffers"
        for memory in self._memories(filter(is_buffer, op.results)):
            if not inside.isdisjoint(memory.allocations):
                return "a buffer that it allocates outlives it; update one in place, or swap two"
        for use in facts.freed:
            if use.op in inside and isinstance(freed := use.reference, SSAValue):
                maker = underlying(freed).owner
                if facts.memory(freed) in given and not (maker in inside and allocates(maker)):
                    return "it frees a buffer that it is given; update one in place, or swap two"
        return None


def obstacles(ops: Iterable[Operation], facts: Facts) -> dict[Operation, str]:
    if not any(memory.has_companion for memory in facts.all_memories()):
        return {}
    return {op: reason for op in ops if (reason := Extent(op, facts).obstacle())}


def _is_global(op: Operation) -> bool:
    return op.name in ("memref.get_global", "rt.global")
