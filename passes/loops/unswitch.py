"""
The `ad-unswitch` pass.

A stencil on nested arrays asks, for each element, whether its row is at the border. The other rows
are looked up and checked behind that test, so none of it can leave the loop until the test has.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.integers import bounds
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.scopes import is_inside
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import replace
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist import hoist

_MOST_OPS = 150
_MOST_SHORT_TRIPS = 4


def _hides_a_row(branch: scf.IfOp, loop: scf.ForOp) -> bool:
    """Whether a side loads an object that is the same in all iterations."""
    return any(
        type(op) is rt.LoadOp
        and is_pointer(op.result)
        and not any(is_inside(operand, loop) for operand in op.operands)
        for op in nested_ops(branch.regions)
    )


def _fixed_condition(loop: scf.ForOp) -> SSAValue | None:
    ops = nested_ops(loop.regions)
    if loop.attributes or len(ops) > _MOST_OPS or bounds(loop.ub)[1] <= _MOST_SHORT_TRIPS:
        return None
    if any(type(op) in (scf.ForOp, scf.WhileOp) for op in ops):
        return None
    for op in loop.body.ops:
        if type(op) is scf.IfOp and not is_inside(op.cond, loop) and _hides_a_row(op, loop):
            return op.cond
    return None


def unswitch(function: func.FuncOp, program: ModuleSummary) -> None:
    changed = False
    for loop in nested_ops(function.regions):
        if type(loop) is scf.ForOp and (condition := _fixed_condition(loop)) is not None:
            _copy_for_each_side(loop, condition)
            changed = True
    if changed:
        fold(function, program)
        hoist(function, program)


def _copy_for_each_side(loop: scf.ForOp, condition: SSAValue) -> None:
    """Folding then knows the condition in each."""

    def copy(emit: Emitter) -> tuple[SSAValue, ...]:
        return tuple(emit.insert(loop.clone()).results)

    replace(loop, Emitter.before(loop).branch(condition, copy, copy))


@dataclass(frozen=True)
class UnswitchPass(ModulePass):
    """
    Moves a test out of a small innermost loop, if it is the same in each iteration and a row of a
    nested array is loaded behind it.
    """

    name = "ad-unswitch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(unswitch)
