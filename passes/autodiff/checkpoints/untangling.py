"""
Any cycle of blocks as one `scf.while`, whose iterations each run the block that a number names.
Whatever lives from one block to another is part of the loop's state.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import cf, scf
from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Block, Operation, Region, SSAValue, Use

from ad_dialect import cfg
from ad_dialect import runtime as rt
from ad_dialect.cfg import forwarded
from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.analysis.channels import terminator
from silad.passes.autodiff.checkpoints.outlining import repeat
from silad.passes.autodiff.rules.scf.graphs import split_edges_with_tensors
from silad.passes.editing import erase, filler, move_body, redirect


class _Cycle:
    def __init__(self, blocks: Sequence[Block], region: Region):
        self._blocks, self._region = blocks, region
        targets = (target for block in blocks for target in cfg.successors(block))
        self._numbers = {block: n for n, block in enumerate(dict.fromkeys([*blocks, *targets]))}
        """Of the blocks, and then of those that they lead out to."""
        self._live = {block: set[SSAValue](block.args) for block in self._numbers}
        self._uses: dict[Block, list[tuple[Use, SSAValue]]] = {block: [] for block in region.blocks}
        """In each block, the uses of what is no longer defined there once the cycle is gone."""
        slots: dict[SSAValue, None] = {a: None for block in self._numbers for a in block.args}
        for block in blocks:
            for value in (*block.args, *(result for op in block.ops for result in op.results)):
                if self._note_uses(value, block):
                    slots[value] = None
        self._slots = list(slots)

    def _note_uses(self, value: SSAValue, home: Block) -> bool:
        """Tells whether another block uses the value."""
        pending: list[Block] = []
        for use in value.uses:
            assert use.operation.parent is not None
            user = self._region.find_ancestor_block_in_region(use.operation.parent)
            assert user is not None
            if user is not home or value.owner is home:
                self._uses[user].append((use, value))
                pending.append(user)
        reached = {home}
        while pending:
            if (block := pending.pop()) not in reached:
                reached.add(block)
                self._live.get(block, set()).add(value)
                pending += block.predecessors()
        return len(reached) > 1

    def _state(
        self, emit: Emitter, target: Block, values: Mapping[SSAValue, SSAValue]
    ) -> list[SSAValue]:
        """On the way to a block. A reference that is dead there is not passed on."""
        live = self._live[target]
        state = (values[slot] if slot in live else filler(emit, slot.type) for slot in self._slots)
        return [emit.index(self._numbers[target]), *state]

    def _branch(
        self, emit: Emitter, end: Operation, values: Mapping[SSAValue, SSAValue]
    ) -> Sequence[SSAValue]:
        def take(emit: Emitter, index: int) -> Sequence[SSAValue]:
            target = end.successors[index]
            passed = dict[SSAValue, SSAValue](zip(target.args, forwarded(end)[index]))
            return self._state(emit, target, {**values, **passed})

        def choose(emit: Emitter, cases: Sequence[int], index: int) -> Sequence[SSAValue]:
            if index > len(cases):
                return take(emit, 0)
            is_taken = emit(end.operands[0]).eq(cases[index - 1])
            return emit.branch(
                is_taken, lambda e: take(e, index), lambda e: choose(e, cases, index + 1)
            )

        if isinstance(end, cf.ConditionalBranchOp):
            return emit.branch(end.cond, lambda e: take(e, 0), lambda e: take(e, 1))
        cases = end.case_values if isinstance(end, cf.SwitchOp) else None
        return choose(emit, () if cases is None else [int(n) for n in cases.get_values()], 1)

    def _rename(self, block: Block, values: Mapping[SSAValue, SSAValue]) -> None:
        for use, value in self._uses[block]:
            use.operation.operands[use.index] = values[value]

    def _case(self, emit: Emitter, block: Block, state: Sequence[SSAValue]) -> Region:
        values = dict(zip(self._slots, state))
        self._rename(block, values)
        values.update((result, result) for op in block.ops for result in op.results)
        end = move_body(block, emit)
        emit.insert(scf.YieldOp(*self._branch(emit, end, values)))
        erase(end)
        return Region(emit.block)

    def _enter(self, header: Block) -> None:
        for block in self._blocks:
            for branch, index in list(cfg.edges_into(block)):
                if branch.parent not in self._blocks:
                    values = dict[SSAValue, SSAValue](zip(block.args, forwarded(branch)[index]))
                    state = self._state(Emitter.before(branch), block, values)
                    redirect(branch, index, header, state)

    def _leave(self, emit: Emitter, number: SSAValue, values: Mapping[SSAValue, SSAValue]) -> None:
        for block in self._uses:
            if block not in self._blocks:
                self._rename(block, values)
        *others, last = list(self._numbers)[len(self._blocks) :] or [None]
        for target in others:
            assert target is not None
            self._region.insert_block_after(rest := Block(), emit.block)
            is_taken = emit(number).eq(self._numbers[target]).value
            arguments = [values[argument] for argument in target.args]
            emit.insert(cf.ConditionalBranchOp(is_taken, target, arguments, rest, ()))
            emit = emit.at_end(rest)
        if last is None:
            emit.insert(rt.UnreachableOp())
        else:
            emit.insert(cf.BranchOp(last, *(values[argument] for argument in last.args)))

    def run(self) -> None:
        header = Block(arg_types=[INDEX, *(slot.type for slot in self._slots)])
        emit = Emitter(header, None, terminator(self._blocks[0]).location)
        self._region.insert_block_before(header, self._blocks[0])
        self._enter(header)

        def iterate(emit: Emitter, state: Sequence[SSAValue]) -> tuple[Sequence[SSAValue], Expr]:
            first, *others = (self._case(emit.at_end(Block()), b, state[1:]) for b in self._blocks)
            numbers = DenseArrayBase.from_list(i64, range(1, len(self._blocks)))
            step = emit.insert(
                scf.IndexSwitchOp(state[0], numbers, first, others, header.arg_types)
            )
            return step.results, emit(step.results[0]) < len(self._blocks)

        number, *results = repeat(emit, header.args, iterate)
        self._leave(emit, number, dict(zip(self._slots, results)))
        for block in self._blocks:
            self._region.detach_block(block)


def untangle(blocks: Sequence[Block]) -> None:
    """`blocks` are a strongly connected component, which the entry of its region is not in."""
    assert (region := blocks[0].parent) is not None
    _Cycle(blocks, region).run()
    split_edges_with_tensors(region)
