"""
Copy on write, once before a loop rather than at each write in it. If every iteration appends the
same number of elements, room for all of them is made there too.
"""

from functools import partial

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import channels, terminator
from silad.passes.analysis.constants import CONSTANTS, integer
from silad.passes.analysis.copy_on_write import COPY_ON_WRITE, CopyOnWrite, as_copy
from silad.passes.analysis.effect_flags import OPAQUE
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.memory_areas import LOADS, STORES, stored_value
from silad.passes.analysis.nesting import STRUCTURED, nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase, move_before, move_body, replace
from silad.passes.simplify.loop_entry import LoopEntry
from silad.passes.simplify.promote_memory import promote_memory

_LOOKING = frozenset[type[Operation]]({rt.CopyOp, rt.SizeOp, rt.ShadowOp, *LOADS})


class Versions:
    """The values that stand for one array that a loop carries."""

    def __init__(self, loop: Operation, argument: SSAValue):
        self.loop = loop
        self.values = {argument: None}
        self.copies: dict[Operation, CopyOnWrite] = {}
        self.lengths: list[Operation] = []
        """The ops that read or set the length."""
        self.is_private = False
        """Whether nothing in the loop can share the array, or put another in its place."""
        self._inputs: list[SSAValue] = []
        pending = [argument]
        while pending:
            value = pending.pop()
            if value.owner is loop:
                continue
            for use in value.uses:
                if (following := self._follow(use.operation, use.index, value)) is None:
                    return
                pending += (other for other in following if other not in self.values)
                self.values.update(dict.fromkeys(following))
        self.is_private = all(value in self.values for value in self._inputs)

    def _follow(self, user: Operation, index: int, value: SSAValue) -> list[SSAValue] | None:
        parent = user.parent_op()
        while parent is not None and parent is not self.loop:
            if (copy := as_copy(parent)) is not None and copy.array is value:
                self.copies[parent] = copy
                return list(parent.results)
            parent = parent.parent_op()
        if type(user) in (rt.LengthOp, rt.SetLengthOp):
            self.lengths.append(user)
        if type(user) in _LOOKING or (type(user) in STORES and stored_value(user) is not value):
            return []
        owner = user.parent_op() if type(user) in (scf.YieldOp, scf.ConditionOp) else user
        if owner is None or type(owner) not in STRUCTURED:
            return None
        for channel in channels(owner):
            for source, first in channel.sources:
                if source is user:
                    inputs, outputs = channel.column(index - first)
                    # The loop's own initial value is the one input that comes from elsewhere.
                    enters = owner is self.loop and channel.sources[0][0] is owner
                    self._inputs += inputs[1:] if enters else inputs
                    return list(outputs)
        return None

    def growth(self) -> int | None:
        """By how much each iteration lengthens the array, if it never needs more room than that."""
        loop = self.loop
        if type(loop) is not scf.ForOp or integer(loop.step) != 1 or loop.lb.type != i64:
            return None
        lengths, body = set(self.lengths), loop.body.block
        if any(type(op) is rt.SetLengthOp and op.parent is not body for op in lengths):
            return None
        beyond: dict[SSAValue | None, int] = {}
        """How much each value exceeds the length at the start of the iteration."""
        grown = 0
        for op in body.ops:
            if type(op) is rt.LengthOp and op in lengths:
                beyond[op.result] = grown
            elif type(op) is rt.SetLengthOp and op in lengths:
                if op.length not in beyond:
                    return None
                grown = beyond[op.length]
            elif type(op) is arith.AddiOp and op.lhs in beyond:
                if (step := integer(op.rhs)) is not None:
                    beyond[op.result] = beyond[op.lhs] + step
        needs = (copy.needed for copy in self.copies.values() if copy.needed is not None)
        always_fits = all(needed in beyond and beyond[needed] <= grown for needed in needs)
        return grown if grown > 0 and always_fits else None


def _inputs(copy: CopyOnWrite) -> list[SSAValue] | None:
    """What the slow side takes from outside, if all of it can be had before the loop."""
    found = [
        value
        for op in nested_ops(copy.branch.regions)
        for value in op.operands
        if value not in (copy.array, copy.needed) and not copy.branch.is_ancestor(value.owner)
    ]
    for owner in (value.owner for value in found):
        is_length = type(owner) is rt.LengthOp and owner.object is copy.array
        if not is_length and type(owner) not in CONSTANTS:
            return None
    return found


