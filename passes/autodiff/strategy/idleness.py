"""Proves that ops of a reverse sweep change nothing if certain adjoints are zero."""

from collections import defaultdict
from collections.abc import Callable, Collection

from xdsl.dialects import arith, func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.tangents import AT_POLE, AddOp, SlopeOp
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.constants import is_positive_zero
from silad.passes.analysis.effect_flags import TRAPS, WRITES, class_flags
from silad.passes.analysis.fills import keeps_private
from silad.passes.analysis.nesting import nested_ops

_ON_TANGENTS = (AddOp, SlopeOp)

Callees = Callable[[str, frozenset[int], bool], "Idleness | None"]
"""What a function does if its arguments at some positions are zero."""


def _is_private(op: Operation) -> bool:
    """Whether this allocates a buffer that has no other name."""
    return isinstance(op, memref.AllocOp) and all(map(keeps_private, op.memref.uses))


def passes_zero_on(op: Operation) -> bool:
    """Whether an op gives a zero tangent if its first operand is one."""
    if isinstance(op, arith.NegfOp):
        # The sign of any other zero matters.
        neighbours = [use.operation for use in op.result.uses]
        return isinstance(op.operand.owner, _ON_TANGENTS) or all(
            isinstance(user, _ON_TANGENTS) for user in neighbours
        )
    # Without its guard, a pole must meet every zero: its NaN is what asks for the guards back.
    return isinstance(op, SlopeOp) and AT_POLE not in op.attributes


class Idleness:
    """
    Follows zeros through a block. It first takes each carried value to stay as it starts, and each
    private buffer to hold zeros, and goes round again without those that turn out not to.
    """

    def __init__(
        self, block: Block, zeros: Collection[SSAValue], callees: Callees, discarded: bool
    ):
        """`discarded`: the zeros are known not to be computed ones, so poles change nothing."""
        self._callees = callees
        self._discarded = discarded
        ops = [*block.ops, *nested_ops(region for op in block.ops for region in op.regions)]
        self.private = {op.results[0] for op in ops if _is_private(op)}
        self._changing: set[SSAValue] = set()
        known = -1
        while known < len(self._changing):
            known = len(self._changing)
            self.busy: set[Operation] = set()
            """The ops of the block that have an effect outside private buffers."""
            self.fills: defaultdict[Operation, set[SSAValue]] = defaultdict(set)
            """The private buffers that each op of the block changes."""
            self._same: dict[SSAValue, SSAValue | None] = dict.fromkeys(zeros)
            self._current: set[Operation] = set()
            """The loads whose cells still hold what they gave."""
            for self._top in list(block.ops)[:-1]:
                self._visit(self._top)
        self.gives_zeros = all(self.value(result) is None for result in yielded(block))

    def value(self, value: SSAValue) -> SSAValue | None:
        """`None` for a zero. Otherwise an earlier value that equals this one, or this one."""
        return self._same.get(value, None if is_positive_zero(value) else value)

    def _visit(self, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            self._loop(op)
        elif isinstance(op, scf.IfOp):
            self._branch(op)
        elif isinstance(op, memref.LoadOp | rt.LoadOp):
            self._current.add(op)
            if op.operands[0] in self.private and op.operands[0] not in self._changing:
                self._same[op.results[0]] = None
        elif isinstance(op, memref.StoreOp | rt.StoreOp):
            self._store(op)
        elif isinstance(op, func.CallOp):
            self._call(op)
        elif isinstance(op, memref.DeallocOp) and op.memref in self.private:
            return
        elif op.regions or class_flags(type(op)) & (WRITES | TRAPS):
            self._has_effect(op)
        else:
            self._compute(op)

    def _has_effect(self, op: Operation) -> None:
        self.busy.add(self._top)
        self._current.clear()
        for inner in nested_ops(op.regions):
            self._changing.update(self.private.intersection(inner.operands))
            self.fills[self._top].update(self.private.intersection(inner.operands))

    def _compute(self, op: Operation) -> None:
        if isinstance(op, AddOp):
            terms = [term for term in map(self.value, op.operands) if term is not None]
            if len(terms) < 2:
                self._same[op.result] = terms[0] if terms else None
        elif passes_zero_on(op) or (self._discarded and isinstance(op, SlopeOp)):
            if self.value(op.operands[0]) is None:
                self._same[op.results[0]] = None
        elif isinstance(op, arith.SelectOp) and self.value(op.lhs) is self.value(op.rhs):
            self._same[op.result] = self.value(op.lhs)

    def _store(self, op: memref.StoreOp | rt.StoreOp) -> None:
        stored, buffer = self.value(op.value), op.operands[1]
        load = None if stored is None else stored.owner
        if isinstance(load, Operation) and load in self._current and load.parent is op.parent:
            if tuple(load.operands) == tuple(op.operands[1:]):
                return
        if buffer not in self.private:
            return self._has_effect(op)
        self._current = {each for each in self._current if each.operands[0] is not buffer}
        self.fills[self._top].add(buffer)
        if stored is not None:
            self._changing.add(buffer)

    def _body(self, block: Block) -> list[SSAValue | None]:
        for op in list(block.ops)[:-1]:
            self._visit(op)
        return [self.value(result) for result in yielded(block)]

    def _loop(self, op: scf.ForOp) -> None:
        carried = op.body.block.args[1:]
        for argument, start, result in zip(carried, op.iter_args, op.results):
            if argument not in self._changing:
                self._same[argument] = self._same[result] = self.value(start)
        for argument, following in zip(carried, self._body(op.body.block)):
            if following is not self.value(argument):
                self._changing.add(argument)

    def _branch(self, op: scf.IfOp) -> None:
        sides = [self._body(region.block) for region in op.regions if region.blocks]
        for result, first, second in zip(op.results, sides[0], sides[-1]):
            if first is second:
                self._same[result] = first

    def _call(self, op: func.CallOp) -> None:
        zeros = frozenset(i for i, x in enumerate(op.operands) if self.value(x) is None)
        callee = self._callees(op.callee.string_value(), zeros, self._discarded) if zeros else None
        if callee is None or callee.busy:
            return self._has_effect(op)
        if callee.gives_zeros:
            self._same.update(dict.fromkeys(op.results))
