"""
Keeps the memory of the objects that a reverse sweep comes back to, and of no others.

An object that the forward sweep allocates is pinned there. One that comes from outside, or from
code that is not derived, is held together with whatever else is alive at that point.
"""

from collections import defaultdict
from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.constants import integer
from silad.passes.autodiff.engine.facts import Body, Facts, MemoryClass
from silad.passes.autodiff.engine.transpose import Transposer

_SMALL_PAYLOAD = 64
"""Up to this many bytes are not worth an allocation of their own."""

_Makers = Mapping[Operation, set[MemoryClass]]


def _makers(facts: Facts, wanted: set[MemoryClass]) -> _Makers:
    """The wanted memory in which each op may make objects, itself or by what it calls."""
    pending = [(op, memory) for memory in wanted for op in memory.allocations]
    for use in facts.made:
        pending += ((use.op, m) for m in facts.memories(use.reference) if m in wanted)
    variables = [facts.memory(value) for value in facts.named.values()]
    if in_globals := wanted.intersection(m for each in variables for m in each.reachable()):
        unseen = [op for op in facts.body_of if type(op) is func.CallOp and op not in facts.calls]
        pending += ((op, memory) for op in unseen for memory in in_globals)
    made: defaultdict[Operation, set[MemoryClass]] = defaultdict(set)
    while pending:
        op, memory = pending.pop()
        if memory not in made[op]:
            made[op].add(memory)
            pending += ((call.op, memory) for call in facts.body_of[op].callers)
    return made


class _Keeping:
    def __init__(self, facts: Facts, transposers: Mapping[Body, Transposer]):
        self._facts, self._transposers = facts, transposers
        self._lin = transposers[facts.root].lin
        sweeps = transposers.values()
        self._read = {m for tr in sweeps for m in tr.reread if not m.has_companion}
        self._revisited = {m for tr in sweeps for m in tr.revisited}
        self._moments = dict.fromkeys(moment for tr in sweeps for moment in tr.moments)
        self.wanted = self._read | self._revisited | {moment.memory for moment in self._moments}

    def run(self) -> None:
        facts = self._facts
        makers = _makers(facts, self.wanted)
        holds_at_start = self._hold_at_moments(makers)
        needed = self._read | self._revisited
        stored = {held.find() for m in facts.all_memories() for held in m.holds.values()}
        for op in (op for op in facts.body_of if op in makers):
            if made := makers[op] & needed:
                self._keep(op, made, is_stored=not made.isdisjoint(stored))
        outside = (memory for memory in facts.all_memories() if memory.is_external)
        if holds_at_start or any(not needed.isdisjoint(m.reachable()) for m in outside):
            self._lin.after_tape().insert(rt.HoldLivingOp(self._lin.tape))

    def _hold_at_moments(self, makers: _Makers) -> bool:
        """Tells whether one of them is the start of the function."""
        root, overwrites = self._facts.root.region.block, self._lin.overwrites
        assert overwrites is not None
        made_within: defaultdict[Operation | Block | None, set[MemoryClass]] = defaultdict(set)
        for op, made in makers.items():
            made_within[overwrites.outermost(op)].update(made)
        moments = list(self._moments)
        self._read.update(m for m, op, inside in moments if inside and m in made_within.get(op, ()))
        places = {(op, inside): None for m, op, inside in moments if m not in self._read}
        for op, is_inside in places:
            if not isinstance(op, Block):
                emit = Emitter.before(op) if is_inside else Emitter.after(op)
                emit.insert(rt.HoldLivingOp(self._lin.tape))
        return (root, False) in places

    def _keep(self, op: Operation, made: set[MemoryClass], is_stored: bool) -> None:
        facts, is_call = self._facts, op in self._facts.calls
        tr = self._transposers.get(facts.body_of[op])
        # A callee that is derived keeps its own objects. For any other, its callers do.
        if tr is None or op.next_op is None or (is_call and tr.lin.activity.needs_linearizing(op)):
            return
        emit, tape = Emitter.after(op), tr.tape_at(op)
        if not (type(op) is rt.AllocOp or (is_call and not is_stored)):
            emit.insert(rt.HoldLivingOp(tape))
            return
        for result in op.results:
            if result.type == rt.ref and (memory := facts.memory(result)) in made:
                emit.insert(rt.PinOp(tape, result, contents=memory in self._read))
        if type(op) is rt.AllocOp and made.isdisjoint(self._read):
            if (size := integer(op.size)) is None or size > _SMALL_PAYLOAD:
                op.apart = UnitAttr()


def keep_objects(facts: Facts, transposers: Mapping[Body, Transposer]) -> None:
    """For when all functions have been transposed."""
    keeping, lin = _Keeping(facts, transposers), transposers[facts.root].lin
    # An inner derivative makes and drops shadows where no rule follows them.
    is_nested = facts.has_inner_derivative and bool(keeping.wanted)
    if is_nested or any(tr.holds_objects for tr in transposers.values()):
        lin.after_tape().insert(rt.HoldOp(lin.tape))
    elif keeping.wanted:
        keeping.run()
