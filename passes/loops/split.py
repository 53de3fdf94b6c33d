"""
The `ad-split` pass: takes elementary functions out of a loop that cannot be vectorized.

What a recurrence or an inner loop needs, but does not feed, goes into a loop before it. What they
feed, but do not need, goes into a loop after it, and inner loops that need this into a fourth. They
take turns on strips of the iterations, and hand values on in buffers that stay in the cache.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import is_side_effect_free

from ad_dialect.emit import INDEX, Emitter, constant_value
from silad.passes.analysis.accesses import Buffer, CellAccess, load, may_overlap, store
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.polynomial import is_wide
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.reductions import follow
from silad.passes.loops.inline_math import has_inline_form
from silad.passes.loops.lanes.plan import fits_a_lane, is_arithmetic
from silad.passes.loops.nests import rewrite_outside_in

_STRIP = 64
"""Iterations."""
_MOST_TRIED = 8
"""Elementary functions, as the place where the sequential ops are cut in two."""
_MOST_BUFFERS = 64
"""They are compared in pairs."""
_RECOMPUTED = (arith.ConstantOp, arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.IndexCastOp)
"""Cheaper to repeat in each new loop than to hand on in a buffer."""

_Node = Operation | SSAValue
"""An op directly in the loop's body, or a value that the loop carries."""
_Edges = defaultdict[_Node, list[_Node]]


def _closure(seeds: Iterable[_Node], edges: _Edges) -> set[_Node]:
    return reachable(seeds, lambda node: edges[node])


