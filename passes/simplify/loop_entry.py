"""The place before a loop, to which work is moved."""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.editing import filler, move_before


class LoopEntry:
    """
    What may fault or trap is put under the condition that the loop runs at all. Each piece has its
    own `scf.if`, so that the nest stays as it is and an outer loop can move the piece again.
    """

    def __init__(self, loop: Operation):
        self.loop = loop
        self.body = loop.regions[0].block
        """The block that runs first."""
        self._blocks: set[Block | None] = {region.block for region in loop.regions}
        self._blocks.update(op.parent for op in nested_ops(loop.regions))
        self._runs: SSAValue | None = None
        self._checks: tuple[SSAValue | None, Operation] | None = None
        """The last `scf.if` of checks, while more may join it, and their further condition."""

    def is_invariant(self, value: SSAValue) -> bool:
        return defining_block(value) not in self._blocks

    def has_invariant_inputs(self, op: Operation) -> bool:
        if not all(map(self.is_invariant, op.operands)):
            return False
        inner = nested_ops(op.regions)
        own = {other.parent for other in inner}
        operands = (value for other in inner for value in other.operands)
        return all(self.is_invariant(value) or defining_block(value) in own for value in operands)

    def emitter(self) -> Emitter:
        """For ops that are safe anywhere."""
        anchor = self.loop if self._checks is None else self._checks[1]
        return Emitter.before(anchor)

    def runs(self) -> SSAValue | None:
        """Whether the first block runs, unless it is sure to."""
        if type(self.loop) is scf.ForOp and self._runs is None:
            start, stop = self.loop.operands[:2]
            if not integers.decide("slt", start, stop):
                self._runs = self.emitter().value(arith.CmpiOp(start, stop, "slt"))
        return self._runs

    def speculate(self, op: Operation) -> None:
        op.detach()
        self.emitter().insert(op)

    def add_check(self, op: Operation, condition: SSAValue | None) -> None:
        """Inserts an op with no users, to run if the loop does and `condition` holds."""
        guard = self.runs()
        if self._checks is None or self._checks[0] is not condition:
            self._checks, emit = None, Emitter.before(self.loop)
            if guard is not None and condition is not None:
                guard = emit.value(arith.AndIOp(guard, condition))
            if (guard := guard or condition) is None:
                emit.insert(op)
                return
            emit.branch(guard, lambda _: ())
            assert self.loop.prev_op is not None
            self._checks = condition, self.loop.prev_op
        side = self._checks[1].regions[0].block
        Emitter(side, side.last_op, op.location).insert(op)

    def move_guarded(self, op: Operation) -> None:
        """Moves an op of the first block."""
        guard, self._checks = self.runs(), None
        if guard is None:
            return move_before(op, self.loop)
        uses = [list(result.uses) for result in op.results]
        op.detach()
        for found, result in zip(uses, self.guarded(op, Emitter.before(self.loop))):
            for use in found:
                use.operation.operands[use.index] = result

    def guarded(self, op: Operation, emit: Emitter) -> Sequence[SSAValue]:
        """Inserts an op that runs only if the loop does."""
        if (guard := self.runs()) is None:
            return emit.insert(op).results
        return emit.branch(
            guard,
            lambda inner: inner.insert(op).results,
            lambda inner: [filler(inner, result.type) for result in op.results],
        )
