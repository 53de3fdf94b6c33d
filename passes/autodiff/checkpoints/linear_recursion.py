"""
A function that calls itself in one place, as two loops: one down the calls, and one back up.

No such call returns before the deepest, so none could drop its tape in time. What the rest of a
call needs waits in a list of objects, in place of the stack.
"""

from collections.abc import Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IntegerType, f32, f64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import ConstantLike
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter, Expr
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.order import ops_after
from silad.passes.autodiff.checkpoints.outlining import repeat
from silad.passes.editing import filler

_CELL_BYTES = 8
_DEEPEST = 1 << 22
"""A recursion without end must trap, as the function does, before it fills the memory."""

_Values = Sequence[SSAValue]
_Copies = dict[SSAValue, SSAValue]


def _fits_a_cell(type: Attribute) -> bool:
    return type in (f32, f64, INDEX, rt.ref) or (isa(type, IntegerType) and type.bitwidth <= 64)


def _copy(emit: Emitter, ops: Sequence[Operation], copies: _Copies) -> _Values:
    """The last op is not copied. Gives its operands."""
    for op in ops[:-1]:
        emit.insert(op.clone(copies))
    return [copies.get(value, value) for value in ops[-1].operands] if ops else ()


class _Recursion:
    def __init__(self, call: Operation, body: Block):
        self._body, self._call = body, call
        self._path = [call]
        """The call, and the ops around it."""
        while self._path[-1].parent is not body and (parent := self._path[-1].parent_op()):
            self._path.append(parent)
        self._changing = [p for p, argument in zip(body.args, call.operands) if p is not argument]
        rest = [inner for op in self._path for inner in ops_after(op)]
        rest += [inner for op in rest for inner in nested_ops(op.regions)]
        blocks = [block for op in rest for region in op.regions for block in region.blocks]
        made_later = {*rest, *self._path, *blocks}
        used = {v: None for op in rest for v in op.operands if v.owner not in made_later}
        self._constants = [v.owner for v in used if _is_constant(v.owner)]
        self._waiting = [
            value
            for value in used
            if (value in self._changing if value.owner is body else not _is_constant(value.owner))
        ]

    def is_possible(self) -> bool:
        values = (*self._changing, *self._waiting, *self._call.results)
        is_conditional = len(self._path) > 1 and all(type(op) is scf.IfOp for op in self._path[1:])
        return is_conditional and all(_fits_a_cell(value.type) for value in values)

    def _finish(self, emit: Emitter, level: int, results: _Values, copies: _Copies) -> _Values:
        """From the results of an op on the path to those of the function."""
        for op in self._path[level:]:
            copies.update(zip(op.results, results))
            results = _copy(emit, list(ops_after(op)), copies)
        return results

    def _push(self, emit: Emitter, top: SSAValue, copies: _Copies) -> SSAValue:
        if not self._waiting:
            return top
        values = [top, *(copies[value] for value in self._waiting)]
        frame = emit.value(rt.AllocOp(emit.i64(_CELL_BYTES * len(values))))
        for cell, value in enumerate(values):
            emit.insert(rt.StoreOp(value, frame, emit.i64(_CELL_BYTES * cell)))
        return frame

    def _descend(
        self, emit: Emitter, level: int, depth: SSAValue, top: SSAValue, copies: _Copies
    ) -> _Values:
        """Gives the next depth, top and arguments, the results, and whether the call is made."""
        op, call = self._path[level], self._call
        assert op.parent is not None
        ops = list(op.parent.ops)
        operands = _copy(emit, ops[: ops.index(op) + 1], copies)
        if op is call:
            is_shallow = emit(depth) < _DEEPEST
            emit.insert(rt.CheckOp(is_shallow.value, "stack overflow: too deep a recursion"))
            state = [(emit(depth) + 1).value, self._push(emit, top, copies)]
            state += (operands[parameter.index] for parameter in self._changing)
            return [*state, *(filler(emit, type) for type in call.result_types), emit.boolean(True)]

        def side(emit: Emitter, region: Region) -> _Values:
            own = dict(copies)
            if region is self._path[level - 1].parent_region():
                return self._descend(emit, level - 1, depth, top, own)
            results = self._finish(emit, level, _copy(emit, list(region.ops), own), own)
            arguments = (filler(emit, parameter.type) for parameter in self._changing)
            return [depth, top, *arguments, *results, emit.boolean(False)]

        then, otherwise = op.regions
        return emit.branch(operands[0], lambda e: side(e, then), lambda e: side(e, otherwise))

    def _down(self, emit: Emitter, state: _Values) -> tuple[_Values, Expr]:
        depth, top, *arguments = state
        copies = dict[SSAValue, SSAValue](zip(self._changing, arguments))
        *results, goes_on = self._descend(emit, len(self._path) - 1, depth, top, copies)
        return results, emit(goes_on)

    def _up(self, emit: Emitter, _: SSAValue, state: _Values) -> _Values:
        top, *results = state
        copies: _Copies = {}
        for constant in self._constants:
            assert isinstance(constant, Operation)
            emit.insert(constant.clone(copies))
        if self._waiting:
            types = [rt.ref, *(value.type for value in self._waiting)]
            below, *waiting = (
                emit.value(rt.LoadOp(top, emit.i64(_CELL_BYTES * cell), type))
                for cell, type in enumerate(types)
            )
            emit.insert(rt.ReleaseOp(top))
            copies.update(zip(self._waiting, waiting))
            top = below
        return [top, *self._finish(emit, 0, results, copies)]

    def replace_body(self) -> None:
        emit = Emitter(Block(), None, self._call.location)
        initial = [emit.index(0), emit.value(rt.NullOp()), *self._changing]
        depth, top, *others = repeat(emit, initial, self._down)
        up = emit.loop(emit.index(0), depth, self._up, [top, *others[len(self._changing) :]])
        emit.insert(func.ReturnOp(*up.results[1:]))
        for op in reversed(list(self._body.ops)):
            self._body.erase_op(op)
        self._body.add_ops([emit.block.detach_op(op) for op in list(emit.block.ops)])


def _is_constant(op: Operation | Block) -> bool:
    return isinstance(op, Operation) and op.has_trait(ConstantLike, value_if_unregistered=False)


def make_loops_of(call: Operation, body: Block) -> bool:
    """For the only call by which a function's `body` calls itself. Tells whether that was done."""
    recursion = _Recursion(call, body)
    if is_possible := recursion.is_possible():
        recursion.replace_body()
    return is_possible
