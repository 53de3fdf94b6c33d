"""
How often memory is made, and how often it is read.

To read a number again, the reverse sweep must keep all the memory that may hold it. If such memory
is made again and again, that pays only where its numbers are read many times over.
"""

from collections import Counter, defaultdict

from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue

from ad_dialect import cfg
from ad_dialect.emit import constant_value
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, Facts, MemoryClass
from silad.passes.autodiff.engine.overwrites import Repetition


class _Repetition:
    def __init__(self, facts: Facts):
        self._facts = facts
        self._depths: dict[Block | None, int] = defaultdict(int)
        """How many loops of its function are around a block."""
        self.repeated: Counter[MemoryClass] = Counter()
        """How many of the allocations of some memory can run more than once."""
        allocations = [(m, op) for m in facts.all_memories() for op in m.allocations]
        if not allocations:
            return
        for region in facts.bodies:
            self._measure(region, 0)
        once = self._bodies_outside_loops()
        self.repeated.update(
            memory
            for memory, op in allocations
            if self._depths[op.parent] or facts.body_of[op] not in once
        )

    def _measure(self, region: Region, depth: int) -> None:
        for component in cfg.components(region):
            inner = depth + cfg.is_cycle(component)
            for block in component:
                self._depths[block] = inner
                for op in block.ops:
                    for nested in op.regions:
                        self._measure(nested, inner + self._facts.rules.of(op).repeats)

    def _bodies_outside_loops(self) -> set[Body]:
        """The functions that no loop and no recursion leads to."""
        facts = self._facts
        callees: defaultdict[Body, list[Body]] = defaultdict(list)
        for call in facts.calls.values():
            if not self._depths[call.op.parent]:
                callees[call.caller].append(call.callee)
        waiting = {body: len(body.callers) for body in facts.bodies.values()}
        found = [facts.root]
        for body in found:
            for callee in callees[body]:
                waiting[callee] -= 1
                if not waiting[callee]:
                    found.append(callee)
        return set(found)

    def _loops_between(self, value: SSAValue, op: Operation) -> int:
        owner = value.owner
        home = owner if isinstance(owner, Block) else owner.parent
        return self._depths[op.parent] - self._depths[home]

    def _passes(self, load: Operation) -> int:
        """How many loops around a load go over the same cells, and not on to others."""
        passes = 0
        while True:
            reference, *indices = load.operands
            passes += self._loops_between(reference, load)
            passes -= any(constant_value(index) is None for index in indices)
            owner = reference.owner
            if not isinstance(owner, Operation) or not self._is_load(owner):
                return passes + self._is_passed_again(reference)
            load = owner

    def _is_load(self, op: Operation) -> bool:
        is_on_memory = bool(op.operands) and self._facts.is_reference(op.operands[0])
        return is_on_memory and not op.regions and op not in self._facts.calls

    def _is_passed_again(self, reference: SSAValue) -> bool:
        """Whether this is a parameter for which a loop passes the same argument each time."""
        if not isinstance(reference, BlockArgument) or reference.block.parent is None:
            return False
        body = self._facts.bodies.get(reference.block.parent)
        return body is not None and any(
            self._loops_between(call.arguments[reference.index], call.op) > 0
            for call in body.callers
        )

    def pays_to_keep(self, load: Operation, reference: SSAValue, is_shadowed: bool) -> bool:
        """Whether to keep the memory that a load reads is no dearer than to tape its result."""
        memory = self._facts.memory(reference)
        if memory not in self.repeated or self._is_passed_in(reference):
            return True
        if (allocation := memory.local_allocation) is not None:
            return self._loops_between(allocation.results[0], load) > 0
        if memory.has_companion:
            return True
        # With one maker, little is kept but what such loads read. A small object is dear to keep,
        # unless its shadow needs its header anyway.
        if is_shadowed and self.repeated[memory] == 1 and self._loops_between(reference, load):
            return True
        return self._passes(load) > 0

    def _is_passed_in(self, reference: SSAValue) -> bool:
        return reference.owner is self._facts.root.region.blocks[0]


def find_repetition(activity: Activity) -> Repetition:
    repetition = _Repetition(activity.facts)
    dear = {
        op
        for op, reference, _ in activity.facts.read
        if isinstance(reference, SSAValue)
        and not repetition.pays_to_keep(op, reference, activity.is_shadowed(reference))
    }
    return Repetition(repetition.repeated.keys(), dear)
