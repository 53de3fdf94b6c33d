"""Emits the copy of a block that runs all lanes at once. What does not vary is computed once."""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect import tape
from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import STRUCTURED, nested_ops
from silad.passes.analysis.scopes import used_by
from silad.passes.batching.bodies import NotBatchable, is_plain
from silad.passes.batching.generics import batch_arithmetic, batch_generic, is_arithmetic
from silad.passes.batching.lanes import Lanes
from silad.passes.batching.stacking import Loop, item
from silad.passes.batching.tensors import TENSOR_RULES
from silad.passes.batching.variation import deciders

Shortcut = Callable[[linalg.GenericOp, Emitter, Lanes], Sequence[SSAValue] | None]
"""A cheaper way to batch some generics."""


def _is_private(value: SSAValue) -> bool:
    """Whether it is a tape of which all writes and reads are in sight, and none reads a default."""
    return isinstance(value.owner, tape.TapeOp) and all(
        op.zeroed is None
        if isinstance(op, tape.ReserveOp)
        else isinstance(op, tape.ReadOp | tape.FreeTapeOp | tape.OwnOp)
        or (isinstance(op, tape.WriteOp) and op.value is not value)
        for op in (use.operation for use in value.uses)
    )


def _lane_by_lane(op: Operation, emit: Emitter, lanes: Lanes) -> Sequence[SSAValue]:
    """For an op without a rule. It must share no memory, and its results must stack."""
    used = list(dict.fromkeys(used_by(op)))
    if not all(is_plain(value.type) for value in (*used, *op.results)):
        raise NotBatchable
    if any(DYNAMIC_INDEX in shape_of(type) for type in op.result_types):
        raise NotBatchable
    loop = Loop(emit, lanes.count)
    copies = {
        value: item(loop.emit, lanes[value], lanes.axis(value), loop.counter, value.type)
        if lanes.varies(value)
        else lanes[value]
        for value in used
    }
    for result in loop.emit.insert(op.clone(copies)).results:
        loop.stack_item(result, lanes.stack)
    return loop.finish()


class Batcher:
    def __init__(self, lanes: Lanes, shortcut: Shortcut | None = None):
        if not all(_is_private(value) for value, _ in lanes.variation.cells):
            raise NotBatchable
        self._lanes, self._shortcut = lanes, shortcut

    def function(self, block: Block, emit: Emitter, once: Emitter) -> list[SSAValue]:
        """
        `emit` may be in a loop over groups of lanes, and `once` before it. The arguments have their
        copies already. Gives the results, each with the new axis.
        """
        lanes = self._lanes
        early: set[SSAValue] = {value for value in block.args if not lanes.varies(value)}
        *ops, end = block.ops
        later: list[Operation] = []
        for op in ops:
            is_free = all(is_plain(type) for type in op.result_types)
            if is_free and early.issuperset(used_by(op)):
                once.insert(op.clone(lanes.values))
                early.update(op.results)
            else:
                later.append(op)
        self._ops(later, emit)
        return [lanes.in_each(emit, value) for value in end.operands]

    def _is_affected(self, op: Operation) -> bool:
        variation = self._lanes.variation
        for each in (op, *nested_ops(op.regions)):
            if variation.any_of(each.operands) or variation.any_of(each.results):
                return True
            if isinstance(each, tape.WriteOp) and (each.tape, each.value.type) in variation.cells:
                return True
        return False

    def _ops(self, ops: Sequence[Operation], emit: Emitter) -> None:
        """Arithmetic waits until another op needs it, so that much of it shares one loop."""
        lanes = self._lanes
        waiting: dict[Operation, None] = {}
        for op in ops:
            if lanes.variation.any_of(op.results) and is_arithmetic(op):
                waiting[op] = None
                continue
            if waiting and any(value.owner in waiting for value in used_by(op)):
                batch_arithmetic(list(waiting), emit, lanes)
                waiting.clear()
            self._op(op, emit)
        batch_arithmetic(list(waiting), emit, lanes)

    def _op(self, op: Operation, emit: Emitter) -> None:
        lanes = self._lanes
        if not self._is_affected(op):
            emit.insert(op.clone(lanes.values))
            return
        emit.location = op.location
        if (results := self._by_rule(op, emit)) is None:
            results = _lane_by_lane(op, emit, lanes)
        lanes.values.update(zip(op.results, results, strict=True))

    def _by_rule(self, op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
        lanes = self._lanes
        if isinstance(op, linalg.GenericOp):
            return self._generic(op, emit)
        if (rule := TENSOR_RULES.get(type(op))) is not None:
            return rule(op, emit, lanes)
        if type(op) in STRUCTURED:
            return None if lanes.variation.any_of(deciders(op)) else self._control(op, emit)
        if isinstance(op, tape.ReadOp | tape.WriteOp):
            return self._cell(op, emit)
        return None

    def _generic(self, op: linalg.GenericOp, emit: Emitter) -> Sequence[SSAValue] | None:
        lanes = self._lanes
        if op.results and not lanes.varies(op.results[0]):
            # All that varies is an output of which only the extents count.
            copies = {value: lanes[value] for value in dict.fromkeys(used_by(op))}
            for output in filter(lanes.varies, op.outputs):
                copies[output] = lanes.like_one_lane(emit, output)
            return emit.insert(op.clone(copies)).results
        return (self._shortcut and self._shortcut(op, emit, lanes)) or batch_generic(
            op, emit, lanes
        )

    def _cell(self, op: tape.ReadOp | tape.WriteOp, emit: Emitter) -> Sequence[SSAValue]:
        lanes = self._lanes
        if lanes.variation.any_of([op.base, op.offset]):
            raise NotBatchable
        place = lanes[op.tape], lanes[op.base], lanes[op.offset]
        if isinstance(op, tape.ReadOp):
            return emit.insert(tape.ReadOp(*place, lanes.type(op.result.type))).results
        return emit.insert(tape.WriteOp(lanes.in_each(emit, op.value), *place)).results

    def _region(self, region: Region, emit: Emitter, targets: Sequence[SSAValue]) -> Region:
        """The operands of its terminator go to `targets`."""
        lanes = self._lanes
        if (block := region.first_block) is None:
            return Region()
        inner = emit.at_end(Block(arg_types=map(lanes.type_of, block.args)))
        lanes.values.update(zip(block.args, inner.block.args))
        *ops, end = block.ops
        self._ops(ops, inner)
        inner.insert(type(end).create(operands=lanes.as_for(inner, end.operands, targets)))
        return Region(inner.block)

    def _control(self, op: Operation, emit: Emitter) -> Sequence[SSAValue]:
        lanes = self._lanes
        if isinstance(op, scf.ForOp):
            entry = [*deciders(op), *op.results]
            exits = [op.results]
        elif isinstance(op, scf.WhileOp):
            entry = op.before_region.block.args
            exits = [[terminator(op.before_region.block).operands[0], *op.results], entry]
        else:
            entry, exits = op.operands, [op.results] * len(op.regions)
        made = op.create(
            operands=lanes.as_for(emit, op.operands, entry),
            result_types=[*map(lanes.type_of, op.results)],
            properties=dict(op.properties),
            attributes=dict(op.attributes),
            regions=[self._region(r, emit, targets) for r, targets in zip(op.regions, exits)],
        )
        return emit.insert(made).results
