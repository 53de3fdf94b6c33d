"""
The alias analysis: where a reference comes from, and whether two may lead to the same memory.

A reference is traced back to its origins, which are the values that are not another's new name: an
allocation, a parameter, a global, a load, the result of an unknown op. Two references may be the
same unless a rule shows each origin of one to be apart from each of the other.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import func, memref, ub
from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tape
from ad_dialect.lanes import ElementsOp
from ad_dialect.traits import ChangesCount, Frees, Inspects, Reads, Writes, allocates, does_only
from silad.passes.analysis.effect_flags import CAPTURES
from silad.passes.analysis.effects import Summary
from silad.passes.analysis.forwarding import receivers, sources
from silad.passes.analysis.memory_areas import EVERYWHERE, TAPE, MemoryArea, is_pointer
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.views import is_buffer

# Beyond these limits, the answer to a question is the cautious one.
_MOST_STEPS = 200
_MOST_ORIGINS = 16

_GLOBALS = (rt.GlobalOp, memref.GetGlobalOp)
_NO_MEMORY = (rt.NullOp, ub.PoisonOp)


def function_of(value: SSAValue) -> func.FuncOp | None:
    """The function whose parameter this is, if it is one."""
    if not isinstance(value, BlockArgument) or value.block.prev_block is not None:
        return None
    op = value.block.parent_op()
    return op if isinstance(op, func.FuncOp) else None


def parameter_index(value: SSAValue) -> int | None:
    if isinstance(value, BlockArgument) and function_of(value) is not None:
        return value.index
    return None


def is_unaliased(value: SSAValue) -> bool:
    """Whether this is a parameter that is promised to overlap no other."""
    function = function_of(value)
    if function is None or function.arg_attrs is None:
        return False
    assert isinstance(value, BlockArgument)
    return "llvm.noalias" in function.arg_attrs.data[value.index].data


class Aliases:
    """
    Answers about the references of one function, which hold whoever calls it. They stay true while
    equal values replace each other.
    """

    def __init__(self, summaries: Mapping[str, Summary] = {}):
        """A call of a function that has no summary may do anything."""
        self.summaries = summaries
        self.memory_holds_shadows = True
        """Whether some cell of an object may refer to a shadow."""
        self._origins: dict[SSAValue, frozenset[SSAValue] | None] = {}
        self._escapes: dict[SSAValue, bool] = {}
        self._answers: dict[tuple[SSAValue, SSAValue], bool] = {}
        self._polynomials = Polynomials()

    # Where a reference comes from

    def origins(self, pointer: SSAValue) -> frozenset[SSAValue] | None:
        """The allocations, parameters, loads and so on that a pointer may be, unless too many."""
        if pointer not in self._origins:
            self._origins[pointer] = self._find_origins(pointer)
        return self._origins[pointer]

    def _find_origins(self, pointer: SSAValue) -> frozenset[SSAValue] | None:
        found: set[SSAValue] = set()
        seen, pending = {pointer}, [pointer]
        while pending:
            value = pending.pop()
            earlier, is_origin = self._step_back(value)
            if is_origin:
                found.add(value)
            pending += set(earlier) - seen
            seen.update(earlier)
            if len(seen) > _MOST_STEPS or len(found) > _MOST_ORIGINS:
                return None
        return frozenset(found)

    def _step_back(self, value: SSAValue) -> tuple[Sequence[SSAValue], bool]:
        """The values that this one may be, and whether it may be something else too."""
        owner = value.owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        if op is None or op.parent is None:
            return (), True  # A pass has erased it since.
        if (earlier := sources(value)) is not None:
            return earlier, False
        if type(owner) is tape.ReadOp and (written := _written_at(owner.base)) is not None:
            return [other for other in written if other.type == value.type], False
        if self._returns_new(owner):
            return [operand for operand in op.operands if is_pointer(operand)], True
        return (), type(owner) not in _NO_MEMORY

    def _summary(self, op: Operation | Block) -> Summary | None:
        return self.summaries.get(op.callee.string_value()) if type(op) is func.CallOp else None

    def _returns_new(self, op: Operation | Block) -> bool:
        """Whether this is a call that returns only its arguments, or memory that it allocates."""
        return (summary := self._summary(op)) is not None and summary.returns_new

    def is_new(self, origin: SSAValue) -> bool:
        """Whether an origin stands for memory allocated during this call."""
        return allocates(origin.owner) or self._returns_new(origin.owner)

    def is_new_or_given(self, pointer: SSAValue) -> bool:
        """Whether a pointer is certain to be allocated during this call, or to be a parameter."""
        origins = self.origins(pointer)
        if origins is None:
            return False
        return all(self.is_new(origin) or function_of(origin) for origin in origins)

    # Whether two references may meet

    def overlap(self, a: MemoryArea, b: MemoryArea) -> bool:
        if a.space != b.space and a.space is not None and b.space is not None:
            return False
        if a.base is None or b.base is None:
            base = a.base or b.base
            if base is not None and EVERYWHERE in (a, b):
                return not self._is_private(base)
            return True
        if a.base is b.base:
            return (
                a.space is None
                or b.space is None
                or not _are_distinct_cells(a, b, self._polynomials)
            )
        return self.may_be_same(a.base, b.base)

    def may_be_same(self, a: SSAValue, b: SSAValue) -> bool:
        """Whether two pointers may lead to one allocation."""
        if (a, b) not in self._answers:
            # Shadows are judged by their objects, which in a loop may lead back to this question.
            self._answers[a, b] = True
            left, right = self.origins(a), self.origins(b)
            if left is not None and right is not None:
                self._answers[a, b] = not all(self._are_apart(x, y) for x in left for y in right)
        return self._answers[a, b]

    def _are_apart(self, a: SSAValue, b: SSAValue) -> bool:
        """For two origins. One call may return the same memory twice."""
        if a is b or (a.owner is b.owner and isinstance(a.owner, Operation)):
            return False
        return self._excludes(a, b) or self._excludes(b, a)

    def _excludes(self, a: SSAValue, b: SSAValue) -> bool:
        """Whether the kind of origin that `a` is shows that `b` is something else."""
        op, other = a.owner, b.owner
        if self.is_new(a):
            if self.is_new(b) or type(other) is rt.ShadowOp or _is_from_outside(b, a):
                return True
            return type(other) in (rt.LoadOp, memref.LoadOp) and not self._may_escape(a)
        if is_unaliased(a):
            return _is_from_outside(b, a)
        if type(op) is rt.ShadowOp:
            return self._shadow_excludes(op, b)
        if type(op) is rt.GlobalOp and type(other) is rt.GlobalOp:
            return op.key != other.key
        if type(op) is memref.GetGlobalOp and type(other) is memref.GetGlobalOp:
            return op.name_ != other.name_
        return False

    def _shadow_excludes(self, shadow: rt.ShadowOp, origin: SSAValue) -> bool:
        other = origin.owner
        if type(other) is rt.ShadowOp:
            return not self.may_be_same(shadow.object, other.object)
        if type(other) is rt.LoadOp:
            return not self.memory_holds_shadows
        if type(other) in _GLOBALS or origin is shadow.object:
            return True
        tape_is_new = type(shadow.tape.owner) is tape.TapeOp
        return tape_is_new and function_of(origin) is not None

    # Whether other code can reach an allocation

    def has_no_other_name(self, pointer: SSAValue, until: Operation) -> bool:
        """Whether this is an allocation that is only looked at from there to the end of `until`."""
        owner = pointer.owner
        if not isinstance(owner, Operation) or not allocates(owner) or owner.parent is None:
            return False
        block, passed = owner.parent, set[Operation]()
        op = block.find_ancestor_op_in_block(until)
        while op is not owner:
            if op is None or len(passed) > _MOST_STEPS:
                return False
            passed.add(op)
            op = op.prev_op
        return all(
            does_only(use.operation, use.index, Reads, Writes, Inspects, ChangesCount)
            or type(use.operation) is rt.PinOp
            for use in pointer.uses
            if block.find_ancestor_op_in_block(use.operation) in passed
        )

    def _is_private(self, pointer: SSAValue) -> bool:
        origins = self.origins(pointer)
        if origins is None:
            return False
        return all(self.is_new(origin) and not self._may_escape(origin) for origin in origins)

    def _may_escape(self, allocation: SSAValue) -> bool:
        """Whether a pointer to an allocation may ever be put in memory."""
        if allocation not in self._escapes:
            self._escapes[allocation] = self._search_for_escape(allocation)
        return self._escapes[allocation]

    def _search_for_escape(self, allocation: SSAValue) -> bool:
        owner = allocation.owner
        if not isinstance(owner, Operation) or owner.parent is None:
            return True
        if not allocates(owner) and self._may_capture(owner):
            return True
        seen, pending = set[SSAValue](owner.results), list[SSAValue](owner.results)
        steps = 0
        while pending:
            value = pending.pop()
            if not is_pointer(value):
                continue
            for use in value.uses:
                steps += 1
                copies = self._step_forward(use.operation, use.index)
                if copies is None or steps > _MOST_STEPS:
                    return True
                pending += set(copies) - seen
                seen.update(copies)
        return False

    def _may_capture(self, op: Operation) -> bool:
        summary = self._summary(op)
        return summary is None or bool(summary.flags & CAPTURES)

    def _step_forward(self, user: Operation, operand: int) -> Sequence[SSAValue] | None:
        """The values that a use may turn a pointer into, or `None` if it may be stored."""
        if does_only(user, operand, Reads, Writes, Frees, Inspects, ChangesCount):
            return ()
        if type(user) is func.ReturnOp:
            return ()
        if type(user) is tape.WriteOp and _written_at(user.base) is not None:
            return [result for use in user.base.uses for result in use.operation.results]
        if type(user) is func.CallOp:
            return None if self._may_capture(user) else user.results
        return receivers(user, operand)


def _is_from_outside(origin: SSAValue, own: SSAValue) -> bool:
    """Whether an origin is memory that the function was given or found, and so is not `own`."""
    if type(origin.owner) is ElementsOp:
        return is_buffer(own)
    return type(origin.owner) in _GLOBALS or function_of(origin) is not None


def _written_at(position: SSAValue) -> list[SSAValue] | None:
    """What a block of tape cells may hold, if its position is used for nothing else."""
    if type(position.owner) is not tape.ReserveOp:
        return None
    written: list[SSAValue] = []
    for count, use in enumerate(position.uses):
        user = use.operation
        if count > _MOST_STEPS or not isinstance(user, tape.ReadOp | tape.WriteOp):
            return None
        # The operands of both end in the base and the offset.
        if use.index != len(user.operands) - 2:
            return None
        if isinstance(user, tape.WriteOp):
            written.append(user.value)
    return written


def _are_distinct_cells(a: MemoryArea, b: MemoryArea, polynomials: Polynomials) -> bool:
    """Whether two places with one base have different indices."""
    if a.base is None or not a.indices or not b.indices:
        return False
    differ = polynomials.differ_by_a_constant
    if a.space == TAPE:
        return a.indices[0] is b.indices[0] and differ(a.indices[1], b.indices[1])
    type = a.base.type
    if isinstance(type, MemRefType) and not isinstance(type.layout, NoneAttr):
        return False
    return any(map(differ, a.indices, b.indices))
