"""Refuses a number that is turned into text or bytes and comes back, without its derivative."""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i8
from xdsl.ir import Operation, Region

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import not_differentiable, with_notes
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.engine.activity import Activity

_REASON = (
    "a number that is printed and parsed again has no derivative, and this one may be made from "
    "the text or the bytes of a differentiated number"
)
_TAKING_APART = (rt.FormatOp, rt.FormatAsOp, arith.BitcastOp)
_PUTTING_TOGETHER = (rt.ParseOp, arith.SIToFPOp, arith.UIToFPOp, arith.BitcastOp)


def _reads_text(op: Operation) -> bool:
    return isinstance(op, rt.ParseOp) or (isinstance(op, rt.LoadOp) and op.result.type == i8)


def refuse_round_trips(activity: Activity, symbols: Symbols, request: Operation) -> None:
    facts = activity.facts
    if not any(_reads_text(op) and activity.is_useful(op.results[0]) for op in facts.body_of):
        return
    from silad.passes.analysis.files import connect_files
    from silad.passes.analysis.influence import At, Influence

    def body_of(call: func.CallOp) -> Region | None:
        """A function may also print where a registered derivative stands in for it."""
        if call in facts.calls:
            return facts.calls[call].callee.region
        callee = symbols.function(call.callee.string_value(), call)
        return None if callee.is_declaration else callee.body

    def is_varied(op: Operation) -> bool:
        if op not in facts.body_of:
            return not isinstance(op, arith.BitcastOp)
        return activity.is_varied(op.operands[0])

    influence = Influence(facts.root.region, body_of)
    connect_files(influence)
    # Activity is the same for all calls of a function, which may also be given constants.
    from_inputs = set(influence.made_from(influence.inputs))
    sources = [
        (run, op)
        for run, op in influence.ops
        if isinstance(op, _TAKING_APART) and is_varied(op) and At(run, op) in from_inputs
    ]
    reached = set(influence.made_from(At(*source) for source in sources))
    for run, op in influence.ops:
        if not isinstance(op, _PUTTING_TOGETHER) or At(run, op) not in reached:
            continue
        # The rule of the op refuses what is varied.
        if activity.is_useful(op.results[0]) and not activity.is_varied(op.results[0]):
            callers = (outer.call.item for outer in run.chain() if outer.call is not None)
            notes = [(call, "called here") for call in callers if isinstance(call, Operation)]
            error = not_differentiable(op, _REASON)
            raise with_notes(error, [*notes, (request, "the derivative was asked for here")])
