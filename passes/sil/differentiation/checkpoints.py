"""The early order has no checkpoints: Swift's pullbacks are closures that hold every step."""

from collections.abc import Sequence

from ad_dialect.cfg import components, is_cycle
from ad_dialect.diagnostics import combined, not_differentiable
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from silad.passes.analysis.call_graph import symbols_in
from silad.passes.analysis.reachability import DepthFirstSearch


def refuse_checkpoints(functions: Sequence[FuncOp], reason: str) -> None:
    """At each loop and recursion of the functions that have been differentiated."""
    by_name = {function.sym_name.data: function for function in functions}

    def callees(function: FuncOp) -> list[FuncOp]:
        names = (name for op in function.body.walk() for name in symbols_in(op))
        return [by_name[name] for name in names if name in by_name]

    recursive = DepthFirstSearch(functions, callees).cycle_heads
    errors = [
        not_differentiable(blocks[0].last_op, f"cannot checkpoint this loop: {reason}")
        for function in functions
        for blocks in components(function.body)
        if is_cycle(blocks)
    ]
    for name, function in by_name.items():
        if function in recursive:
            message = f"cannot checkpoint the recursion of '{readable_name(name)}': {reason}"
            errors.append(not_differentiable(function, message))
    if errors:
        raise combined(errors)
