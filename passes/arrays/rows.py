"""Reads the rows of an array of arrays from where they were copied."""

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.effect_flags import TRAPS, UNSAFE, own_flags
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops, with_contents
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays import costs, recomputing
from silad.passes.arrays.postponing import Postponement
from silad.passes.arrays.temporaries import COUNTING, Fill, Temporary, as_fill, reads_among
from silad.passes.editing import erase

_DEAREST_ROW = 4
"""What it may cost to find where a row starts."""
_MOST_COPIED_OPS = 1000


def _users(value: SSAValue) -> list[Operation]:
    return [use.operation for use in value.uses]


def _copied_row(outer: Fill) -> tuple[Fill, rt.SetLengthOp, list[Operation]] | None:
    """How a row is filled, if its elements are free; its length; and all the ops that make it."""
    if len(outer.stores) != 1 or not outer.references:
        return None
    (row,), body = outer.references, outer.loop.body.block
    if type(row.owner) is not rt.AllocOp or row.owner.destructor or row.owner.parent is not body:
        return None
    users = [user for user in _users(row) if user not in outer.stores.values()]
    lengths = [user for user in users if type(user) is rt.SetLengthOp and user.parent is body]
    stores = [user for user in users if type(user) is rt.StoreOp and user.value is not row]
    if len(lengths) != 1 or not stores or len(users) != len(stores) + 1:
        return None
    loop = stores[0].parent_op()
    if type(loop) is not scf.ForOp or loop.parent is not body or loop.results:
        return None
    inner = as_fill(loop, stores)
    if inner is None or inner.references or not costs.is_free(inner):
        return None
    if any(
        own_flags(op) and type(op) is not rt.LoadOp and op not in stores for op in loop.body.ops
    ):
        return None
    return inner, lengths[0], [row.owner, loop, *lengths]


def _guards(load: rt.LoadOp) -> list[scf.IfOp]:
    """The branches, from the innermost, that `ad-hoist` put around a load, with null otherwise."""
    found: list[scf.IfOp] = []
    op: Operation = load
    while type(branch := op.parent_op()) is scf.IfOp and len(branch.results) == 1:
        taken, other = branch.true_region.block, branch.false_region.block
        if taken.first_op is not op or op.next_op is not taken.last_op:
            break
        if yielded(taken)[0] is not op.results[0] or other.first_op is not other.last_op:
            break
        if type(yielded(other)[0].owner) is not rt.NullOp:
            break
        found.append(op := branch)
    return found


def _row_of(load: rt.LoadOp) -> Operation:
    """The op whose result is used as the row."""
    return [load, *_guards(load)][-1]


def _is_only_read(row: SSAValue, inner: Fill) -> bool:
    users = _users(row)
    looks = all(type(user) in (rt.LoadOp, rt.LengthOp, *COUNTING) for user in users)
    return looks and reads_among(users, inner) is not None


def dissolve_rows(temporary: Temporary, program: ModuleSummary) -> bool:
    """Turns `rows[i][j]` into `flat[start(i) + j]`, if the rows are only read."""
    outer = temporary.fill
    if (found := _copied_row(outer)) is None:
        return False
    inner, length, making = found
    loads = temporary.loads
    rows = [_row_of(load).results[0] for load in loads]
    if not all(_is_only_read(row, inner) for row in rows):
        return False
    writers = recomputing.writers(temporary)
    skipped = {*with_contents(making), *writers}
    ops = nested_ops(outer.loop.regions)
    rest = [op for op in ops if op not in skipped]
    if costs.total_cost(rest) > _DEAREST_ROW or len(ops) * len(loads) > _MOST_COPIED_OPS:
        return False
    if any(type(op) in COUNTING for op in rest):
        return False
    if any(map(_guards, loads)) and any(own_flags(op) & UNSAFE for op in rest):
        return False
    looks = [user for row in rows for user in _users(row) if type(user) not in COUNTING]
    array = temporary.allocation.result
    later = Postponement(outer.loop, writers, array, [*loads, *looks], program)
    if not later.is_possible:
        return False
    later.keep_sources_alive()
    for read in temporary.reads:
        for load in read.loads:
            emit = Emitter.before(row := _row_of(load))
            values = {counter(outer.loop): read.element.emit(emit)}
            recomputing.run_iteration(outer.loop, skipped, values, emit)
            count = values.get(length.length, length.length)
            for guard in _guards(load):
                count = emit(guard.cond).select(count, 0).value
            for element in reads_among(_users(row.results[0]), inner) or ():
                recomputing.recompute(element, inner, inner.stores.values(), values)
            recomputing.discard(row.results[0], count)
            erase(row)
    for op in making:
        erase(op)
    recomputing.finish(temporary, keeps_checks=any(own_flags(op) & TRAPS for op in rest))
    return True
