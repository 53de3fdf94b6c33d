"""
Activity analysis. A value is varied if it depends on a chosen parameter, useful if it reaches a
chosen result, and active if it is both. Memory is active as a whole, whatever refers to it.

An integer is varied only if it holds the bits of a varied number, so that a derivative that would
pass through it is refused rather than lost.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from silad.passes.autodiff.engine.facts import Body, Everything, Facts, Junction, MemoryClass, Node

_Edge = tuple[Hashable, Junction | None]
"""A target, and a gate that must be reached before the edge may be taken."""
_Edges = Mapping[Hashable, Sequence[_Edge]]


def _closure(start: Iterable[Hashable], edges: _Edges) -> set[Hashable]:
    """The starting nodes, and all that edges lead to from them."""
    reached: set[Hashable] = set()
    waiting: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    pending = list(start)
    while pending:
        node = pending.pop()
        if node in reached:
            continue
        reached.add(node)
        pending += waiting.pop(node, ())
        for target, gate in edges.get(node, ()):
            if gate is None or gate in reached:
                pending.append(target)
            else:
                waiting[gate].append(target)
    return reached


class Activity:
    def __init__(
        self,
        facts: Facts,
        inputs: Iterable[Node],
        outputs: Iterable[Node],
        essential: Iterable[Operation] = (),
    ):
        """The `essential` ops count as active, whatever flows through them."""
        self.facts = facts
        self.rules = facts.rules
        forward: defaultdict[Hashable, list[_Edge]] = defaultdict(list)
        backward: defaultdict[Hashable, list[_Edge]] = defaultdict(list)
        for flow in facts.flows:
            for source, target in self._edges(flow.source, flow.target):
                forward[source].append((target, flow.gate))
                backward[target].append((source, None))
        for node, gate in facts.gate_inputs:
            for source in (*self._keys(node), *self._keys(node, numbers=False)):
                forward[source].append((gate, None))
        self._varied = _closure((k for node in inputs for k in self._keys(node)), forward)
        self._useful = _closure((k for node in outputs for k in self._keys(node)), backward)
        self._active = self._varied & self._useful
        self._shadowed = self._find_shadowed()
        self._ops = self._find_active_ops(essential)

    def _keys(self, node: Node, numbers: bool = True) -> Sequence[Hashable]:
        """Memory is two nodes: its differentiable numbers, and its other bits."""
        value = node.value if isinstance(node, Everything) else node
        if isinstance(value, Junction) or not self.facts.is_reference(value):
            return (value,)
        assert not isinstance(node, Junction)
        return [(memory, numbers) for memory in self.facts.memories(node)]

    def _edges(self, source: Node, target: Node) -> Iterable[tuple[Hashable, Hashable]]:
        """The edges between keys that one flow stands for."""
        ends = [node.value if isinstance(node, Everything) else node for node in (source, target)]
        values = [end for end in ends if isinstance(end, SSAValue)]
        plain = [value for value in values if not self.facts.is_reference(value)]
        if len(plain) == len(values):
            return [(ends[0], ends[1])]
        # A load or a store moves either numbers or bits, by its type. A copy moves both.
        kinds = [self.rules.value(plain[0].type) is not None] if plain else [True, False]
        return [
            (a, b)
            for kind in kinds
            for a in self._keys(source, kind)
            for b in self._keys(target, kind)
        ]

    def _find_shadowed(self) -> set[Hashable]:
        """Active memory has a shadow, and so has memory that holds a reference with a companion."""
        containers: defaultdict[Hashable, list[tuple[Hashable, None]]] = defaultdict(list)
        memories = list(self.facts.all_memories())
        for memory in memories:
            for held in memory.holds.values():
                if held.find().has_companion:
                    containers[held.find()].append((memory, None))
        return _closure((m for m in memories if (m, True) in self._active), containers)

    def _find_active_ops(self, essential: Iterable[Operation]) -> set[Operation]:
        """Those that change shadowed memory or give a derivative, and what calls or holds them."""
        facts = self.facts
        effects = [
            access.op
            for access in (*facts.written, *facts.freed)
            if any(memory in self._shadowed for memory in facts.memories(access.reference))
        ]
        # The reverse of an object's allocation ends the life of its shadow.
        objects = (m for m in facts.all_memories() if m in self._shadowed and not m.has_companion)
        effects += (op for memory in objects for op in memory.allocations)
        effects += essential
        bodies: list[Body] = list({facts.body_of[op]: None for op in effects})
        seen = set(bodies)
        for body in bodies:
            for call in body.callers:
                effects.append(call.op)
                if call.caller not in seen:
                    seen.add(call.caller)
                    bodies.append(call.caller)
        producers = [
            op
            for op in facts.body_of
            if any(map(self._has_derivative, op.results))
            or any(self._has_derivative(a) for block in op.successors for a in block.args)
        ]
        active: set[Operation] = set()
        for op in (*effects, *producers):
            while op is not None and op in facts.body_of and op not in active:
                active.add(op)
                op = op.parent_op()
        return active

    def _has_derivative(self, value: SSAValue) -> bool:
        return value in self._active or self.has_companion(value)

    def is_varied(self, node: Node) -> bool:
        return any(key in self._varied for key in self._keys(node))

    def is_useful(self, node: Node) -> bool:
        return any(key in self._useful for key in self._keys(node))

    def is_active(self, node: SSAValue | Junction) -> bool:
        """Whether a value is active. References never are; see `is_shadowed`."""
        return node in self._active

    def has_tangent(self, value: SSAValue) -> bool:
        return value in self._active and self.rules.value(value.type) is not None

    def is_shadowed(self, memory: SSAValue | MemoryClass) -> bool:
        if isinstance(memory, SSAValue):
            return self.facts.is_reference(memory) and self.facts.memory(memory) in self._shadowed
        return memory in self._shadowed

    def has_companion(self, value: SSAValue) -> bool:
        """Whether this is a reference whose shadow travels beside it."""
        return self.rules.has_companion(value.type) and self.facts.memory(value) in self._shadowed

    def needs_linearizing(self, op: Operation) -> bool:
        return op in self._ops
