"""Derivatives of the `rt` dialect: every access to a number is repeated on the object's shadow."""

from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import FixedBitwidthType
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp, ZeroOp
from silad.passes.autodiff.engine.facts import Everything, Facts
from silad.passes.autodiff.engine.interfaces import (
    CHEAP,
    FREE,
    LOAD,
    TRIVIAL,
    OpRule,
    attach,
    op_rule,
    type_rule,
)
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat, Load, Store
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.arith import OnIntegers
from silad.passes.autodiff.rules.object_shadows import Allocate, Object

_LENGTH, _SHADOW = "length", "shadow"

attach(Flat(FREE), rt.NullOp)
attach(Flat(), rt.SameOp)
attach(
    Flat(None),
    *(rt.RetainOp, rt.ReleaseOp, rt.IsUniqueOp, rt.SizeOp, rt.KeepOp, rt.HoldOp, rt.CheckOp),
    *(rt.UnreachableOp, rt.PrintOp, rt.ParseOp),
)
attach(OnIntegers(TRIVIAL), rt.CheckedOp)
attach(Allocate(), rt.AllocOp)
type_rule(rt.RefType)(Object)


@op_rule(rt.StringOp, rt.FormatOp, rt.FormatAsOp, rt.SystemOp)
class Text(OpRule[Operation]):
    def describe(self, op: Operation, facts: Facts) -> None:
        for result in filter(facts.is_reference, op.results):
            facts.makes(result)


@op_rule(rt.DropShadowOp, rt.HoldLivingOp, rt.PinOp, rt.UnpinOp)
class Keeping(OpRule[Operation]):
    def describe(self, op: Operation, facts: Facts) -> None:
        facts.has_inner_derivative = True


@op_rule(rt.UnsupportedOp)
class Unsupported(OpRule[rt.UnsupportedOp]):
    """It never returns, so it changes nothing that it is given."""

    def describe(self, op: rt.UnsupportedOp, facts: Facts) -> None:
        for value in filter(facts.is_reference, op.inputs):
            facts.reads(value)
        for value in filter(facts.is_reference, op.outputs):
            facts.writes(Everything(value))
        facts.flows_between(map(Everything, op.inputs), map(Everything, op.outputs))

    def linearize(self, op: rt.UnsupportedOp, lin: Linearizer) -> None:
        if any(lin.activity.is_varied(Everything(value)) for value in op.inputs):
            raise not_differentiable(op, f"{op.message.data}, and a derivative passes through it")


@op_rule(rt.GlobalOp)
class Global(OpRule[rt.GlobalOp]):
    cost = TRIVIAL

    def describe(self, op: rt.GlobalOp, facts: Facts) -> None:
        facts.global_variable(op.key, op.result)


@op_rule(rt.LengthOp)
class Length(OpRule[rt.LengthOp]):
    cost = LOAD

    def describe(self, op: rt.LengthOp, facts: Facts) -> None:
        facts.reads(op.object, _LENGTH)

    def can_repeat(self, op: rt.LengthOp, tr: Transposer) -> bool:
        """A header is dearer than a cell, unless it stays anyway for the sake of a shadow."""
        memory = tr.lin.activity.facts.memory(op.object)
        stays = tr.lin.activity.is_shadowed(memory) and memory.travels
        is_cheap = stays or memory not in tr.overwrites.repetition.made_often
        return is_cheap and super().can_repeat(op, tr)

    def note_repeated(self, op: rt.LengthOp, tr: Transposer) -> None:
        tr.revisits(op.object)


@op_rule(rt.SetLengthOp)
class SetLength(OpRule[rt.SetLengthOp]):
    def describe(self, op: rt.SetLengthOp, facts: Facts) -> None:
        facts.writes(op.object, _LENGTH)

    def linearize(self, op: rt.SetLengthOp, lin: Linearizer) -> None:
        pass


def _note_destructor(value: SSAValue, facts: Facts) -> None:
    if facts.rules.has_companion(value.type):
        facts.memory(value).dies_unseen = True


