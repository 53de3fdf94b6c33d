"""The loops and recursive calls of a derivation that are to have checkpoints."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import cfg
from ad_dialect import runtime as rt
from ad_dialect.requests import CHECKPOINT
from ad_dialect.traits import allocates, is_view
from silad.passes.analysis.loops import counter, trip_count
from silad.passes.analysis.nesting import Loop, loop_around, nested_ops
from silad.passes.analysis.reachability import DepthFirstSearch, reachable
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Body, CallSite

FEW_TRIPS = 1024
"""So many light iterations tape too little to matter."""

_FEW_RESIDUALS = 8
_COLLECTING = (
    *(arith.AddfOp, arith.SubfOp, arith.SelectOp),
    *(arith.MaximumfOp, arith.MaxnumfOp, arith.MinimumfOp, arith.MinnumfOp),
)
_AFFINE = (
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, rt.CheckedOp),
    *(arith.ExtSIOp, arith.ExtUIOp, arith.IndexCastOp),
)


def _moving_with(value: SSAValue) -> Iterator[SSAValue]:
    """The indices that are made from one, and the rows that it picks."""
    for user in (use.operation for use in value.uses):
        picks_row = isinstance(user, rt.LoadOp) and user.result.type == rt.ref
        if picks_row or isinstance(user, _AFFINE) or is_view(user):
            yield user.results[0]


def _address(op: Operation) -> Iterable[SSAValue]:
    if isinstance(op, rt.LoadOp | rt.StoreOp):
        return op.object, op.offset
    return (op.memref, *op.indices) if isinstance(op, memref.LoadOp | memref.StoreOp) else ()


def _only_collects(running: SSAValue) -> bool:
    """Whether a carried number is a sum or an extremum, which nothing is computed from."""

    def results(value: SSAValue) -> list[SSAValue]:
        users = (use.operation for use in value.uses if isinstance(use.operation, _COLLECTING))
        return [result for user in users for result in user.results]

    users = (use.operation for value in reachable([running], results) for use in value.uses)
    return all(isinstance(user, (*_COLLECTING, arith.CmpfOp, scf.YieldOp)) for user in users)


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
        self._is_nested: dict[Operation, bool] = {}
        self.cycles: dict[Block, list[Block]] = {}
        """Of blocks, by their first."""
        pending = [(self._facts.root, False, False)]
        seen = set(pending)
        for body, is_marked, is_nested in pending:
            function = body.region.parent
            is_marked |= function is not None and CHECKPOINT in function.attributes
            for state in self._visit(body.region, is_marked, is_nested):
                if state not in seen:
                    seen.add(state)
                    pending.append(state)
        self.calls = [op for op in self._is_nested if op in self._recursive]
        """The recursive ones."""
        loops = (op for op in self._is_nested if isinstance(op, Loop))
        self.loops = list(filter(self._may_tape_much, loops))
        """Each comes before those inside it."""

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
                repeats = isinstance(op, Loop) or op in self._recursive
                if is_chosen := repeats and (is_marked or CHECKPOINT in op.attributes):
                    self._is_nested[op] = self._is_nested.get(op, True) and is_nested
                if (call := self._facts.calls.get(op)) is not None:
                    yield call.callee, is_marked, is_nested or is_chosen
                for inner in op.regions:
                    yield from self._visit(inner, is_marked or is_chosen, is_nested or is_chosen)

    def is_nested(self, op: Operation) -> bool:
        """Whether a loop or call only ever runs inside another that has checkpoints."""
        return self._is_nested.get(op, False)

    def linear_recursions(self) -> Iterator[CallSite]:
        """For each function with loops that calls itself in one place, that call."""
        for call in map(self._facts.calls.__getitem__, self.calls):
            own = [each for each in self._calls[call.caller] if each.op in self._recursive]
            function = call.caller.region.parent
            if own == [call] and call.callee is call.caller and function is not None:
                if any(self._repeats(op) for op in self._active_ops(function) if op is not call.op):
                    yield call

    def _active_ops(self, outer: Operation) -> Iterator[Operation]:
        """Those inside an op, and in the functions that it calls."""
        regions, seen = list(outer.regions), set[Body]()
        for region in regions:
            for op in filter(self._activity.needs_linearizing, nested_ops([region])):
                yield op
                if (call := self._facts.calls.get(op)) is not None and call.callee not in seen:
                    seen.add(call.callee)
                    regions.append(call.callee.region)

    def _repeats(self, op: Operation) -> bool:
        if isinstance(op, scf.ExecuteRegionOp):
            return bool(cfg.blocks_on_cycles(op.region))
        has_loops = bool(op.regions) and self._activity.rules.of(op).repeats
        return has_loops or _has_tensors(op) or op in self._recursive

    def is_light(self, loop: Loop) -> bool:
        """Whether an iteration keeps a few numbers at most."""
        calls = (op for op in nested_ops(loop.regions) if op in self._facts.calls)
        if any(rt.ref in op.result_types for op in calls):
            return False
        if any(map(self._repeats, self._active_ops(loop))):
            return False
        return not any(map(allocates, (*nested_ops(loop.regions), *self._active_ops(loop))))

    def _is_short(self, loop: Loop) -> bool:
        trips = trip_count(loop) if isinstance(loop, scf.ForOp) else None
        return trips is not None and trips <= FEW_TRIPS and self.is_light(loop)

    def _has_own_cells(self, loop: Operation, outer: Sequence[set[SSAValue]] = ()) -> bool:
        """
        Whether each iteration of the innermost loops of a nest has a cell of its own. `outer` has
        what moves with the counter of each loop around this one.
        """
        if not isinstance(loop, scf.ForOp):
            return False
        moving = [*outer, reachable([counter(loop)], _moving_with)]
        if inner := list(filter(self._repeats, self._active_ops(loop))):
            nearest = (op for op in inner if loop_around(op) is loop or not loop.is_ancestor(op))
            return all(self._has_own_cells(op, moving) for op in nearest)
        addresses = map(_address, loop.body.ops)
        return any(all(not each.isdisjoint(address) for each in moving) for address in addresses)

    def _sweeps_an_array(self, loop: scf.ForOp) -> bool:
        """A recurrence that only reads its data is no sweep: its state may be small."""
        if not self._has_own_cells(loop):
            return False
        moving = reachable([counter(loop)], _moving_with)
        stores = (op for op in loop.body.ops if isinstance(op, rt.StoreOp | memref.StoreOp))
        if any(not moving.isdisjoint(_address(op)) for op in stores):
            return True
        carried = filter(self._activity.has_tangent, loop.body.block.args[1:])
        return all(map(_only_collects, carried))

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
