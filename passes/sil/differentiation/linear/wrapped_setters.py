"""
The setter of a struct's wrapped property, where it does more than to store.

The wrapper's methods are inlined. Its tangent is then that of one member, its storage. The others
must be constants, or records on which the property never depends. If the getter computes, it is run
after each change, and its tangent becomes the property's.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.cfg import successors
from sil_dialect.ops import aggregates
from sil_dialect.ops.allocations import DeallocStackOp
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.control import SwitchEnumOp
from sil_dialect.ops.memory import EndAccessOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import reachable
from silad.passes.autodiff.engine.facts import Facts, Junction
from silad.passes.sil.differentiation.context.accessors import (
    is_wrapper,
    member_named_by,
    members_used_by,
    only_moves,
)
from silad.passes.sil.differentiation.context.addresses import writers_of
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.coalescing import fallback_of
from silad.passes.sil.differentiation.linear.expansion import expand
from silad.passes.sil.differentiation.linear.linearization import Linearization, RulesByOp, SILRule
from silad.passes.sil.differentiation.linear.steps import Apply, Move, TangentPlace
from silad.passes.sil.editing.builder import SILBuilder

_MAKES_WHOLE = aggregates.StructOp | aggregates.EnumOp
_OPS_ON_MEMBERS = (
    aggregates.DestructureStructOp,
    aggregates.EnumOp,
    aggregates.InitEnumDataAddrOp,
    aggregates.InjectEnumAddrOp,
    aggregates.StructElementAddrOp,
    aggregates.StructExtractOp,
    aggregates.StructOp,
    aggregates.UncheckedEnumDataOp,
    aggregates.UncheckedTakeEnumDataAddrOp,
    SwitchEnumOp,
)


class _Member(NamedTuple):
    owner: SwiftType
    name: str
    value: SSAValue


def _whole_of(op: Operation) -> SSAValue:
    return op.results[0] if isinstance(op, _MAKES_WHOLE) else op.operands[0]


def _members_of(types: TypeContext, op: Operation) -> list[_Member]:
    """What the op puts into a wrapper, or takes from one."""
    if not isinstance(op, _OPS_ON_MEMBERS):
        return []
    if not is_wrapper(types, owner := type_of(_whole_of(op)).object_type):
        return []
    if isinstance(op, aggregates.StructOp | aggregates.DestructureStructOp):
        values = op.operands if isinstance(op, aggregates.StructOp) else op.results
        return [_Member(owner, f.name, value) for f, value in zip(types.fields(owner), values)]
    if isinstance(op, aggregates.EnumOp):
        return [_Member(owner, op.case.identifier, value) for value in op.operands]
    if isinstance(op, SwitchEnumOp):
        cases = zip(op.cases, op.targets)
        return [_Member(owner, case.identifier, arg) for case, to in cases for arg in to.args]
    named = member_named_by(op)
    return [_Member(owner, named[1], op.results[0])] if named else []


class SetterLinearization(Linearization):
    def __init__(
        self,
        plain: Linearization,
        rules: RulesByOp,
        original: FuncOp,
        name: str,
        getter: FuncOp,
        reader: FuncOp,
    ):
        """
        Takes over the copy of the setter from `plain`. `name` is the property's. `reader` gives
        what the getter does, and may be run at will.
        """
        state, function = plain.state, plain.function
        self.name, self.instance = name, function.body.blocks[0].args[-1]
        self.readings: set[SSAValue] = set()
        """The slots that hold what the getter gives after a change."""
        self.in_other_members = defaultdict[tuple[SwiftType, str], Junction](Junction)
        self._computes = not only_moves(state, getter)
        self._hidden: TangentPlace | None = None
        if self._computes:
            self._read_after_changes(state.types, function, reader)

        def is_inlined(call: Operation) -> bool:
            if not isinstance(call, CallInstruction):
                return False
            values = (*call.arguments, *call.results)
            is_of_wrapper = any(is_wrapper(state.types, type_of(value)) for value in values)
            is_reading = called_symbol(call) == reader.sym_name.data
            return is_of_wrapper or is_reading or fallback_of(state, call) is not None

        expand(state, function, is_inlined)
        self.storage = self._choose_storage(state, function, getter)
        own: RulesByOp = {
            op: partial(_OnMember, setter=self, usual=rules[op](state)) for op in _OPS_ON_MEMBERS
        }
        rules = {**rules, **own, DeallocStackOp: partial(_Reading, setter=self)}
        super().__init__(state, rules, original, function, plain.type, plain.config, plain.demand)

    def projects_wrapper(self, op: Operation) -> bool:
        return member_named_by(op) == (type_of(self.instance).object_type, f"_{self.name}")

    def _read_after_changes(self, types: TypeContext, function: FuncOp, getter: FuncOp) -> None:
        signature = function.function_type.signature
        generics = (
            tuple(types.reduce(p, signature) for p in signature.parameters) if signature else ()
        )
        result = types.instantiate(getter.function_type, generics).results[0]
        wrappers = list(filter(self.projects_wrapper, function.body.walk()))
        for access in (op.operands[0] for op in wrappers if writers_of(op.results[0])):
            for end in [use.operation for use in access.uses]:
                if isinstance(end, EndAccessOp):
                    b = SILBuilder(end, types)
                    self.readings.add(reading := b.allocate(result.type))
                    b.invoke(b.reference(getter), [access], [reading], generics)
                    b.destroy(reading)
                    b.deallocate([reading])

    def _choose_storage(
        self, state: TransformState, function: FuncOp, getter: FuncOp
    ) -> dict[SwiftType, _Member]:
        """Of each wrapper, the first member that the setter writes and the getter reads."""
        read, storage = members_used_by(state, getter), dict[SwiftType, _Member]()
        for op in function.body.walk():
            for member in _members_of(state.types, op):
                assert isinstance(member.owner, NominalType)
                is_written = isinstance(op, _MAKES_WHOLE) or writers_of(member.value)
                if is_written and (member.owner.path, member.name) in read:
                    storage.setdefault(member.owner, member)
        return storage

    def is_storage(self, owner: SwiftType, name: str) -> bool:
        return owner in self.storage and self.storage[owner].name == name

    def tangent_type(self, type: SwiftType) -> SwiftType | None:
        if member := self.storage.get(type):
            return self.tangent_type(type_of(member.value))
        return super().tangent_type(type)

    def property_place(self) -> TangentPlace:
        whole = self.new_place(self.instance)
        return whole.part(self.name, self.types.field(whole.type, self.name).type)

    def wrapper_place(self, wrapper: SSAValue) -> TangentPlace:
        if not self._computes:
            return self.property_place()
        self._hidden = self._hidden or TangentPlace.new(self.require_tangent(type_of(wrapper)))
        return self._hidden

    def run(self) -> None:
        super().run()
        if self._needs_old_storage():
            reason = (
                f"the wrapper of '{self.name}' computes it from what an earlier assignment left, "
                "which its TangentVector cannot follow"
            )
            self.errors.append(self.demand.error(self.function, reason))

    def _first_use_of_storage(self, block: Block) -> Literal["read", "write"] | None:
        for step, _ in self.steps.get(block, ()):
            if isinstance(step, Apply):
                sources = [place for port, place in step.places.items() if not port.is_result]
                targets = list(step.places.values())
            else:
                sources, targets = [step.source] if step.source else [], [step.target]
            if self._hidden and any(place.cell is self._hidden.cell for place in sources):
                return "read"
            if self._hidden in targets:
                return "write"
        return None

    def _needs_old_storage(self) -> bool:
        """Behind a getter that computes, the tangent that the storage had is not known."""

        def unless_used(block: Block) -> Sequence[Block]:
            return () if self._first_use_of_storage(block) else successors(block)

        reached = reachable(self.blocks[:1], unless_used)
        return any(self._first_use_of_storage(block) == "read" for block in reached)


class _Reading(SILRule[DeallocStackOp]):
    def __init__(self, state: TransformState, setter: SetterLinearization):
        super().__init__(state)
        self.setter = setter

    def describe(self, op: DeallocStackOp, facts: Facts) -> None:
        if op.operand in self.setter.readings:
            facts.flow(op.operand, self.setter.instance)
            facts.writes(self.setter.instance)

    def derive(self, op: DeallocStackOp, lin: Linearization) -> None:
        lin.add(Move(self.setter.property_place(), lin.place(op.operand)))


class _OnMember(SILRule[Operation]):
    def __init__(self, state: TransformState, setter: SetterLinearization, usual: SILRule[Any]):
        super().__init__(state)
        self.setter, self.usual = setter, usual

    def _is_on_wrapper(self, op: Operation) -> bool:
        return is_wrapper(self.types, type_of(_whole_of(op)))

    def describe(self, op: Operation, facts: Facts) -> None:
        if not self._is_on_wrapper(op) or isinstance(op, aggregates.InjectEnumAddrOp):
            return self.usual.describe(op, facts)
        whole, makes_whole = _whole_of(op), isinstance(op, _MAKES_WHOLE)
        if isinstance(op, SwitchEnumOp) and op.default:
            facts.flows_between([whole], op.default.args)
        for owner, name, value in _members_of(self.types, op):
            if self.setter.is_storage(owner, name):
                facts.same(*((value, whole) if makes_whole else (whole, value)))
            elif self.carrying(value):
                # What one assignment writes, the next may read.
                content = self.setter.in_other_members[owner, name]
                if makes_whole or facts.is_reference(value):
                    facts.flow(value, content)
                if not makes_whole:
                    facts.flow(content, value)

    def derive(self, op: Operation, lin: Linearization) -> None:
        setter = self.setter
        if setter.projects_wrapper(op):
            return lin.alias(op.results[0], setter.wrapper_place(op.results[0]))
        if not self._is_on_wrapper(op):
            return self.usual.derive(op, lin)
        whole, stored = lin.place(_whole_of(op)), None
        for owner, name, value in _members_of(self.types, op):
            if setter.is_storage(owner, name):
                stored = value
            elif lin.is_active(value) and not isinstance(op, _MAKES_WHOLE):
                lin.refuse(
                    f"the wrapper of '{setter.name}' keeps a second number that it depends on, "
                    f"'{name}', which its TangentVector cannot follow"
                )
        if whole is None:
            return
        if isinstance(op, aggregates.InjectEnumAddrOp):
            if not setter.is_storage(type_of(op.operand).object_type, op.case.identifier):
                lin.add(Move(whole, None))
        elif isinstance(op, _MAKES_WHOLE):
            lin.add(Move(whole, lin.place(stored) if stored else None))
        elif stored:
            lin.alias(stored, whole)
        if isinstance(op, SwitchEnumOp) and op.default:
            for itself in op.default.args:
                lin.alias(itself, whole)