@op_rule(rt.LoadOp)
class LoadCell(Load[rt.LoadOp]):
    def part(self, op: rt.LoadOp) -> Hashable:
        return op.result.type

    def describe(self, op: rt.LoadOp, facts: Facts) -> None:
        super().describe(op, facts)
        _note_destructor(op.result, facts)

    def store(self, load: rt.LoadOp, value: SSAValue) -> Operation:
        return rt.StoreOp(value, load.object, load.offset)


@op_rule(rt.StoreOp)
class StoreCell(Store[rt.StoreOp]):
    def part(self, op: rt.StoreOp) -> Hashable:
        return op.value.type

    def describe(self, op: rt.StoreOp, facts: Facts) -> None:
        super().describe(op, facts)
        _note_destructor(op.value, facts)

    def load(self, store: rt.StoreOp) -> Operation:
        return rt.LoadOp(store.object, store.offset, store.value.type)


@op_rule(rt.CopyOp)
class Copy(OpRule[rt.CopyOp]):
    is_linear = True

    def describe(self, op: rt.CopyOp, facts: Facts) -> None:
        facts.reads(op.source, op.element)
        facts.writes(op.target, op.element)
        facts.flow(op.source, op.target)

    def linearize(self, op: rt.CopyOp, lin: Linearizer) -> None:
        if lin.rules.value(op.element) is None:
            return
        source = lin.tangent(op.source) if lin.is_active(op.source) else None
        target = lin.tangent(op.target)
        if lin.reverse:
            lin.in_reverse(lambda tr: _move_back(tr.emit, op, source, target))
        elif source is None:
            _move_back(lin.linear, op, None, target)
        else:
            lin.copy_of(op, lin.linear, [0, 2])


def _move_back(emit: Emitter, op: rt.CopyOp, source: SSAValue | None, target: SSAValue) -> None:
    """Clears the range that a copy writes, adding what it held to the source's, if there is one."""
    element = op.element
    assert isinstance(element, FixedBitwidthType)

    def move(emit: Emitter, index: SSAValue, _: Sequence[SSAValue]) -> None:
        distance = emit(index) * element.size
        written = (distance + op.target_offset).value
        if source is not None:
            read = (distance + op.source_offset).value
            adjoint = emit.value(rt.LoadOp(target, written, element))
            total = emit.value(AddOp(emit.value(rt.LoadOp(source, read, element)), adjoint))
            emit.insert(rt.StoreOp(total, source, read))
        emit.insert(rt.StoreOp(emit.value(ZeroOp(element)), target, written))

    emit.loop(emit.i64(0), op.count, move)


@op_rule(rt.ClearOp)
class Clear(OpRule[rt.ClearOp]):
    is_linear = True

    def describe(self, op: rt.ClearOp, facts: Facts) -> None:
        facts.writes(op.object)

    def linearize(self, op: rt.ClearOp, lin: Linearizer) -> None:
        lin.copy_of(op, lin.linear, [0])

    def transpose(self, op: rt.ClearOp, tr: Transposer) -> None:
        tr.emit.insert(op.clone())


@op_rule(rt.ShadowOp)
class Shadow(OpRule[rt.ShadowOp]):
    """To an outer derivative, an inner one's shadow is one more object that hangs on the first."""

    cost = CHEAP

    def describe(self, op: rt.ShadowOp, facts: Facts) -> None:
        facts.has_inner_derivative = True
        facts.holds(op.object, op.result, _SHADOW)
        facts.holds(op.tape, op.result, _SHADOW)

    def can_repeat(self, op: rt.ShadowOp, tr: Transposer) -> bool:
        return tr.overwrites.one_shot

    def note_repeated(self, op: rt.ShadowOp, tr: Transposer) -> None:
        tr.holds_objects = True


@op_rule(rt.ClearShadowsOp)
class ClearShadows(OpRule[rt.ClearShadowsOp]):
    is_linear = True

    def describe(self, op: rt.ClearShadowsOp, facts: Facts) -> None:
        facts.has_inner_derivative = True
        facts.writes(Everything(op.tape))

    def linearize(self, op: rt.ClearShadowsOp, lin: Linearizer) -> None:
        lin.linear.insert(rt.ClearShadowsOp(op.tape, [*op.outer, lin.shadow_tape]))

    def transpose(self, op: rt.ClearShadowsOp, tr: Transposer) -> None:
        tr.holds_objects = True
        tr.emit.insert(op.clone())
