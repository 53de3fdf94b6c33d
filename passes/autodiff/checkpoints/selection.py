"""The loops and recursive calls of a derivation that are to have checkpoints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import cfg
from ad_dialect import runtime as rt
from ad_dialect.requests import CHECKPOINT
from ad_dialect.traits import allocates
from silad.passes.analysis.loops import counter, trip_count
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.reachability import DepthFirstSearch, reachable
from silad.passes.analysis.reductions import carries_sum
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, CallSite

Loop = scf.ForOp | scf.WhileOp

FEW_TRIPS = 1024
"""So many light iterations tape too little to matter."""

_FEW_RESIDUALS = 8
_AFFINE = (
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, rt.CheckedOp),
    *(arith.ExtSIOp, arith.ExtUIOp, arith.IndexCastOp),
)


def _affine_in(value: SSAValue) -> Iterator[SSAValue]:
    users = (use.operation for use in value.uses)
    return (user.results[0] for user in users if isinstance(user, _AFFINE))


def _indices(op: Operation) -> Iterable[SSAValue]:
    if isinstance(op, rt.LoadOp | rt.StoreOp):
        return (op.offset,)
    return op.indices if isinstance(op, memref.LoadOp | memref.StoreOp) else ()


def _has_tensors(op: Operation) -> bool:
    return any(isinstance(type, TensorType) for type in (*op.operand_types, *op.result_types))


class Selection:
    """A mark on a function or loop holds for all that runs inside it."""

    def __init__(self, activity: Activity):
        self._activity, self._facts = activity, activity.facts
        self._calls: defaultdict[Body, list[CallSite]] = defaultdict(list)
        for call in self._facts.calls.values():
            if activity.needs_linearizing(call.op):
                self._calls[call.caller].append(call)
        self._recursive = self._find_recursive_calls()
        self._is_nested: dict[Loop, bool] = {}
        self.calls: dict[Operation, None] = {}
        """The recursive ones."""
        self.cycles: dict[Block, list[Block]] = {}
        """Of blocks, by their first."""
        self._pending = [(self._facts.root, False, False)]
        seen = set(self._pending)
        for body, is_marked, is_nested in self._pending:
            function = body.region.parent
            is_marked |= function is not None and CHECKPOINT in function.attributes
            for state in self._visit(body.region, is_marked, is_nested):
                if state not in seen:
                    seen.add(state)
                    self._pending.append(state)
        self.loops = [loop for loop in self._is_nested if self._may_tape_much(loop)]
        """Each comes before those inside it."""
        self.sweeps = [
            loop
            for loop, is_nested in self._is_nested.items()
            if not (is_nested or self._is_short(loop) or self._may_tape_much(loop))
        ]
        """The outermost loops whose tape is about as large as an array that they go over."""

    def _callees(self, body: Body) -> list[Body]:
        return [call.callee for call in self._calls[body]]

    def _find_recursive_calls(self) -> set[Operation]:
        found: set[Operation] = set()
        for head in DepthFirstSearch([self._facts.root], self._callees).cycle_heads:
            callers = reachable([head], lambda body: (call.caller for call in body.callers))
            cycle = callers & reachable([head], self._callees)
            found.update(c.op for body in cycle for c in self._calls[body] if c.callee in cycle)
        return found

    def _visit(
        self, region: Region, is_marked: bool, is_nested: bool
    ) -> Iterator[tuple[Body, bool, bool]]:
        """Gives the functions that are called, and how."""
        is_active = self._activity.needs_linearizing
        for blocks in cfg.components(region):
            ops = [op for block in blocks for op in block.ops if is_active(op)]
            if is_marked and ops and cfg.is_cycle(blocks):
                self.cycles[blocks[0]] = blocks
            for op in ops:
                is_chosen = isinstance(op, Loop) and (is_marked or CHECKPOINT in op.attributes)
                if isinstance(op, Loop) and is_chosen:
                    self._is_nested[op] = self._is_nested.get(op, True) and is_nested
                if (call := self._facts.calls.get(op)) is not None:
                    if recurs := is_marked and op in self._recursive:
                        self.calls[op] = None
                    yield call.callee, is_marked, is_nested or recurs
                for inner in op.regions:
                    yield from self._visit(inner, is_marked or is_chosen, is_nested or is_chosen)

    def is_nested(self, loop: Loop) -> bool:
        """Whether it only ever runs inside another that has checkpoints."""
        return self._is_nested[loop]

    def _active_ops(self, loop: Loop) -> Iterator[Operation]:
        """Those inside a loop and in the functions that it calls, until the caller has enough."""
        regions, seen = list(loop.regions), set[Body]()
        for region in regions:
            for op in filter(self._activity.needs_linearizing, nested_ops([region])):
                yield op
                if (call := self._facts.calls.get(op)) is not None and call.callee not in seen:
                    seen.add(call.callee)
                    regions.append(call.callee.region)

    def _is_innermost(self, loop: Loop) -> bool:
        def repeats(op: Operation) -> bool:
            if isinstance(op, scf.ExecuteRegionOp):
                return bool(cfg.blocks_on_cycles(op.region))
            has_loops = bool(op.regions) and self._activity.rules.of(op).repeats
            return has_loops or _has_tensors(op) or op in self._recursive

        return not any(map(repeats, self._active_ops(loop)))

    def is_light(self, loop: Loop) -> bool:
        """Whether an iteration keeps a few numbers at most."""
        calls = (op for op in nested_ops(loop.regions) if op in self._facts.calls)
        if any(rt.ref in op.result_types for op in calls):
            return False
        makers = (*nested_ops(loop.regions), *self._active_ops(loop))
        return self._is_innermost(loop) and not any(map(allocates, makers))

    def _is_short(self, loop: Loop) -> bool:
        trips = trip_count(loop) if isinstance(loop, scf.ForOp) else None
        return trips is not None and trips <= FEW_TRIPS and self.is_light(loop)

    def _sweeps_an_array(self, loop: scf.ForOp) -> bool:
        """Whether each iteration has a cell of its own, and is no step of a recurrence on data."""
        indices = reachable([counter(loop)], _affine_in)
        accesses = [op for op in loop.body.ops if not indices.isdisjoint(_indices(op))]
        if not accesses or not self._is_innermost(loop):
            return False
        if any(isinstance(op, rt.StoreOp | memref.StoreOp) for op in accesses):
            return True
        carried = filter(self._activity.has_tangent, loop.results)
        return all(carries_sum(loop, result.index) for result in carried)

    def _may_tape_much(self, loop: Loop) -> bool:
        """A sweep tapes in proportion to an array, which a checkpoint would have to copy."""
        if CHECKPOINT in loop.attributes:
            return True
        if self._is_short(loop):
            return False
        if not (isinstance(loop, scf.ForOp) and self._sweeps_an_array(loop)):
            return True
        rules = self._activity.rules
        residuals = sum(not rules.of(op).is_linear for op in self._active_ops(loop))
        return not self._is_nested[loop] and residuals > _FEW_RESIDUALS
