"""
The `ad-look-ahead` pass: a software pipeline of two stages.

A root and a quotient take some forty cycles, and the ops that wait for them fill the core's queue,
so the next iteration cannot begin. Computed one iteration early, they are ready when needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, math, scf
from xdsl.dialects.builtin import ModuleOp, VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from ad_dialect.lanes import TUNED
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.effect_flags import OPAQUE, TRAPS, WRITES
from silad.passes.analysis.effects import effects_of
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.reachability import reachable

_ROOTS = (math.SqrtOp, math.RsqrtOp)
_SLOW = (*_ROOTS, arith.DivfOp)
_FEWEST_WAITING = 12
"""Fewer ops than this leave room in the queue."""


def _inputs(op: Operation) -> list[Operation]:
    """The ops of the same block whose results it uses."""
    owners = (operand.owner for operand in op.operands)
    return [owner for owner in owners if isinstance(owner, Operation) and owner.parent is op.parent]


def _users(op: Operation) -> list[Operation]:
    return [use.operation for result in op.results for use in result.uses]


def _could_run_early(loop: scf.ForOp) -> set[Operation]:
    """The ops that need nothing from the iteration before."""
    effects, aliases = effects_of(loop, {}), Aliases()
    if effects.flags & (TRAPS | OPAQUE):
        return set()
    carried, early = set(loop.body.block.args[1:]), set[Operation]()
    for op in loop.body.ops:
        own = effects_of(op, {})
        if own.flags & WRITES or not carried.isdisjoint(op.operands):
            continue
        if any(aliases.overlap(read, write) for read in own.reads for write in effects.writes):
            continue
        if early.issuperset(_inputs(op)):
            early.add(op)
    return early


def _slow_ops(loop: scf.ForOp) -> list[Operation]:
    """The roots and quotients to compute early, if that pays."""
    ops = list(loop.body.ops)
    roots = [op for op in ops if isinstance(op, _ROOTS) and isinstance(op.result.type, VectorType)]
    if not roots or any(op.regions for op in ops):
        return []
    early = _could_run_early(loop)
    waiting = set(reachable((root for root in roots if root in early), _users))
    slow = [op for op in ops if op in early and op in waiting and type(op) in _SLOW]
    return slow if len(waiting) - len(slow) >= _FEWEST_WAITING else []


def look_ahead(loop: scf.ForOp) -> None:
    if not (slow := _slow_ops(loop)):
        return
    needed, block = set(reachable(slow, _inputs)), loop.body.block
    # A root that only a quotient uses need not be carried.
    passed = [op.results[0] for op in slow if not set(slow).issuperset(_users(op))]

    def first_stage(emit: Emitter, place: SSAValue) -> list[SSAValue]:
        values: dict[SSAValue, SSAValue] = {counter(loop): place}
        for op in block.ops:
            if op in needed:
                emit.insert(op.clone(values))
        return [values[value] for value in passed]

    def body(emit: Emitter, place: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
        # The last iteration has no successor, and looks at itself.
        following = emit(place) + loop.step
        ahead = first_stage(emit, (following < loop.ub).select(following, place).value)
        values = dict[SSAValue, SSAValue](zip((*block.args, *passed), (place, *carried)))
        for op in block.ops:
            if op not in slow and op is not block.last_op:
                emit.insert(op.clone(values))
        return [*(values.get(value, value) for value in yielded(block)), *ahead]

    def run(emit: Emitter) -> Sequence[SSAValue]:
        initial = [*loop.iter_args, *first_stage(emit, loop.lb)]
        pipelined = emit.loop(loop.lb, loop.ub, body, initial, loop.step)
        pipelined.attributes.update(loop.attributes)
        return pipelined.results[: len(loop.results)]

    emit = Emitter.before(loop)
    Rewriter.replace_op(
        loop, [], emit.branch(emit(loop.lb) < loop.ub, run, lambda _: loop.iter_args)
    )


def look_ahead_in(root: Operation) -> None:
    for op in nested_ops(root.regions):
        if isinstance(op, scf.ForOp) and TUNED in op.attributes:
            look_ahead(op)


@dataclass(frozen=True)
class LookAheadPass(ModulePass):
    """
    Has a vectorized loop compute its square roots, and the quotients by them, one iteration before
    the many ops that wait for them. `ad-vectorize` does this itself.
    """

    name = "ad-look-ahead"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        look_ahead_in(op)
