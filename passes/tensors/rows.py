"""
Finds the neighbouring generics that can share their outer loops, as those of a softmax do.

One row then goes through all of them while it is in the cache, and what lies between them needs
room for one row only.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from xdsl.dialects import memref
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue

from silad.passes.analysis.views import underlying
from silad.passes.tensors.kinds import is_pure
from silad.passes.tensors.stages import Access, Stage
from silad.passes.tensors.subscripts import identity, loops_of
from silad.passes.tensors.tiling import tiled

_SHORTEST_ROW = 32
"""With shorter rows, the lanes of vectors are better given to the loop over the rows."""
_FEWEST_ROWS = 8
_MOST_STAGES = 16


def _is_by_rows(access: Access, depth: int) -> bool:
    """Whether its first axes are the loops over the rows, and the others are within a row."""
    inner = loops_of(access.at[depth:])
    return access.at[:depth] == identity(depth) and inner.isdisjoint(range(depth))


def _can_share(stages: Sequence[Stage], depth: int) -> bool:
    """Whether each row may go through all the stages before the next one starts."""
    rows = stages[0].extents[:depth]
    if len(rows) < depth or any(stage.extents[:depth] != rows for stage in stages):
        return False
    touching: defaultdict[SSAValue, list[tuple[Stage, Access]]] = defaultdict(list)
    for stage in stages:
        for access in (*stage.accesses, *(Access(buffer, ()) for buffer in stage.gathered)):
            touching[underlying(access.array)].append((stage, access))
    for root in set[SSAValue]().union(*(stage.written for stage in stages)):
        (first, (buffer, _)), *others = touching[root]
        if any(stage is not first for stage, _ in others):
            found = (access for _, access in touching[root])
            if not all(each.array is buffer and _is_by_rows(each, depth) for each in found):
                return False
    return True


def _depth(stages: Sequence[Stage]) -> int | None:
    """How many outer loops the stages had best share, if any."""
    largest = max(stage.size for stage in stages)
    for depth in range(min(len(stage.extents) for stage in stages), 0, -1):
        rows = prod(stages[0].extents[:depth])
        if rows >= _FEWEST_ROWS and largest >= rows * _SHORTEST_ROW and _can_share(stages, depth):
            return depth
    return None


@dataclass(eq=False)
class Kernel:
    """Stages that run in the place of the last one."""

    stages: list[Stage]
    depth: int = 0
    """How many loops they share."""
    frees: list[memref.DeallocOp] = field(default_factory=list[memref.DeallocOp])
    """Those among the stages, which have to wait for the last."""
    later_frees: list[memref.DeallocOp] = field(default_factory=list[memref.DeallocOp])
    """Those of its buffers that follow it."""

    @cached_property
    def scratch(self) -> list[SSAValue]:
        """The buffers that hold nothing before or after, and of which one row is in use at once."""
        if not self.depth:
            return []
        ops = {stage.op for stage in self.stages}
        found: list[SSAValue] = []
        for free in self.frees + self.later_frees:
            buffer, allocation = free.memref, free.memref.owner
            if not isinstance(allocation, memref.AllocOp) or allocation.attributes:
                continue
            if all(use.operation in ops or use.operation is free for use in buffer.uses):
                own = [x for stage in self.stages for x in stage.accesses if x.array is buffer]
                if own and all(_is_by_rows(access, self.depth) for access in own):
                    found.append(buffer)
        return found


class _Scan:
    """
    Goes through a run of ops in which only generics touch memory. The newest stage takes with it
    the earlier ones that it depends on. Those move down, past others that they share nothing with.
    """

    def __init__(self) -> None:
        self.kernels: dict[Kernel, None] = {}
        self._open: list[Kernel] = []
        """Those that could run here just as well."""

    def close(self) -> None:
        self._open.clear()

    def free(self, op: memref.DeallocOp) -> None:
        root = underlying(op.memref)
        users = [k for k in self._open if any(root in stage.read for stage in k.stages)]
        # Of several, one could move past the other and past this op.
        if len(users) == 1:
            users[0].later_frees.append(op)
        else:
            self._open = [kernel for kernel in self._open if kernel not in users]

    def add(self, stage: Stage) -> None:
        read, written = stage.read, stage.written

        def meets(other: Stage) -> bool:
            return not (read.isdisjoint(other.written) and written.isdisjoint(other.read))

        before = [kernel for kernel in self._open if any(map(meets, kernel.stages))]
        self._open = [kernel for kernel in self._open if kernel not in before][-_MOST_STAGES:]
        kernel = Kernel([stage])
        # Those before it share no written buffer, so any of them can join.
        for other in sorted(before, key=lambda k: -max(each.size for each in k.stages)):
            stages = [*other.stages, *kernel.stages]
            if len(stages) <= _MOST_STAGES and (depth := _depth(stages)) is not None:
                kernel = Kernel(stages, depth, other.frees + other.later_frees + kernel.frees)
                del self.kernels[other]
        self.kernels[kernel] = None
        self._open.append(kernel)


def find_kernels(block: Block, generics: Set[Operation], fastmath: bool) -> list[Kernel]:
    """`generics` are those whose buffers were tensors."""
    scan = _Scan()
    for op in block.ops:
        stage = Stage.of(op) if op in generics and isinstance(op, linalg.GenericOp) else None
        if stage is not None:
            scan.add(tiled(stage, fastmath))
        elif isinstance(op, memref.DeallocOp):
            scan.free(op)
        elif not (is_pure(op) or isinstance(op, memref.AllocOp)):
            scan.close()
    return list(scan.kernels)
