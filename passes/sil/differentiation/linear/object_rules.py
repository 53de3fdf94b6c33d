"""Linear steps of objects and of casts."""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from sil_dialect.ops import aggregates, allocations, casts
from sil_dialect.types import optional
from sil_dialect.types.values import type_of
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.context.addresses import is_only_stored_to
from silad.passes.sil.differentiation.linear.linearization import Linearization, RuleTable, SILRule
from silad.passes.sil.differentiation.linear.steps import Cast, Move, TangentPlace
from silad.passes.sil.differentiation.linear.value_rules import field_place

OBJECT_RULES = RuleTable()


@OBJECT_RULES.register(allocations.AllocRefOp, allocations.AllocRefDynamicOp)
class _NewObject(SILRule[Operation]):
    def derive(self, op: Operation, lin: Linearization) -> None:
        lin.add(Move(lin.new_place(op.results[0]), None))


@OBJECT_RULES.register(aggregates.RefElementAddrOp)
class _Property(SILRule[aggregates.RefElementAddrOp]):
    """An object counts as a value, since a write that another reference could see is refused."""

    def _is_followed(self, op: aggregates.RefElementAddrOp) -> bool:
        return not self.types.field(type_of(op.operand), op.field.identifier).no_derivative

    def describe(self, op: aggregates.RefElementAddrOp, facts: Facts) -> None:
        if self._is_followed(op) and not is_only_stored_to(op):
            self.connect(facts, op.operand, op.result)

    def derive(self, op: aggregates.RefElementAddrOp, lin: Linearization) -> None:
        if not self._is_followed(op):
            lin.add(Move(lin.new_place(op.result), None))
        elif whole := lin.place(op.operand):
            lin.alias(op.result, field_place(lin, whole, type_of(op.operand), op.field.identifier))


def _converted(target: TangentPlace, source: TangentPlace | None) -> Move | Cast:
    if source is None or source.type is target.type:
        return Move(target, source)
    return Cast(target, source)


def _cast_object(lin: Linearization, source: SSAValue, result: SSAValue) -> Move | Cast | None:
    if not lin.is_active(result) or lin.objects.are_same(source, result):
        return None
    return _converted(lin.new_place(result), lin.place(source))


@OBJECT_RULES.register(casts.UpcastOp, casts.UncheckedRefCastOp, casts.UnconditionalCheckedCastOp)
class _ObjectCast(SILRule[Operation]):
    def derive(self, op: Operation, lin: Linearization) -> None:
        if step := _cast_object(lin, op.operands[0], op.results[0]):
            lin.add(step)


@OBJECT_RULES.register(casts.CheckedCastBrOp)
class _ObjectTest(SILRule[casts.CheckedCastBrOp]):
    def derive(self, op: casts.CheckedCastBrOp, lin: Linearization) -> None:
        for block in op.successors:
            for argument in block.args:
                if step := _cast_object(lin, op.operand, argument):
                    lin.add(step, block)


@OBJECT_RULES.register(casts.UnconditionalCheckedCastAddrOp, casts.CheckedCastAddrBrOp)
class _CastInMemory(SILRule[casts.AddressCast]):
    """The tangent is cast too: as it is, or into or out of that of an Optional."""

    def derive(self, op: casts.AddressCast, lin: Linearization) -> None:
        if target := lin.place(op.destination):
            block = op.success if isinstance(op, casts.CheckedCastAddrBrOp) else None
            step = _converted(target, lin.place(op.source))
            if isinstance(step, Cast):
                in_optional = {
                    place.type: lin.require_tangent(optional(type))
                    for place, type in ((target, op.target_type), (step.source, op.source_type))
                }
                step = replace(step, in_optional=in_optional)
            lin.add(step, block)
