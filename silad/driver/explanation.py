"""What the gradient of a function differentiates and what it keeps, by line of source."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from ad_dialect.cfg import forwarded
from ad_dialect.requests import VJPOp
from silad.driver.compiled import ENTRY
from silad.driver.kept_memory import Kept, whole_buffer
from silad.driver.memory_scopes import Scope, memory_scopes
from silad.driver.source_lines import Line, line_of, maker_of
from silad.driver.unit import Unit
from silad.passes.analysis.channels import channels
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.program import Configuration, Derivation
from silad.passes.autodiff.derive.reverse_mode import waiting_buffers
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.differentiation import differentiate
from silad.plans.steps import Target


@dataclass
class Explanation:
    active: dict[Line, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The names of the operations on each line that have a derivative."""

    flows: set[tuple[Line, Line]] = field(default_factory=set[tuple[Line, Line]])
    """From the line that makes an active value to a line that uses it."""

    scopes: list[Scope] = field(default_factory=list[Scope])

    waiting: list[Kept] = field(default_factory=list[Kept])
    """The buffers and tensors outside loops and calls that last until the reverse sweep."""

    shadowed: set[Line] = field(default_factory=set[Line])
    """Where memory is allocated that has a shadow in the reverse sweep."""

    @property
    def kept(self) -> list[Kept]:
        return [*self.waiting, *(item for scope in self.scopes for item in scope.kept)]


def _value_flows(op: Operation) -> Iterator[tuple[SSAValue, Operation | None]]:
    """Each operand, and the operation that receives it."""
    if not op.has_trait(IsTerminator):
        yield from ((operand, op) for operand in op.operands)
    elif op.successors:
        for block, operands in zip(op.successors, forwarded(op)):
            for argument, operand in zip(block.args, operands):
                yield from ((operand, use.operation) for use in argument.uses)
    elif (parent := op.parent_op()) and channels(parent):
        yield from ((operand, parent) for operand in op.operands)


def _note_activity(activity: Activity, explanation: Explanation) -> None:
    for memory in filter(activity.is_shadowed, activity.facts.all_memories()):
        explanation.shadowed.update(map(line_of, memory.allocations))
    for op in activity.facts.body_of:
        if not activity.needs_linearizing(op):
            continue
        if not op.has_trait(IsTerminator):
            explanation.active[line_of(op)].add(op.name)
        for value, user in _value_flows(op):
            if user and (maker := maker_of(value)) and activity.is_active(value):
                explanation.flows.add((line_of(maker), line_of(user)))


def _derivation(module: ModuleOp) -> Derivation:
    """That of the entry point's request, once any requests that it reaches are resolved."""
    entry = Symbols(module).functions[ENTRY]
    request = next(op for op in entry.walk() if isinstance(op, VJPOp))
    entry.detach()
    differentiate(module)
    module.body.block.add_op(entry)
    chosen = Configuration(
        request.function_name, request.parameter_indices, request.result_indices, distinct=True
    )
    return Derivation(Symbols(module), chosen, request, reverse=True)


def explain(unit: Unit, target: Target) -> Explanation:
    """`target` is a gradient."""
    explanation = Explanation(
        scopes=memory_scopes(unit.build_for_reading(target, "lowered").module)
    )
    module = unit.build_for_reading(target, "simplified", for_python=True).module
    with unit.reporting(target):
        derivation = _derivation(module)
        _note_activity(derivation.activity, explanation)
        for value in waiting_buffers(derivation):
            explanation.waiting.append(whole_buffer(line_of(value.op), value.type))
    return explanation
