"""Computes the elements of a temporary array where they are read."""

from collections import Counter
from collections.abc import Collection

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.channels import terminator, yielded
from silad.passes.analysis.loops import counter
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.nesting import nested_ops, with_contents
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays import costs
from silad.passes.arrays.cells import Index
from silad.passes.arrays.costs import Frequency
from silad.passes.arrays.postponing import Postponement, is_made_by
from silad.passes.arrays.temporaries import COUNTING, Fill, Read, Temporary, have_same_range
from silad.passes.editing import bind, erase, move_body, replace

_COST_OF_KEEPING = 8
"""An element is stored, loaded and cleared, and so is its adjoint."""
_MOST_COPIED_OPS = 200
_LARGEST_PRODUCER = 300
"""Beside so much work an array costs little, and a long chain must not take quadratic time."""

Values = dict[SSAValue, SSAValue]


def run_iteration(
    loop: scf.ForOp, skipped: Collection[Operation], values: Values, emit: Emitter
) -> Values:
    """Copies the body of a loop that has passed its checks already, and so leaves those out."""
    end = terminator(loop.body.block)
    kept = (op for op in loop.body.ops if op is not end and op not in skipped)
    for op in with_contents([emit.insert(op.clone(values)) for op in kept]):
        if type(op) is rt.CheckOp:
            erase(op)
    for original in nested_ops(loop.regions):
        if type(original) is rt.CheckedOp and original.result in values:
            values[original.result] = _unchecked(values[original.result])
    return values


def _unchecked(value: SSAValue) -> SSAValue:
    op = value.owner
    assert isinstance(op, rt.CheckedOp)
    kind = integers.PLAIN[op.kind.data]
    plain = integers.exact(kind, op.lhs, op.rhs)
    if not integers.is_signed(op):
        plain = kind.create(operands=op.operands, result_types=op.result_types)
    replace(op, Emitter.before(op).insert(plain).results)
    return plain.results[0]


def recompute(read: Read, fill: Fill, skipped: Collection[Operation], outer: Values) -> None:
    """`outer` has the copies of values that the fill takes from around it."""
    emit = Emitter.before(read.loads[0])
    values = {**outer, counter(fill.loop): read.element.emit(emit)}
    run_iteration(fill.loop, skipped, values, emit)
    for load in read.loads:
        stored = fill.store_for(load).value
        replace(load, [values.get(stored, stored)])


def writers(temporary: Temporary) -> list[Operation]:
    """The ops of the fill that make the array."""
    loop = temporary.fill.loop
    return [u.operation for u in temporary.allocation.result.uses if loop.is_ancestor(u.operation)]


def discard(array: SSAValue, length: SSAValue | None) -> None:
    """Removes what is left of an array whose loads are gone."""
    for user in [use.operation for use in array.uses]:
        if type(user) is rt.LengthOp:
            assert length is not None
            replace(user, [length])
        else:
            erase(user)


def finish(temporary: Temporary, keeps_checks: bool) -> None:
    for op in writers(temporary):
        erase(op)
    if not keeps_checks:
        erase(temporary.fill.loop)
    if not temporary.is_refilled:
        discard(temporary.allocation.result, temporary.length)
        erase(temporary.allocation)


def leaves_counts_alone(loop: scf.ForOp, program: ModuleSummary) -> bool:
    """Whether each count that the body takes of an older object, it gives back."""
    ops = set(nested_ops(loop.regions))
    balance = Counter[object]()
    for op in ops:
        taken = op.operands if type(op) in (*COUNTING, func.CallOp) else ()
        for pointer in filter(is_pointer, taken):
            if is_made_by(pointer, ops, program):
                continue
            if type(op) is func.CallOp:
                return False
            balance[pointer, op.parent] += 1 if type(op) is rt.RetainOp else -1
    return not any(balance.values())


def _reads_each_element_once(temporary: Temporary) -> bool:
    if len(temporary.reads) != 1:
        return False
    (read,), producer = temporary.reads, temporary.fill.loop
    consumer = read.block.parent_op()
    if type(consumer) is not scf.ForOp or consumer.parent is not producer.parent:
        return False
    return read.element == Index.of(counter(consumer)) and have_same_range(producer, consumer)


def _can_hand_over(temporary: Temporary, program: ModuleSummary) -> bool:
    """Whether the objects in an element can be released by the iteration that reads it."""
    loop, (read,) = temporary.fill.loop, temporary.reads
    if not temporary.fill.references:
        return True
    ops = set(nested_ops(loop.regions))
    retained = {op.object for op in loop.body.ops if type(op) is rt.RetainOp}
    if not all(v in retained or is_made_by(v, ops, program) for v in temporary.fill.references):
        return False
    # Anything else that is handed on may be borrowed from the element.
    return all(type(v.owner) is rt.AllocOp for v in filter(is_pointer, yielded(read.block)))


def _move(temporary: Temporary) -> None:
    fill, (read,) = temporary.fill, temporary.reads
    body, emit = fill.loop.body.block, Emitter.before(read.loads[0])
    bind(body, [read.block.args[0]])
    elements = [fill.store_for(load).value for load in read.loads]
    for reference in fill.references:
        Emitter.before(terminator(read.block)).insert(rt.ReleaseOp(reference))
    for op in writers(temporary):
        erase(op)
    move_body(body, emit)
    for load, element in zip(read.loads, elements):
        replace(load, [element])


def _is_worth_recomputing(temporary: Temporary, may_repeat: bool) -> bool:
    fill, block = temporary.fill, temporary.allocation.parent
    assert block is not None
    ops = nested_ops(fill.loop.regions)
    if costs.is_free(fill):
        return len(ops) * (len(temporary.reads) - 1) <= 4 * _MOST_COPIED_OPS
    if len(ops) * (len(temporary.reads) - 1) > _MOST_COPIED_OPS:
        return False
    frequencies = Counter(costs.frequency(read, block) for read in temporary.reads)
    if frequencies[Frequency.REPEATED]:
        return False
    repeats = frequencies[Frequency.SWEEP] - 1
    return repeats <= 0 or (
        may_repeat and (costs.total_cost(ops) - 1) * repeats <= _COST_OF_KEEPING
    )


def fuse_into_reads(temporary: Temporary, program: ModuleSummary, may_repeat: bool) -> bool:
    """With `may_repeat`, a cheap element is computed once for each of several readers."""
    fill, array = temporary.fill, temporary.allocation.result
    if len(nested_ops(fill.loop.regions)) > _LARGEST_PRODUCER:
        return False
    can_move = _reads_each_element_once(temporary) and _can_hand_over(temporary, program)
    if not can_move and (fill.references or not _is_worth_recomputing(temporary, may_repeat)):
        return False
    skipped = writers(temporary)
    later = Postponement(fill.loop, skipped, array, temporary.loads, program)
    if not later.is_possible:
        return False
    if can_move and not (later.may_trap and later.crosses_output):
        later.keep_sources_alive()
        _move(temporary)
        finish(temporary, keeps_checks=False)
        return True
    if fill.references or not leaves_counts_alone(fill.loop, program):
        return False
    if later.may_trap and not costs.has_cheap_checks(fill.loop):
        return False
    later.keep_sources_alive()
    for read in temporary.reads:
        recompute(read, fill, skipped, {})
    finish(temporary, keeps_checks=later.may_trap)
    return True
