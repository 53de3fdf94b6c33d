"""Keeps varied values where a derivative in Swift's convention can follow them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import BlockArgument, Operation, SSAValue

from sil_dialect.ops.aggregates import RefElementAddrOp, RefTailAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.values import type_of
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.sil.differentiation.context.addresses import (
    is_shared,
    root_of,
    written_at_once_by,
)
from silad.passes.sil.differentiation.context.callees import Callees
from silad.passes.sil.differentiation.context.effects import HiddenEffects
from silad.passes.sil.differentiation.context.logs import Logs
from silad.passes.sil.differentiation.context.reach import Reach
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.changed_objects import ChangedObjects


@dataclass
class Containment:
    state: TransformState
    demand: Demand
    original: FuncOp
    activity: Activity
    objects: ChangedObjects
    captured: Collection[SSAValue]
    """The variables of an enclosing function that are no results."""

    def check(self, op: Operation) -> None:
        """Refuses an op by which a varied value gets to where no derivative follows it."""
        is_varied = self.activity.is_varied
        for address in written_at_once_by(op):
            root = root_of(address)
            if not is_varied(address) and not self._is_in_varied_object(root):
                continue
            if self.objects.has_field_at(root):
                continue
            if isinstance(root.owner, RefTailAddrOp) and is_shared(root):
                raise self.demand.error(
                    op, "a derivative cannot follow a value into the raw buffer of an array"
                )
            if (is_shared(root) or root in self.captured) and not self._is_log(root):
                raise self.demand.error(
                    op, "a derivative cannot follow a value into a global, an object or a capture"
                )
        if any(map(is_varied, op.operands)) and not self._has_registered_derivative(op):
            private = self.objects.origins if op in self.objects.assignments else ()
            # The whole module is known already, and mostly harmless. If not, look closer.
            problem = self.state.effects.problem_with(op, private)
            if problem and (problem := self._reached_effects.problem_with(op, private)):
                where, reason = problem
                inner = Demand(op.location, "" if where is op else "it is passed here", self.demand)
                raise inner.error(where, f"a derivative cannot follow a value: {reason}")

    @cached_property
    def _reached_effects(self) -> HiddenEffects:
        state = self.state
        suppliers = Reach(state).suppliers(self.original)
        callees = Callees(state.types, state.functions, state.methods, suppliers)
        return HiddenEffects(state.types, callees, self._logs.contains)

    @cached_property
    def _logs(self) -> Logs:
        return Logs(self.state)

    def _is_log(self, root: SSAValue) -> bool:
        if isinstance(root, BlockArgument) and root.block.prev_block is None:
            root = self.original.body.blocks[0].args[root.index]
        return self._logs.contains(root)

    def _is_in_varied_object(self, address: SSAValue) -> bool:
        op = address.owner
        if not isinstance(op, RefElementAddrOp) or not self.activity.is_varied(op.operand):
            return False
        field = self.state.types.field(type_of(op.operand), op.field.identifier)
        return not field.no_derivative and self.state.effects.carries(field.type)

    def _has_registered_derivative(self, op: Operation) -> bool:
        """Its author answers for what such a function does."""
        return (called_symbol(op) or "") in self.state.registered
