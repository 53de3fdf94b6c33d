"""
The `ad-equal-rows` pass.

The iterations of a loop over the rows of an array of arrays can only run in step if the rows have
one length. They nearly always do, so a test before the loop chooses between a copy of it that
relies on that and one that does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from ad_dialect.lanes import ElementsOp
from silad.passes.analysis.accesses import CellAccess
from silad.passes.analysis.effect_flags import TRAPS, class_flags
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.scopes import defining_block, used_by
from silad.passes.loops.lanes.memory import mark_tuned
from silad.passes.loops.lanes.plan import LanePlan
from silad.passes.loops.nests import rewrite_outside_in

_FEWEST_ROWS = 4
"""With fewer, most lanes would be idle."""

_REPEATABLE = (rt.LoadOp, rt.LengthOp, rt.CheckOp, rt.CheckedOp, ElementsOp, scf.IfOp, scf.YieldOp)


def _may_trap(op: Operation) -> bool:
    return any(class_flags(type(part)) & TRAPS for part in op.walk())


def _can_run_ahead(op: Operation, stored: set[Attribute]) -> bool:
    """In a loop that changes no object, and stores numbers of these types to buffers."""
    if access := CellAccess.of(op):
        return access.stored is None and access.element not in stored
    return op.dialect_name() == "arith" or isinstance(op, _REPEATABLE)


def _opening(loop: scf.ForOp, ops: Sequence[Operation]) -> list[Operation]:
    """The ops of the body that can run for all iterations before the loop does."""
    body = loop.body.block
    accesses = filter(None, map(CellAccess.of, ops))
    stored = {access.element for access in accesses if access.stored is not None}
    known, found = {counter(loop)}, list[Operation]()
    for op in list(body.ops)[:-1]:
        is_ready = all(value in known or defining_block(value) is not body for value in used_by(op))
        if is_ready and all(_can_run_ahead(part, stored) for part in op.walk()):
            known.update(op.results)
            found.append(op)
        elif _may_trap(op):
            break  # Its check may be what makes a later load safe.
    return found


@dataclass(frozen=True)
class EqualRows:
    """The lengths that would be the same in all iterations of a loop, if a test says so."""

    loop: scf.ForOp
    lengths: Sequence[rt.LengthOp]
    lookups: Sequence[Operation]
    """The ops of the body that find the rows, with the checks that come before them."""

    @staticmethod
    def of(loop: scf.ForOp) -> "EqualRows | None":
        """Only meaningful for a loop that has a `LanePlan` once the lengths are equal."""
        ops = nested_ops(loop.regions)
        lengths = [op for op in ops if isinstance(op, rt.LengthOp)]
        if not lengths or not any(isinstance(op, scf.ForOp) for op in ops):
            return None
        opening = _opening(loop, ops)
        varying = {counter(loop)}
        for op in opening:
            if not varying.isdisjoint(used_by(op)):
                varying.update(op.results)
        lengths = [op for op in lengths if op.object in varying]
        needed, lookups = {op.object for op in lengths}, list[Operation]()
        for op in reversed(opening):
            if not needed.isdisjoint(op.results) or (lookups and _may_trap(op)):
                needed.update(used_by(op))
                lookups.insert(0, op)
        return EqualRows(loop, lengths, lookups) if lengths else None

    @property
    def rows(self) -> list[SSAValue]:
        return list(dict.fromkeys(op.object for op in self.lengths))

    def plan(self, polynomials: Polynomials, fastmath: bool) -> LanePlan | None:
        return LanePlan.of(self.loop, polynomials, fastmath, uniform=self.lengths)

    def _rows_at(self, emit: Emitter, place: SSAValue) -> list[SSAValue]:
        copies = {counter(self.loop): place}
        for op in self.lookups:
            emit.insert(op.clone(copies))
        return [copies[row] for row in self.rows]

    def _test(self, emit: Emitter) -> list[SSAValue]:
        """Whether all rows are as long as those of the first iteration, and then those."""
        loop = self.loop
        first = self._rows_at(emit, loop.lb)
        lengths = [emit.value(rt.LengthOp(row)) for row in first]

        def compare(emit: Emitter, place: SSAValue, so_far: Sequence[SSAValue]) -> list[Expr]:
            holds = emit(so_far[0])
            for row, length in zip(self._rows_at(emit, place), lengths):
                holds &= emit(rt.LengthOp(row)).eq(length)
            return [holds]

        scan = emit.loop(loop.lb, loop.ub, compare, [emit.boolean(True)], loop.step)
        mark_tuned(scan)
        return [scan.results[0], *first]

    def copy_for_equal_rows(self) -> scf.ForOp:
        """
        Puts a copy before the loop, which has all the iterations if the rows are equal and none
        otherwise. The loop itself goes on from where the copy stops.
        """
        loop, emit = self.loop, Emitter.before(self.loop)
        span = emit(loop.ub) - loop.lb
        holds, *first = emit.branch(
            (emit(loop.lb) < loop.ub) & (span >= emit(loop.step) * _FEWEST_ROWS),
            self._test,
            lambda emit: [emit.boolean(False), *(emit.value(rt.NullOp()) for _ in self.rows)],
        )
        length_of = {row: emit.value(rt.LengthOp(like)) for row, like in zip(self.rows, first)}
        stop = emit(holds).select(loop.ub, loop.lb).value
        copies: dict[SSAValue, SSAValue] = {}
        equal = emit.insert(loop.clone(copies))
        equal.operands[1] = stop
        for op in self.lengths:
            copy = copies[op.result].owner
            assert isinstance(copy, Operation)
            Rewriter.replace_op(copy, [], [length_of[op.object]])
        loop.operands = [stop, loop.ub, loop.step, *equal.results]
        mark_tuned(loop)
        return equal


def plan_lanes(
    loop: scf.ForOp, polynomials: Polynomials, fastmath: bool
) -> tuple[LanePlan | None, EqualRows | None]:
    """A plan for the loop, and the rows whose lengths it takes to be equal if it needs that."""
    plan = LanePlan.of(loop, polynomials, fastmath)
    if plan is None and (rows := EqualRows.of(loop)) and (plan := rows.plan(polynomials, fastmath)):
        return plan, rows
    return plan, None


@dataclass(frozen=True)
class EqualRowsPass(ModulePass):
    """
    Gives a loop over the rows of an array of arrays a copy for the case that they have one length,
    if its iterations can then run in step. `ad-vectorize` does this to the loops that it chooses.
    """

    name = "ad-equal-rows"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite_outside_in(op, self._split)

    def _split(self, loop: scf.ForOp) -> bool:
        _, rows = plan_lanes(loop, Polynomials(), self.fastmath)
        if rows is not None:
            rows.copy_for_equal_rows()
        return rows is not None
