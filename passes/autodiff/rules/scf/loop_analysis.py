"""What a counted loop's iterations share, which decides how it is best reversed."""

from collections.abc import Iterable, Iterator

from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.dependence import never_meet
from silad.passes.analysis.loops import loops_between
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.reductions import carries_sum
from silad.passes.analysis.scopes import is_inside
from silad.passes.autodiff.engine.facts import MemoryClass, MemoryUse
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Store

_STRUCTURE = (scf.ForOp, scf.IfOp, scf.IndexSwitchOp, scf.WhileOp, scf.YieldOp, scf.ConditionOp)
_CHECKS = (rt.CheckOp, cf.AssertOp)
_ADDITIVE = (arith.AddfOp, arith.SubfOp, arith.NegfOp, func.ReturnOp, scf.YieldOp)
_EXTREMA = (arith.MaximumfOp, arith.MaxnumfOp, arith.MinimumfOp, arith.MinnumfOp)
_CHOOSING = (*_EXTREMA, arith.CmpfOp, arith.SelectOp, arith.AddfOp)
"""What a search does with its best so far. Ties are added up, to share the slope."""
_LIFETIME = (memref.AllocOp, memref.AllocaOp, memref.DeallocOp)
_MOST_WRITES = 8
"""Each write is compared with every access, and the time should stay linear."""


def _only_scales(loop: scf.ForOp) -> bool:
    """Whether the results reach the end of their block linearly, with adjoints known ahead."""
    reached, pending = set[SSAValue](loop.results), list[SSAValue](loop.results)
    while pending:
        for use in pending.pop().uses:
            op = use.operation
            scales = isinstance(op, arith.MulfOp) and op.operands[1 - use.index] not in reached
            divides = isinstance(op, arith.DivfOp) and use.index == 0
            is_linear = scales or divides or isinstance(op, _ADDITIVE)
            if not is_linear or op.parent is not loop.parent:
                return False
            pending += set(op.results) - reached
            reached.update(op.results)
    return True


def may_trap(op: Operation) -> bool:
    return any(isinstance(nested, (*_CHECKS, func.CallOp)) for nested in op.walk())


def _single_cell(op: Operation) -> CellAccess | None:
    """The access of an op that touches one cell alone, of a buffer or of an object."""
    match op:
        case rt.LoadOp():
            return CellAccess(op, (op.object,), (op.offset,))
        case rt.StoreOp():
            return CellAccess(op, (op.object,), (op.offset,), op.value)
        case _:
            return CellAccess.of(op)


class LoopBody:
    """The memory accesses of a loop, before it is linearized."""

    def __init__(self, loop: scf.ForOp, lin: Linearizer):
        assert lin.overwrites is not None
        self.loop, self._lin, self._overwrites = loop, lin, lin.overwrites
        self._facts = lin.activity.facts
        self.ops = list(loop.body.walk())
        self.reads = self._shared(map(lin.overwrites.reads_of, self.ops))
        self.writes = self._shared(map(lin.overwrites.writes_of, self.ops))
        self.sums = {result.index for result in loop.results if carries_sum(loop, result.index)}
        """The positions of the carried values that are only added to."""

    def _is_private(self, memory: MemoryClass) -> bool:
        allocation = memory.local_allocation
        return allocation is not None and self.loop.body.is_ancestor(allocation)

    def _shared(self, uses_by_op: Iterable[Iterable[MemoryUse]]) -> list[MemoryUse]:
        """The uses of memory that an iteration does not allocate for itself."""
        return [
            use
            for uses in uses_by_op
            for use in uses
            if not all(map(self._is_private, self._facts.memories(use.reference)))
        ]

    def _carries_only_sums(self) -> bool:
        return len(self.sums) == len(self.loop.results)

    def reverse_can_compute_sums(self) -> bool:
        """Whether the loop only gives sums, whose adjoints are known before it runs."""
        if not self.sums or not self._carries_only_sums() or self.writes:
            return False
        return _only_scales(self.loop)

    def tapes_much_per_iteration(self) -> bool:
        """Whether the iterations carry only sums, and each has a buffer or a recurrence to tape."""
        return self._carries_only_sums() and self._has_much_to_tape()

    def searches_among_much(self) -> bool:
        """
        Whether the loop only chooses among candidates, each of which has a buffer, a recurrence or
        a loop of functions to tape.
        """
        carried = [v for v in self._carried_other_than_sums() if isinstance(v, BlockArgument)]
        users = [use.operation for v in filter(self._lin.is_active, carried) for use in v.uses]
        if self.writes or not users or not all(isinstance(op, _CHOOSING) for op in users):
            return False
        if all(isinstance(op, arith.AddfOp) for op in users):
            return False  # Nothing is chosen.
        functions = (
            op for op in self.ops if op.dialect_name() == "math" or op.name == "arith.divf"
        )
        return self._has_much_to_tape() or any(loops_between(op, self.loop) for op in functions)

    def compared(self) -> set[SSAValue]:
        """The numbers on which the choices of an iteration depend."""
        choices = (op for op in self.ops if isinstance(op, (arith.CmpfOp, *_EXTREMA)))
        own = (op for op in choices if not loops_between(op, self.loop))
        return {value for op in own for value in op.operands if constant_value(value) is None}

    def _has_much_to_tape(self) -> bool:
        return any(isinstance(op, _LIFETIME) or self._is_recurrence(op) for op in self.ops)

    def _is_recurrence(self, op: Operation) -> bool:
        """Whether this is a loop that would need a cell for each of its iterations."""
        if not isinstance(op, scf.ForOp):
            return False
        active = filter(self._lin.is_active, op.results)
        return not all(carries_sum(op, result.index) for result in active)

    def reverses_in_any_order(self) -> bool:
        """Whether no iteration's adjoints depend on another's."""
        lin, facts = self._lin, self._facts
        if any(lin.is_active(v) for v in self._carried_other_than_sums()):
            return False
        if any(isinstance(op, func.CallOp) for op in self.ops):
            return False
        polynomials = Polynomials()
        for write in self.writes:
            if any(map(lin.activity.is_shadowed, facts.memories(write.reference))):
                if len(self.writes) > _MOST_WRITES or not self._owns_its_cell(write, polynomials):
                    return False
        return True

    def _owns_its_cell(self, write: MemoryUse, polynomials: Polynomials) -> bool:
        """Whether no other iteration touches the cell that an op writes."""
        written = _single_cell(write.op)
        if written is None or any(is_inside(part, self.loop) for part in written.buffer):
            return False
        for other in (*self.reads, *self.writes):
            if other.part == "length" or not self._overwrites.may_overlap(write, other):
                continue
            touched = _single_cell(other.op)
            if touched is None or touched.buffer != written.buffer:
                return False
            if not never_meet(self.loop, written, touched, polynomials):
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
                if not self._is_private(facts.memory(op.memref)):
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
