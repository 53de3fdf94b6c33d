"""Whether two places may overlap, judged by their types and by where their bases come from."""

from collections.abc import Mapping, Sequence

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect import tape
from silad.passes.analysis.channels import channels
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effects import (
    CAPTURES,
    EVERYWHERE,
    LOADS,
    STORES,
    TAPE,
    MemoryArea,
    Summary,
    is_pointer,
    stored_value,
)
from silad.passes.analysis.nesting import STRUCTURED
from silad.passes.analysis.views import VIEWS

ALLOCATIONS = frozenset[type[Operation]](
    {rt.AllocOp, rt.StringOp, rt.FormatOp, memref.AllocOp, memref.AllocaOp, tape.TapeOp}
)
_HARMLESS = frozenset[type[Operation]](
    {rt.CopyOp, rt.ReleaseOp, rt.RetainOp, rt.SameOp, rt.ShadowOp, rt.SizeOp}
    | {memref.CopyOp, memref.DeallocOp, memref.DimOp, *LOADS}
)
_SEARCH_LIMIT = 200
"""How many values or uses one question may visit before the answer is the cautious one."""


def _column(structured: Operation, value: SSAValue) -> Sequence[SSAValue]:
    """What flows into a result or region argument."""
    for channel in channels(structured):
        for inputs, outputs in channel.columns():
            if value in outputs:
                return inputs
    return ()


def _written_at(position: SSAValue) -> list[SSAValue] | None:
    """What a block of tape cells may hold, if its position is used for nothing else."""
    if type(position.owner) is not tape.ReserveOp:
        return None
    written: list[SSAValue] = []
    for count, use in enumerate(position.uses):
        user = use.operation
        if type(user) is tape.WriteOp and use.index == 2 and count < _SEARCH_LIMIT:
            written.append(user.value)
        elif type(user) is not tape.ReadOp or use.index != 1:
            return None
    return written


def _constant_part(index: SSAValue) -> tuple[SSAValue | None, int]:
    if (number := integer(index)) is not None:
        return None, number
    op = index.owner
    if type(op) is arith.AddiOp and (number := integer(op.operands[1])) is not None:
        return op.operands[0], number
    return index, 0


def _differ(a: SSAValue, b: SSAValue) -> bool:
    (a_root, a_offset), (b_root, b_offset) = _constant_part(a), _constant_part(b)
    return a_root is b_root and a_offset != b_offset


def _distinct_cells(a: MemoryArea, b: MemoryArea) -> bool:
    """Whether two places with one base have different indices."""
    if a.base is None or not a.indices or not b.indices:
        return False
    if a.space == TAPE:
        return a.indices[0] is b.indices[0] and _differ(a.indices[1], b.indices[1])
    type = a.base.type
    if isinstance(type, MemRefType) and not isinstance(type.layout, NoneAttr):
        return False
    return any(map(_differ, a.indices, b.indices))


