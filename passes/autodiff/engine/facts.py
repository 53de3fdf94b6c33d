"""What rules say of a program: where derivatives flow, and which references may be the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, Region, SSAValue

from silad.passes.analysis.effect_flags import WRITES, class_flags
from silad.passes.autodiff.engine.interfaces import Rules


@dataclass(eq=False)
class MemoryClass:
    """All the memory that a set of references may refer to. Sets merge, as in Steensgaard's."""

    merged_into: MemoryClass | None = None
    holds: dict[Hashable, MemoryClass] = field(default_factory=dict[Hashable, "MemoryClass"])
    """What the references stored here refer to, by family."""
    allocations: list[Operation] = field(default_factory=list[Operation])
    has_companion: bool = False
    """A shadow reference travels beside each reference to it."""
    travels: bool = False
    """A reference passes through a branch, a call or memory, or comes from outside."""
    is_external: bool = False
    """Code outside the program can reach it."""
    dies_unseen: bool = False
    """Something frees it that is not an op of the program."""

    def find(self) -> MemoryClass:
        """The class that this one has been merged into by now."""
        root = self
        while root.merged_into is not None:
            root = root.merged_into
        node = self
        while node.merged_into is not None:
            node.merged_into, node = root, node.merged_into
        return root

    def merge(self, other: MemoryClass) -> None:
        pending: list[tuple[MemoryClass, MemoryClass]] = [(self, other)]
        while pending:
            kept, gone = (memory.find() for memory in pending.pop())
            if kept is gone:
                continue
            if len(kept.allocations) < len(gone.allocations):
                kept, gone = gone, kept
            gone.merged_into = kept
            kept.allocations += gone.allocations
            kept.has_companion |= gone.has_companion
            kept.travels |= gone.travels
            kept.is_external |= gone.is_external
            kept.dies_unseen |= gone.dies_unseen
            for family, held in gone.holds.items():
                pending.append((kept.holds.setdefault(family, held), held))

    def reachable(self) -> list[MemoryClass]:
        """This class, those that references stored in it lead to, and so on."""
        found = [self.find()]
        seen = set(found)
        for memory in found:
            for held in memory.holds.values():
                if (held := held.find()) not in seen:
                    seen.add(held)
                    found.append(held)
        return found

    @property
    def local_allocation(self) -> Operation | None:
        """The one op that allocates this, if every reference is a view of its result."""
        return self.allocations[0] if len(self.allocations) == 1 and not self.travels else None


@dataclass(eq=False)
class Junction:
    """A point that flows pass through, and that is no value."""


@dataclass(frozen=True)
class Everything:
    """A value and, if it is a reference, all the memory that it leads to."""

    value: SSAValue


Node = SSAValue | Junction | Everything


class Flow(NamedTuple):
    source: Node
    target: Node
    op: Operation
    gate: Junction | None
    """The target is varied through this flow only if the gate is varied too."""


class MemoryUse(NamedTuple):
    op: Operation
    reference: SSAValue | Everything
    part: Hashable
    """Accesses to different parts do not overlap. `None` overlaps with all."""


@dataclass(eq=False)
class Body:
    """The region of a function."""

    region: Region
    returns: list[Sequence[SSAValue]] = field(default_factory=list[Sequence[SSAValue]])
    results: list[Junction] = field(default_factory=list[Junction])
    callers: list[CallSite] = field(default_factory=list["CallSite"])
    reads: Junction = field(default_factory=Junction)
    """Varied if the function, or one that it calls, reads varied memory."""

    @property
    def parameters(self) -> Sequence[SSAValue]:
        return self.region.blocks[0].args


class CallSite(NamedTuple):
    op: Operation
    arguments: Sequence[SSAValue]
    caller: Body
    callee: Body