class LoopSplit:
    """A division of a loop's body into phases, each of which becomes a loop."""

    @staticmethod
    def of(loop: scf.ForOp, fastmath: bool) -> "LoopSplit | None":
        """None if there is nothing to take out."""
        functions = [op for op in loop.body.ops if has_inline_form(op, fastmath)]
        if not functions or constant_value(loop.step) != 1 or not is_wide(loop.step):
            return None
        split = LoopSplit(loop)
        if not split._analyse():
            return None
        split._divide(functions)
        if not split.freed or len(split.phases) == 1:
            return None
        return split if all(fits_a_lane(value.type) for value in split._crossing()) else None

    def __init__(self, loop: scf.ForOp):
        self.loop = loop
        self.body = loop.body.block
        self.counter, *self.carried = self.body.args
        self.ops = list(self.body.ops)[:-1]
        self.inputs: dict[Operation, list[SSAValue]] = {}
        """What each op takes from other nodes."""
        self.recomputed: set[Operation] = set()
        self.needs: _Edges = defaultdict(list)
        self.feeds: _Edges = defaultdict(list)
        self.sequential: set[_Node] = set()
        """Recurrences, inner loops and branches: what keeps the loop from being vectorized."""
        self.phases: list[set[_Node]] = []
        self.freed = 0
        """How many elementary functions end up in loops without a recurrence or an inner loop."""

    def _node(self, value: SSAValue) -> _Node | None:
        """Where a value comes from, or None if every phase has it anyway."""
        owner = value.owner
        if owner is self.body:
            return None if value is self.counter else value
        if isinstance(owner, Operation) and owner.parent is self.body:
            return None if owner in self.recomputed else owner
        return None

    def _link(self, source: _Node, target: _Node) -> None:
        self.feeds[source].append(target)
        self.needs[target].append(source)

    def _analyse(self) -> bool:
        """Builds the graph of what needs what. False if the body holds what it cannot describe."""
        self._link_values()
        return self._link_memory() and self._link_carried()

    def _link_values(self) -> None:
        for op in self.ops:
            operands = dict.fromkeys(value for inner in op.walk() for value in inner.operands)
            self.inputs[op] = [value for value in operands if self._node(value) is not None]
            if isinstance(op, _RECOMPUTED) and not self.inputs[op]:
                self.recomputed.add(op)
            for value in self.inputs[op]:
                self._link(self._node(value) or op, op)
            if op.regions:
                self.sequential.add(op)

    def _link_memory(self) -> bool:
        """Ops that may touch the same written cells form a ring, so they stay in one phase."""
        touching: dict[Buffer, list[Operation]] = {}
        written: set[Buffer] = set()
        for op in self.ops:
            for inner in op.walk():
                if access := CellAccess.of(inner):
                    touching.setdefault(access.buffer, []).append(op)
                    if access.stored is not None:
                        written.add(access.buffer)
                elif not isinstance(inner, scf.ForOp | scf.IfOp | scf.YieldOp):
                    if not (is_arithmetic(inner) or is_side_effect_free(inner)):
                        return False
        if len(touching) > _MOST_BUFFERS:
            return False
        for pair in combinations_with_replacement(touching, 2):
            if not written.isdisjoint(pair) and may_overlap(*pair):
                ring = [*touching[pair[0]], *touching[pair[1]]]
                for source, target in zip(ring, [*ring[1:], ring[0]]):
                    self._link(source, target)
        return True

    def _link_carried(self) -> bool:
        for carried, following in zip(self.carried, yielded(self.body)):
            if (source := self._node(following)) is None:
                return False
            self._link(source, carried)
            chain = follow(carried)
            if chain is None or chain.end.operation is not self.body.last_op:
                self.sequential.add(carried)
        return True

    def _later(self, functions: Sequence[Operation]) -> set[_Node]:
        """The recurrences and inner loops that wait for a function which waits for other ones."""
        fed = _closure(self.sequential, self.feeds)
        for function in functions:
            if function in fed:
                later = _closure(self.sequential & _closure([function], self.feeds), self.feeds)
                if later and function not in later:
                    return later
        return set()

    def _divide(self, functions: Sequence[Operation]) -> None:
        later = self._later(functions[:_MOST_TRIED])
        needed = _closure(self.sequential - later, self.needs)
        fed = _closure(self.sequential, self.feeds)
        after = _closure((op for op in functions if op not in needed), self.feeds) - later
        before = _closure((op for op in functions if op not in fed | after), self.needs)
        # An op that only later phases use joins the first of them, which saves a buffer.
        for op in reversed(self.ops):
            users = set(self.feeds[op])
            if users and op not in needed and op not in later:
                if later >= users and op not in after:
                    later.add(op)
                elif users - later <= after and users - later:
                    after.add(op)
        middle = set[_Node]([*self.ops, *self.carried]) - before - after - later - self.recomputed
        self.phases = [phase for phase in (before, middle, after, later) if phase]
        self.freed = sum(op in before or op in after for op in functions)

    def _crossing(self) -> list[SSAValue]:
        """The values that one phase makes and another uses."""
        phase_of = {node: number for number, phase in enumerate(self.phases) for node in phase}
        needs: list[tuple[_Node, SSAValue]] = []
        needs += ((op, value) for op in self.ops for value in self.inputs[op])
        needs += zip(self.carried, yielded(self.body))
        crossing: dict[SSAValue, None] = {}
        for user, value in needs:
            source = self._node(value)
            if source is not None and phase_of[source] != phase_of[user]:
                crossing[value] = None
        return list(crossing)

    def rewrite(self) -> scf.ForOp:
        """Gives the loop over strips that replaces the original."""
        loop, emit = self.loop, Emitter.before(self.loop)
        buffers = {
            v: emit.value(memref.AllocOp.get(v.type, shape=[_STRIP])) for v in self._crossing()
        }

        def strip(emit: Emitter, start: SSAValue, initial: Sequence[SSAValue]) -> list[SSAValue]:
            stop = (emit(loop.ub) - start).apply(arith.MinSIOp, _STRIP) + start
            state: dict[SSAValue, SSAValue] = dict(zip(self.carried, initial))
            for phase in self.phases:
                self._phase(emit, phase, (start, stop.value), state, buffers)
            return list(state.values())

        strips = emit.loop(loop.lb, loop.ub, strip, loop.iter_args, emit(loop.lb).like(_STRIP))
        for buffer in buffers.values():
            emit.insert(memref.DeallocOp.get(buffer))
        Rewriter.replace_op(loop, [], strips.results)
        return strips

    def _phase(
        self,
        emit: Emitter,
        phase: set[_Node],
        bounds: tuple[SSAValue, SSAValue],
        state: dict[SSAValue, SSAValue],
        buffers: dict[SSAValue, SSAValue],
    ) -> None:
        following = dict(zip(self.carried, yielded(self.body)))
        own = [carried for carried in self.carried if carried in phase]
        used = {value for op in self.ops if op in phase for value in self.inputs[op]}
        used |= {following[carried] for carried in own}

        def body(emit: Emitter, counter: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            values: dict[SSAValue, SSAValue] = {self.counter: counter, **dict(zip(own, carried))}
            place = [emit.index_cast(emit(counter) - bounds[0], INDEX)]
            for value, buffer in buffers.items():
                if value in used and self._node(value) not in phase:
                    values[value] = load(emit, (buffer,), place, value.type)
            for op in self.ops:
                if op in phase or op in self.recomputed:
                    emit.insert(op.clone(values))
            for value, buffer in buffers.items():
                if self._node(value) in phase:
                    store(emit, (buffer,), place, values[value])
            return [values[following[carried]] for carried in own]

        loop = emit.loop(*bounds, body, [state[carried] for carried in own])
        state.update(zip(own, loop.results))


@dataclass(frozen=True)
class SplitPass(ModulePass):
    """
    Moves the elementary functions beside a recurrence or an inner loop into loops of their own,
    if `ad-inline-math` could inline them there. `ad-vectorize` does this to loops without lanes.
    """

    name = "ad-split"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite_outside_in(op, self._split)

    def _split(self, loop: scf.ForOp) -> bool:
        split = LoopSplit.of(loop, self.fastmath)
        if split is None:
            return False
        split.rewrite()
        return True
