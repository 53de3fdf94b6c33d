"""The `ad-join-updates` pass."""

from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.tangents import AddOp
from silad.passes.analysis.effect_flags import own_flags
from silad.passes.analysis.memory_areas import LOADS, STORES, TAPE, MemoryArea, stored_value
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.order import ops_before
from silad.passes.analysis.ranges import cell_of
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import move_before

_MOST_OPS_BETWEEN = 64


def _update(store: Operation) -> tuple[Operation, Operation, Operation] | None:
    """The load, the sum and the store of `cell += term`."""
    if type(store) not in STORES or type(total := stored_value(store).owner) is not AddOp:
        return None
    load = total.operands[0].owner
    if not isinstance(load, Operation) or type(load) not in LOADS:
        return None
    is_whole = load.next_op is total and total.next_op is store
    is_alone = load.results[0].has_one_use() and total.results[0].has_one_use()
    is_one_cell = cell_of(load) == cell_of(store)
    return (load, total, store) if is_whole and is_alone and is_one_cell else None


def _updates_since_store(load: Operation, cell: MemoryArea) -> list[Operation]:
    """If nothing else touches memory between a plain store to `cell` and `load`: the last first."""
    between: list[Operation] = []
    for op in islice(ops_before(load), _MOST_OPS_BETWEEN):
        if op in between or not (op.regions or own_flags(op)):
            continue
        if (update := _update(op)) is not None:
            between += reversed(update)
        elif type(op) in STORES and STORES[type(op)](op) == cell:
            return between
        elif type(op) not in LOADS or LOADS[type(op)](op).space != TAPE:
            break
    return []


def join_updates(function: func.FuncOp) -> bool:
    """Tells whether anything has moved."""
    changed = False
    for op in nested_ops(function.regions):
        if type(op) is not AddOp or type(op.parent_op()) is not scf.ForOp or op.next_op is None:
            continue
        if (update := _update(op.next_op)) is not None:
            load, _, store = update
            assert store.next_op is not None
            for other in _updates_since_store(load, STORES[type(store)](store)):
                move_before(other, store.next_op)
                changed = True
    return changed


@dataclass(frozen=True)
class JoinUpdatesPass(ModulePass):
    """
    Has an addition to an adjoint's cell follow the store that cleared it, ahead of the additions
    to other cells, which might be the same one. The reverse of `a[i] -= a[j]` then folds to
    nothing for `a[i]`.
    """

    name = "ad-join-updates"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(lambda function, _: join_updates(function))
