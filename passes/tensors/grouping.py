"""
Joins the nests that have the same loops and share data, and finds an order for the result.

A nest looks back over a few steps only, which keeps the time linear.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import tensor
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

_Buffer = Tensor | SSAValue


@dataclass(eq=False)
class Step:
    """An op that is left as it is, or the nests of one `linalg.generic`."""

    op: Operation | None = None
    nests: list[Nest] = field(default_factory=list[Nest])
    parts: set[Formula] = field(default_factory=set[Formula])
    tensors: set[Tensor] = field(default_factory=set[Tensor])
    """Those that it uses."""
    wholes: set[Tensor] = field(default_factory=set[Tensor])
    follows: set[Step] = field(default_factory=set["Step"])
    joined: Step | None = None
    """The step that has taken it in."""

    def current(self) -> Step:
        step = self
        while step.joined is not None:
            step = step.joined
        return step

    def take_in(self, earlier: Step) -> None:
        self.nests[:0] = earlier.nests
        self.parts |= earlier.parts
        self.tensors |= earlier.tensors
        self.wholes |= earlier.wholes
        self.follows = (self.follows | earlier.follows) - {earlier}
        earlier.joined = self


def _buffers(tensors: Iterable[Tensor | None]) -> list[_Buffer]:
    """A key for each that is stored. A uniform one is made anew for each use."""
    stored = (each for each in tensors if each is not None and not is_uniform(each))
    return [each.value if isinstance(each, Given) else each for each in stored]


def _updated_by(step: Step) -> list[_Buffer]:
    return _buffers(output.start for nest in step.nests for output in nest.outputs)


def _stands_alone(step: Step) -> bool:
    if not step.nests:
        return True
    first = step.nests[0].outputs[0]
    # A sum of halves is widened later, and a view may need no loop.
    sums_halves = first.start is not None and isinstance(first.element, Float16Type | BFloat16Type)
    return (
        first.nest.is_contraction
        or sums_halves
        or bool(first.cell)
        or first.is_view
        or first.is_uniform
    )


def _may_join(earlier: Step, later: Step) -> bool:
    """Whether each point of the later needs only that point of the earlier, and it pays."""
    extents = later.nests[0].extents
    if not earlier.nests or earlier.nests[0].extents != extents or _stands_alone(earlier):
        return False
    made: dict[Tensor, Computed] = {x: x for nest in earlier.nests for x in nest.outputs}
    if not later.wholes.isdisjoint(made):
        return False
    if not set(_buffers(earlier.tensors)).isdisjoint(_updated_by(later)):
        return False
    here, is_linked = identity(len(extents)), False
    for element in (part for part in later.parts if isinstance(part, Element)):
        if (source := made.get(element.tensor)) is not None:
            if source.start is not None or element.index != here or source.index != here:
                return False
            is_linked = True
        elif element in earlier.parts and len(element.loops) == len(here):
            is_linked = True
    joint = earlier.parts | later.parts
    own = {output for nest in later.nests for output in nest.outputs}.union(made)
    elements = (part for part in joint if isinstance(part, Element) and part.tensor not in own)
    streams = sum(len(here) - 1 in element.loops for element in elements)
    return is_linked and len(joint) <= _MOST_PARTS and streams <= _MOST_STREAMS


def _only_reads(op: Operation) -> bool:
    tensors = (number for number, value in enumerate(op.operands) if is_tensor(value))
    return not op.regions and all(only_reads(op, number) for number in tensors)


class _Schedule:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._step_of: dict[Operation | Block | Nest, Step] = {}
        self._readers: defaultdict[_Buffer, list[Step]] = defaultdict(list)
        self._last_effect: Step | None = None

    def add(self, member: Operation | Nest, uses: Uses) -> Step:
        touched = [*_buffers(uses.tensors), *filter(is_tensor, uses.values)]
        if isinstance(member, Operation):
            step = Step(member)
            may_fail = bool(own_flags(member) or member.regions)
            updated = [] if _only_reads(member) else touched
        else:
            step = Step(nests=[member], parts=set(member.parts()))
            may_fail = any(own_flags(x.model) for x in step.parts if isinstance(x, Applied))
            updated = _updated_by(step)
        follows = [self._step_of[maker] for maker in uses.makers() if maker in self._step_of]
        # What comes after a check may count on it, and an update in place waits for the readers.
        if may_fail and self._last_effect is not None:
            follows.append(self._last_effect)
        for buffer in updated:
            follows += self._readers.pop(buffer, ())
        step.follows = {each.current() for each in follows}
        step.tensors, step.wholes = set(uses.tensors), set(uses.wholes)
        for buffer in touched:
            self._readers[buffer].append(step)
        if isinstance(member, Operation) and not is_pure(member):
            self._last_effect = step
        self._step_of[member] = step
        self.steps.append(step)
        return step

    def join_earlier(self, step: Step) -> None:
        """For the newest step."""
        for earlier in reversed(self.steps[-_LOOK_BACK:-1]):
            if _may_join(earlier, step):
                self._join(earlier, step)

    def _join(self, earlier: Step, later: Step) -> None:
        """The steps between them go before both if the later needs them, and else after both."""
        offset = max(0, len(self.steps) - _LOOK_BACK)
        first, last = (self.steps.index(step, offset) for step in (earlier, later))
        if first > last:
            return
        between, needed = self.steps[first + 1 : last], set(later.follows)
        for step in reversed(between):
            if step in needed:
                if earlier in step.follows:
                    return
                needed |= step.follows
        later.take_in(earlier)
        before = [step for step in between if step in needed]
        after = [step for step in between if step not in needed]
        self.steps[first : last + 1] = [*before, later, *after]
        for step in self.steps[first:]:
            if earlier in step.follows:
                step.follows = step.follows - {earlier} | {later}


def _with_totals_last(steps: Sequence[Step]) -> list[Step]:
    """To read a total at once would end the loop over rows that it shares with the next nests."""
    ordered: list[Step] = []
    waiting: dict[Step, None] = {}
    for step in steps:
        op, is_held = step.op, not waiting.keys().isdisjoint(step.follows)
        is_total = isinstance(op, tensor.ExtractOp) and not op.indices
        on_numbers = op is not None and is_pure(op) and not any(map(is_tensor, op.operands))
        if step is not steps[-1] and (is_total or (is_held and on_numbers)):
            waiting[step] = None
            continue
        if is_held or step is steps[-1]:
            ordered += waiting
            waiting.clear()
        ordered.append(step)
    return ordered


def schedule(members: Mapping[Operation | Nest, Uses], joins: bool) -> list[Step]:
    """Without `joins`, each member is a step of its own."""
    result = _Schedule()
    for member, uses in members.items():
        step = result.add(member, uses)
        if joins and not _stands_alone(step):
            result.join_earlier(step)
    return _with_totals_last(result.steps) if joins else result.steps
