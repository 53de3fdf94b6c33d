"""What a counted loop's iterations share, which decides how it is best reversed."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from ad_dialect.tangents import AddOp
from silad.passes.analysis.channels import channels, terminator
from silad.passes.analysis.integers import width
from silad.passes.analysis.layouts import LONGEST_STRIDE, has_distinct_cells
from silad.passes.analysis.scopes import is_inside
from silad.passes.autodiff.engine.facts import MemoryClass, MemoryUse
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Store

_STRUCTURE = (scf.ForOp, scf.IfOp, scf.IndexSwitchOp, scf.WhileOp, scf.YieldOp, scf.ConditionOp)
_CHECKS = (rt.CheckOp, cf.AssertOp)
_ADDITIVE = (arith.AddfOp, arith.SubfOp, arith.NegfOp, func.ReturnOp, scf.YieldOp)
_LIFETIME = (memref.AllocOp, memref.AllocaOp, memref.DeallocOp)


def is_sum(loop: scf.ForOp, column: int) -> bool:
    """Whether a carried value is only ever added to, here and in nested ops."""
    body = loop.body.block
    pending: list[SSAValue] = [body.args[column + 1]]
    seen = set(pending)
    ends = 0
    while pending:
        uses = list(pending.pop().uses)
        if len({use.operation.parent for use in uses}) != len(uses):
            return False
        for use in uses:
            user, onward = use.operation, list[SSAValue]()
            if user is terminator(body):
                ends += 1 if use.index == column else 2
            elif isinstance(user, arith.AddfOp | AddOp) or (
                isinstance(user, arith.SubfOp) and use.index == 0
            ):
                onward += user.results
            elif isinstance(user, scf.ForOp) and use.index >= 3 and is_sum(user, use.index - 3):
                onward.append(user.results[use.index - 3])
            elif isinstance(user, scf.YieldOp) and isinstance(branch := user.parent_op(), scf.IfOp):
                onward.append(branch.results[use.index])
            else:
                return False
            pending += set(onward) - seen
            seen.update(onward)
    return ends == 1 and _reaches_every_way(body.args[column + 1], terminator(body), column, seen)


def _reaches_every_way(start: SSAValue, end: Operation, column: int, chain: set[SSAValue]) -> bool:
    """Each link of the chain has exactly one input from it, on every side of a conditional."""
    for value in chain - {start}:
        op = value.owner
        assert isinstance(op, Operation)
        if isinstance(op, scf.IfOp):
            index = op.results.index(value)
            if not all(terminator(r.block).operands[index] in chain for r in op.regions):
                return False
        elif not op.regions and sum(operand in chain for operand in op.operands) != 1:
            return False
    return end.operands[column] in chain


def only_scales(loop: scf.ForOp) -> bool:
    """Whether the results reach the end of their block linearly, with adjoints known ahead."""
    reached, pending = set[SSAValue](loop.results), list[SSAValue](loop.results)
    while pending:
        for use in pending.pop().uses:
            op = use.operation
            scales = isinstance(op, arith.MulfOp) and op.operands[1 - use.index] not in reached
            divides = isinstance(op, arith.DivfOp) and use.index == 0
            if op.parent is not loop.parent or not (scales or divides or isinstance(op, _ADDITIVE)):
                return False
            pending += set(op.results) - reached
            reached.update(op.results)
    return True


def may_trap(op: Operation) -> bool:
    return any(isinstance(nested, (*_CHECKS, func.CallOp)) for nested in op.walk())


def _one_to_one(index: SSAValue, loop: scf.ForOp) -> bool:
    """Whether an index differs in every iteration, although its arithmetic wraps around."""
    scale = 1
    while index is not loop.body.block.args[0]:
        op = index.owner
        if not isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp | arith.IndexCastOp):
            return False
        moving = [v for v in op.operands if is_inside(v, loop) and constant_value(v) is None]
        if len(moving) != 1 or width(moving[0].type) > width(index.type):
            return False
        if isinstance(op, arith.MuliOp):
            factor = constant_value(op.rhs) or constant_value(op.lhs)
            if not factor or width(index.type) < 64:
                return False
            scale *= factor
        index = moving[0]
    step = constant_value(loop.step)
    return scale == 1 or (step is not None and abs(scale * step) <= LONGEST_STRIDE)


def _single_cell(op: Operation) -> tuple[SSAValue, ...] | None:
    """The reference and the indices of an op that touches one cell alone."""
    if isinstance(op, memref.LoadOp | rt.LoadOp):
        return tuple(op.operands)
    return tuple(op.operands[1:]) if isinstance(op, memref.StoreOp | rt.StoreOp) else None


class LoopBody:
    """The memory accesses of a loop, before it is linearized."""

    def __init__(self, loop: scf.ForOp, lin: Linearizer):
        assert lin.overwrites is not None
        self.loop, self._lin, self._overwrites = loop, lin, lin.overwrites
        self._facts = lin.activity.facts
        self.ops = list(loop.body.walk())
        self.reads = list(self._shared([a for op in self.ops for a in lin.overwrites.reads_of(op)]))
        self.writes = list(
            self._shared([a for op in self.ops for a in lin.overwrites.writes_of(op)])
        )
        (channel,) = channels(loop)
        self.sums = {i for i, _ in enumerate(channel.columns()) if is_sum(loop, i)}

    def _is_private(self, memory: MemoryClass) -> bool:
        allocation = memory.local_allocation
        return allocation is not None and self.loop.body.is_ancestor(allocation)

    def _shared(self, accesses: Sequence[MemoryUse]) -> Iterator[MemoryUse]:
        memories = self._facts.memories
        return (a for a in accesses if not all(map(self._is_private, memories(a.reference))))

    @property
    def carries_only_sums(self) -> bool:
        return len(self.sums) == len(self.loop.results)

    @property
    def has_buffers(self) -> bool:
        return any(isinstance(op, _LIFETIME) for op in self.ops)

    @property
    def has_recurrence(self) -> bool:
        """Whether an inner loop would need a cell for each of its iterations."""
        return any(
            isinstance(op, scf.ForOp)
            and any(self._lin.is_active(v) and not is_sum(op, v.index) for v in op.results)
            for op in self.ops
        )

    def reverses_in_any_order(self) -> bool:
        """Whether no iteration's adjoints depend on another's."""
        lin, facts = self._lin, self._facts
        if any(lin.is_active(v) for v in self._carried_other_than_sums()):
            return False
        if any(isinstance(op, func.CallOp) for op in self.ops):
            return False
        for write in self.writes:
            if not any(map(lin.activity.is_shadowed, facts.memories(write.reference))):
                continue
            if (place := _single_cell(write.op)) is None or len(self.writes) > 8:
                return False
            if is_inside(place[0], self.loop) or not any(_one_to_one(i, self.loop) for i in place):
                return False
            if not has_distinct_cells(place[0]):
                return False
            for other in (*self.reads, *self.writes):
                overlaps = self._overwrites.may_overlap(write, other) and other.part != "length"
                if overlaps and _single_cell(other.op) != place:
                    return False
        return True

    def _carried_other_than_sums(self) -> Iterator[SSAValue]:
        for column, result in enumerate(self.loop.results):
            if column not in self.sums:
                yield from (result, self.loop.body.block.args[column + 1])

    def can_run_again(self) -> bool:
        """Whether the reverse sweep can repeat an iteration, leaving out its shared stores."""
        lin, overwrites, facts = self._lin, self._overwrites, self._facts
        if any(map(facts.is_reference, self.loop.results)):
            return False
        for op in self.ops:
            rule = lin.rules.of(op)
            if isinstance(op, _LIFETIME):
                buffer = (*op.results, *op.operands)[0]
                if not self._is_private(facts.memory(buffer)):
                    return False
            elif isinstance(rule, Store):
                if facts.is_reference(op.operands[0]):
                    return False
            elif not isinstance(op, _STRUCTURE + _CHECKS) and (rule.cost is None or op.regions):
                return False
        for write in self.writes:
            reference = write.op.operands[1]
            if is_inside(reference, self.loop):
                return False
            if not (overwrites.one_shot or lin.rules.has_companion(reference.type)):
                return False
        return all(map(overwrites.stays, self.reads))