def _copy_before(loop: Operation, array: SSAValue, model: CopyOnWrite, growth: int) -> SSAValue:
    emit, mapping = Emitter.before(loop), {model.array: array}
    has_room = None
    if model.needed is not None:
        emit.location = model.branch.location
        start, stop = loop.operands[:2]
        count = emit(stop).apply(arith.MaxSIOp, start).apply(_checked(rt.Checked.SSUB), start)
        count = count.apply(_checked(rt.Checked.SMUL), growth)
        if _is_unused_allocation(array, loop):
            size = count.apply(_checked(rt.Checked.SMUL), model.stride)
            assert isinstance(allocation := array.owner, Operation)
            allocation.operands[0] = size.apply(arith.MaxSIOp, allocation.operands[0]).value
            move_before(allocation, loop)
            return array
        count = count.apply(_checked(rt.Checked.SADD), emit(rt.LengthOp(array)))
        size = count.apply(_checked(rt.Checked.SMUL), model.stride)
        mapping[model.needed] = count.value
        has_room = size <= emit(rt.SizeOp(array))
    for value in _inputs(model) or ():
        if value not in mapping and isinstance(owner := value.owner, Operation):
            emit.insert(owner.clone(mapping))
    test = emit.insert(rt.IsUniqueOp(array))
    test.attributes[COPY_ON_WRITE] = UnitAttr()
    is_fit = test.result if has_room is None else (has_room & test.result).value
    mapping[model.branch.operands[0]] = is_fit
    branch = emit.insert(model.branch.clone(mapping))
    if not _is_never_null(array):
        _spare_null(branch.regions[1].block, array)
    return branch.results[0]


def _is_never_null(array: SSAValue) -> bool:
    copy = as_copy(array.owner)
    return type((array if copy is None else copy.array).owner) is rt.AllocOp


def _spare_null(side: Block, array: SSAValue) -> None:
    """A loop that writes nothing may carry null: an empty optional, or a guarded load's filler."""
    if any(type(op) is rt.SameOp for op in side.ops):
        return
    emit = Emitter(Block(), None, terminator(side).location)
    copy = move_body(side, emit).operands[0]
    emit.insert(scf.YieldOp(copy))
    emit, copying = Emitter.before(terminator(side)), emit.block
    is_null = emit.value(rt.SameOp(array, emit.value(rt.NullOp())))
    emit.at_end(kept := Block()).insert(scf.YieldOp(array))
    terminator(side).operands[0] = emit.value(scf.IfOp(is_null, [array.type], [kept], [copying]))


def _checked(kind: rt.Checked) -> partial[rt.CheckedOp]:
    return partial(rt.CheckedOp, kind)


def _is_unused_allocation(array: SSAValue, loop: Operation) -> bool:
    owner = array.owner
    return type(owner) is rt.AllocOp and owner.parent is loop.parent and array.has_one_use()


def _keep_length_in_variable(versions: Versions, array: SSAValue) -> None:
    """Nothing else can see a unique array, so its length need only be set after the loop."""
    before, after = Emitter.before(versions.loop), Emitter.after(versions.loop)
    zero = before.i64(0)
    cell = before.value(rt.AllocOp(zero))
    before.insert(rt.StoreOp(before.value(rt.LengthOp(array)), cell, zero))
    last = rt.SetLengthOp(array, after.value(rt.LoadOp(cell, zero, i64)))
    if _is_never_null(array):
        after.insert(last)
    else:
        LoopEntry(versions.loop).guarded(last, after)
    for op in versions.lengths:
        other = rt.LoadOp(cell, zero, i64) if op.results else rt.StoreOp(op.operands[1], cell, zero)
        replace(op, Emitter.before(op).insert(other).results)


def _hoist_copies(loop: Operation, program: ModuleSummary) -> bool:
    changed = False
    entering = channels(loop)[0]
    (body, first_argument), (_, first_operand) = entering.targets[0], entering.sources[0]
    assert isinstance(body, Block)
    for index, argument in enumerate(body.args[first_argument:]):
        if not isinstance(argument.type, rt.RefType):
            continue
        versions = Versions(loop, argument)
        is_carried_once = sum(value.owner is body for value in versions.values) == 1
        comes_round = entering.sources[1][0].operands[index] in versions.values
        if not (versions.is_private and is_carried_once and comes_round):
            continue
        growing = [copy for copy in versions.copies.values() if copy.needed is not None]
        models = [copy for copy in growing or versions.copies.values() if _inputs(copy) is not None]
        if not models:
            continue
        growth = versions.growth() if growing else 0
        if growth is None:
            continue
        if growing and effects_of(loop, program.summaries).flags & OPAQUE:
            continue
        array = _copy_before(loop, loop.operands[first_operand + index], models[0], growth)
        loop.operands[first_operand + index] = array
        for value in versions.values:
            value.replace_all_uses_with(array)
        for branch in versions.copies:
            erase(branch)
        if growing:
            _keep_length_in_variable(versions, array)
        changed = True
    return changed


def hoist_copies(function: func.FuncOp, program: ModuleSummary) -> bool:
    """Tells whether any copy was moved."""
    ops = nested_ops(function.regions)
    if not any(type(op) is rt.IsUniqueOp for op in ops):
        return False
    loops = [op for op in reversed(ops) if type(op) in (scf.ForOp, scf.WhileOp)]
    changed = False
    for loop in loops:
        if loop.parent is not None:
            changed |= _hoist_copies(loop, program)
    if changed:
        promote_memory(function, program)
    return changed
