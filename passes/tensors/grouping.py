"""
Joins the nests that have the same loops and share data, and finds an order for the result.

A nest looks back over a few steps only, which keeps the time linear.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects.builtin import BFloat16Type, Float16Type
from xdsl.ir import Block, Operation, SSAValue

from silad.passes.analysis.effect_flags import own_flags
from silad.passes.expansions.indexing import is_tensor
from silad.passes.tensors.formulas import Applied, Element, Formula, Tensor
from silad.passes.tensors.graph import Computed, Given, Nest, is_uniform
from silad.passes.tensors.kinds import is_pure, only_reads
from silad.passes.tensors.subscripts import identity
from silad.passes.tensors.uses import Uses

_LOOK_BACK = 64
_MOST_PARTS = 160
_MOST_STREAMS = 10
"""Tensors that a loop walks through at once. More would evict each other from the cache."""


@dataclass(eq=False)
class Step:
    """An op that is left as it is, or the nests of one `linalg.generic`."""

    op: Operation | None = None
    nests: list[Nest] = field(default_factory=list[Nest])
    parts: set[Formula] = field(default_factory=set[Formula])
    tensors: set[Tensor] = field(default_factory=set[Tensor])
    """Those that it uses."""
    follows: set[Step] = field(default_factory=set["Step"])


def _stands_alone(nest: Nest) -> bool:
    first = nest.outputs[0]
    # A sum of halves is widened later, and a view may need no loop.
    sums_halves = first.start is not None and isinstance(first.element, Float16Type | BFloat16Type)
    return nest.is_contraction or sums_halves or first.is_view or first.is_uniform


def _buffers(tensors: Iterable[Tensor | None]) -> list[Tensor | SSAValue]:
    """A key for each that is stored. A uniform one is made anew for each use."""
    stored = (x for x in tensors if x and not is_uniform(x))
    return [each.value if isinstance(each, Given) else each for each in stored]


def _updated_by(nest: Nest) -> list[Tensor | SSAValue]:
    return _buffers(output.start for output in nest.outputs)


def _may_join(nest: Nest, uses: Uses, parts: set[Formula], step: Step) -> bool:
    if not step.nests or step.nests[0].extents != nest.extents or _stands_alone(step.nests[0]):
        return False
    made = {output for other in step.nests for output in other.outputs}
    if not made.isdisjoint(uses.wholes):
        return False
    if not set(_buffers(step.tensors)).isdisjoint(_updated_by(nest)):
        return False
    here, is_linked = identity(len(nest.extents)), False
    for element in uses.elements:
        tensor = element.tensor
        if isinstance(tensor, Computed) and tensor in made:
            if tensor.start is not None or element.index != here or tensor.index != here:
                return False
            is_linked = True
        elif element in step.parts and len(element.loops) == len(here):
            is_linked = True
    joint = parts | step.parts
    streams = [part for part in joint if isinstance(part, Element) and part.tensor not in made]
    streams = [part for part in streams if len(here) - 1 in part.loops]
    return is_linked and len(joint) <= _MOST_PARTS and len(streams) <= _MOST_STREAMS


class _Schedule:
    def __init__(self, joins: bool):
        self.steps: list[Step] = []
        self._joins = joins
        self._step_of: dict[Operation | Block | Nest, Step] = {}
        self._readers: defaultdict[Tensor | SSAValue, list[Step]] = defaultdict(list)
        self._last_effect: Step | None = None

    def add(self, member: Operation | Nest, uses: Uses) -> None:
        follows = {self._step_of[maker] for maker in uses.makers() if maker in self._step_of}
        touched = _buffers(uses.tensors)
        touched += filter(is_tensor, uses.values)
        if isinstance(member, Operation):
            may_fail = bool(own_flags(member)) or bool(member.regions)
            updated = [] if _only_reads(member) else touched
        else:
            models = (part.model for part in member.parts() if isinstance(part, Applied))
            may_fail = any(own_flags(model) for model in models)
            updated = _updated_by(member)
        # What comes after a check may count on it, and an update in place waits for the readers.
        if may_fail and self._last_effect is not None:
            follows.add(self._last_effect)
        for tensor in updated:
            follows.update(self._readers.pop(tensor, ()))
        step = self._place(member, uses, follows)
        step.follows |= follows - {step}
        step.tensors.update(uses.tensors)
        self._step_of[member] = step
        for tensor in touched:
            self._readers[tensor].append(step)
        if isinstance(member, Operation) and not is_pure(member):
            self._last_effect = step

    def _place(self, member: Operation | Nest, uses: Uses, follows: set[Step]) -> Step:
        if isinstance(member, Operation):
            self.steps.append(Step(member))
            return self.steps[-1]
        parts = set(member.parts())
        step = self._joined(member, uses, parts, follows)
        if step is None:
            self.steps.append(step := Step())
        step.nests.append(member)
        step.parts |= parts
        return step

    def _joined(
        self, nest: Nest, uses: Uses, parts: set[Formula], follows: set[Step]
    ) -> Step | None:
        """A step that takes the nest in. It is moved after all that the nest has to follow."""
        if not self._joins or _stands_alone(nest):
            return None
        for position in range(len(self.steps) - 1, max(-1, len(self.steps) - _LOOK_BACK), -1):
            step = self.steps[position]
            if not _may_join(nest, uses, parts, step):
                continue
            later, waiting = self.steps[position + 1 :], {step}
            for other in later:
                if not waiting.isdisjoint(other.follows):
                    waiting.add(other)
            if waiting.isdisjoint(follows - {step}):
                needed = set(follows)
                for other in reversed(later):
                    if other in needed:
                        needed |= other.follows
                before = [other for other in later if other in needed]
                after = [other for other in later if other not in needed]
                self.steps[position:] = [*before, step, *after]
                return step
        return None


def _only_reads(op: Operation) -> bool:
    tensors = (number for number, value in enumerate(op.operands) if is_tensor(value))
    return not op.regions and all(only_reads(op, number) for number in tensors)


def schedule(members: Mapping[Operation | Nest, Uses], joins: bool) -> list[Step]:
    """Without `joins`, each member is a step of its own."""
    result = _Schedule(joins)
    for member, uses in members.items():
        result.add(member, uses)
    return result.steps
