"""The loops of a kernel. Those that walk through adjacent memory in every buffer become one."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, NoneAttr, UnitAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr
from ad_dialect.lanes import TUNED
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.views import is_buffer
from silad.passes.expansions.indexing import read, write
from silad.passes.tensors.rows import Kernel
from silad.passes.tensors.stages import (
    LONGEST_UNROLLED,
    MOST_POINTS_UNROLLED,
    Access,
    Stage,
)
from silad.passes.tensors.subscripts import Index, Subscript, loops_of, row_major

_MOST_OPS_UNROLLED = 120

_Counters = Mapping[int, SSAValue]


class _Loop(NamedTuple):
    """It stands for some neighbouring loops, and counts as the innermost of them would go on to."""

    last: int
    extent: int


def _steps_on(subscript: Subscript, loop: int, extent: int) -> bool:
    """Whether a step of a loop is as long as all the steps of the next, which has this extent."""
    slopes = dict(subscript.terms)
    return slopes.get(loop, 0) == slopes.get(loop + 1, 0) * extent


def _loops(extents: Sequence[int], first: int, subscripts: Sequence[Subscript]) -> list[_Loop]:
    """For the loops from `first` on."""
    loops: list[_Loop] = []
    for loop in range(first, len(extents)):
        extent = extents[loop]
        if loops and all(_steps_on(each, loop - 1, extent) for each in subscripts):
            extent *= loops.pop().extent
        loops.append(_Loop(loop, extent))
    return loops


def _evaluate(emit: Emitter, subscript: Subscript, counters: _Counters) -> SSAValue:
    """A loop that has no counter is part of a later one."""
    terms = [
        emit(counters[loop]) if slope == 1 else emit(counters[loop]) * slope
        for loop, slope in subscript.terms
        if loop in counters
    ]
    if subscript.offset or not terms:
        terms.append(emit(emit.index(subscript.offset)))
    return reduce(Expr.__add__, terms).value


def _is_short(loops: Sequence[_Loop], stage: Stage) -> bool:
    """Whether to unroll them, so that the loop around them is a flat one and gets the lanes."""
    points = prod(loop.extent for loop in loops)
    is_narrow = all(loop.extent <= LONGEST_UNROLLED for loop in loops)
    steps = points * len(stage.op.body.block.ops)
    return is_narrow and points <= MOST_POINTS_UNROLLED and steps <= _MOST_OPS_UNROLLED


def _is_contiguous(buffer: SSAValue) -> bool:
    return isa(buffer.type, MemRefType) and isinstance(buffer.type.layout, NoneAttr)


class KernelLoops:
    """`values` has what stands for those from outside the kernel, where it is another function."""

    def __init__(self, kernel: Kernel, values: dict[SSAValue, SSAValue], fastmath: bool):
        self._kernel, self._values, self._fastmath = kernel, values, fastmath
        self._scratch = kernel.scratch
        self._flat: dict[SSAValue, SSAValue] = {}
        """For a buffer, a view with one axis."""
        self._is_flat = False

    def _index(self, access: Access) -> Index:
        shape, index = shape_of(access.array.type), access.at
        if access.array in self._scratch:
            shape, index = shape[self._kernel.depth :], index[self._kernel.depth :]
        elif not (self._is_flat and _is_contiguous(access.array) and shape):
            return index
        return (row_major(index, shape),)

    def _subscripts(self, stages: Sequence[Stage]) -> list[Subscript]:
        found = [each for stage in stages for x in stage.accesses for each in self._index(x)]
        for stage in stages:
            counters = (op for op in stage.op.body.block.ops if isinstance(op, linalg.IndexOp))
            found += (stage.point[op.dim.value.data] for op in counters)
        return found

    def _plan(self) -> list[list[_Loop]]:
        """The loops over the rows, and then those of each stage."""
        stages, depth = self._kernel.stages, self._kernel.depth
        rows = _loops(stages[0].extents[:depth], 0, self._subscripts(stages))
        return [rows, *(_loops(each.extents, depth, self._subscripts([each])) for each in stages)]

    def emit(self, emit: Emitter) -> None:
        plain = self._plan()
        self._is_flat = True
        rows, *inner = merged = self._plan()
        if merged == plain:
            self._is_flat = False
        buffers = (each.array for stage in self._kernel.stages for each in stage.accesses)
        for buffer in dict.fromkeys(buffers):
            if self._is_flat and _is_contiguous(buffer) and buffer not in self._scratch:
                self._flat[buffer] = self._flattened(emit, buffer)
        self._rows(emit, rows, inner, {})

    def _flattened(self, emit: Emitter, buffer: SSAValue) -> SSAValue:
        source, shape = self._values.get(buffer, buffer), shape_of(buffer.type)
        if len(shape) <= 1:
            return source
        type = MemRefType(element_of(buffer.type), [prod(shape)])
        return emit.value(
            memref.ReinterpretCastOp.from_dynamic(source, [0], [prod(shape)], [1], type)
        )

    def _rows(
        self,
        emit: Emitter,
        rows: Sequence[_Loop],
        inner: Sequence[list[_Loop]],
        counters: _Counters,
    ) -> None:
        if rows:
            loop = emit.loop(
                emit.index(0),
                emit.index(rows[0].extent),
                lambda emit, i, _: self._rows(emit, rows[1:], inner, {**counters, rows[0].last: i}),
            )
            if not any(stage.has_ordered_sum(self._fastmath) for stage in self._kernel.stages):
                # The lanes belong within a row.
                loop.attributes[TUNED] = UnitAttr()
            return
        for buffer in self._scratch:
            size = prod(shape_of(buffer.type)[self._kernel.depth :])
            type = MemRefType(element_of(buffer.type), [size])
            self._flat[buffer] = emit.value(memref.AllocOp((), (), type))
        for stage, loops in zip(self._kernel.stages, inner):
            emit.location = stage.op.location
            self._nest(emit, stage, loops, counters, {})
        for buffer in self._scratch:
            emit.insert(memref.DeallocOp.get(self._flat[buffer]))

    def _cell(
        self, emit: Emitter, access: Access, counters: _Counters
    ) -> tuple[SSAValue, list[SSAValue]]:
        buffer = self._flat.get(access.array) or self._values.get(access.array, access.array)
        return buffer, [_evaluate(emit, each, counters) for each in self._index(access)]

    def _nest(
        self,
        emit: Emitter,
        stage: Stage,
        loops: Sequence[_Loop],
        counters: _Counters,
        held: Mapping[int, SSAValue],
    ) -> list[SSAValue]:
        """
        The element of an output is `held` in a register through the loops that it does not depend
        on. Gives the new values of those that came in so.
        """
        left, olds = {loop.last for loop in loops}, stage.op.body.block.args[len(stage.op.inputs) :]
        cells = {
            number: self._cell(emit, output, counters)
            for number, output in enumerate(stage.outputs)
            if number not in held and left.isdisjoint(loops_of(self._index(output)))
        }
        running = dict(held)
        for number, cell in cells.items():
            if loops or olds[number].uses:
                running[number] = read(emit, *cell)
        if loops:

            def iteration(emit: Emitter, counter: SSAValue, carried: Sequence[SSAValue]):
                inside = {**counters, loops[0].last: counter}
                return self._nest(emit, stage, loops[1:], inside, dict(zip(running, carried)))

            values, trips = list(running.values()), loops[0].extent
            if counters and _is_short(loops, stage):
                for trip in range(trips):
                    values = iteration(emit, emit.index(trip), values)
            else:
                values = emit.loop(emit.index(0), emit.index(trips), iteration, values).results
            results = dict(zip(running, values))
        else:
            given: dict[SSAValue, SSAValue] = {olds[n]: value for n, value in running.items()}
            results = dict(enumerate(self._body(emit, stage, counters, given)))
        for number, (buffer, indices) in cells.items():
            write(emit, results[number], buffer, indices)
        return [results[number] for number in held]

    def _body(
        self, emit: Emitter, stage: Stage, counters: _Counters, olds: Mapping[SSAValue, SSAValue]
    ) -> list[SSAValue]:
        copies, body = {**self._values, **olds}, stage.op.body.block
        for element, access in stage.inputs.items():
            if is_buffer(access.array):
                copies[element] = read(emit, *self._cell(emit, access, counters))
            else:
                copies[element] = self._values.get(access.array, access.array)
        for op in body.ops:
            if isinstance(op, linalg.IndexOp):
                copies[op.result] = _evaluate(emit, stage.point[op.dim.value.data], counters)
            elif op is not body.last_op:
                emit.insert(op.clone(copies))
        return [copies.get(value, value) for value in terminator(body).operands]