class Facts:
    """Asks the rule of each op that a function can reach. A reference stands for its contents."""

    def __init__(self, rules: Rules, root: Region):
        self.rules = rules
        self.flows: list[Flow] = []
        self.gate_inputs: list[tuple[Node, Junction]] = []
        self.read: list[MemoryUse] = []
        self.written: list[MemoryUse] = []
        self.freed: list[MemoryUse] = []
        self.made: list[MemoryUse] = []
        """Where an op that is no allocation may leave new objects."""
        self.has_inner_derivative = False
        """Whether the program itself looks shadows up or pins objects."""
        self.calls: dict[Operation, CallSite] = {}
        self.body_of: dict[Operation, Body] = {}
        self.named: dict[Hashable, SSAValue] = {}
        self._memory: dict[SSAValue, MemoryClass] = {}
        self.root = Body(root)
        self.bodies = {root: self.root}
        self._pending = [self.root]
        while self._pending:
            self._body = self._pending.pop()
            for op in self._body.region.walk():
                self._op, self.body_of[op] = op, self._body
                rules.of(op).describe(op, self)
        self._link_calls()

    def is_reference(self, value: SSAValue) -> bool:
        return self.rules.reference(value.type) is not None

    def memory(self, reference: SSAValue) -> MemoryClass:
        if (memory := self._memory.get(reference)) is None:
            companion = self.rules.has_companion(reference.type)
            memory = self._memory[reference] = MemoryClass(has_companion=companion)
        return memory.find()

    def memories(self, reference: SSAValue | Everything) -> list[MemoryClass]:
        if isinstance(reference, Everything):
            return self.memory(reference.value).reachable()
        return [self.memory(reference)]

    def all_memories(self) -> Iterator[MemoryClass]:
        return iter({memory.find(): None for memory in self._memory.values()})

    def flow(self, source: Node, target: Node) -> None:
        """The derivative of `target` may depend on that of `source`."""
        self.flows.append(Flow(source, target, self._op, None))

    def flows_between(self, sources: Iterable[Node], targets: Iterable[Node]) -> None:
        junction = Junction()
        for source in sources:
            self.flow(source, junction)
        for target in targets:
            self.flow(junction, target)

    def view(self, source: SSAValue, result: SSAValue) -> None:
        """`result` refers to memory that the operand `source` refers to."""
        self.memory(source).merge(self.memory(result))

    def same(self, source: SSAValue, target: SSAValue) -> None:
        """`target` may be `source`, of whatever type."""
        if self.is_reference(source) and self.is_reference(target):
            self.view(source, target)
            self.memory(source).travels = True
        else:
            self.flow(source, target)

    def holds(self, container: SSAValue, reference: SSAValue, family: Hashable = None) -> None:
        """`reference` may be found in the memory of `container`."""
        rule = self.rules.reference(reference.type)
        assert rule is not None
        held = self.memory(reference)
        held.travels = True
        family = family or rule.family(reference.type)
        self.memory(container).holds.setdefault(family, held).merge(held)

    def reads(self, reference: SSAValue, part: Hashable = None) -> None:
        self.read.append(MemoryUse(self._op, reference, part))
        self.gate_inputs.append((reference, self._body.reads))

    def writes(self, reference: SSAValue | Everything, part: Hashable = None) -> None:
        self.written.append(MemoryUse(self._op, reference, part))

    def loads(self, reference: SSAValue, value: SSAValue, part: Hashable = None) -> None:
        self.reads(reference, part)
        if self.is_reference(value):
            self.holds(reference, value)
        else:
            self.flow(reference, value)

    def stores(self, value: SSAValue, reference: SSAValue, part: Hashable = None) -> None:
        self.writes(reference, part)
        if self.is_reference(value):
            self.holds(reference, value)
        else:
            self.flow(value, reference)

    def allocates(self, reference: SSAValue) -> None:
        self.memory(reference).allocations.append(self._op)

    def makes(self, reference: SSAValue | Everything) -> None:
        """The op may leave objects here that were not there before."""
        self.made.append(MemoryUse(self._op, reference, None))

    def frees(self, reference: SSAValue) -> None:
        """The op frees the memory, now or when a scope ends. Its rule has `outlive`."""
        self.freed.append(MemoryUse(self._op, reference, None))

    def global_variable(self, name: Hashable, reference: SSAValue) -> None:
        self.same(self.named.setdefault(name, reference), reference)
        self.memory(reference).is_external = True

    def calls_body(self, region: Region, arguments: Sequence[SSAValue]) -> None:
        if region not in self.bodies:
            self.bodies[region] = Body(region)
            self._pending.append(self.bodies[region])
        call = CallSite(self._op, tuple(arguments), self._body, self.bodies[region])
        call.callee.callers.append(call)
        self.calls[self._op] = call

    def returns(self, values: Sequence[SSAValue]) -> None:
        body = self._body
        body.results = body.results or [Junction() for _ in values]
        body.returns.append(tuple(values))
        for value, first, result in zip(values, body.returns[0], body.results):
            if self.is_reference(value):
                self.same(first, value)
            else:
                self.flow(value, result)

    def assume_the_worst(self, op: Operation) -> None:
        """Every operand may reach every result, and whatever memory the op can write."""
        for value in filter(self.is_reference, (*op.operands, *op.results)):
            self.makes(Everything(value))
        if not (op.operands or op.regions):
            return
        inputs, outputs = list[SSAValue](op.operands), list[SSAValue](op.results)
        for region in op.regions:
            for block in region.blocks:
                outputs += block.args
                if block.last_op is not None:
                    inputs += block.last_op.operands
        for successor in op.successors:
            outputs += successor.args
        references = [value for value in (*inputs, *outputs) if self.is_reference(value)]
        if not references:
            return self.flows_between(inputs, outputs)
        for value in outputs:
            if self.is_reference(value):
                for other in references:
                    self.same(other, value)
        may_write = class_flags(type(op)) & WRITES
        for value in references:
            self.reads(value)
            if may_write:
                self.writes(Everything(value))
                outputs.append(value)
        self.flows_between(map(Everything, inputs), map(Everything, outputs))

    def _link_calls(self) -> None:
        for call in self.calls.values():
            self._op, callee = call.op, call.callee
            # One derivative serves all calls; the gate keeps a call with constant inputs constant.
            gate = Junction()
            self.gate_inputs += [(callee.reads, call.caller.reads), (callee.reads, gate)]
            for argument, parameter in zip(call.arguments, callee.parameters):
                self.same(argument, parameter)
                self.gate_inputs.append((argument, gate))
            returned = callee.returns[0] if callee.returns else ()
            for value, junction, result in zip(returned, callee.results, call.op.results):
                if self.is_reference(value):
                    self.same(value, result)
                else:
                    self.flows.append(Flow(junction, result, call.op, gate))
