"""The `ad-raise-loops` pass."""

from collections.abc import Collection
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region, SSAValue, Use
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.cfg import Dominance, edges_into, sort_blocks, successors
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import has_branches
from silad.passes.analysis.scopes import defining_block
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.simplify.branches import tidy_branches
from silad.passes.simplify.counted_loops import count_loops
from silad.passes.simplify.fold import fold
from silad.passes.simplify.structure import RegionExits, Subgraph

_TERMINATORS = (cf.BranchOp, cf.ConditionalBranchOp, func.ReturnOp, rt.UnreachableOp)
_DEEPEST = 32
"""Every later pass recurses over regions, so deeper code keeps its branches."""


def _uses_beyond(blocks: Collection[Block], region: Region) -> dict[SSAValue, list[Use]]:
    found: dict[SSAValue, list[Use]] = {}
    for block in blocks:
        for value in (*block.args, *(result for op in block.ops for result in op.results)):
            for use in value.uses:
                user = use.operation.parent
                if user is not None and region.find_ancestor_block_in_region(user) not in blocks:
                    found.setdefault(value, []).append(use)
    return found


class _Raising:
    """Replaces each natural loop, innermost first, by an `scf.while` in its header."""

    def __init__(self, region: Region):
        self._region = region
        self._dominance = Dominance(region)
        self._stands_for: dict[Block, Block] = {}
        """For each block made here, the header whose place it has in the dominator tree."""
        self._heights: dict[Block, int] = {}
        self._doomed: set[Block] = set()
        """Blocks with one predecessor that lead only to a trap; they are no way out of a loop."""
        self.changed = False
        for block in reversed(self._dominance.order):
            if block.has_one_use() and type(block.last_op) is not func.ReturnOp:
                if self._doomed.issuperset(successors(block)):
                    self._doomed.add(block)
        for block in reversed(self._dominance.order):
            if block.parent is region and (body := self._loop_headed_by(block)):
                self._raise_loop(block, body)
        self._raise_rest()

    def _loop_headed_by(self, header: Block) -> dict[Block, None]:
        """Its blocks, in the order found. Empty if nothing branches back to the header."""
        pending = [
            source
            for source in header.predecessors()
            if self._dominance.dominates(header, self._stands_for.get(source, source))
        ]
        if not pending:
            return {}
        body = {header: None}
        while pending:
            if (block := pending.pop()) not in body:
                body[block] = None
                pending += block.predecessors()
        pending = list(body)
        while pending:
            doomed = [b for b in successors(pending.pop()) if b in self._doomed and b not in body]
            body.update(dict.fromkeys(doomed))
            pending += doomed
        return body

    def _new_block(self, header: Block, block: Block) -> Block:
        self._stands_for[block] = header
        self._region.insert_block_after(block, header)
        return block

    def _raise_loop(self, header: Block, body: dict[Block, None]) -> None:
        whole = Subgraph(header, body)
        if not whole.is_acyclic or (depth := whole.depth(self._heights, _DEEPEST)) >= _DEEPEST:
            return
        outer = Emitter(header, None, terminator(header).location)
        latch = self._new_block(header, Block(arg_types=header.arg_types))
        for branch, index in list(edges_into(header)):
            if branch.parent in body:
                branch.successors[index] = latch
        outer.at_end(latch).insert(cf.BranchOp(header, *latch.args))
        body[latch] = None
        head, tail = _split_at_last_exit(Subgraph(header, body), latch)
        uses = _uses_beyond(dict.fromkeys(head.order), self._region)
        in_tail = set(tail.order)

        before = outer.at_end(Block(arg_types=header.arg_types))
        outcome = head.emit(before, before.block.args, uses)
        goes_on = outcome.flag(tail.entry, before)
        handed = (*outcome.values.values(), *outcome.flags.values())
        carried = [v for v in dict.fromkeys(handed) if v and defining_block(v) is before.block]
        before.insert(scf.ConditionOp.create(operands=[goes_on, *carried]))
        types = [value.type for value in carried]
        after = outer.at_end(Block(arg_types=types))
        regions = [Region(before.block), Region(after.block)]
        loop = scf.WhileOp.create(operands=header.args, result_types=types, regions=regions)
        inside = dict[SSAValue, SSAValue](zip(carried, after.block.args))
        beyond = dict[SSAValue, SSAValue](zip(carried, loop.results))
        for original, found in uses.items():
            value = outcome.values[original]
            for use in found:
                assert use.operation.parent is not None
                user = self._region.find_ancestor_block_in_region(use.operation.parent)
                names = inside if user in in_tail else beyond
                use.operation.operands[use.index] = names.get(value, value)
        arguments = [inside.get(value, value) for value in outcome.take(tail.entry)]
        after.insert(scf.YieldOp.create(operands=tail.emit(after, arguments, ()).take(header)))

        outer.insert(loop)
        flags = {target: flag and beyond[flag] for target, flag in outcome.flags.items()}
        values = {slot: beyond.get(value, value) for slot, value in outcome.values.items()}
        self._dispatch(outer, RegionExits(flags, values))
        for block in body:
            if block is not header:
                self._region.detach_block(block)
        self._heights[header] = depth + 1
        self.changed = True

    def _dispatch(self, emit: Emitter, outcome: RegionExits) -> None:
        """Branches to whichever exit a loop took."""
        header = emit.block
        if not outcome.flags:
            emit.insert(rt.UnreachableOp())
        for target in list(outcome.flags):
            assert target is not None
            flag, arguments = outcome.flags[target], outcome.take(target)
            if flag is None:
                emit.insert(cf.BranchOp(target, *arguments))
            else:
                rest = self._new_block(header, Block())
                emit.insert(cf.ConditionalBranchOp(flag, target, arguments, rest, ()))
                emit = emit.at_end(rest)

    def _raise_rest(self) -> None:
        blocks = sort_blocks(self._region)
        entry = blocks[0]
        part = Subgraph(entry, blocks)
        if not part.is_acyclic or part.depth(self._heights, _DEEPEST) >= _DEEPEST:
            return
        emit = Emitter(Block(arg_types=entry.arg_types), None, terminator(entry).location)
        outcome = part.emit(emit, emit.block.args, ())
        results = [outcome.values[None, index] for index in range(len(outcome.values))]
        emit.insert(func.ReturnOp(*results) if outcome.flags else rt.UnreachableOp())
        for block in blocks:
            self._region.detach_block(block)
        self._region.add_block(emit.block)
        self.changed = True


