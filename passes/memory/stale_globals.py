"""
MLIR keeps a mutable global from one call to the next, and the runtime does not. So a function may
read only the cells of one that it has certainly written earlier in the same call.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from xdsl.dialects import affine, func, memref, scf
from xdsl.dialects.builtin import AffineMapAttr, ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue, Use
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineSymExpr

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import constant_value
from ad_dialect.traits import Inspects, Stores, Writes, does, does_only
from silad.passes.analysis.buffer_flow import BufferFlow, only_passes_on
from silad.passes.analysis.fills import replaces_all_of
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.views import is_buffer, underlying

_Number = int | SSAValue | None
"""A constant, a value that is only known to equal itself, or anything."""


class _Range(NamedTuple):
    start: _Number
    stop: _Number


_Axis = _Number | _Range


class _Cells(NamedTuple):
    name: str
    axes: tuple[_Axis, ...]


_Written = frozenset[_Cells]


def _as_slice(axis: _Axis) -> slice | None:
    match axis:
        case int() if axis >= 0:
            return slice(axis, axis + 1)
        case _Range(int(start), int(stop)) if 0 <= start <= stop:
            return slice(start, stop)
        case _:
            return None


def _is_at_most(low: _Number, high: _Number) -> bool:
    if isinstance(low, int) and isinstance(high, int):
        return low <= high
    return low is high and low is not None


class _Walk:
    """Goes through a function and its callees in order, with the cells that are written so far."""

    def __init__(self, flow: BufferFlow, shapes: dict[str, tuple[int, ...]]):
        self._shapes = shapes
        self._callees = dict(flow.calls)
        self.may_be = defaultdict[SSAValue, list[str]](list)
        """The globals that a buffer may be, or be a view of."""
        self.relevant: set[Operation] = set()
        """The ops that use such a buffer, or hold or call one that does."""
        self._arguments: dict[SSAValue, SSAValue] = {}
        self._ranges: dict[SSAValue, _Range] = {}
        self._running: list[func.FuncOp] = []

    def function(self, function: func.FuncOp, written: _Written) -> _Written:
        self._running.append(function)
        written = self._region(function.body, written)
        self._running.pop()
        return written

    def _region(self, region: Region, written: _Written) -> _Written:
        """Only the first block is sure to run."""
        for block in region.blocks:
            after = self._block(block, written)
            if block is region.first_block:
                written = after
        return written

    def _block(self, block: Block, written: _Written) -> _Written:
        for op in block.ops:
            if op in self.relevant:
                written = self._op(op, written)
        return written

    def _op(self, op: Operation, written: _Written) -> _Written:
        if (callee := self._callees.get(op)) and callee not in self._running:
            passed = [self._resolved(operand) for operand in op.operands]
            self._arguments.update(zip(callee.args, passed))
            after = self.function(callee, written)
            return written | {c for c in after if not self._varies_in(c, callee)}
        if isinstance(op, scf.ForOp | affine.ForOp):
            return self._loop(op, written)
        added = self._accesses(op, written)
        outcomes = [self._region(region, written) for region in op.regions]
        if isinstance(op, scf.IfOp | affine.IfOp):
            written = outcomes[0] & outcomes[1]
        return written | added

    def _loop(self, loop: scf.ForOp | affine.ForOp, written: _Written) -> _Written:
        if isinstance(loop, scf.ForOp):
            span, step = _Range(*map(self._number, (loop.lb, loop.ub))), self._number(loop.step)
        else:
            start = self._bound(loop.lowerBoundMap, loop.lowerBoundOperands)
            stop = self._bound(loop.upperBoundMap, loop.upperBoundOperands)
            span = _Range(start, stop)
            step = loop.step.value.data
        counter = loop.body.block.args[0]
        self._ranges[counter] = span
        runs = isinstance(span.start, int) and _is_at_most(span.start + 1, span.stop)
        for name, axes in self._block(loop.body.block, written) - written:
            uses = sum(axis is counter for axis in axes)
            cells = _Cells(name, tuple(span if axis is counter else axis for axis in axes))
            # The counter sweeps one axis without gaps, or every iteration writes the same cells.
            is_sure = (uses == 1 and step == 1) or (uses == 0 and runs)
            if is_sure and not self._varies_in(cells, loop):
                written |= {cells}
        return written

    def _varies_in(self, cells: _Cells, op: Operation) -> bool:
        """Whether the place of some cells depends on a value that is defined inside `op`."""
        numbers: list[_Number] = []
        for axis in cells.axes:
            numbers += axis if isinstance(axis, _Range) else [axis]
        return any(isinstance(x, SSAValue) and op.is_ancestor(x.owner) for x in numbers)

    def _accesses(self, op: Operation, written: _Written) -> set[_Cells]:
        """Checks what an op reads, and gives what it writes."""
        added: set[_Cells] = set()
        leaves = isinstance(op, func.ReturnOp) and len(self._running) == 1
        for index, operand in enumerate(op.operands):
            if not is_buffer(operand) or does_only(op, index, Inspects):
                continue
            if only_passes_on(Use(op, index)) and not leaves:
                continue
            is_whole = isinstance(self._resolved(operand).owner, memref.GetGlobalOp)
            cell = self._axes(op) if is_whole and not does(op, index, Stores) else None
            replaces_all = replaces_all_of(op, operand)
            for name in self._globals_behind(operand):
                cells = _Cells(name, self._all_of(name) if cell is None else cell)
                if not replaces_all and not does_only(op, index, Writes):
                    self._require(op, cells, written)
                elif is_whole and (replaces_all or cell is not None):
                    added.add(cells)
        return added

    def _all_of(self, name: str) -> tuple[_Axis, ...]:
        return tuple(_Range(0, extent) for extent in self._shapes[name])

    def _axes(self, op: Operation) -> tuple[_Axis, ...] | None:
        match op:
            case memref.LoadOp() | memref.StoreOp():
                return tuple(map(self._number, op.indices))
            case affine.LoadOp() | affine.StoreOp():
                return tuple(self._applied(op.map, op.indices))
            case _:
                return None

    def _require(self, op: Operation, read: _Cells, written: _Written) -> None:
        """Refuses a read unless one write covers it, or several with constant bounds do."""
        shape = self._shapes[read.name]
        widened = [self._ranges.get(x, x) if isinstance(x, SSAValue) else x for x in read.axes]
        candidates = [cells.axes for cells in written if cells.name == read.name]
        for axes in candidates:
            if all(map(self._covers, axes, read.axes, shape)):
                return
        is_written = np.zeros(shape, bool)
        for axes in candidates:
            slices = tuple(filter(None, map(_as_slice, axes)))
            if len(slices) == len(shape):
                is_written[slices] = True
        if not np.all(is_written[tuple(_as_slice(x) or slice(None) for x in widened)]):
            raise compile_error(
                op,
                f"the global '{read.name}' may be read before this call writes it, but it can "
                "change and no call keeps its value; pass it as an argument, or fill it first",
            )

    def _covers(self, written: _Axis, read: _Axis, extent: int) -> bool:
        if written == _Range(0, extent) or (read is not None and written == read):
            return True
        span = self._ranges.get(read) if isinstance(read, SSAValue) else None
        if not isinstance(written, _Range) or span is None:
            return False
        return _is_at_most(written.start, span.start) and _is_at_most(span.stop, written.stop)

    def _resolved(self, value: SSAValue) -> SSAValue:
        """Through casts, and from a parameter to its argument."""
        while isinstance(value.owner, memref.CastOp):
            value = value.owner.source
        return self._arguments.get(value, value)

    def _globals_behind(self, buffer: SSAValue) -> list[str]:
        while (root := self._resolved(underlying(buffer))) is not buffer:
            buffer = root
        return self.may_be[buffer]

    def _number(self, value: SSAValue) -> _Number:
        value = self._resolved(value)
        if isinstance(dim := value.owner, memref.DimOp):
            source, axis = self._resolved(dim.source).owner, constant_value(dim.index)
            if isinstance(source, memref.GetGlobalOp) and isinstance(axis, int):
                shape = self._shapes.get(source.name_.string_value(), ())
                return shape[axis] if 0 <= axis < len(shape) else None
        known = constant_value(value)
        return known if isinstance(known, int) else value

    def _bound(self, map: AffineMapAttr, operands: Sequence[SSAValue]) -> _Number:
        """That of an `affine.for`, unless it is the least or the greatest of several."""
        bounds = self._applied(map, operands)
        return bounds[0] if len(bounds) == 1 else None

    def _applied(self, map: AffineMapAttr, operands: Sequence[SSAValue]) -> list[_Number]:
        def number(expression: AffineExpr) -> _Number:
            match expression:
                case AffineConstantExpr():
                    return expression.value
                case AffineDimExpr():
                    return self._number(operands[expression.position])
                case AffineSymExpr():
                    return self._number(operands[map.data.num_dims + expression.position])
                case _:
                    return None

        return [number(expression) for expression in map.data.results]


def refuse_stale_globals(module: ModuleOp, entry: func.FuncOp) -> None:
    """Any function of the module may have been called before `entry`."""
    mutable = {
        op.sym_name.data: op
        for op in module.ops
        if isinstance(op, memref.GlobalOp) and op.constant is None
    }
    if not mutable:
        return
    buffers = defaultdict[str, list[SSAValue]](list)
    shapes: dict[str, tuple[int, ...]] = {}
    for op in module.walk():
        if isinstance(op, memref.GetGlobalOp) and (name := op.name_.string_value()) in mutable:
            buffers[name].append(op.memref)
            shapes[name] = op.memref.type.get_shape()
    flow = BufferFlow(module)
    walk = _Walk(flow, shapes)
    for name, roots in buffers.items():
        if flow.any_is_written(aliases := flow.everywhere(roots)):
            for alias in aliases:
                walk.may_be[alias].append(name)
    callers = defaultdict[Operation, list[Operation]](list)
    for call, callee in flow.calls:
        callers[callee].append(call)
    users = (use.operation for alias in walk.may_be for use in alias.uses)

    def holders_and_callers(op: Operation) -> list[Operation]:
        parent = op.parent_op()
        return callers[op] if parent is None else [parent, *callers[op]]

    walk.relevant = reachable(users, holders_and_callers)
    walk.function(entry, frozenset())
