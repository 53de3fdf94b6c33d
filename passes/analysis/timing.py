"""Whether a function's result depends on the time, or the time is only logged."""

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region

from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.channels import returns
from silad.passes.analysis.files import connect_files
from silad.passes.analysis.influence import OUTSIDE, At, Influence
from silad.passes.analysis.outside import reads_clock


def deciding_clock(module: ModuleOp, symbol: str) -> Operation | None:
    """A reading that may change what the function returns, or leaves in its arguments."""
    functions = CallGraph(module).functions
    if not any(reads_clock(op, functions) for op in module.walk()):
        return None

    def body_of(call: func.CallOp) -> Region | None:
        callee = functions[call.callee.string_value()]
        return None if callee.is_declaration else callee.body

    influence = Influence(functions[symbol].body, body_of)
    connect_files(influence)
    root, ends = influence.root, returns(functions[symbol])
    values = [At(root, value) for end in ends for value in end.operands]
    objects = (object for value in values for object in influence.objects[value])
    outputs = {*values, *influence.contents([OUTSIDE, *objects])}
    outputs.update(At(root, end.parent) for end in ends if end.parent is not None)
    for run, op in influence.ops:
        if reads_clock(op, functions) and outputs.intersection(influence.decided_by([At(run, op)])):
            return op
    return None
