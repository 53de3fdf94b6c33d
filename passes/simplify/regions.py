"""Folds of `scf` ops: known outcomes, and results that need not pass through the op."""

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import channels, terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.integers import exact, exact_kind, is_scalar_integer, width
from silad.passes.analysis.loops import trip_count
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.scopes import defining_block
from silad.passes.editing import erase, inline_block, replace
from silad.passes.simplify.identities import FoldEmitter


def decide(op: Operation) -> Operation | None:
    """Replaces an op whose path is known by that path. Gives the first op now in its place."""
    block, previous = op.parent, op.prev_op
    assert block is not None
    if type(op) is scf.IfOp and (truth := integer(op.operands[0])) is not None:
        if (side := op.regions[0 if truth else 1].first_block) is None:
            erase(op)
        else:
            inline_block(side, op)
    elif type(op) is scf.IndexSwitchOp and (choice := integer(op.operands[0])) is not None:
        cases = dict(zip(op.cases.get_values(), op.case_regions))
        inline_block(cases.get(choice, op.default_region).block, op)
    elif type(op) is scf.ForOp and (count := trip_count(op)) is not None and count <= 1:
        if count:
            inline_block(op.body.block, op, [op.lb, *op.iter_args])
        else:
            replace(op, op.iter_args)
    else:
        return None
    return block.first_op if previous is None else previous.next_op


def forward_results(op: Operation, build: FoldEmitter) -> bool:
    """Bypasses what an op only hands through. Tells whether that changed the op's own body."""
    if type(op) is scf.IfOp:
        if op.results:
            _forward_sides(op, build)
    elif type(op) is scf.ForOp:
        forwarded = _forward_carried(op)
        derived = _derive_counters(op)
        return forwarded or derived
    elif type(op) is scf.WhileOp:
        return _forward_through_while(op)
    return False


def _bypass(outputs: list[SSAValue], value: SSAValue) -> bool:
    """Replaces the outputs by the value. Tells whether any was used."""
    used = any(output.uses for output in outputs)
    for output in outputs:
        output.replace_all_uses_with(value)
    return used


def _forward_sides(op: scf.IfOp, build: FoldEmitter) -> None:
    first, second = op.true_region.block, op.false_region.block
    is_empty = first.first_op is first.last_op and second.first_op is second.last_op
    earlier: dict[tuple[SSAValue, SSAValue], SSAValue] = {}
    for result, a, b in zip(op.results, terminator(first).operands, terminator(second).operands):
        if not result.uses:
            continue
        is_outside = defining_block(a) is not first and defining_block(b) is not second
        selectable = is_scalar_integer(a.type) or (is_empty and not is_pointer(a))
        if a is b:
            result.replace_all_uses_with(a)
        elif is_outside and selectable:
            result.replace_all_uses_with(build.value(arith.SelectOp(op.operands[0], a, b)))
        else:
            result.replace_all_uses_with(earlier.setdefault((a, b), result))


def _forward_carried(loop: scf.ForOp) -> bool:
    changed = False
    earlier: dict[tuple[SSAValue, SSAValue], list[SSAValue]] = {}
    for (initial, following), (argument, result) in list(channels(loop)[0].columns()):
        if following is argument or following is initial:
            changed |= _bypass([argument, result], initial)
            continue
        # Two values that start alike and step alike are one.
        twin_argument, twin_result = earlier.setdefault((initial, following), [argument, result])
        if twin_result is not result:
            changed |= _bypass([argument], twin_argument)
            changed |= _bypass([result], twin_result)
    return changed


def _derive_counters(loop: scf.ForOp) -> bool:
    """Computes a carried integer that grows by a constant from the loop's own counter."""
    body, (start, stop, step) = loop.body.block, loop.operands[:3]
    changed = False
    for (initial, following), (argument, result) in list(channels(loop)[0].columns()):
        increment = following.owner
        if type(increment) is not arith.AddiOp and type(increment) is not rt.CheckedOp:
            continue
        old, stride = increment.operands
        if old is not argument or argument.type != start.type or integer(step) != 1:
            continue
        is_plain = type(increment) is arith.AddiOp and integer(stride) is not None
        # A longer stride could overflow in the product where the sum does not.
        is_exact = exact_kind(increment) is arith.AddiOp and integer(stride) in (1, -1)
        if not (is_plain or is_exact) or width(start.type) < 64:
            continue
        after = Emitter.after(loop)
        places = (
            (after.at_start(body), body.args[0]),
            (after, after.value(arith.MaxSIOp(stop, start))),
        )
        for value, (emit, at) in zip((argument, result), places):
            distance = emit.value(exact(arith.SubiOp, at, start))
            if is_exact and value.uses:
                distance = emit.value(exact(arith.MuliOp, distance, stride))
                total = increment.create(
                    operands=[initial, distance],
                    result_types=[value.type],
                    properties=increment.properties,
                    location=increment.location,
                )
                changed |= _bypass([value], emit.value(total))
            elif value.uses:
                changed |= _bypass([value], (emit(distance) * stride + initial).value)
    return changed


def _forward_through_while(loop: scf.WhileOp) -> bool:
    entering, leaving = channels(loop)
    before: Block = loop.before_region.block
    changed = False
    handed_on = {outputs[0]: inputs[0] for inputs, outputs in leaving.columns()}
    for (initial, following), (argument,) in list(entering.columns()):
        if following is initial or handed_on.get(following) in (argument, initial):
            changed |= _bypass([argument], initial)
    for (value,), outputs in list(leaving.columns()):
        if defining_block(value) is not before:
            changed |= _bypass(list(outputs), value)
    return changed
