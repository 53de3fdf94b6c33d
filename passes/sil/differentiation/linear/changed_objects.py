"""The objects that a function changes. All references to one share one tangent."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from sil_dialect.ops.aggregates import RefElementAddrOp
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.values import type_of
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.context.accessors import plain_class_setter
from silad.passes.sil.differentiation.context.addresses import is_only_stored_to, writers_of
from silad.passes.sil.differentiation.context.objects import TracedObject
from silad.passes.sil.differentiation.context.state import TransformState


class WrappedAssignment(NamedTuple):
    object: SSAValue
    name: str
    value: SSAValue | None
    """None where the wrapper itself is replaced, which only a constant may do."""


class ChangedObjects:
    def __init__(self, state: TransformState, function: FuncOp, original: FuncOp):
        """`function` is a copy of `original`."""
        self._state, self._signature = state, function.function_type.signature
        found = state.effects.objects.changed_in(function, original.sym_name.data)
        self._objects = [each for each in found if self._is_followed(each)]
        self.origins = {ref: each.origin for each in self._objects for ref in each.references}
        self.assignments = {op: a for each in self._objects for op, a in self._assignments(each)}
        """Those to wrapped properties, of which the `TangentVector` has only the value."""

    def _is_followed(self, traced: TracedObject) -> bool:
        if self._state.types.tangent_type(type_of(traced.origin), self._signature) is None:
            return False
        # Its `deinit`, which the initializer answers for, gets the numbers without a call.
        return traced.maker is None or self._state.effects.problem_with(traced.maker) is None

    def _has_tangent(self, origin: SSAValue, name: str) -> bool:
        types = self._state.types
        tangent = types.tangent_type(type_of(origin), self._signature)
        is_struct = tangent and types.kind(tangent) == "struct" and types.has_layout(tangent)
        return bool(tangent and is_struct and any(f.name == name for f in types.fields(tangent)))

    def _assignments(self, traced: TracedObject) -> Iterator[tuple[Operation, WrappedAssignment]]:
        for op in traced.writes:
            if isinstance(op, ApplyOp) and (name := plain_class_setter(self._state, op)):
                if op.arguments[-1] in traced.references:
                    yield op, WrappedAssignment(traced.origin, name, op.arguments[0])
        for op in filter(is_only_stored_to, traced.fields):
            name = op.field.identifier
            if name.startswith("_") and not self._has_tangent(traced.origin, name):
                if self._has_tangent(traced.origin, name[1:]):
                    for store in writers_of(op.result):
                        yield store, WrappedAssignment(traced.origin, name[1:], None)

    def are_same(self, first: SSAValue, second: SSAValue) -> bool:
        return first in self.origins and self.origins[first] is self.origins.get(second)

    def has_field_at(self, address: SSAValue) -> bool:
        op = address.owner
        return isinstance(op, RefElementAddrOp) and op.operand in self.origins

    def describe(self, facts: Facts) -> None:
        for reference, origin in self.origins.items():
            facts.flow(reference, origin)
            facts.flow(origin, reference)
        for traced in self._objects:
            for op in traced.fields:
                field = self._state.types.field(type_of(op.operand), op.field.identifier)
                if field.no_derivative or not self._state.effects.carries(field.type):
                    continue
                facts.flow(op.result, traced.origin)
                if self._has_tangent(traced.origin, field.name):
                    # A constant that is stored here clears the tangent.
                    facts.flow(traced.origin, op.result)
        for assignment in self.assignments.values():
            if assignment.value:
                facts.flow(assignment.value, assignment.object)
