"""What a function's size and place in the call graph ask of LLVM: inlining, polls, stack checks."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func, scf
from xdsl.ir import Operation

from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.lanes import INLINE
from ad_dialect.members import MERGED
from silad.passes.analysis.call_graph import CallGraph

# LLVM's time grows faster than the size of a function, and than the depth to which it inlines.
_DEEPEST_INLINING = 16
_MOST_OPS_INLINED = 4_000
_MOST_OPS_OUTSIDE_LOOPS = 8_000
_MOST_OPS = 30_000
_MOST_UNPOLLED_CALLS = 64
_SIZE_OF_A_CALL = 4
"""Every value that lives across one is more work for the register allocator."""


@dataclass
class FunctionPlan:
    """Sizes are in ops."""

    function: func.FuncOp
    size: int = 0
    size_in_loops: int = 0
    inlined_size: int = 0
    inlined_depth: int = 0
    is_recursive: bool = False
    """Every cycle of calls has a function for which this is set."""
    stays_a_call: bool = False
    unpolled_calls: int = 1
    """How many calls one of this function leads to, itself included, that poll for no interrupt."""

    @property
    def polls(self) -> bool:
        """Without loops or recursion, a run can still double with each level of calls."""
        return self.is_recursive or self.unpolled_calls > _MOST_UNPOLLED_CALLS

    @property
    def is_too_large_to_optimize(self) -> bool:
        return self.size > _MOST_OPS or self.size - self.size_in_loops > _MOST_OPS_OUTSIDE_LOOPS

    @property
    def attributes(self) -> tuple[str, ...]:
        # Otherwise a runaway recursion could become a loop that never ends.
        always = ("disable-tail-calls=true",) if self.is_recursive else ()
        if self.is_too_large_to_optimize:
            return (*always, "noinline", "optnone")
        if INLINE in self.function.attributes and not self.is_recursive:
            return ("alwaysinline",)
        if self.stays_a_call or self.function.attributes.keys() & {"no_inline", MERGED}:
            return (*always, "noinline")
        return always

    def absorb(self, callee: "FunctionPlan") -> None:
        """Allows for LLVM inlining `callee` here, or forbids it."""
        size = callee.size + callee.inlined_size
        if callee.inlined_depth >= _DEEPEST_INLINING or self.inlined_size > _MOST_OPS_INLINED:
            callee.stays_a_call = True
        else:
            self.inlined_size += size
            self.inlined_depth = max(self.inlined_depth, callee.inlined_depth + 1)


def _measure(function: func.FuncOp) -> FunctionPlan:
    plan = FunctionPlan(function)
    pending: list[tuple[Operation, bool]] = [(function, False)]
    while pending:
        op, is_in_loop = pending.pop()
        plan.size += _SIZE_OF_A_CALL if _is_call(op) and not is_in_loop else 1
        plan.size_in_loops += is_in_loop
        for region in op.regions:
            repeats = is_in_loop or type(op) in (scf.ForOp, scf.WhileOp)
            cyclic = blocks_on_cycles(region)
            for block in region.blocks:
                pending += ((inner, repeats or block in cyclic) for inner in block.ops)
    return plan


def _is_call(op: Operation) -> bool:
    return "callee" in op.properties or "destructor" in op.properties or op.name.startswith("math.")


def plan_functions(
    roots: Sequence[func.FuncOp], graph: CallGraph
) -> dict[func.FuncOp, FunctionPlan]:
    """For the roots and the functions that they reach."""
    search = graph.bottom_up(roots)
    plans = {function: _measure(function) for function in search.parents}
    for function in search.cycle_heads:
        plans[function].is_recursive = True
    for function in search.post_order:
        plan = plans[function]
        callees = (plans[callee] for callee in graph.callees(function))
        plan.unpolled_calls += sum(callee.unpolled_calls for callee in callees if not callee.polls)
        if (caller := search.parents[function]) is not None:
            plans[caller].absorb(plan)
    return plans
