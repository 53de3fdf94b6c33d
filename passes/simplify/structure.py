"""
Turns an acyclic part of a control-flow graph into nested `scf.if`, without copying any op.

Each block goes where its immediate dominator is. One with several predecessors follows the code
that leads to it, under a flag if that code may also lead elsewhere.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.cfg import forwarded, successors
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.scopes import defining_block
from silad.passes.editing import bind, erase, filler, move_body
from silad.passes.simplify.branch_patterns import UNREACHABLE

Target = Block | None
"""Where control goes; `None` is out of the function."""
Slot = tuple[Target, int] | SSAValue
"""An argument of a target, or a value that is used beyond the part."""


@dataclass
class RegionExits:
    """How control leaves some structured code."""

    flags: dict[Target, SSAValue | None] = field(default_factory=dict[Target, SSAValue | None])
    """For each possible target, whether it is taken; `None` if it is the only one."""
    values: dict[Slot, SSAValue] = field(default_factory=dict[Slot, SSAValue])

    @staticmethod
    def jump(target: Target, arguments: Sequence[SSAValue]) -> "RegionExits":
        return RegionExits(
            {target: None}, {(target, i): value for i, value in enumerate(arguments)}
        )

    def take(self, target: Block) -> list[SSAValue]:
        """Removes a target, and gives its arguments."""
        del self.flags[target]
        if len(self.flags) == 1:
            self.flags = dict.fromkeys(self.flags)
        return [self.values.pop((target, index)) for index in range(len(target.args))]

    def flag(self, target: Target, emit: Emitter) -> SSAValue:
        return self.flags.get(target) or emit.boolean(target in self.flags)


class Subgraph:
    """Blocks that are entered only at the first, with their dominator tree."""

    def __init__(self, entry: Block, blocks: Collection[Block]):
        self.entry = entry
        self._sources: dict[Block, list[Block]] = {block: [] for block in blocks}
        for block in blocks:
            for target in successors(block):
                if self._is_inside(target):
                    self._sources[target].append(block)
        self.order = [entry]
        """Topological. Blocks on or after a cycle are missing."""
        self.parent: dict[Block, Block] = {}
        self._joins: dict[Block, list[Block]] = {block: [] for block in blocks}
        self._kept: Collection[SSAValue] = ()
        self._sort()
        self.is_acyclic = len(self.order) == len(blocks)

    def _is_inside(self, target: Block) -> bool:
        return target in self._sources and target is not self.entry

    def _is_nested(self, target: Block) -> bool:
        return self._is_inside(target) and len(self._sources[target]) == 1

    def _sort(self) -> None:
        waiting = {block: len(sources) for block, sources in self._sources.items()}
        rank = {self.entry: 0}
        for block in self.order:
            for target in filter(self._is_inside, successors(block)):
                waiting[target] -= 1
                if waiting[target]:
                    continue
                common, *others = sorted(self._sources[target], key=lambda b: -rank[b])
                for other in others:
                    while common is not other:
                        if rank[common] > rank[other]:
                            common = self.parent[common]
                        else:
                            other = self.parent[other]
                self.parent[target] = common
                rank[target] = len(self.order)
                self.order.append(target)
                if others:
                    self._joins[common].append(target)

    def depth(self, heights: Mapping[Block, int], limit: int) -> int:
        """How deep the structured code would nest, or `limit` if it would be too deep or wide."""
        targets: dict[Block, set[Target]] = {}
        depths: dict[Block, int] = {}
        for block in reversed(self.order):
            end, depth = terminator(block), heights.get(block, 0)
            found: set[Target] = set()
            if not end.successors and type(end) is not rt.UnreachableOp:
                found.add(None)
            for target in end.successors:
                if self._is_nested(target):
                    found |= targets.pop(target)
                    depth = max(depth, depths[target] + len(end.successors) - 1)
                else:
                    found.add(target)
            for join in self._joins[block]:
                found.discard(join)
                is_under_a_flag = bool(found)
                depth = max(depth, depths[join] + int(is_under_a_flag))
                found |= targets.pop(join)
            if depth >= limit or len(found) >= limit:
                return limit
            targets[block], depths[block] = found, depth
        return depths[self.entry]

    def emit(
        self, emit: Emitter, arguments: Sequence[SSAValue], kept: Collection[SSAValue]
    ) -> RegionExits:
        """Empties the blocks into `emit`. The `kept` values are among those of the outcome."""
        self._kept = kept
        return self._emit_tree(self.entry, emit, arguments)

    def _emit_tree(self, root: Block, emit: Emitter, arguments: Sequence[SSAValue]) -> RegionExits:
        outcome = RegionExits.jump(root, arguments)
        kept: dict[Slot, SSAValue] = {}
        pending = [root]
        while pending:
            block = pending.pop()
            flag, arguments = outcome.flags[block], outcome.take(block)
            if flag is not None:
                inner = emit.at_end(Block())
                taken = self._emit_tree(block, inner, arguments)
                outcome = _choose(emit, flag, (inner, taken), (emit.at_end(Block()), outcome))
                continue
            if self._kept:
                kept.update((a, v) for a, v in zip(block.args, arguments) if a in self._kept)
                kept.update((v, v) for op in block.ops for v in op.results if v in self._kept)
            bind(block, arguments)
            end = move_body(block, emit)
            emit.location = end.location
            pending += reversed(self._joins[block])
            if len(end.successors) == 1 and self._is_nested(end.successors[0]):
                pending.append(end.successors[0])
            kept.update(outcome.values)
            outcome = self._emit_terminator(end, emit)
            erase(end)
        outcome.values.update(kept)
        return outcome

    def _emit_terminator(self, end: Operation, emit: Emitter) -> RegionExits:
        if type(end) is rt.UnreachableOp:
            last = emit.block.last_op
            if type(last) is not rt.CheckOp or integer(last.condition) != 0:
                emit.insert(rt.CheckOp(emit.boolean(False), UNREACHABLE))
            return RegionExits()
        if len(end.successors) < 2:
            return RegionExits.jump(next(iter(end.successors), None), tuple(end.operands))
        sides: list[tuple[Emitter, RegionExits]] = []
        for target, values in zip(end.successors, forwarded(end)):
            inner = emit.at_end(Block())
            if self._is_nested(target):
                sides.append((inner, self._emit_tree(target, inner, values)))
            else:
                sides.append((inner, RegionExits.jump(target, values)))
        return _choose(emit, end.operands[0], *sides)


def _choose(emit: Emitter, condition: SSAValue, *sides: tuple[Emitter, RegionExits]) -> RegionExits:
    """Emits an `scf.if` of two sides, with a result for whatever depends on the side."""
    (first, a), (second, b) = sides
    merged = RegionExits(dict.fromkeys([*a.flags, *b.flags]))
    flagged = list(merged.flags) if len(merged.flags) > 1 else []
    rows = [[outcome.flag(target, inner) for target in flagged] for inner, outcome in sides]
    slots: list[Slot] = []
    for slot, value in (a.values | b.values).items():
        is_outside = defining_block(value) not in (first.block, second.block)
        if is_outside and a.values.get(slot, value) is value:
            merged.values[slot] = value
            continue
        slots.append(slot)
        for row, (inner, outcome) in zip(rows, sides):
            row.append(outcome.values.get(slot) or filler(inner, value.type))
    for row, (inner, _) in zip(rows, sides):
        inner.insert(scf.YieldOp.create(operands=row))
    types = [value.type for value in rows[0]]
    regions = [Region(first.block), Region(second.block)]
    op = emit.insert(scf.IfOp.create(operands=[condition], result_types=types, regions=regions))
    merged.flags.update(zip(flagged, op.results))
    merged.values.update(zip(slots, op.results[len(flagged) :]))
    return merged
