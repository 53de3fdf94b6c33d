"""Sums over one range share a loop, in which their additions overlap and their terms are shared."""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import (
    append_operands,
    channels,
    terminator,
    yielded,
)
from silad.passes.analysis.effect_flags import own_flags
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops, with_contents
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.postponing import Postponement
from silad.passes.arrays.temporaries import have_same_range
from silad.passes.editing import bind, move_body, replace

_MOST_SUMS = 6
"""More would not stay in registers."""
_MOST_OPS_PASSED = 40


def _only_sums(loop: scf.ForOp) -> bool:
    """Whether it reads arrays, and adds one term to each value that it carries."""
    body, ops = loop.body.block, nested_ops(loop.regions)
    loads = [op for op in ops if type(op) is rt.LoadOp]
    if not loop.results or loop.attributes or not loads:
        return False
    if any(type(op) is scf.ForOp or (own_flags(op) and type(op) is not rt.LoadOp) for op in ops):
        return False
    return all(
        type(following.owner) is arith.AddfOp
        and carried.get_user_of_unique_use() is following.owner
        and following.has_one_use()
        for carried, following in zip(body.args[1:], yielded(body))
    )


def _join(first: scf.ForOp, second: scf.ForOp) -> None:
    body = second.body.block
    arguments, results = channels(second)[0].add_targets(first.result_types)
    append_operands(second, first.iter_args)
    bind(first.body.block, [counter(second), *arguments])
    end = move_body(first.body.block, Emitter.before(first).at_start(body))
    append_operands(terminator(body), end.operands)
    replace(first, results)


def _partner(first: scf.ForOp) -> tuple[scf.ForOp, list[Operation]] | None:
    """A later sum over the same range, and the arithmetic on the first's results before that."""
    waiting: list[Operation] = []
    awaited = set(first.results)
    op = first.next_op
    for _ in range(_MOST_OPS_PASSED):
        if op is None:
            break
        if any(not awaited.isdisjoint(inner.operands) for inner in with_contents([op])):
            if op.regions or own_flags(op) or op.next_op is None:
                break
            waiting.append(op)
            awaited.update(op.results)
        elif type(op) is scf.ForOp and have_same_range(first, op) and _only_sums(op):
            return (op, waiting) if len(first.results) + len(op.results) <= _MOST_SUMS else None
        op = op.next_op
    return None


def join_sums(ops: list[Operation], program: ModuleSummary) -> bool:
    """Each keeps the order of its own terms. Tells whether any were joined."""
    changed = False
    for first in ops:
        if type(first) is not scf.ForOp or not _only_sums(first):
            continue
        if (found := _partner(first)) is None:
            continue
        second, waiting = found
        later = Postponement(first, (), None, [second], program)
        if later.is_possible:
            later.keep_sources_alive()
            after = Emitter.after(second)
            for op in waiting:
                op.detach()
                after.insert(op)
            _join(first, second)
            changed = True
    return changed
