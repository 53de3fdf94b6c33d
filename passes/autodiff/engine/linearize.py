"""
Linearization: each active op contributes its linear part.

In forward mode the linear ops go right after the primal op, and that is the derivative. In reverse
mode they are kept aside as steps, which the transposer runs backwards. Either way, partial
derivatives and shadow references are primal values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter, OpT
from ad_dialect.errors import NotDifferentiableError
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.overwrites import Overwrites

if TYPE_CHECKING:
    from silad.passes.autodiff.engine.transpose import Transposer

Step = Operation | Callable[["Transposer"], None]


class _Noting(Emitter):
    """An emitter that lists its ops. If its block is `_ASIDE`, it only lists them."""

    __slots__ = ("noted",)

    def __init__(self, place: Emitter, noted: list[Operation] | list[Step]):
        super().__init__(place.block, place.anchor, place.location)
        self.noted = noted

    def insert(self, op: OpT) -> OpT:
        self.noted.append(op)
        if self.block is _ASIDE:
            op.location = self.location
            return op
        return super().insert(op)


_ASIDE = Block()
"""Stands for no block at all, for the ops that are kept aside."""


class Linearizer:
    """Linearizes one function, in place, along one direction."""

    def __init__(self, activity: Activity, tape: SSAValue, overwrites: Overwrites | None = None):
        """Give `overwrites` for reverse mode, which needs them, and none for forward mode."""
        self.activity = activity
        self.rules = activity.rules
        self.overwrites = overwrites
        self.tape = tape
        self.shadow_tape = tape
        """The function's tape, even inside a loop that has a tape of its own."""
        self.primal = Emitter(_ASIDE)
        """Emits after the current op; before it, if it is a terminator."""
        self.linear = self.primal
        """Emits ops that are linear in tangents and shadows, and have `transpose` rules."""
        self.errors: list[NotDifferentiableError] = []
        self.consequences: list[NotDifferentiableError] = []
        """Errors to report only if there are no others."""
        self.steps: dict[Operation, list[Step]] = {}
        """In reverse mode, what each active op has left for the transposer."""
        self.added: list[Operation] = []
        """The primal ops that rules have emitted."""
        self.stands_for: dict[SSAValue, SSAValue] = {}
        """In reverse mode, the primal value of which a placeholder is the tangent."""
        self.backward_only: dict[Operation, Callable[[Emitter, Operation], None] | None] = {}
        """Ops that the reverse sweep runs itself, each with what must follow it."""
        self.joined_blocks: set[Block] = set()
        """Blocks that their mirror will follow directly, with seeds that are known at the start."""
        self.shadows: dict[SSAValue, SSAValue] = {}
        self._tangents: dict[SSAValue, SSAValue] = {}
        self._steps: list[Step] = []

    @property
    def reverse(self) -> bool:
        return self.overwrites is not None

    def block(self, block: Block) -> None:
        """Linearizes the active ops of a block, whose arguments have their tangents already."""
        outer = self._steps, self.primal, self.linear
        for op in [op for op in block.ops if self.activity.needs_linearizing(op)]:
            place = Emitter.before(op) if op.next_op is None else Emitter.after(op)
            self.primal = self.linear = _Noting(place, self.added)
            if self.reverse:
                self._steps = self.steps[op] = []
                self.linear = _Noting(Emitter(_ASIDE, None, op.location), self._steps)
            try:
                self.rules.of(op).linearize(op, self)
            except NotDifferentiableError as error:
                self.errors.append(error)
        self._steps, self.primal, self.linear = outer

    def refuse(self, op: Operation, reason: str) -> None:
        """
        Reports an op that has no derivative. If its inputs only hold the bits of active numbers,
        an earlier op is to blame, and this one is reported only if that one is not.
        """
        inputs = [value for nested in op.walk() for value in nested.operands]
        if any(map(self.is_active, inputs)):
            raise not_differentiable(op, reason)
        self.consequences.append(not_differentiable(op, reason))

    def is_active(self, value: SSAValue) -> bool:
        """Whether a value has a tangent, or a reference has a shadow."""
        return self.activity.has_tangent(value) or self.activity.is_shadowed(value)

    def tangent(self, value: SSAValue, emit: Emitter | None = None) -> SSAValue:
        """The tangent of a value, zero if it is not active; or the shadow of a reference."""
        if (reference := self.rules.reference(value.type)) is not None:
            if not reference.has_companion:
                return reference.look_up_shadow(value, self)
            return self.shadows.get(value) or self._missing(value)
        if not self.activity.has_tangent(value):
            return self.rules.zero(emit or self.linear, value)
        if value not in self._tangents:
            tangent = self._tangents[value] = self._placeholder(value)
            self.stands_for[tangent] = value
        return self._tangents[value]

    def _placeholder(self, value: SSAValue) -> SSAValue:
        type = self.rules.tangent_type(value.type)
        assert type is not None
        return Block(arg_types=[type]).args[0]

    def _missing(self, reference: SSAValue) -> SSAValue:
        if not (self.errors or self.consequences):
            owner = reference.owner
            op = owner if isinstance(owner, Operation) else owner.parent_op()
            raise not_differentiable(op, "this memory holds active values but has no shadow")
        return self._placeholder(reference)

    def set_tangent(self, value: SSAValue, tangent: SSAValue) -> None:
        """Gives a value its tangent, or a reference its shadow, which is a primal value."""
        if self.rules.reference(value.type) is not None:
            self.shadows[value] = tangent
        elif self.reverse:
            self.in_reverse(lambda tr: tr.accumulate(tangent, tr.take(value)))
        else:
            self._tangents[value] = tangent

    def after_tape(self) -> Emitter:
        """Emits at the first point where the function has its tape."""
        owner = self.shadow_tape.owner
        return Emitter.after(owner) if isinstance(owner, Operation) else self.primal.at_start(owner)

    def at_end(self, block: Block) -> Emitter:
        """Emits partials that only the block's mirror uses, and that need its later values."""
        return _Noting(Emitter(block, block.last_op, self.primal.location), self.added)

    def frees_shadow(self, reference: SSAValue) -> bool:
        """Whether a shadow dies with its memory. If not, the tape must own it."""
        return not self.reverse and not self.activity.facts.memory(reference).dies_unseen

    def in_reverse(self, step: Callable[[Transposer], None]) -> None:
        """Has the reverse sweep call `step` when it comes to this point."""
        self._steps.append(step)

    def copy_of(self, op: Operation, emit: Emitter, replaced: Sequence[int]) -> Operation:
        """The op again, with tangents or shadows for the operands at these indices."""
        operands = [self.tangent(v) if i in replaced else v for i, v in enumerate(op.operands)]
        copy = op.clone()
        copy.operands = operands
        for result in copy.results:
            result.name_hint = None
        return emit.insert(copy)

    def erase_unused(self) -> None:
        """Drops the partials and shadows that turned out not to be needed."""
        for op in reversed(self.added):
            removable = self.rules.of(op).cost is not None or op in self.backward_only
            if removable and op.parent and not any(r.first_use for r in op.results):
                op.parent.erase_op(op)
