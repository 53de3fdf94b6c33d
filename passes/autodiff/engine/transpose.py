"""
Transposition: runs the steps of a linearized block backwards, in a mirror block.

The mirror uses primal values freely, wherever they are defined. `residuals` then makes them
available there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.facts import Everything, MemoryClass
from silad.passes.autodiff.engine.linearize import Linearizer


@dataclass
class Adjoints:
    """The running adjoints in the mirror of one block. A value that has none has a zero one."""

    block: Block
    mirror: Block
    inherit: Callable[[SSAValue], SSAValue | None] = lambda _: None
    """The adjoint so far of a value from outside the block, asked when it is first needed."""
    current: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    outer: dict[SSAValue, None] = field(default_factory=dict[SSAValue, None])
    """The values from outside the block whose adjoints it has touched."""

    def get(self, value: SSAValue) -> SSAValue | None:
        block = defining_block(value)
        if block is not None and block is not self.block and value not in self.outer:
            self.outer[value] = None
            if (inherited := self.inherit(value)) is not None:
                self.current[value] = inherited
        return self.current.get(value)


class Moment(NamedTuple):
    """Where, at the top of the root function, a reference to objects that are read again arises."""

    memory: MemoryClass
    place: Operation | Block
    is_inside: bool
    """Whether it is defined in a region of that op, rather than by it."""


class Transposer:
    """Adjoints are asked for by a primal value, or by its tangent, or by a linear op's result."""

    def __init__(self, lin: Linearizer):
        assert lin.overwrites is not None
        self.lin = lin
        self.rules = lin.rules
        self.overwrites = lin.overwrites
        self.adjoints = Adjoints(Block(), Block())
        self.emit = Emitter(self.adjoints.mirror)
        """Emits at the end of the mirror that is being filled."""
        self.reread: set[MemoryClass] = set()
        """Memory that the reverse sweep reads, and that must therefore outlive the forward one."""
        self.moments: list[Moment] = []
        """Further objects that it reads, which need not be all those of their class."""
        self.revisited: set[MemoryClass] = set()
        """Objects of which it needs at least the header: for a length, or to find a shadow."""
        self.holds_objects = False
        """Whether it may touch any object at all."""
        self.drops_shadows = False
        self.local_tapes: dict[Block, SSAValue] = {}
        """The tapes of blocks that run both sweeps themselves."""
        self.must_tape: set[SSAValue] = set()
        """Primal values that are not to be computed again, however cheap that is."""
        self.afterwards: list[Callable[[], None]] = []
        """What rules want done when the whole function has been transposed."""

    def is_linear(self, value: SSAValue) -> bool:
        """Whether an operand of a linear op is a tangent, rather than a primal value."""
        return value in self.lin.stands_for or defining_block(value) is None

    def _key(self, value: SSAValue) -> SSAValue | None:
        value = self.lin.stands_for.get(value, value)
        wanted = self.lin.activity.has_tangent(value) or defining_block(value) is None
        return value if wanted else None

    def take(self, value: SSAValue) -> SSAValue | None:
        """Removes and gives the adjoint so far. `None` is zero."""
        if (key := self._key(value)) is None or self.adjoints.get(key) is None:
            return None
        return self.adjoints.current.pop(key)

    def take_or_zero(self, value: SSAValue) -> SSAValue:
        like = self.lin.stands_for.get(value, value)
        return self.take(value) or self.rules.zero(self.emit, like)

    def accumulate(self, value: SSAValue, adjoint: SSAValue | None) -> None:
        """Adds to an adjoint. What is added to a value that is not active is dropped."""
        if adjoint is None or (key := self._key(value)) is None:
            return
        if (current := self.adjoints.get(key)) is not None:
            rule = self.rules.value(adjoint.type)
            assert rule is not None
            adjoint = rule.add(self.emit, current, adjoint)
        self.adjoints.current[key] = adjoint

    def block(
        self,
        adjoints: Adjoints,
        seeds: Iterable[tuple[SSAValue, SSAValue | None]],
        results: Iterable[SSAValue] = (),
    ) -> list[SSAValue]:
        """
        Fills the mirror of a block, starting from these adjoints at its end. Gives those of
        `results`, usually its arguments, at its start.
        """
        outer = self.adjoints, self.emit
        end = adjoints.block.last_op
        assert end is not None
        self.adjoints, self.emit = adjoints, Emitter(adjoints.mirror, None, end.location)
        for value, seed in seeds:
            self.accumulate(value, seed)
        for op in [op for op in reversed(adjoints.block.ops) if op in self.lin.steps]:
            self.emit.location = op.location
            for step in reversed(self.lin.steps.pop(op)):
                if isinstance(step, Operation):
                    self.rules.of(step).transpose(step, self)
                    step.drop_all_references()
                else:
                    step(self)
        taken = [self.take_or_zero(value) for value in results]
        self.adjoints, self.emit = outer
        return taken

    def insert_before_uses(self, op: Operation) -> bool:
        """Puts an op into the mirror as late as can be, or drops it if nothing there uses it."""
        mirror = self.emit.block
        uses = [use for result in op.results for use in result.uses]
        users = {mirror.find_ancestor_op_in_block(use.operation) for use in uses} - {None}
        if not users:
            op.drop_all_references()
            return False
        for user in reversed(mirror.ops):
            users.discard(user)
            if not users:
                Emitter(mirror, user, self.emit.location).insert(op)
                break
        return True

    def rereads(self, reference: SSAValue | Everything) -> None:
        """Notes that the reverse sweep touches the memory of a primal reference."""
        facts = self.lin.activity.facts
        if isinstance(reference, Everything):
            self.reread.update(facts.memories(reference))
        elif facts.is_reference(reference):
            memory = facts.memory(reference)
            if memory.has_companion or not self._note_source(reference, memory):
                self.reread.add(memory)

    def _note_source(self, reference: SSAValue, memory: MemoryClass) -> bool:
        """Of objects that are made often, a reference may name only those of one moment."""
        root = self.lin.activity.facts.root.region.block
        if memory not in self.overwrites.repetition.made_often or memory.local_allocation:
            return False
        owner = reference.owner
        if owner is root or (isinstance(owner, Operation) and owner.parent is root):
            self.moments.append(Moment(memory, owner, is_inside=False))
            return True
        inner = owner if isinstance(owner, Operation) else owner.parent_op()
        if inner is None or (outer := self.overwrites.outermost(inner)) is None:
            return False
        self.moments.append(Moment(memory, outer, is_inside=True))
        return True

    def revisits(self, object: SSAValue) -> None:
        self.revisited.add(self.lin.activity.facts.memory(object))

    def tape_at(self, op: Operation) -> SSAValue:
        """The tape that lasts until the reverse sweep has passed an op of the forward one."""
        block = op.parent
        while block is not None and block not in self.local_tapes:
            block = block.parent_block()
        return self.lin.tape if block is None else self.local_tapes[block]

    def finish(self) -> None:
        self.lin.erase_unused()
        for action in self.afterwards:
            action()
