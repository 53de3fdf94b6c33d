"""
The `ad-skim-searches` pass.

In a search for a maximum, each iteration waits for the one before and leaves a record on the tape,
though few change anything. Whether any in a block would can be asked of all of them at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import AnyFloat, ModuleOp, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effect_flags import own_flags
from silad.passes.analysis.integers import bounds
from silad.passes.analysis.loops import loops_between, trip_count
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.costs import total_cost
from silad.passes.editing import replace
from silad.passes.simplify.dead_code import remove_dead_code

_BLOCK = 256
_DEAREST_ITERATION = 20


def _conditions_of_change(loop: scf.ForOp) -> list[SSAValue] | None:
    """Where all of these are false, an iteration hands on what it was given."""
    found: dict[SSAValue, None] = {}
    for carried, following in zip(loop.body.block.args[1:], yielded(loop.body.block)):
        while following is not carried:
            if type(choice := following.owner) is not arith.SelectOp:
                return None
            found[choice.cond] = None
            following = choice.rhs
    return list(found)


def _is_search(loop: scf.ForOp) -> bool:
    """Whether a loop does little but compare the numbers of an array with one that it carries."""
    if loop.attributes or integer(loop.step) != 1 or loop.lb.type != i64 or bounds(loop.lb)[0] < 0:
        return False
    if (trips := trip_count(loop)) is not None and trips <= _BLOCK:
        return False
    ops = list(loop.body.ops)[:-1]
    if any(op.regions or (own_flags(op) and type(op) is not rt.LoadOp) for op in ops):
        return False
    carried = (value for value in loop.body.block.args if isinstance(value.type, AnyFloat))
    compares = any(type(use.operation) is arith.CmpfOp for value in carried for use in value.uses)
    stateful = set[SSAValue](loop.body.block.args[1:])
    for op in ops:
        if not stateful.isdisjoint(op.operands):
            stateful.update(op.results)
    # With a state that is out of date, an address might be one that the search never reads.
    loads = [op.result not in stateful for op in ops if type(op) is rt.LoadOp]
    return compares and any(loads) and all(loads) and total_cost(ops) <= _DEAREST_ITERATION


def _skim(loop: scf.ForOp, conditions: Sequence[SSAValue]) -> None:
    body = loop.body.block

    def search_block(emit: Emitter, number: SSAValue, state: Sequence[SSAValue]) -> list[SSAValue]:
        start = emit(number) * _BLOCK + loop.lb
        stop = (emit(loop.ub) - start).apply(arith.MinSIOp, _BLOCK) + start

        def count(emit: Emitter, place: SSAValue, total: Sequence[SSAValue]) -> list[Expr]:
            values = dict[SSAValue, SSAValue](zip(body.args, (place, *state)))
            for op in list(body.ops)[:-1]:
                emit.insert(op.clone(values))
            changes = reduce(Expr.__or__, (emit(values.get(c, c)) for c in conditions))
            return [emit(arith.ExtUIOp(changes.value, i64)) + total[0]]

        def search(emit: Emitter) -> Sequence[SSAValue]:
            copy = emit.insert(loop.clone())
            copy.operands = [start.value, stop.value, loop.step, *state]
            return copy.results

        (changes,) = emit.loop(start, stop, count, [emit.i64(0)]).results
        return list(emit.branch(emit(changes).ne(0), search, lambda _: state))

    emit = Emitter.before(loop)
    trips = emit(loop.ub).apply(arith.MaxSIOp, loop.lb) - loop.lb
    blocks = (trips + (_BLOCK - 1)).apply(arith.DivUIOp, _BLOCK)
    replace(loop, emit.loop(emit.i64(0), blocks, search_block, loop.iter_args).results)


def _may_get_lanes(loop: Operation) -> bool:
    return not any(map(is_pointer, loop.results))


def skim_searches(function: func.FuncOp, program: ModuleSummary) -> None:
    changed = False
    for loop in nested_ops(function.regions):
        if type(loop) is not scf.ForOp or not (conditions := _conditions_of_change(loop)):
            continue
        # Bounds that vary would keep a loop around it from lanes.
        if _is_search(loop) and not any(map(_may_get_lanes, loops_between(loop, function))):
            _skim(loop, conditions)
            changed = True
    if changed:
        remove_dead_code(function, program)


@dataclass(frozen=True)
class SkimSearchesPass(ModulePass):
    """
    Runs a search through an array, such as `max()`, only on the blocks of elements in which it
    would find something.
    """

    name = "ad-skim-searches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(skim_searches)