class Aliases:
    """Answers for one function. They stay true while equal values replace each other."""

    def __init__(self, function: func.FuncOp, summaries: Mapping[str, Summary]):
        self.summaries = summaries
        self.memory_holds_shadows = True
        """Whether some cell of an object may refer to a shadow."""
        self._entry = function.body.first_block
        attributes = function.arg_attrs or ()
        self._unaliased = {i for i, found in enumerate(attributes) if "llvm.noalias" in found.data}
        self._origins: dict[SSAValue, frozenset[SSAValue] | None] = {}
        self._escapes: dict[SSAValue, bool] = {}
        self._answers: dict[tuple[SSAValue, SSAValue], bool] = {}

    def overlap(self, a: MemoryArea, b: MemoryArea) -> bool:
        if a.space != b.space and a.space is not None and b.space is not None:
            return False
        if a.base is None or b.base is None:
            base = a.base or b.base
            return base is None or EVERYWHERE not in (a, b) or not self._is_private(base)
        if a.base is b.base:
            return a.space is None or b.space is None or not _distinct_cells(a, b)
        return self.may_be_same(a.base, b.base)

    def may_be_same(self, a: SSAValue, b: SSAValue) -> bool:
        """Whether two pointers may lead to one allocation."""
        if (answer := self._answers.get((a, b))) is None:
            self._answers[a, b] = True
            left, right = self.origins(a), self.origins(b)
            answer = self._answers[a, b] = (
                left is None
                or right is None
                or any(x is y or not self._apart(x, y) for x in left for y in right)
            )
        return answer

    def origins(self, pointer: SSAValue) -> frozenset[SSAValue] | None:
        """The allocations, arguments, loads and so on that a pointer may be, unless too many."""
        if pointer not in self._origins:
            found: set[SSAValue] = set()
            seen, pending = {pointer}, [pointer]
            while pending and len(seen) < _SEARCH_LIMIT:
                value = pending.pop()
                sources, is_origin = self._sources(value)
                if is_origin:
                    found.add(value)
                pending += (source for source in sources if source not in seen)
                seen.update(sources)
            self._origins[pointer] = None if pending or len(found) > 16 else frozenset(found)
        return self._origins[pointer]

    def _sources(self, value: SSAValue) -> tuple[Sequence[SSAValue], bool]:
        """The values that this one may be, and whether it may be something else too."""
        owner = value.owner
        op = owner.parent_op() if isinstance(owner, Block) else owner
        if op is None or op.parent is None:
            return (), True
        if type(op) in STRUCTURED:
            return _column(op, value), False
        if op is not owner:
            return (), True
        if type(op) in VIEWS:
            return op.operands[:1], False
        if type(op) is tape.ReadOp and (written := _written_at(op.base)) is not None:
            return [other for other in written if other.type == value.type], False
        if type(op) is arith.SelectOp:
            return op.operands[1:], False
        if self._returns_new(op):
            return [operand for operand in op.operands if is_pointer(operand)], True
        return (), type(op) is not rt.NullOp

    def _summary(self, op: Operation | Block) -> Summary | None:
        return self.summaries.get(op.callee.string_value()) if type(op) is func.CallOp else None

    def _returns_new(self, op: Operation | Block) -> bool:
        return (summary := self._summary(op)) is not None and summary.returns_new

    def is_new(self, origin: SSAValue) -> bool:
        """Whether an origin stands for memory allocated during this call."""
        return type(origin.owner) in ALLOCATIONS or self._returns_new(origin.owner)

    def argument_index(self, origin: SSAValue) -> int | None:
        is_argument = isinstance(origin, BlockArgument) and origin.block is self._entry
        return origin.index if is_argument and isinstance(origin, BlockArgument) else None

    def _apart(self, a: SSAValue, b: SSAValue) -> bool:
        if a.owner is b.owner and isinstance(a.owner, Operation):
            return False
        return self._excludes(a, b) or self._excludes(b, a)

    def _excludes(self, a: SSAValue, b: SSAValue) -> bool:
        op, other = a.owner, b.owner
        is_argument = self.argument_index(b) is not None
        is_global = type(other) in (rt.GlobalOp, memref.GetGlobalOp)
        if self.is_new(a):
            if is_argument or is_global or self.is_new(b) or type(other) is rt.ShadowOp:
                return True
            return type(other) in (rt.LoadOp, memref.LoadOp) and not self._may_escape(a)
        if self.argument_index(a) in self._unaliased:
            return is_argument or is_global
        if type(op) is rt.ShadowOp:
            if type(other) is rt.ShadowOp:
                return not self.may_be_same(op.object, other.object)
            if type(other) is rt.LoadOp:
                return not self.memory_holds_shadows
            made_here = type(op.tape.owner) is tape.TapeOp
            return is_global or b is op.object or (is_argument and made_here)
        if type(op) is rt.GlobalOp:
            return type(other) is rt.GlobalOp and op.key != other.key
        return False

    def _is_private(self, pointer: SSAValue) -> bool:
        origins = self.origins(pointer)
        return origins is not None and all(
            self.is_new(o) and not self._may_escape(o) for o in origins
        )

    def _may_escape(self, allocation: SSAValue) -> bool:
        """Whether a pointer to an allocation may ever be put in memory."""
        if allocation not in self._escapes:
            self._escapes[allocation] = self._search_for_escape(allocation)
        return self._escapes[allocation]

    def _search_for_escape(self, allocation: SSAValue) -> bool:
        owner = allocation.owner
        if not isinstance(owner, Operation) or owner.parent is None:
            return True
        if (summary := self._summary(owner)) and summary.flags & CAPTURES:
            return True
        seen, pending, budget = set[SSAValue](owner.results), list[SSAValue](owner.results), 0
        while pending:
            value = pending.pop()
            for use in value.uses if is_pointer(value) else ():
                budget += 1
                copies = self._copies(use.operation, value)
                if copies is None or budget > _SEARCH_LIMIT:
                    return True
                pending += (copy for copy in copies if copy not in seen)
                seen.update(copies)
        return False

    def _copies(self, user: Operation, value: SSAValue) -> Sequence[SSAValue] | None:
        """The values that a use may turn a pointer into, or `None` if it may be stored."""
        kind = type(user)
        if kind in _HARMLESS or kind is func.ReturnOp:
            return ()
        if type(user) is tape.WriteOp and user.value is value and _written_at(user.base):
            return [result for use in user.base.uses for result in use.operation.results]
        if kind in STORES:
            return None if stored_value(user) is value else ()
        if kind in VIEWS or kind is arith.SelectOp:
            return user.results
        if summary := self._summary(user):
            return None if summary.flags & CAPTURES else user.results
        structured = user.parent_op() if kind in (scf.YieldOp, scf.ConditionOp) else user
        if structured is None or type(structured) not in STRUCTURED:
            return None
        columns = (column for channel in channels(structured) for column in channel.columns())
        return [output for inputs, outputs in columns if value in inputs for output in outputs]
