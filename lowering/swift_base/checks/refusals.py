"""
What is not supported stands in the program as a trap. It is an error if no run can avoid it.

Whether a derivative passes through it is left to the `differentiation` pass.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, cf, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import describe, positions
from ad_dialect.emit import constant_value
from ad_dialect.errors import CompileError
from ad_dialect.requests import RequestOp
from silad.passes.analysis.call_graph import CallGraph

_SIGNED_LESS, _SIGNED_AT_MOST = 2, 3
"""Predicates of `arith.cmpi`."""


class Refusal(NamedTuple):
    op: rt.UnsupportedOp
    is_consequence: bool
    """Whether it only works on what an earlier one gave."""
    passes_numbers: bool


def _callee(op: Operation) -> str | None:
    return op.callee.string_value() if isinstance(op, func.CallOp | RequestOp) else None


def _may_be_zero(status: SSAValue) -> bool:
    """An exit that reports a failure is no way to finish, any more than a trap is."""
    widened = status.owner
    return not constant_value(widened.input if isinstance(widened, arith.ExtSIOp) else status)


def _enters_body(jump: cf.BranchOp) -> bool:
    """Whether it leads to the test of a loop between constant bounds, and that holds."""
    test = jump.successor.last_op
    comparison = test.cond.owner if isinstance(test, cf.ConditionalBranchOp) else None
    if not isinstance(comparison, arith.CmpiOp):
        return False
    given = dict[SSAValue, SSAValue](zip(jump.successor.args, jump.arguments))
    start, stop = (constant_value(given.get(x, x)) for x in comparison.operands)
    is_ascending = comparison.predicate.value.data in (_SIGNED_LESS, _SIGNED_AT_MOST)
    return is_ascending and start is not None and stop is not None and start < stop


def _has_no_case(function: func.FuncOp) -> bool:
    """Such a dispatch is over what a trap gave, and must not hide what follows it."""
    entry = function.body.first_block
    idle = (arith.ConstantOp, rt.NullOp, rt.UnreachableOp)
    return entry is not None and all(isinstance(op, idle) for op in entry.ops)


class _Place(NamedTuple):
    """Where a run may be. With `takes_first`, it leaves the block for its first successor."""

    function: str
    op: Operation | None
    takes_first: bool = False


class _Search:
    """Follows all paths from an entry, through calls and past some of the traps."""

    def __init__(self, graph: CallGraph, entry: str, passed: Collection[Operation]):
        self.stopped_at: list[Operation] = []
        self._graph, self._passed = graph, passed
        self._returning: set[str] = set()
        self._waiting = defaultdict[str, list[_Place]](list)
        self._seen: set[_Place] = set()
        self._exits = False
        pending = [self._start(entry)]
        while pending:
            if (place := pending.pop()) not in self._seen:
                self._seen.add(place)
                pending += self._after(place)
        self.finishes = self._exits or entry in self._returning

    def _start(self, function: str) -> _Place:
        block: Block | None = self._graph.functions[function].body.first_block
        return _Place(function, block and block.first_op)

    def _may_stop(self, function: str) -> bool:
        """A registered derivative may be all that runs of a function."""
        is_known = function in self._graph.functions and function not in self._graph.witnesses
        if not is_known or function in self._returning:
            return False
        return not _has_no_case(self._graph.functions[function])

    def _after(self, place: _Place) -> Iterator[_Place]:
        function, op, takes_first = place
        while op is not None and not isinstance(op, func.ReturnOp):
            if isinstance(op, rt.UnsupportedOp) and op not in self._passed:
                return self.stopped_at.append(op)
            if isinstance(op, rt.SystemOp) and op.service.data is rt.Service.EXIT:
                self._exits |= _may_be_zero(op.inputs[0])
            callee = _callee(op)
            if callee is not None and self._may_stop(callee):
                self._waiting[callee].append(_Place(function, op.next_op, takes_first))
                yield self._start(callee)
                return
            if op.next_op is None:
                is_entry = isinstance(op, cf.BranchOp) and _enters_body(op)
                for block in list(op.successors)[: 1 if takes_first else None]:
                    yield _Place(function, block.first_op, is_entry)
                return
            op = op.next_op
        self._returning.add(function)
        yield from self._waiting.pop(function, ())


def _unavoidable(graph: CallGraph, entry: str, traps: set[Operation]) -> set[Operation]:
    """The traps that every run meets, and then all of those of which it must meet one."""
    if _Search(graph, entry, ()).finishes:
        return set()
    found: set[Operation] = set()
    if _Search(graph, entry, traps).finishes:
        found = {op for op in traps if not _Search(graph, entry, traps - {op}).finishes}
    while not (search := _Search(graph, entry, found)).finishes and search.stopped_at:
        found.update(search.stopped_at)
    return found


def _source_order(op: Operation) -> tuple[str, int, int]:
    file, line, column = (*positions(op), ":0:0")[0].rsplit(":", 2)
    return file, int(line), int(column)


def refuse_unavoidable(
    module: ModuleOp, entries: Iterable[str], refusals: Sequence[Refusal]
) -> None:
    """One error for all. It also lists what differentiation would go on to refuse."""
    if not refusals:
        return
    graph = CallGraph(module)
    traps = {op for op in module.walk() if isinstance(op, rt.UnsupportedOp)}
    certain = {op for entry in entries for op in _unavoidable(graph, entry, set(traps))}
    if not certain:
        return
    causes = [refusal for refusal in refusals if not refusal.is_consequence]
    if certain.isdisjoint(refusal.op for refusal in causes):
        causes = refusals
    # Each specialization of a function meets the same ones.
    errors: dict[tuple[str, int, int], str] = {}
    notes: dict[tuple[str, int, int], str] = {}
    for op, _, passes_numbers in causes:
        if op in certain:
            errors[_source_order(op)] = describe(op, "error", op.message.data)
        elif passes_numbers:
            message = f"{op.message.data}; this traps, and no derivative can pass through it"
            notes[_source_order(op)] = describe(op, "note", message)
    lines = [errors[place] for place in sorted(errors)]
    lines += [notes[place] for place in sorted(notes.keys() - errors.keys())]
    raise CompileError("\n".join(lines))
