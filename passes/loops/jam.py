"""
The `ad-jam` pass: unroll-and-jam.

In a matrix-vector product, several rows then share each load of the vector and run on separate
chains of additions. In its reverse, they share each update of the vector's adjoint.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter, Expr
from ad_dialect.lanes import SHORTCUT
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.loops import counter
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.loops.lanes.plan import CellPattern, LanePlan
from silad.passes.loops.lanes.sums import add_all, add_to_cell
from silad.passes.loops.nests import rewrite_outside_in

_ROWS = 4
_MOST_OPS = 60


def _around(op: Operation) -> Operation | None:
    """The op that holds this one, not counting a shortcut."""
    parent = op.parent_op()
    return _around(parent) if parent is not None and SHORTCUT in parent.attributes else parent


def pays_to_jam(plan: LanePlan) -> bool:
    """Whether the loop is small, and holds innermost loops in which rows have a cell in common."""
    ops = list(plan.loop.body.walk())
    nested = [op for op in ops if isinstance(op, scf.ForOp)]
    if len(ops) > _MOST_OPS or any(_around(inner) is not plan.loop for inner in nested):
        return False
    if plan.private or (plan.trip_count is not None and 0 < plan.trip_count < _ROWS):
        return False
    if any(chain.kind != "add" for chain in plan.reductions):
        return False
    return any(
        plan.pattern(plan.accesses[op]) is CellPattern.SAME
        for inner in nested
        for op in inner.body.ops
        if op in plan.accesses
    )


class _JammedRows:
    """Emits the body of the loop for several iterations, which are called rows."""

    def __init__(self, plan: LanePlan):
        self.plan = plan
        self.rows: list[dict[SSAValue, SSAValue]] = [{} for _ in range(_ROWS)]
        """For each row, what stands for the values of the original loop."""
        self.in_order = {
            step: (chain, carried)
            for chain, carried in zip(plan.reductions, plan.loop.body.block.args[1:])
            if not chain.may_reorder(plan.fastmath)
            for step in chain.steps
        }
        """The steps of each sum that must go from row to row, with it and its carried value."""

    def _copies(self, values: Sequence[SSAValue], like: Sequence[SSAValue]) -> list[SSAValue]:
        """Each value for every row if its counterpart in `like` varies, and otherwise once."""
        copies: list[SSAValue] = []
        for value, receiver in zip(values, like):
            rows = self.rows if receiver in self.plan.varying else self.rows[:1]
            copies += (row.get(value, value) for row in rows)
        return copies

    def _bind(self, originals: Sequence[SSAValue], copies: Sequence[SSAValue]) -> None:
        """Hands out values that are laid out as `_copies` gives them."""
        remaining = iter(copies)
        for original in originals:
            if original in self.plan.varying:
                for row in self.rows:
                    row[original] = next(remaining)
            else:
                shared = next(remaining)
                for row in self.rows:
                    row[original] = shared

    def block(self, emit: Emitter, block: Block) -> None:
        plan = self.plan
        for op in list(block.ops)[:-1]:
            if isinstance(op, scf.ForOp):
                self._inner_loop(emit, op)
            elif isinstance(op, scf.IfOp) and SHORTCUT in op.attributes:
                self._shortcut(emit, op)
            elif op in plan.sums:
                self._sum(emit, op)
            elif op in self.in_order:
                chain, carried = self.in_order[op]
                if op is chain.steps[-1]:
                    self._add_in_order(emit, chain.steps, carried)
            elif all(plan.varying.isdisjoint(inner.operands) for inner in op.walk()):
                self._bind(op.results, emit.insert(op.clone(self.rows[0])).results)
            else:
                for row in self.rows:
                    emit.insert(op.clone(row))

    def _add_in_order(self, emit: Emitter, steps: Sequence[Operation], carried: SSAValue) -> None:
        total = self.rows[0][carried]
        for row in self.rows:
            row[carried] = total
            for step in steps:
                total = emit.value(step.clone(row))

    def _sum(self, emit: Emitter, op: Operation) -> None:
        access = self.plan.accesses[op]
        if access.stored is None:
            self._bind(op.results, [emit.constant(-0.0, access.element)] * _ROWS)
            return
        terms = [row[access.stored] for row in self.rows]
        if self.plan.pattern(access) is CellPattern.SAME:
            terms = [add_all(emit, terms)]
        for row, term in zip(self.rows, terms):
            buffer = tuple(row.get(part, part) for part in access.buffer)
            add_to_cell(emit, buffer, [row.get(i, i) for i in access.indices], term)

    def _shortcut(self, emit: Emitter, op: scf.IfOp) -> None:
        """All rows take it, or none does."""

        def side(block: Block) -> Callable[[Emitter], list[SSAValue]]:
            def run(emit: Emitter) -> list[SSAValue]:
                self.block(emit, block)
                return self._copies(yielded(block), op.results)

            return run

        wanted = reduce(Expr.__or__, map(emit, self._copies([op.cond], [op.cond])))
        self._bind(op.results, emit.branch(wanted, *(side(each.block) for each in op.regions)))

    def _inner_loop(self, emit: Emitter, loop: scf.ForOp) -> None:
        block = loop.body.block

        def body(emit: Emitter, counter: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            self._bind(block.args, [counter, *carried])
            self.block(emit, block)
            return self._copies(yielded(block), loop.results)

        start, stop, step = (self.rows[0].get(x, x) for x in (loop.lb, loop.ub, loop.step))
        initial = self._copies(loop.iter_args, loop.results)
        self._bind(loop.results, emit.loop(start, stop, body, initial, step).results)


def jam(plan: LanePlan) -> scf.ForOp:
    """Gives the new loop. The original one stays after it, for the rows that are left over."""
    loop, stride = plan.loop, _ROWS * plan.step
    jammed_rows = _JammedRows(plan)
    rows = jammed_rows.rows

    def joined(emit: Emitter, total: SSAValue) -> SSAValue:
        if total.owner in jammed_rows.in_order:
            return rows[-1][total]
        return add_all(emit, [row[total] for row in rows])

    def body(emit: Emitter, first: SSAValue, totals: Sequence[SSAValue]) -> list[SSAValue]:
        for number, row in enumerate(rows):
            row[counter(loop)] = (emit(first) + number * plan.step).value
            for carried, total in zip(loop.body.block.args[1:], totals):
                # The first row carries the sum on. The others start from nothing.
                row[carried] = total if number == 0 else emit.constant(-0.0, total.type)
        jammed_rows.block(emit, loop.body.block)
        return [joined(emit, total) for total in yielded(loop.body.block)]

    emit = Emitter.before(loop)
    span = emit(arith.MaxSIOp(loop.ub, loop.lb)) - loop.lb
    end = span / stride * stride + loop.lb
    jammed = emit.loop(loop.lb, end, body, loop.iter_args, end.like(stride))
    loop.operands = [end.value, loop.ub, loop.step, *jammed.results]
    return jammed


@dataclass(frozen=True)
class JamPass(ModulePass):
    """
    Has four independent iterations of a small outer loop share one pass through their inner loops,
    if those have a cell in common. `ad-vectorize` does this where its cost model says so.
    """

    name = "ad-jam"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite_outside_in(op, self._jam)

    def _jam(self, loop: scf.ForOp) -> bool:
        plan = LanePlan.of(loop, Polynomials(), self.fastmath)
        if plan is None or not pays_to_jam(plan):
            return False
        jam(plan)
        return True
