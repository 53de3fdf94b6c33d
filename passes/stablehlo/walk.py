"""Builds a function's body anew, with each op of StableHLO lowered and any other copied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ad_dialect.cfg import reverse_post_order
from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.base import HloOp
from silad.mlir_dialects.stablehlo.control import ReturnOp
from silad.mlir_dialects.stablehlo.elementwise import ElementwiseOp
from silad.mlir_dialects.stablehlo.indexing import DynamicUpdateSliceOp, ScatterOp
from silad.mlir_dialects.stablehlo.types import shape
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import captured
from silad.passes.routines.library import Library, Site
from silad.passes.stablehlo.arrays import FEW, Array, Deferred, Listed, Splat, scalar, signless
from silad.passes.stablehlo.storage import exported, imported, settled
from silad.passes.stablehlo.table import lowering_of

# The pullback of a generic repeats its body for each source, which bounds what is worth fusing.
_MOST_SOURCES = 3
_MOST_STEPS = 24


class Walk:
    def __init__(self, emit: Emitter, library: Library):
        self.emit = emit
        self._library = library
        self._arrays: dict[SSAValue, Array] = {}
        self._copies: dict[SSAValue, SSAValue] = {}
        """What stands for the values that ops of other dialects define."""
        self._blocks: dict[Block, Block] = {}
        self._sinks: dict[Operation, Operation] = {}
        """For an elementwise op, the one op that all its elements go to, if there is one."""

    @property
    def site(self) -> Site:
        """From which to call a routine."""
        return Site(self._library, self.emit)

    def within(self, emit: Emitter) -> Walk:
        """The same walk, emitting elsewhere."""
        inner = copy(self)
        inner.emit = emit
        return inner

    def array(self, value: SSAValue) -> Array:
        """For a lowering that reads each element about once."""
        return self._arrays[value]

    def computed(self, value: SSAValue) -> Array:
        """For one that reads elements repeatedly: they take no arithmetic."""
        array = self._arrays[value]
        if array.steps:
            array = self._arrays[value] = settled(self.emit, array)
        return array

    def scalar(self, value: SSAValue) -> SSAValue:
        """Of a tensor of one element."""
        array = self._arrays[value]
        assert isinstance(array, Splat)
        return array.scalar

    def run(self, region: Region, arguments: Sequence[Array]) -> list[Array]:
        """Emits the region of an op of StableHLO in line, and gives what it returns."""
        block = region.block
        for argument, array in zip(block.args, arguments, strict=True):
            self._bind(argument, array)
        self._lower_ops(list(block.ops)[:-1])
        return [self._arrays[value] for value in terminator(block).operands]

    def apply(self, region: Region, emit: Emitter, numbers: Sequence[SSAValue]) -> list[SSAValue]:
        """The same for a region on tensors of rank 0."""
        self.within(emit).run(region, [scalar(number) for number in numbers])
        return [self.scalar(value) for value in terminator(region.block).operands]

    def rebuilt(self, region: Region) -> Region:
        """The region of an op of another dialect."""
        blocks = reverse_post_order(region) if region.first_block else []
        self._blocks.update((block, Block(arg_types=block.arg_types)) for block in blocks)
        for block in blocks:
            inner = self.within(self.emit.at_end(self._blocks[block]))
            for old, new in zip(block.args, self._blocks[block].args):
                new.location = old.location
            inner._bind_copies(block.args, self._blocks[block].args)
            inner._lower_ops(list(block.ops))
        return Region([self._blocks[block] for block in blocks])

    def _only_sink(self, value: SSAValue) -> Operation | None:
        sinks = {self._sinks.get(use.operation, use.operation) for use in value.uses}
        return sinks.pop() if len(sinks) == 1 and not _leaves_block(value) else None

    def _lower_ops(self, ops: Sequence[Operation]) -> None:
        for op in reversed(ops):
            if isinstance(op, ElementwiseOp) and (sink := self._only_sink(op.result)):
                self._sinks[op] = sink
        outer = self.emit
        for op in _with_updates_last(ops):
            self.emit = Emitter(outer.block, outer.anchor, op.location)
            if isinstance(op, HloOp) and not isinstance(op, ReturnOp):
                self._lower(op)
            else:
                self._copy(op)
        self.emit = outer

    def _lower(self, op: Operation) -> None:
        lowering = lowering_of(op)
        assert lowering is not None
        if op.results and all(0 in shape(result) for result in op.results):
            arrays = [Listed(shape(result), signless(result.type), ()) for result in op.results]
        else:
            arrays = lowering(op, self)
        for result, array in zip(op.results, arrays, strict=True):
            self._bind(result, array)

    def _can_wait(self, value: SSAValue, array: Array) -> bool:
        """Whether its elements are best computed by the ops that read them."""
        if array.size <= FEW or _leaves_block(value):
            return False
        is_small = len(array.sources) <= _MOST_SOURCES and len(array.steps) <= _MOST_STEPS
        return not array.steps or (is_small and self._only_sink(value) is not None)

    def _bind(self, value: SSAValue, array: Array) -> None:
        if isinstance(array, Deferred) and value.uses and not self._can_wait(value, array):
            array = settled(self.emit, array)
        self._arrays[value] = array

    def _bind_copies(self, values: Sequence[SSAValue], copies: Sequence[SSAValue]) -> None:
        for value, new in zip(values, copies):
            new.name_hint = value.name_hint
            self._copies[value] = new
            if any(isinstance(use.operation, HloOp) for use in value.uses):
                self._arrays[value] = imported(self.emit, new)

    def _whole(self, value: SSAValue) -> SSAValue:
        if value in self._copies:
            return self._copies[value]
        return exported(self.emit, self._arrays[value], value.type)

    def _copy(self, op: Operation) -> None:
        # JAX ends some functions as it does regions.
        kind = func.ReturnOp if isinstance(op, ReturnOp) else type(op)
        new = kind.create(
            operands=[self._whole(value) for value in op.operands],
            result_types=op.result_types,
            properties=dict(op.properties),
            attributes=dict(op.attributes),
            successors=[self._blocks[block] for block in op.successors],
            regions=[self.rebuilt(region) for region in op.regions],
        )
        self._bind_copies(op.results, self.emit.insert(new).results)


def _with_updates_last(ops: Sequence[Operation]) -> Iterator[Operation]:
    """An update waits until it is needed. It can be made in place once the old tensor is read."""
    waiting: dict[Operation, None] = {}
    for op in ops:
        is_update = isinstance(op, DynamicUpdateSliceOp | ScatterOp)
        needed = (*op.operands, *captured(op)) if waiting and op.regions else op.operands
        if not is_update and (
            op.has_trait(IsTerminator) or any(value.owner in waiting for value in needed)
        ):
            yield from waiting
            waiting.clear()
        if is_update:
            waiting[op] = None
        else:
            yield op
    yield from waiting


def _leaves_block(value: SSAValue) -> bool:
    """Whether a region uses it, which may be that of a loop."""
    owner = value.owner
    block = owner if isinstance(owner, Block) else owner.parent
    return any(use.operation.parent is not block for use in value.uses)
