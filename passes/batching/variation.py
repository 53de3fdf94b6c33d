"""Which values of a function differ from one *lane*, which is one of many calls, to the next."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from xdsl.dialects import scf, tensor
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ad_dialect import tape
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.linalg_operands import accesses
from silad.passes.analysis.scopes import captured, used_by
from silad.passes.batching.bands import Ties, joined, through_generic, through_movement


def deciders(op: Operation) -> Sequence[SSAValue]:
    """The values that say which regions of an op run, and how often."""
    match op:
        case scf.ForOp():
            return op.lb, op.ub, op.step
        case scf.WhileOp():
            return terminator(op.before_region.block).operands[:1]
        case scf.IfOp() | scf.IndexSwitchOp():
            return op.operands[:1]
        case _:
            return ()


class Variation:
    """Of a block without calls that matter, given the arguments that vary."""

    def __init__(self, block: Block, arguments: Mapping[SSAValue, Ties]):
        self.ties: dict[SSAValue, Ties] = dict(arguments)
        """Has each value that varies."""

        self.cells: set[tuple[SSAValue, Attribute]] = set()
        """A tape, and a type of which it holds something that varies."""

        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            self._block(block)

    def __contains__(self, value: SSAValue) -> bool:
        return value in self.ties

    def any_of(self, values: Iterable[SSAValue]) -> bool:
        return any(value in self.ties for value in values)

    def _add(self, value: SSAValue, sources: Sequence[Ties]) -> None:
        if not sources:
            return
        known = self.ties.get(value)
        self.ties[value] = reduce(joined, sources if known is None else [known, *sources])
        self._has_changed |= self.ties[value] != known

    def _pass(self, sources: Iterable[SSAValue], targets: Iterable[SSAValue]) -> None:
        for source, target in zip(sources, targets):
            if source in self.ties:
                self._add(target, [self.ties[source]])

    def _block(self, block: Block) -> Sequence[SSAValue]:
        """Gives the operands of its terminator."""
        for op in block.ops:
            self._op(op)
        return terminator(block).operands

    def _op(self, op: Operation) -> None:
        match op:
            case tensor.DimOp() if op.index not in self:
                pass
            case linalg.GenericOp() if op.results:
                self._generic(op)
            case tape.WriteOp() if op.value in self:
                self._has_changed |= (op.tape, op.value.type) not in self.cells
                self.cells.add((op.tape, op.value.type))
            case tape.ReadOp() if (op.tape, op.result.type) in self.cells:
                self._add(op.result, [{}])
            case scf.ForOp() | scf.WhileOp() | scf.IfOp() | scf.IndexSwitchOp():
                self._control(op)
            case _:
                used = used_by(op)
                found = [through_movement(op, self.ties[v], v) for v in used if v in self]
                for result in op.results:
                    self._add(result, found)

    def _generic(self, op: linalg.GenericOp) -> None:
        inputs, outputs = accesses(op)
        olds = op.body.block.args[len(inputs) :]
        read = [
            *inputs,
            *(
                output
                for output, old in zip(outputs, olds)
                if old.uses or not once_each(output.map)
            ),
        ]
        varied = [access for access in read if access.array in self]
        gathered: list[Ties] = [{}] if self.any_of(captured(op)) else []
        for result, output in zip(op.results, outputs):
            found: list[Ties] = [
                through_generic(op, self.ties[each.array], each, output) for each in varied
            ]
            if len(outputs) > 1 and not all(once_each(each.map) for each in outputs):
                # One running value may feed another, far from where its terms were read.
                found = [{} for _ in found]
            if any(each is output for each in varied):
                found.append(self.ties[output.array])
            self._add(result, [*found, *gathered])

    def _control(self, op: scf.ForOp | scf.WhileOp | scf.IfOp | scf.IndexSwitchOp) -> None:
        if isinstance(op, scf.ForOp):
            carried = op.body.block.args[1:]
            self._pass(op.iter_args, carried)
            self._pass(self._block(op.body.block), carried)
            self._pass(carried, op.results)
        elif isinstance(op, scf.WhileOp):
            before, after = op.before_region.block, op.after_region.block
            self._pass(op.arguments, before.args)
            self._pass(self._block(before)[1:], after.args)
            self._pass(self._block(after), before.args)
            self._pass(after.args, op.results)
        else:
            for block in (block for region in op.regions for block in region.blocks):
                self._pass(self._block(block), op.results)
        if self.any_of(deciders(op)):
            for result in op.results:
                self._add(result, [{}])
