"""
The `ad-threads` pass.

Each thread takes every n-th strip of the iterations, which balances triangular nests, and adds
into sums of its own. The caller adds those up in a fixed order, so timing never changes a result.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, DictionaryAttr, MemRefType, ModuleOp, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from ad_dialect.lanes import TUNED, ForkOp
from ad_dialect.requests import INDEPENDENT
from ad_dialect.segments import SEGMENT
from silad.passes.analysis.accesses import CellAccess, load, may_overlap, store
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.dependence import are_independent
from silad.passes.analysis.loops import counter, trip_count
from silad.passes.analysis.nesting import child_ops
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.scopes import captured
from silad.passes.editing import for_each_cell
from silad.passes.loops.lanes.ops import elementwise
from silad.passes.loops.lanes.plan import LanePlan, fits_a_lane
from silad.passes.loops.lanes.sums import add, add_to_cell
from silad.passes.loops.nests import outermost_loops
from silad.passes.outline import outline

_GRAIN = 32
"""Strips are multiples of this many iterations, so that they fill vectors."""
_STRIPS_PER_THREAD = 8
_LEAST_WORK = 200_000
"""Less than this takes no longer than to hand it to another core, with its data."""
_WORK_OF_A_FUNCTION = 20


class _ThreadedLoop:
    """Rewrites the loop in place as the work of thread number `thread`, then outlines that."""

    def __init__(self, plan: LanePlan, threads: int):
        self.plan = plan
        self.threads = threads
        self.loop = loop = plan.loop
        self.after = Emitter.after(loop)
        emit = Emitter.before(loop)
        self.team = emit.loop(
            emit.index(0), emit.index(threads), lambda emit, thread, carried: None
        )
        self.before = Emitter.before(self.team)
        self.work = emit.at_start(self.team.body.block)
        self.thread = counter(self.team)

    def _allocate(self, element: Attribute, extents: Sequence[SSAValue]) -> SSAValue:
        shape = [DYNAMIC_INDEX] * len(extents)
        return self.before.value(memref.AllocOp.get(element, shape=shape, dynamic_sizes=extents))

    def _own_copy(self, accesses: Sequence[CellAccess]) -> None:
        """Sends the additions to a buffer into a copy for each thread, and collects the copies."""
        (shared,), element = accesses[0].buffer, accesses[0].element
        extents = [
            self.before.value(memref.DimOp(shared, self.before.index(axis)))
            for axis in range(len(accesses[0].indices))
        ]
        threads = self.before.index(self.threads)
        copies = self._allocate(element, [threads, *extents])

        def clear(emit: Emitter, cell: Sequence[SSAValue]) -> None:
            store(emit, (copies,), [self.thread, *cell], emit.constant(-0.0, element))

        def collect(emit: Emitter, cell: Sequence[SSAValue]) -> None:
            add_to_cell(emit, (shared,), cell[1:], load(emit, (copies,), cell, element))

        for_each_cell(self.work, extents, clear)
        for access in accesses:
            emit, cell = Emitter.before(access.op), [self.thread, *access.indices]
            if access.stored is None:
                Rewriter.replace_op(access.op, [], [load(emit, (copies,), cell, element)])
            else:
                store(emit, (copies,), cell, access.op.operands[0])
                Rewriter.erase_op(access.op)
        for_each_cell(self.after, [threads, *extents], collect)
        self.after.insert(memref.DeallocOp.get(copies))

    def _fold(self, position: int, parts: SSAValue, count: SSAValue, start: SSAValue) -> None:
        """Has the caller combine `count` parts into the loop's result at `position`."""
        chain = self.plan.reductions[position]

        def combine(emit: Emitter, k: SSAValue, total: Sequence[SSAValue]) -> list[SSAValue]:
            part, step = load(emit, (parts,), [k], start.type), chain.steps[0]
            if chain.kind == "add" and chain.may_reorder(self.plan.fastmath):
                return [add(emit, total[0], part)]
            return [elementwise(emit, type(step), total[0], part, properties=step.properties)]

        (total,) = self.after.loop(self.after.index(0), count, combine, [start]).results
        self.after.insert(memref.DeallocOp.get(parts))
        self.loop.results[position].replace_all_uses_with(total)

    def _keep_terms(self, position: int, trips: SSAValue) -> SSAValue:
        """A sum that must keep its order is left to the caller, term by term."""
        (step,) = self.plan.reductions[position].steps
        carried = self.loop.body.block.args[position + 1]
        term = self.plan.ordered_term(position)
        terms, emit = self._allocate(term.type, [trips]), Emitter.before(step)
        place = emit(counter(self.loop)) - self.loop.lb
        if self.plan.step != 1:
            place = place / self.plan.step
        store(emit, (terms,), [emit.index_cast(place, INDEX)], term)
        step.results[0].replace_all_uses_with(carried)
        return terms

    def _grain(self) -> int:
        """A loop that gets no lanes, or has few iterations for each thread, is divided finely."""
        trips = self.plan.trip_count
        is_short = trips is not None and trips < self.threads * _GRAIN
        return 1 if is_short or TUNED in self.loop.attributes else _GRAIN

    def divide(self, contended: Sequence[Sequence[CellAccess]]) -> scf.ForOp:
        loop, plan, work = self.loop, self.plan, self.work
        for accesses in contended:
            self._own_copy(accesses)
        span = self.before(arith.MaxSIOp(loop.ub, loop.lb)) - loop.lb
        trips = (span + (plan.step - 1)) / plan.step
        # By the position of each result whose order is free, a cell for each thread.
        partials: dict[int, SSAValue] = {}
        ordered_steps: set[Operation] = set()
        initial: list[SSAValue] = []
        for position, (chain, start) in enumerate(zip(plan.reductions, loop.iter_args)):
            if chain.may_reorder(plan.fastmath):
                count = self.before.index(self.threads)
                parts = self._allocate(start.type, [count])
                partials[position] = parts
                initial.append(work.constant(0, start.type) if chain.kind == "add" else start)
            else:
                count = self.before.index_cast(trips, INDEX)
                parts = self._keep_terms(position, count)
                ordered_steps.update(chain.steps)
            self._fold(position, parts, count, start)
        grain = self._grain()
        grains = trips / (self.threads * _STRIPS_PER_THREAD * grain) + 1
        size = (grains * (grain * plan.step)).value

        def strip(
            emit: Emitter, start: SSAValue, carried: Sequence[SSAValue]
        ) -> Sequence[SSAValue]:
            stop = (emit(loop.ub) - start).apply(arith.MinSIOp, size) + start
            return emit.loop(start, stop, iteration, carried, loop.step).results

        def iteration(emit: Emitter, k: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            induction, *arguments = loop.body.block.args
            values: dict[SSAValue, SSAValue] = {induction: k}
            values.update(zip((arguments[position] for position in partials), carried))
            *ops, end = loop.body.block.ops
            for op in ops:
                if op not in ordered_steps:
                    emit.insert(op.clone(values))
            return [values[end.operands[position]] for position in partials]

        first = work(work.index_cast(self.thread, size.type)) * size + loop.lb
        strips = work.loop(first, loop.ub, strip, initial, work(size) * self.threads)
        for parts, partial in zip(partials.values(), strips.results):
            store(work, (parts,), [self.thread], partial)
        for op in strips.body.ops:
            if isinstance(op, scf.ForOp):
                op.attributes.update(loop.attributes)
                op.attributes[INDEPENDENT] = UnitAttr()
        Rewriter.erase_op(loop)
        return self.team


def _promises(value: SSAValue) -> DictionaryAttr:
    """The plan has shown that what is written overlaps nothing else."""
    if isa(value.type, MemRefType):
        return DictionaryAttr({"llvm.noalias": UnitAttr()})
    return DictionaryAttr({})


def _outline(team: scf.ForOp, name: str, threads: int) -> func.FuncOp:
    *ops, _ = team.body.ops
    inputs = (counter(team), *captured(team))
    worker, (_thread, *shared) = outline(name, team, ops, inputs, (), _promises)
    Emitter.before(team).insert(ForkOp(threads, name, shared))
    Rewriter.erase_op(team)
    return worker


def _contended(plan: LanePlan) -> list[list[CellAccess]] | None:
    """
    The accesses of each buffer in which two iterations may add to the same cell, or None if such a
    buffer cannot be copied for each thread.
    """
    contended: list[list[CellAccess]] = []
    buffers = dict.fromkeys(access.buffer for access in plan.accesses.values())
    for buffer in buffers:
        if buffer not in plan.written:
            continue
        group = [access for access in plan.accesses.values() if access.buffer == buffer]
        # In a loop marked independent, two names may stand for one shadow.
        is_alone = not any(may_overlap(buffer, other) for other in plan.written - {buffer})
        if not (is_alone and are_independent(plan.loop, group, plan.polynomials)):
            if group[0].on_tape or any(access.op not in plan.sums for access in group):
                return None
            contended.append(group)
    return contended


def _work(op: Operation) -> int | None:
    """Roughly how many simple ops it takes, if that is known."""
    if op.dialect_name() == "math":
        return _WORK_OF_A_FUNCTION
    total = 0 if op.regions or not op.operands else 1
    for inner in child_ops(op):
        if (work := _work(inner)) is None:
            return None
        total += work
    trips = trip_count(op) if isinstance(op, scf.ForOp) else 1
    return None if trips is None else trips * total


def _is_heavy(loop: scf.ForOp) -> bool:
    """Of unknown length, a flat loop of plain arithmetic is likely to be too short."""
    if (work := _work(loop)) is not None:
        return work >= _LEAST_WORK
    return any(isinstance(op, scf.ForOp) or op.dialect_name() == "math" for op in loop.body.walk())


def _loops_that_segments_watch(module: ModuleOp) -> set[Operation]:
    """A segment saves an object when it loads the reference, which it would not see a worker do."""
    segments = [op for op in module.ops if SEGMENT in op.attributes]
    return {
        loop
        for function in CallGraph(module).needed_by(segments)
        for loop in function.walk()
        if isinstance(loop, scf.ForOp) and any(rt.ref in op.result_types for op in loop.body.walk())
    }


@dataclass(frozen=True)
class ThreadsPass(ModulePass):
    """
    Divides between `threads` threads each outermost loop whose iterations are independent, and
    which is long enough. If its length is not known, it has to hold an inner loop or a `math` op.
    The loop becomes an `ad.fork` of a new function.
    """

    name = "ad-threads"

    threads: int = 2
    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.threads <= 1:
            return
        taken = {each.sym_name.data for each in op.ops if isinstance(each, func.FuncOp)}
        numbered = (f"ad.thread.{number}" for number in itertools.count())
        names = (name for name in numbered if name not in taken)
        in_segments = _loops_that_segments_watch(op)
        for loop in filter(_is_heavy, outermost_loops(op)):
            if loop in in_segments:
                continue
            plan = LanePlan.if_independent(loop, Polynomials(), self.fastmath)
            if plan is None or (contended := _contended(plan)) is None:
                continue
            # A tape write of a value wider than a cell grows the tape.
            if all(fits_a_lane(access.element) for access in plan.accesses.values()):
                team = _ThreadedLoop(plan, self.threads).divide(contended)
                op.body.block.add_op(_outline(team, next(names), self.threads))
