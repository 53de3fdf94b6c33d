"""Finds what is active in a SIL function with the engine's analysis, and has rules linearize it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn, TypeVar

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ad_dialect.cfg import reverse_post_order
from ad_dialect.errors import NotDifferentiableError
from sil_dialect.declarations.ops import OtherDeclOp
from sil_dialect.mangling.symbol import Symbol, SymbolKind
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import VOID, AddressType, BoxType, SwiftType, TupleType
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from silad.passes.analysis.reachability import reachable
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, OpT, ReferenceRule, Rules, ValueRule
from silad.passes.sil.differentiation.context.addresses import (
    written_by,
)
from silad.passes.sil.differentiation.context.config import Config, Port
from silad.passes.sil.differentiation.context.floats import WRAPPERS
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.changed_objects import ChangedObjects
from silad.passes.sil.differentiation.linear.containment import Containment
from silad.passes.sil.differentiation.linear.steps import Apply, Located, Move, Step, TangentPlace


class SILRule(OpRule[OpT]):
    """By default every operand reaches every result, and it is an error if one is active."""

    def __init__(self, state: TransformState):
        self.state, self.types = state, state.types

    def carrying(self, *values: SSAValue) -> list[SSAValue]:
        return [value for value in values if self.state.effects.carries(type_of(value))]

    def connect(self, facts: Facts, source: SSAValue, target: SSAValue) -> None:
        if len(self.carrying(source, target)) == 2:
            facts.flow(source, target)

    def describe(self, op: OpT, facts: Facts) -> None:
        outputs = [
            *op.results,
            *(a for block in op.successors for a in block.args),
            *written_by(op),
        ]
        if op.operands and outputs:
            facts.flows_between(self.carrying(*op.operands), self.carrying(*outputs))
        for address in written_by(op):
            facts.writes(address)
        for result in op.results:
            if op.operands and facts.is_reference(result) and facts.is_reference(op.operands[0]):
                facts.view(op.operands[0], result)

    def derive(self, op: OpT, lin: Linearization) -> None:
        """For an active op: gives its active results their places, and adds its linear steps."""
        lin.refuse(f"'{op.name.partition('.')[2]}' has no derivative")


_Rule = TypeVar("_Rule", bound=type[SILRule[Any]])
RulesByOp = Mapping[type[Operation], Callable[[TransformState], SILRule[Any]]]


class RuleTable(dict[type[Operation], type[SILRule[Any]]]):
    def register(self, *ops: type[Operation]) -> Callable[[_Rule], _Rule]:
        def decorate(rule: _Rule) -> _Rule:
            self.update(dict.fromkeys(ops, rule))
            return rule

        return decorate


class _SILRules(Rules):
    """Whether a type has a tangent is asked only of what is active, so that it gets an error."""

    _VALUE, _REFERENCE = ValueRule(), ReferenceRule()

    def __init__(self, state: TransformState, rules: RulesByOp):
        super().__init__()
        self._bound = {op: rule(state) for op, rule in rules.items()}
        self._default = SILRule[Any](state)

    def of(self, op: Operation) -> SILRule[Operation]:
        return self._bound.get(type(op), self._default)

    def value(self, type: Attribute) -> ValueRule | None:
        return None if self.reference(type) else self._VALUE

    def reference(self, type: Attribute) -> ReferenceRule | None:
        return self._REFERENCE if isinstance(type, AddressType | BoxType) else None


class ActiveCall(NamedTuple):
    op: CallInstruction
    config: Config
    step: Apply
    block: Block
    """Where its results arrive."""


class Linearization:
    def __init__(
        self,
        state: TransformState,
        rules: RulesByOp,
        original: FuncOp,
        function: FuncOp,
        type: FunctionType,
        config: Config,
        demand: Demand,
    ):
        """`type` is what the body of `function` has so far: that of `original`."""
        self.state, self.types, self.demand = state, state.types, demand
        self.function, self.config = function, config
        self.type = type
        self.steps = defaultdict[Block, list[Located]](list)
        self.calls: list[ActiveCall] = []
        self.ports: dict[Port, TangentPlace] = {}
        self.errors: list[NotDifferentiableError] = []
        self._refused: set[Operation | Block] = set()
        self._places: dict[SSAValue, TangentPlace] = {}
        self._following = defaultdict[Operation, list[Step]](list)
        self.op: Operation = function
        """What is being linearized."""
        order = reverse_post_order(function.body)
        exits = [op for block in order if isinstance(op := block.last_op, ReturnOp)]
        if not exits:
            self.refuse("a function that never returns has no derivative")
        if len(exits) > 1:
            self.refuse("a function must have only one 'return'")
        self.exit = exits[0]
        self.blocks = self._leading_to_exit(order)
        """Those on a path from the entry to the return, which comes last."""
        self.on_path = set(self.blocks)
        self._rules = _SILRules(state, rules)
        self.facts = Facts(self._rules, function.body)
        self.objects = ChangedObjects(state, function, original)
        self.objects.describe(self.facts)
        inputs = [self._primal(Port(False, index)) for index in config.parameters]
        outputs = self.outputs = [self._primal(port) for port in config.result_ports(self.type)]
        self.activity = Activity(self.facts, inputs, outputs)
        slots = zip(order[0].args, self.type.argument_slots)
        captures = {value for value, slot in slots if slot.convention == "inout_aliasable"}
        self._containment = Containment(
            state, demand, original, self.activity, self.objects, captures.difference(outputs)
        )

    def _leading_to_exit(self, order: list[Block]) -> list[Block]:
        last = self.exit.parent
        assert last is not None
        leading = reachable([last], Block.predecessors)
        return [*(block for block in order if block in leading and block is not last), last]

    def _primal(self, port: Port) -> SSAValue:
        """For a direct result, the value or tuple that is returned."""
        if not port.is_result:
            return self.function.inputs[port.position]
        if not self.type.results[port.position].is_indirect:
            return self.exit.operand
        arguments = self.function.body.blocks[0].args
        return arguments[sum(slot.is_indirect for slot in self.type.results[: port.position])]

    # For rules

    def refuse(self, reason: str) -> NoReturn:
        raise self.demand.error(self.op, reason)

    def is_active(self, value: SSAValue) -> bool:
        return self.activity.is_active(value) or self.activity.is_shadowed(value)

    def tangent_type(self, type: SwiftType) -> SwiftType | None:
        """A tuple keeps its shape, with `()` for an element that has no tangent."""
        if isinstance(type, AddressType | BoxType):
            return self.tangent_type(type.children[0])
        if type in WRAPPERS:
            return WRAPPERS[type]
        if isinstance(type, TupleType):
            elements = [self.tangent_type(element) for element in type.elements]
            return TupleType(tuple(e or VOID for e in elements)) if any(elements) else None
        return self.types.tangent_type(type, self.function.function_type.signature)

    def require_tangent(self, type: SwiftType) -> SwiftType:
        if (tangent := self.tangent_type(type)) is None:
            self.refuse(
                f"a value of type '{type.object_type.spelling}' is differentiated, "
                "but the type is not Differentiable"
            )
        return tangent

    def has_computed_property(self, type: SwiftType, name: str) -> bool:
        declared = self.types.declaration(type)
        members = (op for body in declared.bodies for op in body.members.ops) if declared else ()
        return any(isinstance(op, OtherDeclOp) and op.identifier.data == name for op in members)

    def place(self, value: SSAValue) -> TangentPlace | None:
        """Where the tangent of a value, or of the content of an address, is. None is zero."""
        if not self.is_active(value):
            return None
        return self.new_place(value)

    def new_place(self, value: SSAValue) -> TangentPlace:
        value = self.objects.origins.get(value, value)
        if value not in self._places:
            self._places[value] = TangentPlace.new(self.require_tangent(type_of(value)))
        return self._places[value]

    def alias(self, value: SSAValue, place: TangentPlace | None) -> None:
        """Values do not change, so a copy or a part can share the place of its source."""
        if place and self.is_active(value) and value not in self.objects.origins:
            self._places[value] = place

    def add(self, step: Step, block: Block | None = None) -> None:
        block = block or self.op.parent
        assert block is not None
        self.steps[block].append(Located(step, self.op.location))

    def add_after(self, op: Operation, step: Step) -> None:
        """A step to follow those of a later op. The one that is added last comes first."""
        self._following[op].insert(0, step)

    def result_place(self, returned: SSAValue, slots: int, index: int) -> TangentPlace | None:
        """Of one of several direct results."""
        if (place := self.place(returned)) is None or slots == 1:
            return place
        assert isinstance(place.type, TupleType)
        element = place.type.elements[index]
        return None if element is VOID else place.part(index, element)

    # The walk

    def run(self) -> None:
        self._attempt(self.function, self._open_ports)
        if self.errors:
            return
        for block in self.blocks:
            for op in block.ops:
                self._attempt(op, lambda: self._containment.check(self.op))
                if op in self.objects.assignments:
                    self._attempt(op, self._assign_wrapped)
                elif self.activity.needs_linearizing(op):
                    self._attempt(op, lambda: self._rules.of(self.op).derive(self.op, self))
                for step in self._following.get(op, ()):
                    self.add(step, op.successors[0] if op.successors else block)
        if not self.errors:
            self._attempt(self.exit, self._return)

    def run_as_accessor(self, accessor: Symbol) -> None:
        """For the getter or setter of a property of `self`, whatever its body does."""
        self._open_ports()
        self.op = self.exit
        is_getter = accessor.kind is SymbolKind.GETTER
        # The property's value is the getter's result, or the setter's first parameter.
        value = self.ports.get(Port(is_getter, 0))
        if whole := self.ports.get(Port(False, len(self.type.parameters) - 1)):
            member = whole.part(
                accessor.base_name, self.types.field(whole.type, accessor.base_name).type
            )
            if not is_getter:
                self.add(Move(member, value))
            elif value:
                self.add(Move(value, member))

    def _assign_wrapped(self) -> None:
        owner, name, value = self.objects.assignments[self.op]
        if whole := self.place(owner):
            member = whole.part(name, self.types.field(whole.type, name).type)
            self.add(Move(member, self.place(value) if value else None))

    def _attempt(self, op: Operation, action: Callable[[], None]) -> None:
        """Runs a step for an op, and notes its refusal so that the walk can go on."""
        self.op = op
        try:
            action()
        except NotDifferentiableError as error:
            # An op that uses a refused one would only repeat it.
            sources = [value.owner for value in op.operands]
            if self._refused.isdisjoint(sources):
                self.errors.append(error)
            self._refused.add(op)

    def _open_ports(self) -> None:
        results = self.config.result_ports(self.type)
        for port in (*(Port(False, index) for index in self.config.parameters), *results):
            slot = (self.type.results if port.is_result else self.type.parameters)[port.position]
            tangent = self.require_tangent(slot.type)
            if isinstance(slot.type, TupleType) and tangent is not self.types.tangent_type(
                TupleType(slot.type.elements), self.function.function_type.signature
            ):
                self.refuse(f"'{slot.type.spelling}' has elements that are not Differentiable")
            if slot.is_inout and port not in results:
                self.refuse("an 'inout' parameter that is differentiated must be a result too")
            returned = port.is_result and not slot.is_indirect
            self.ports[port] = (
                TangentPlace.new(tangent) if returned else self.new_place(self._primal(port))
            )

    def _return(self) -> None:
        for port, place in self.ports.items():
            if port.is_result and not self.type.results[port.position].is_indirect:
                index = sum(not slot.is_indirect for slot in self.type.results[: port.position])
                count = len(self.type.direct_results)
                if source := self.result_place(self.exit.operand, count, index):
                    self.add(Move(place, source))
