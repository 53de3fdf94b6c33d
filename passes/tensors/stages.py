"""A `linalg.generic` on buffers whose loops are known to stay within them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr

from silad.mlir_dialects.facts.indexing_maps import plain_loops
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.linalg_operands import accesses
from silad.passes.analysis.reductions import follow
from silad.passes.analysis.views import is_buffer, underlying
from silad.passes.expansions.generic import bound_sources
from silad.passes.expansions.loops import loop_order
from silad.passes.tensors.kinds import is_pure
from silad.passes.tensors.subscripts import Index, Subscript, loops_of, renumbering

LONGEST_UNROLLED = 3
MOST_POINTS_UNROLLED = 9


def _order(op: linalg.GenericOp, counts: Mapping[int, int]) -> list[int]:
    """The loops of a small window go innermost, if no sum changes its order for that."""
    _, outputs = accesses(op)
    order = [loop for loop in loop_order(op) if counts[loop] != 1]
    revisiting = [loop for loop in order if any(loop not in plain_loops(map) for _, map in outputs)]
    window: list[int] = []
    while revisiting and counts[revisiting[-1]] <= LONGEST_UNROLLED:
        window.insert(0, revisiting.pop())
    if prod(counts[loop] for loop in window) > MOST_POINTS_UNROLLED:
        return order
    return [loop for loop in order if loop not in window] + window


class Access(NamedTuple):
    array: SSAValue
    """A buffer, or a number."""
    at: Index


@dataclass(eq=False)
class Stage:
    """Its loops are numbered in the order in which they run."""

    op: linalg.GenericOp
    extents: tuple[int, ...]
    point: Index
    """The counter of each of the op's own loops."""
    inputs: dict[SSAValue, Access]
    """By the argument of the body. Those that it does not use are left out."""
    outputs: list[Access]
    gathered: list[SSAValue]
    """The buffers that the body loads from by itself."""

    @staticmethod
    def of(op: linalg.GenericOp) -> Stage | None:
        body = op.body.block
        loads = [inner for inner in body.ops if isinstance(inner, memref.LoadOp)]
        own = (linalg.IndexOp, linalg.YieldOp, memref.LoadOp)
        if not all(isinstance(inner, own) or is_pure(inner) for inner in body.ops):
            return None
        inputs, outputs = accesses(op)
        shapes = [shape_of(array.type) if is_buffer(array) else () for array in op.operands]
        sources = bound_sources([*inputs, *outputs])
        if any(DYNAMIC_INDEX in shape or 0 in shape for shape in shapes):
            return None
        counts = {loop: shape_of(array.type)[axis] for loop, (array, axis) in sources.items()}
        order = _order(op, counts)
        point, extents = renumbering(order, len(counts)), tuple(counts[loop] for loop in order)
        found: list[Access] = []
        for (array, map), shape in zip((*inputs, *outputs), shapes):
            index: list[Subscript] = []
            for expr, size in zip(map.results, shape):
                subscript = Subscript.of(expr, point)
                if subscript is None or not subscript.plainly_fits(size, extents):
                    return None
                if isinstance(expr, AffineDimExpr) and counts[expr.position] != size:
                    return None
                index.append(subscript)
            found.append(Access(array, tuple(index)))
        pairs = zip(body.args, found[: len(inputs)])
        used: dict[SSAValue, Access] = {element: each for element, each in pairs if element.uses}
        return Stage(op, extents, point, used, found[len(inputs) :], [x.memref for x in loads])

    @property
    def size(self) -> int:
        return prod(self.extents)

    def has_ordered_sum(self, fastmath: bool) -> bool:
        """Whether its innermost loop is long, and has to add its terms one after the other."""
        if not self.extents or self.extents[-1] <= LONGEST_UNROLLED:
            return False
        olds, last = self.op.body.block.args[len(self.op.inputs) :], len(self.extents) - 1
        held = (old for output, old in zip(self.outputs, olds) if last not in loops_of(output.at))
        return any(chain and not chain.may_reorder(fastmath) for chain in map(follow, held))

    @cached_property
    def accesses(self) -> list[Access]:
        """To buffers."""
        return [each for each in (*self.inputs.values(), *self.outputs) if is_buffer(each.array)]

    @cached_property
    def read(self) -> set[SSAValue]:
        """All that it touches. Buffers that were tensors overlap only as views of one."""
        return set(map(underlying, (*(each.array for each in self.accesses), *self.gathered)))

    @cached_property
    def written(self) -> set[SSAValue]:
        return {underlying(each.array) for each in self.outputs}
