"""
The reverse of an `scf.for` is an `scf.for`.

Usually the forward sweep tapes each iteration's residuals. A loop whose iterations are independent,
or that asks for checkpoints, is instead run again: one iteration forward and then backward, with a
tape that stays in the cache. If the adjoint of a sum does not depend on the sum, that second run
computes the sum as well and the first is dropped.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter, constant_value
from ad_dialect.requests import INDEPENDENT
from ad_dialect.tape import TapeOp
from silad.passes.analysis.channels import (
    append_arguments,
    append_operands,
    append_results,
    terminator,
)
from silad.passes.analysis.loops import emit_trip_count
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.residuals import Residuals, redo_backward_only
from silad.passes.autodiff.engine.simple_rules import Store
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.checkpoints import PIECES
from silad.passes.autodiff.rules.scf.fusion import fuse
from silad.passes.autodiff.rules.scf.iteration_cells import save_each_iteration
from silad.passes.autodiff.rules.scf.loop_analysis import LoopBody
from silad.passes.autodiff.rules.scf.narrow_counters import may_overflow_count, widen_counter
from silad.passes.autodiff.rules.scf.structured import Structured, captured_tangents, tangent_types


@dataclass
class _Rerun:
    """What linearization leaves for a reverse sweep that runs each iteration again."""

    body: LoopBody
    plain: Block
    """The body as it was, which the forward sweep runs."""
    tape: TapeOp
    """Holds the residuals of one iteration."""
    fuses: bool
    """Whether the second run may replace the first."""
    remembered: dict[SSAValue, SSAValue]
    """
    Values of the body that the reverse sweep takes from the first run, with their twins in `plain`.
    A search then knows its winners without running the losers again, and finds the same ties even
    if fast math rounds the second run differently.
    """


def _twins(values: Collection[SSAValue], body: Block, plain: Block) -> dict[SSAValue, SSAValue]:
    pairs = (
        pair for op, twin in zip(body.ops, plain.ops) for pair in zip(op.results, twin.results)
    )
    return {value: twin for value, twin in pairs if value in values}


@op_rule(scf.ForOp)
class For(Structured[scf.ForOp]):
    def expand(self, op: scf.ForOp, emit: Emitter) -> Sequence[SSAValue] | None:
        # The first run of an inner derivative is a copy of its pieces, marks and all.
        op.attributes.pop(PIECES, None)
        if may_overflow_count(op):
            widen_counter(op, emit)
        return None

    def linearize(self, op: scf.ForOp, lin: Linearizer) -> None:
        has_checkpoints = op.attributes.pop(PIECES, None) is not None
        if not lin.reverse:
            return super().linearize(op, lin)
        body = LoopBody(op, lin)
        any_order = body.reverses_in_any_order()
        fuses = op.parent in lin.joined_blocks and body.reverse_can_compute_sums()
        searches = body.searches_among_much()
        is_worth_rerun = has_checkpoints or fuses or searches or body.tapes_much_per_iteration()
        if not (is_worth_rerun and body.can_run_again()):
            if has_checkpoints:
                raise not_differentiable(op, "cannot checkpoint this loop: it cannot be run again")
            self.widen(op, lin)
            return lin.in_reverse(lambda tr: _reverse_from_tape(op, tr, any_order))
        block, plain = op.body.block, op.body.clone().detach_block(0)
        remembered = _twins(body.compared() if searches else (), block, plain)
        rerun = _Rerun(body, plain, TapeOp(), fuses, remembered)
        outer_tape, lin.tape = lin.tape, lin.primal.at_start(block).value(rerun.tape)
        if fuses:
            lin.joined_blocks.add(block)
        self.widen(op, lin)
        lin.tape = outer_tape
        lin.in_reverse(lambda tr: _reverse_by_rerun(op, tr, rerun, any_order))


class _MirroredLoop:
    """The transposed body, and the loop around it."""

    def __init__(self, op: scf.ForOp, tr: Transposer):
        self.op, self.tr = op, tr
        body, has_tangent = op.body.block, tr.lin.activity.has_tangent
        arguments = body.args[1:]
        columns = [
            result.index
            for result, argument in zip(op.results, arguments)
            if has_tangent(result) or has_tangent(argument)
        ]
        captured = captured_tangents(op, tr.lin)
        outputs = [*(op.results[i] for i in columns), *captured]
        self.inputs = [*(op.iter_args[i] for i in columns), *captured]
        self.initial = [tr.take_or_zero(value) for value in outputs]
        self.block = Block(arg_types=[op.lb.type, *tangent_types(tr, outputs)])
        # The mirror carries the adjoints of the active columns, then those of captured values.
        carried = self.block.args[1:]
        running_totals = dict(zip(captured, carried[len(columns) :]))
        adjoints = Adjoints(body, self.block, running_totals.get)
        seeds = zip((terminator(body).operands[i] for i in columns), carried)
        following = tr.block(adjoints, seeds, [*(arguments[i] for i in columns), *captured])
        self.constant = [new is old for new, old in zip(following, carried)]
        """Which adjoints an iteration hands on unchanged, so that they need not be carried."""
        kept = [value for value, constant in zip(following, self.constant) if not constant]
        tr.emit.at_end(self.block).insert(scf.YieldOp(*kept))
        # After the yield, which may pass a constant adjoint on to another column.
        for argument, initial, constant in zip(carried, self.initial, self.constant):
            if constant:
                argument.replace_all_uses_with(initial)
                self.block.erase_arg(argument)

    def counter(self, forwards: bool) -> SSAValue:
        """Chooses the bounds, and gives the primal counter at the start of the mirror."""
        op, emit = self.op, self.tr.emit
        self.bounds = (op.lb, op.ub, op.step)
        if forwards:
            return self.block.args[0]
        type = op.lb.type
        count = emit(emit.index_cast(emit_trip_count(emit, op), type))
        last = count - 1
        self.bounds = (emit.constant(0, type), count.value, emit.constant(1, type))
        counter = emit.at_start(self.block)(last) - self.block.args[0]
        if constant_value(op.step) != 1:
            counter *= op.step
        if constant_value(op.lb) != 0:
            counter += op.lb
        return counter.value

    def finish(self) -> scf.ForOp:
        initial = [value for value, constant in zip(self.initial, self.constant) if not constant]
        loop = self.tr.emit.insert(scf.ForOp(*self.bounds, initial, self.block))
        results = iter(loop.results)
        for value, first, constant in zip(self.inputs, self.initial, self.constant):
            self.tr.accumulate(value, first if constant else next(results))
        return loop


def _after_counter(mirror: Block, counter: SSAValue) -> Emitter:
    if isinstance(counter.owner, Operation):
        return Emitter.after(counter.owner)
    return Emitter(mirror, mirror.first_op)


def _restore_from_tape(op: scf.ForOp, tr: Transposer, mirror: Block, counter: SSAValue) -> None:
    body = op.body.block
    residuals = Residuals(tr, mirror, lambda v: defining_block(v) is body, {body.args[0]: counter})
    residuals.emit = _after_counter(mirror, counter)
    save_each_iteration(tr, op, residuals)


def _reverse_from_tape(op: scf.ForOp, tr: Transposer, any_order: bool) -> None:
    mirrored = _MirroredLoop(op, tr)
    _restore_from_tape(op, tr, mirrored.block, mirrored.counter(any_order))
    mirrored.finish()


def _reverse_by_rerun(op: scf.ForOp, tr: Transposer, rerun: _Rerun, any_order: bool) -> None:
    lin, body = tr.lin, op.body.block
    outer_tape, lin.tape = lin.tape, rerun.tape.result
    mirrored = _MirroredLoop(op, tr)
    lin.tape = outer_tape
    mirror = mirrored.block
    redo_backward_only(tr, body, mirror)
    counter = mirrored.counter(any_order)
    tr.local_tapes[mirror] = rerun.tape.result
    for access in (*rerun.body.reads, *rerun.body.writes):
        assert isinstance(access.reference, SSAValue)
        tr.rereads(access.reference)

    _erase_shared_stores(body, rerun, tr)
    if not rerun.fuses:
        _erase_checks(body)
    *ops, end = body.ops
    emit = _after_counter(mirror, counter)
    for nested in ops:
        nested.detach()
        emit.insert(nested)
    op.body.detach_block(body)
    op.body.add_block(rerun.plain)

    # The carried values other than sums are residuals of the forward sweep's plain body.
    sums = [body.args[column + 1] for column in sorted(rerun.body.sums)]
    for old, new in zip(body.args, rerun.plain.args):
        if old not in sums:
            old.replace_all_uses_with(new)
    tr.must_tape.update(rerun.remembered.values())
    for old, new in rerun.remembered.items():
        old.replace_uses_with_if(new, lambda use: use.operation is not end)
    _restore_from_tape(op, tr, mirror, counter)
    loop = mirrored.finish()
    if any_order and not rerun.body.writes:
        loop.attributes[INDEPENDENT] = UnitAttr()
    _carry_sums(op, loop, sums, end, tr)
    body.drop_all_references()
    if rerun.fuses and any_order:
        tr.afterwards.append(lambda: fuse(op, loop))


def _erase_checks(body: Block) -> None:
    """The first run has passed them."""
    for nested in reversed(list(body.walk())):
        is_unused = isinstance(nested, rt.CheckedOp) and not nested.result.uses
        if is_unused or isinstance(nested, rt.CheckOp):
            Rewriter.erase_op(nested)


def _erase_shared_stores(body: Block, rerun: _Rerun, tr: Transposer) -> None:
    """The first run has made them, and what they wrote may have been overwritten since."""
    shared = {write.reference for write in rerun.body.writes}
    for nested in list(body.walk()):
        if isinstance(tr.rules.of(nested), Store) and nested.operands[1] in shared:
            Rewriter.erase_op(nested)


def _carry_sums(
    op: scf.ForOp, loop: scf.ForOp, sums: Sequence[BlockArgument], end: Operation, tr: Transposer
) -> None:
    """
    Makes `loop`, the second run of `op`, carry these arguments of the body that it took over, which
    ended in `end`. They start from zero, and are unused unless the two loops are fused.
    """
    emit, mirror = Emitter.before(loop), loop.body.block
    columns = [total.index - 1 for total in sums]
    types = [total.type for total in sums]
    append_operands(loop, [tr.rules.zero(emit, op.results[column]) for column in columns])
    for total, argument in zip(sums, append_arguments(mirror, types)):
        total.replace_all_uses_with(argument)
    append_operands(terminator(mirror), [end.operands[column] for column in columns])
    append_results(loop, types)
