"""
Where the buffer of each tensor dies.

A tensor that is not borrowed has a buffer to itself, which exactly one op on every path either
takes over or frees. Blocks and ops are visited last to first, so a visitor may replace results.
"""

from collections.abc import Callable, Iterable, Mapping, Set

from xdsl.dialects import cf, memref, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect.cfg import forwarded, reverse_post_order, successors
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import set_forwarded, terminator

Visitor = Callable[[Operation, set[SSAValue], Set[SSAValue]], None]
"""Gets an op, the buffers that die at it and that it must dispose of, and those its regions use."""

_RUNS_ONE_REGION_ONCE = (scf.IfOp, scf.IndexSwitchOp, scf.ExecuteRegionOp)


def split_edges(region: Region) -> None:
    """Gives each way out of a choice a block of its own, in which to copy and free."""
    for block in list(region.blocks):
        if len(successors(block)) < 2:
            continue
        choice = terminator(block)
        for index, (target, values) in enumerate(zip(list(choice.successors), forwarded(choice))):
            edge = Emitter(Block(), None, choice.location)
            edge.insert(cf.BranchOp(target, *values))
            region.insert_block_after(edge.block, block)
            choice.successors[index] = edge.block
        set_forwarded(choice, [() for _ in choice.successors])


class Lifetimes:
    def __init__(
        self, owned: Iterable[SSAValue], visit: Visitor, roots: Mapping[SSAValue, SSAValue]
    ):
        """To use a view is to use its entry of `roots`."""
        self.roots = roots
        self.rank = {value: index for index, value in enumerate(owned)}
        self.visit = visit

    def free(self, emit: Emitter, buffers: Iterable[SSAValue]) -> None:
        for buffer in sorted(buffers, key=self.rank.__getitem__):
            emit.insert(memref.DeallocOp.get(buffer))

    def _used_by(self, op: Operation) -> list[SSAValue]:
        buffers = (self.roots.get(value, value) for value in op.operands)
        return [buffer for buffer in buffers if buffer in self.rank]

    def _needed(self, ops: Iterable[Operation]) -> set[SSAValue]:
        """The buffers that these ops use but do not define."""
        used: set[SSAValue] = set()
        defined: set[SSAValue] = set()
        for outer in ops:
            for op in outer.walk():
                used.update(self._used_by(op))
                defined.update(op.results)
                defined.update(v for r in op.regions for block in r.blocks for v in block.args)
        return used - defined

    def _captured(self, op: Operation) -> set[SSAValue]:
        blocks = [block for region in op.regions for block in region.blocks]
        needed = self._needed(inner for block in blocks for inner in block.ops)
        return needed.difference(*(block.args for block in blocks))

    def _live_out(self, blocks: list[Block]) -> dict[Block, set[SSAValue]]:
        live_out: dict[Block, set[SSAValue]] = {block: set() for block in blocks}
        if len(blocks) == 1:
            return live_out
        pending = [(block, value) for block in blocks for value in self._needed(block.ops)]
        while pending:
            block, value = pending.pop()
            owner = value.owner
            if block is (owner if isinstance(owner, Block) else owner.parent):
                continue
            for predecessor in block.predecessors():
                if value not in live_out[predecessor]:
                    live_out[predecessor].add(value)
                    pending.append((predecessor, value))
        return live_out

    def region(self, region: Region, given: Set[SSAValue], lent: Set[SSAValue]) -> None:
        """Of the buffers from outside, the region must dispose of `given` and must keep `lent`."""
        blocks = reverse_post_order(region)
        live_out = self._live_out(blocks)
        for block in reversed(blocks):
            live = live_out[block] | lent
            for op in reversed(list(block.ops)):
                self._op(op, live)
            arriving: set[SSAValue] = {value for value in block.args if value in self.rank}
            arriving.update(*(live_out[before] for before in block.predecessors()))
            if block is blocks[0]:
                arriving |= given
            assert block.first_op is not None
            self.free(Emitter.before(block.first_op), arriving - live)

    def _op(self, op: Operation, live: set[SSAValue]) -> None:
        """Takes what is live after the op to what is live before it."""
        self.free(Emitter.after(op), [v for v in op.results if v in self.rank and v not in live])
        live.difference_update(op.results)
        captured: set[SSAValue] = self._captured(op) if op.regions else set()
        given: set[SSAValue] = captured - live if isinstance(op, _RUNS_ONE_REGION_ONCE) else set()
        for region in op.regions:
            self.region(region, given, captured - given)
        used = captured.union(self._used_by(op))
        self.visit(op, used - live - given, captured)
        live |= used
