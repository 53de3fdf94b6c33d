"""
The `ad-skip-zeros` pass.

All but one of the candidates for a minimum have a zero adjoint, and so has what a mask or a hinge
cuts off. The loops that would spread such a zero go under a test for it, together with all that is
computed only for them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import AnyFloat, IntegerType, ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from ad_dialect.lanes import SHORTCUT
from ad_dialect.tangents import SlopeOp
from silad.passes.analysis.constants import is_positive_zero
from silad.passes.analysis.effect_flags import OPAQUE, RELEASES
from silad.passes.analysis.effects import Effects, effects_of
from silad.passes.analysis.loops import is_innermost, trip_count
from silad.passes.analysis.memory_areas import MemoryArea, is_pointer
from silad.passes.analysis.nesting import child_ops, has_branches, nested_ops
from silad.passes.analysis.scopes import defining_block, used_by
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.autodiff.strategy.idleness import Idleness, passes_zero_on
from silad.passes.autodiff.strategy.sparse_adjoints import SparseAdjoints, only_source

_SHORTEST_LOOP = 8
"""To skip fewer iterations than this saves less than a mispredicted branch costs."""

_LONG_SEARCH = 64
"""Iterations. In a shorter one, some lane has a winner in most of them."""

_FEWEST_STEPS = 4
"""Products and stores. Fewer cost no more than the test."""

# These keep the pass linear: a try looks at a whole block, and places are compared in pairs.
_MOST_TRIES = 6
_MOST_PLACES = 64


def _is_long(op: Operation) -> bool:
    if isinstance(op, scf.ForOp):
        trips = trip_count(op)
        return trips is None or trips >= _SHORTEST_LOOP or not is_innermost(op)
    return isinstance(op, func.CallOp) or any(map(_is_long, child_ops(op)))


def _is_search(loop: Operation | None) -> bool:
    """
    Whether this is the reverse of a long search, whose winner takes the adjoint that it carries. So
    few iterations have any that it pays to skip even a few stores.
    """
    if not isinstance(loop, scf.ForOp) or (trip_count(loop) or _LONG_SEARCH) < _LONG_SEARCH:
        return False
    users = (use.operation for carried in loop.body.block.args[1:] for use in carried.uses)
    return any(isinstance(user, arith.SelectOp) and is_positive_zero(user.lhs) for user in users)


def _work_in(block: Block) -> Sequence[Operation]:
    """The ops that are worth a test."""
    if work := [op for op in block.ops if _is_long(op)]:
        return work
    steps = [op for op in block.ops if isinstance(op, SlopeOp | memref.StoreOp | rt.StoreOp)]
    return steps if len(steps) >= _FEWEST_STEPS and _is_search(block.parent_op()) else []


def _unscaled(adjoint: SSAValue) -> SSAValue:
    """The earliest adjoint in the block that this one is a multiple of."""
    op = adjoint.owner
    while isinstance(op, Operation) and passes_zero_on(op):
        if defining_block(op.operands[0]) is not op.parent:
            break
        adjoint = op.operands[0]
        op = adjoint.owner
    return adjoint


def _is_in_scope(adjoint: SSAValue, block: Block) -> bool:
    """It is not, once an earlier test has taken in the op that computes it."""
    home = defining_block(adjoint)
    return home is not None and home.is_ancestor(block)


def _is_nonzero(adjoint: Expr) -> Expr:
    """By its bits: -0 stands for a zero that was computed, which must go on to meet any pole."""
    assert isinstance(adjoint.type, AnyFloat)
    return adjoint.emit(arith.BitcastOp(adjoint.value, IntegerType(adjoint.type.bitwidth))).ne(0)


def _frees_private(op: Operation, idleness: Idleness) -> bool:
    return isinstance(op, memref.DeallocOp) and op.memref in idleness.private


class _Skipper:
    def __init__(self, program: ModuleSummary):
        self._program = program
        self._aliases = program.aliases()
        self._calls: dict[tuple[str, frozenset[int], bool], Idleness | None] = {}

    def _callee(self, name: str, zeros: frozenset[int], discarded: bool) -> Idleness | None:
        if (key := (name, zeros, discarded)) not in self._calls:
            self._calls[key] = None  # For a recursive call.
            function = self._program.functions.get(name)
            if function and not function.is_declaration and not has_branches(function.body):
                block = function.body.block
                arguments = [block.args[index] for index in zeros]
                self._calls[key] = Idleness(block, arguments, self._callee, discarded)
        return self._calls[key]

    def run(self, function: func.FuncOp) -> None:
        ops = nested_ops(function.regions)
        if not any(isinstance(op, SlopeOp | func.CallOp) for op in ops):
            return
        sparse = SparseAdjoints(ops, self._aliases)
        homes = (defining_block(x) for op in ops for x in op.results if x in sparse)
        for block in filter(None, dict.fromkeys(homes)):
            spreaders: dict[tuple[SSAValue, ...], Operation] = {}
            for op in _work_in(block):
                inputs = (x for x in used_by(op) if x in sparse and isinstance(x.type, AnyFloat))
                adjoints = tuple(dict.fromkeys(map(_unscaled, inputs)))
                if any(defining_block(adjoint) is block for adjoint in adjoints):
                    spreaders.setdefault(adjoints, op)
            for adjoints, op in list(spreaders.items())[:_MOST_TRIES]:
                if not all(_is_in_scope(adjoint, block) for adjoint in adjoints):
                    continue
                if op.parent is block:
                    self._skip(op, block, adjoints, None)
                if op.parent is block and (source := only_source(adjoints)):
                    self._skip(op, block, adjoints, source)

    def _skip(
        self,
        spreader: Operation,
        block: Block,
        adjoints: Sequence[SSAValue],
        source: SSAValue | None,
    ) -> None:
        """
        Guards as much as it can, from the ops that `spreader` needs to those that it feeds. Given
        the `source` of the adjoints, it skips poles too, unless that is zero.
        """
        idleness, ops = Idleness(block, adjoints, self._callee, source is not None), list(block.ops)
        idle = set(_work_in(block)) - idleness.busy
        ends = [k for k in range(ops.index(spreader), len(ops)) if ops[k] in idle]
        for end in dict.fromkeys([*reversed(ends[-_MOST_TRIES:]), *ends[:1]]):
            skipped = self._skippable(ops[: end + 1], ops[end + 1 :], adjoints, idleness)
            if spreader in skipped and ops[end] in skipped:
                emit = Emitter.after(ops[end])
                wanted = reduce(Expr.__or__, (_is_nonzero(emit(each)) for each in adjoints))
                if source is not None:
                    wanted |= emit(source).eq(0)
                return _guard(skipped, wanted, idleness)

    def _meet(self, first: Iterable[MemoryArea], second: set[MemoryArea]) -> bool:
        is_crowded = len(second) > _MOST_PLACES
        return any(is_crowded or self._aliases.overlap(a, b) for a in first for b in second)

    def _may_pass(self, op: Operation, later: Effects) -> bool:
        """Whether an op may run after others that have these effects."""
        if later.flags & (RELEASES | OPAQUE) and any(map(is_pointer, used_by(op))):
            return False
        own = effects_of(op, self._program.summaries)
        if self._meet(own.reads | own.writes, later.writes):
            return False
        return not self._meet(own.writes, later.reads)

    def _skippable(
        self,
        ops: Sequence[Operation],
        rest: Sequence[Operation],
        adjoints: Sequence[SSAValue],
        idleness: Idleness,
    ) -> list[Operation]:
        """Those of `ops` that nothing needs if the adjoints are zero, and that can come last."""
        used_later = {x for op in rest if not _frees_private(op, idleness) for x in used_by(op)}
        needed = {*adjoints, *(x for x in used_later if idleness.value(x) is x)}
        staying, skipped = Effects(), list[Operation]()
        for op in reversed(ops):
            if _frees_private(op, idleness):
                continue
            is_needed = not needed.isdisjoint((*op.results, *idleness.fills[op]))
            if is_needed or op in idleness.busy or not self._may_pass(op, staying):
                needed.update(used_by(op))
                for part in op.walk():
                    staying.add(part, self._program.summaries)
            else:
                skipped.append(op)
                needed.update(filter(None, map(idleness.value, used_later & set(op.results))))
        return skipped[::-1]


def _guard(skipped: Sequence[Operation], wanted: Expr, idleness: Idleness) -> None:
    """Moves the ops into a conditional that follows its condition."""
    emit, block = wanted.emit, wanted.emit.block
    frees = [op for op in block.ops if _frees_private(op, idleness)]
    moved = [*skipped, *(op for op in frees if op.operands[0].owner in skipped)]
    inside = set(moved)

    def outer_uses(value: SSAValue) -> list[Use]:
        return [u for u in value.uses if block.find_ancestor_op_in_block(u.operation) not in inside]

    uses = {x: found for op in skipped for x in op.results if (found := outer_uses(x))}
    guard = emit.insert(scf.IfOp(wanted.value, [x.type for x in uses], [Block()], [Block()]))
    guard.attributes[SHORTCUT] = UnitAttr()
    run, skip = (emit.at_end(region.block) for region in guard.regions)
    for op in moved:
        run.insert(block.detach_op(op))
    run.insert(scf.YieldOp(*uses))
    skip.insert(scf.YieldOp(*(idleness.value(x) or skip.constant(0, x.type) for x in uses)))
    for found, result in zip(uses.values(), guard.results):
        for use in found:
            use.operation.operands[use.index] = result
    # The ops that have moved may use a buffer that was freed after them.
    for op in takewhile(lambda op: op is not guard, list(block.ops)):
        if op in frees:
            block.insert_op_after(block.detach_op(op), guard)


@dataclass(frozen=True)
class SkipZerosPass(ModulePass):
    """
    Puts the loops and calls of a reverse sweep that only spread an adjoint under a test for zero,
    if that adjoint comes from a choice: a minimum, a mask, a branch. A zero may have a slope of its
    own, so `differentiation` must not follow.
    """

    name = "ad-skip-zeros"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(lambda function, program: _Skipper(program).run(function))
