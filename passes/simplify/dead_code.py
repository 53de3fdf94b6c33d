"""Removes what nothing observable depends on: ops, carried values, whole loops and objects."""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import cf, func, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsTerminator

from ad_dialect import runtime as rt
from ad_dialect.cfg import forwarded
from ad_dialect.traits import allocates
from silad.passes.analysis.channels import channels, set_forwarded
from silad.passes.analysis.effect_flags import TRAPS, WRITES, class_flags
from silad.passes.analysis.effects import only_changed_operand
from silad.passes.analysis.nesting import BRANCHES, STRUCTURED, nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import drop_arguments, drop_results, erase

_OWN_OPERANDS: dict[type[Operation], int] = {
    scf.ForOp: 3,
    scf.WhileOp: 0,
    cf.BranchOp: 0,
    cf.ConditionalBranchOp: 1,
    cf.SwitchOp: 1,
}
"""How many operands an op uses itself; it only hands the others on."""

Node = Operation | SSAValue


class _Liveness:
    def __init__(self, function: func.FuncOp, program: ModuleSummary):
        self.ops = nested_ops(function.regions)
        self.live: set[Node] = {function}
        self._program = program
        self._needs: defaultdict[Node, list[Node]] = defaultdict(list)
        """What a node keeps alive, besides its operands or owner."""
        self._pending: list[Node] = []
        self._yields: set[Operation] = set()
        for op in self.ops:
            self._classify(op)
        self._propagate()

    def _classify(self, op: Operation) -> None:
        kind = type(op)
        if kind in STRUCTURED:
            self._link_channels(op)
        elif op.successors:
            self._link_edges(op)
        elif op.regions or op.next_op is None:
            # Regions that are not understood stay whole, and need their terminators.
            parent = op.parent_op()
            if op.next_op is None and parent is not None and type(parent) not in STRUCTURED:
                if op.has_trait(IsTerminator):
                    self._keep_with(op, parent)
        flags = class_flags(kind)
        if type(op) is func.CallOp:
            summary = self._program.summaries.get(op.callee.string_value())
            if summary is not None:
                flags = summary.flags
        if flags & (WRITES | TRAPS):
            if (object := self._private_target(op)) is None:
                self._pending.append(op)
            else:
                self._needs[object].append(op)

    def _keep_with(self, op: Operation, parent: Operation) -> None:
        if parent in self.live:
            self._pending.append(op)
        else:
            self._needs[parent].append(op)

    @staticmethod
    def _private_target(op: Operation) -> SSAValue | None:
        """The allocation that an op changes, if that only matters when something else uses it."""
        if (target := only_changed_operand(op)) is None:
            return None
        owner = target.owner
        if type(owner) is rt.AllocOp and owner.destructor is not None:
            return None
        return target if allocates(owner) else None

    def _link_channels(self, op: Operation) -> None:
        for channel in channels(op):
            self._yields.update(source for source, _ in channel.sources if source is not op)
            for inputs, outputs in channel.columns():
                for output in outputs:
                    self._needs[output] += (*inputs, *outputs)
        if type(op) is scf.WhileOp and (end := op.before_region.block.last_op) is not None:
            self._needs[op].append(end.operands[0])

    def _link_edges(self, branch: Operation) -> None:
        self._pending.append(branch)
        if type(branch) not in BRANCHES:
            self._pending += (value for target in branch.successors for value in target.args)
        for target, values in zip(branch.successors, forwarded(branch)):
            for argument, value in zip(target.args, values):
                self._needs[argument].append(value)

    def _propagate(self) -> None:
        live, pending, needs = self.live, self._pending, self._needs
        while pending:
            node = pending.pop()
            if node in live:
                continue
            live.add(node)
            if node in needs:
                pending += needs[node]
            if isinstance(node, SSAValue):
                if not isinstance(owner := node.owner, Block):
                    pending.append(owner)
                continue
            count = _OWN_OPERANDS.get(type(node))
            pending += node.operands if count is None else node.operands[:count]
            if (parent := node.parent_op()) is not None:
                pending.append(parent)
        live |= self._yields

    def dead(self, values: Sequence[SSAValue], start: int = 0) -> set[int]:
        return {i for i, value in enumerate(values[start:]) if value not in self.live}


def _narrow_channels(op: Operation, liveness: _Liveness) -> None:
    for channel in channels(op):
        owner, start = channel.targets[0]
        if not (dead := liveness.dead(owner.args if type(owner) is Block else op.results, start)):
            continue
        for source, first in channel.sources:
            source.operands = [v for i, v in enumerate(source.operands) if i - first not in dead]
        for target, first in channel.targets:
            indices = {first + index for index in dead}
            if isinstance(target, Block):
                drop_arguments(target, indices)
            else:
                drop_results(target, indices)


def remove_dead_code(function: func.FuncOp, program: ModuleSummary) -> None:
    liveness = _Liveness(function, program)
    live = liveness.live
    narrowed: dict[Block, set[int]] = {}
    for op in reversed(liveness.ops):
        if op not in live:
            erase(op)
        elif type(op) in STRUCTURED:
            _narrow_channels(op, liveness)
        elif type(op) in BRANCHES:
            dead = [liveness.dead(target.args) for target in op.successors]
            if any(dead):
                narrowed.update(zip(op.successors, dead))
                groups = zip(forwarded(op), dead)
                set_forwarded(op, [[v for i, v in enumerate(g) if i not in d] for g, d in groups])
    for block, indices in narrowed.items():
        drop_arguments(block, indices)
