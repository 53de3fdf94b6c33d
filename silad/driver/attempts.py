"""The ways to compile a target with Jacobians in it, best first."""

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.outside import acts_outside, draws, reads_clock
from silad.plans.steps import Batch, Jacobian, Step, Target

_WIDEST = 8
"""Directions in one forward sweep. Code grows with this, and the primal's share shrinks."""


def has_choice(target: Target) -> bool:
    return any(isinstance(step, Jacobian) and step.forward for step in target.steps)


def _planned(target: Target, width: int, runs_once: bool) -> Target:
    """Only the last derivative is wide: the code of any other is multiplied again."""
    steps: list[Step] = []
    for step in reversed(target.steps):
        if isinstance(step, Jacobian) and step.forward:
            step = replace(step, width=width, runs_once=runs_once)
        if not isinstance(step, Batch):
            width = 1
        steps.insert(0, step)
    return replace(target, steps=tuple(steps))


def attempts(target: Target, module: ModuleOp) -> list[Target]:
    """
    `module` has the function in core IR. Some registered derivatives take one direction at a time.
    Effects should happen once, and must if a second run could give other numbers.
    """
    functions, ops = CallGraph(module).functions, nested_ops(module.regions)
    effects = [op for op in ops if acts_outside(op, functions)]
    policies = [True] if effects else []
    if not any(draws(op, functions) or reads_clock(op, functions) for op in effects):
        policies.append(False)
    found = (_planned(target, width, once) for once in policies for width in (_WIDEST, 1))
    return list(dict.fromkeys(found))