def _split_at_last_exit(loop: Subgraph, latch: Block) -> tuple[Subgraph, Subgraph]:
    """The blocks up to a loop's last exit, and those that every further iteration runs through."""
    body = set(loop.order)
    leaving: set[Block] = set()
    for block in reversed(loop.order[1:]):
        if block in leaving or not body.issuperset(successors(block)):
            leaving.update((block, loop.parent[block]))
    first = latch
    while (parent := loop.parent[first]) is not loop.entry and parent not in leaving:
        first = parent
    tail = {first: None}
    for block in loop.order[1:]:
        if loop.parent[block] in tail:
            tail[block] = None
    return Subgraph(loop.entry, [b for b in loop.order if b not in tail]), Subgraph(first, tail)


def raise_branches(function: func.FuncOp) -> bool:
    """Turns branches into `scf.if` and `scf.while`, and tells whether there were any to turn."""
    tidy_branches(body := function.body)
    if not has_branches(body) or any(type(b.last_op) not in _TERMINATORS for b in body.blocks):
        return False
    changed = _Raising(body).changed
    tidy_branches(body)
    return changed


def raise_loops(function: func.FuncOp, program: ModuleSummary) -> None:
    if raise_branches(function):
        fold(function, program)
    if count_loops(function, program):
        fold(function, program)


@dataclass(frozen=True)
class RaiseLoopsPass(ModulePass):
    """
    Turns reducible control flow into `scf.if` and `scf.while`, and loops with a counter into
    `scf.for`. Irreducible or very deeply nested parts keep their branches.
    """

    name = "ad-raise-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(raise_loops)
