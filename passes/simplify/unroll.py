"""The `ad-unroll` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.nesting import nested_ops
from silad.passes.editing import replace

_MOST_TRIPS = 4
_MOST_OPS = 200
_MOST_OPS_WITH_ARRAYS = 500


def _hands_on_new_array(loop: scf.ForOp) -> bool:
    """As a loop over a network's layers does. Unrolled, each such array is a plain temporary."""
    body = loop.body.block
    owners = (value.owner for value in terminator(body).operands)
    return any(type(owner) is rt.AllocOp and owner.parent is body for owner in owners)


def _is_worthwhile(loop: scf.ForOp, trips: int) -> bool:
    ops = nested_ops(loop.regions)
    if not loop.attributes and _hands_on_new_array(loop):
        return trips * len(ops) <= _MOST_OPS_WITH_ARRAYS
    if loop.attributes or trips * len(ops) > _MOST_OPS:
        return False
    kinds = set[type[Operation]](map(type, ops))
    if scf.ForOp in kinds or scf.WhileOp in kinds:
        return False
    return rt.LoadOp in kinds or rt.StoreOp in kinds


def _unroll(loop: scf.ForOp, trips: int) -> None:
    emit, body = Emitter.before(loop), loop.body.block
    start, step, end = integer(loop.lb) or 0, integer(loop.step) or 0, terminator(body)
    carried = list(loop.iter_args)
    for trip in range(trips):
        counter = emit.constant(start + trip * step, loop.lb.type)
        values = dict[SSAValue, SSAValue](zip(body.args, (counter, *carried)))
        for op in body.ops:
            if op is not end:
                emit.insert(op.clone(values))
        carried = [values.get(value, value) for value in end.operands]
    replace(loop, carried)


def unroll_short_loops(root: Operation) -> bool:
    """Tells whether there were any."""
    changed = False
    for loop in reversed(nested_ops(root.regions)):
        if type(loop) is not scf.ForOp:
            continue
        trips = trip_count(loop)
        if trips is not None and 1 < trips <= _MOST_TRIPS and _is_worthwhile(loop, trips):
            _unroll(loop, trips)
            changed = True
    return changed


@dataclass(frozen=True)
class UnrollPass(ModulePass):
    """
    Unrolls small innermost loops of two to four iterations that access objects. Their offsets then
    fold to constants, so that `ad-promote-memory` can keep short arrays in registers. Also
    unrolls such a short loop if each iteration makes an array for the next.
    """

    name = "ad-unroll"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        unroll_short_loops(op)
