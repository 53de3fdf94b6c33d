"""
The slices and reshapes of tensors that need no buffer of their own.

A view reads the buffer of another tensor, its root, which lives for as long as the view is used.
An update is a chain of ops from a slice of a tensor back into the same place, and writes there.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import func, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.linalg_operands import accesses
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import defining_block
from silad.passes.expansions.indexing import mixed
from silad.passes.expansions.tensor import window

RESHAPES = (tensor.CastOp, tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.ReshapeOp)


class Update(NamedTuple):
    start: tensor.ExtractSliceOp
    values: Sequence[SSAValue]
    """The slice, and what each op makes of it."""


def view_type(op: memref.SubviewOp) -> MemRefType:
    """Its offset is left open, so that equal parts of one buffer have one type."""
    whole = op.source
    assert isa(whole.type, MemRefType)
    sizes, steps = op.static_sizes.get_values(), mixed(op.static_strides, op.strides)
    shape, strides = shape_of(op.result.type), list[int | None]()
    spare = len(sizes) - len(shape)
    for size, step, stride in zip(sizes, steps, whole.type.get_strides() or ()):
        if spare and size == 1 and shape[len(strides) : len(strides) + 1] != (1,):
            spare -= 1
        else:
            strides.append(step * stride if isinstance(step, int) and stride is not None else None)
    return MemRefType(whole.type.element_type, shape, StridedLayoutAttr(strides, None))


def _reads_any_layout(user: Operation, operand: int) -> bool:
    if isinstance(user, linalg.GenericOp):
        return operand < len(user.inputs)
    if isinstance(user, tensor.InsertSliceOp):
        return operand == 0
    return isinstance(user, tensor.DimOp | tensor.ExtractOp | tensor.ExtractSliceOp)


def _is_changed_in_step(op: linalg.GenericOp, value: SSAValue) -> bool:
    """Whether the op alone uses an output, and reads each element just before it writes it."""
    inputs, outputs = accesses(op)
    written = [map for array, map in outputs if array is value]
    if len(written) != 1 or any(use.operation is not op for use in value.uses):
        return False
    return all(once_each(map) and map == written[0] for array, map in inputs if array is value)


def _chain_into(end: tensor.InsertSliceOp) -> Update | None:
    values, value = [end.source], end.source
    if not value.has_one_use():
        return None
    while isinstance(op := value.owner, linalg.GenericOp) and op.parent is end.parent:
        value = op.outputs[op.results.index(value)]
        if not _is_changed_in_step(op, value):
            return None
        values.append(value)
    if not isinstance(op, tensor.ExtractSliceOp) or op.parent is not end.parent:
        return None
    # A stride of zero would make one cell of several elements.
    is_spread = all(isinstance(step, int) and step for step in window(end)[2])
    is_same_place = op.source is end.dest and window(op) == window(end)
    return Update(op, values[::-1]) if is_same_place and is_spread else None


class Sharing:
    def __init__(self, function: func.FuncOp, borrowed: set[SSAValue]):
        self.roots: dict[SSAValue, SSAValue] = {}
        """For each view, in the order of the function."""
        self.updates: dict[Operation, Update] = {}
        """By their last op."""
        ops = nested_ops(function.regions)
        self._place = {op: place for place, op in enumerate(ops)}
        self._ends: dict[SSAValue, int] = {}
        self._takers: dict[SSAValue, list[int]] = {}
        chains = (_chain_into(op) for op in ops if isinstance(op, tensor.InsertSliceOp))
        candidates = {chain.start: chain for chain in chains if chain is not None}
        for op in ops:
            if isinstance(op, RESHAPES):
                source = op.operands[0]
                if source in borrowed or source in self.roots or not self._dies_at(source, op):
                    self.roots[op.results[0]] = self.root(source)
            elif isinstance(op, tensor.ExtractSliceOp) and op not in candidates:
                root = self.root(op.source)
                if all(_reads_any_layout(use.operation, use.index) for use in op.result.uses):
                    if root in borrowed or not self._is_taken_during(root, op):
                        self.roots[op.result] = root
        if candidates:
            self._find_updates(ops, candidates)

    def root(self, value: SSAValue) -> SSAValue:
        return self.roots.get(value, value)

    def _dies_at(self, value: SSAValue, op: Operation) -> bool:
        later = (use for use in value.uses if self._place[use.operation] > self._place[op])
        return defining_block(value) is op.parent and not any(later)

    def _last_use(self, view: SSAValue) -> int:
        """That of a slice of it counts too."""
        if view not in self._ends:
            self._ends[view] = 0
            for user in (use.operation for use in view.uses):
                is_slice = isinstance(user, tensor.ExtractSliceOp)
                inner = self._last_use(user.results[0]) if is_slice else 0
                self._ends[view] = max(self._ends[view], self._place[user], inner)
        return self._ends[view]

    def _is_taken_during(self, root: SSAValue, op: tensor.ExtractSliceOp) -> bool:
        """Whether a view would have some op copy all of the root, and not take its buffer."""
        if root not in self._takers:
            takers = (use for use in root.uses if not _reads_any_layout(use.operation, use.index))
            self._takers[root] = sorted(self._place[use.operation] for use in takers)
        places = self._takers[root]
        first = bisect_right(places, self._place[op])
        return first < len(places) and places[first] <= self._last_use(op.result)

    def _find_updates(
        self, ops: Sequence[Operation], candidates: dict[tensor.ExtractSliceOp, Update]
    ) -> None:
        """Nothing may look at the tensor while a part of it is half written."""
        touches: defaultdict[SSAValue, list[int]] = defaultdict(list)
        for place, op in enumerate(ops):
            for value in () if isinstance(op, tensor.DimOp) else op.operands:
                touches[self.root(value)].append(place)
        for start, update in candidates.items():
            (use,) = update.values[-1].uses
            places = touches[self.root(start.source)]
            if places[bisect_right(places, self._place[start])] == self._place[use.operation]:
                self.updates[use.operation] = update


def is_static(value: SSAValue) -> bool:
    return DYNAMIC_INDEX not in shape_of(value.type)
