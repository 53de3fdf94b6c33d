"""Follows values back through the ops that computed them."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager

from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.control import WhileOp
from silad.mlir_dialects.stablehlo.conversions import ConvertOp, SelectOp
from silad.mlir_dialects.stablehlo.movement import BroadcastInDimOp
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import used_by

Step = tuple[type[Operation], int]
"""An op, and which of its operands to follow."""


def source_of(value: SSAValue | None, *steps: Step) -> SSAValue | None:
    """Where these steps lead, if such ops computed the value."""
    for kind, position in steps:
        if value is None or not isinstance(value.owner, kind):
            return None
        value = value.owner.operands[position]
    return value


def plain(value: SSAValue | None) -> SSAValue | None:
    """As it was before any broadcasts and conversions."""
    while value and isinstance(value.owner, BroadcastInDimOp | ConvertOp):
        value = value.owner.operands[0]
    return value


def next_state(loop: WhileOp) -> list[SSAValue]:
    """Under `vmap`, each value is kept as it was for the examples that have converged."""
    pairs = zip(loop.body.block.args, terminator(loop.body.block).operands)
    return [
        source_of(new, (SelectOp, 1)) or new if source_of(new, (SelectOp, 2)) is old else new
        for old, new in pairs
    ]


def ops_between(inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> list[Operation] | None:
    """Each after those that it uses. None if the outputs need another argument of a block too."""
    known, ordered, waiting = set(inputs), list[Operation](), list(outputs)
    while waiting:
        if waiting[-1] in known:
            waiting.pop()
            continue
        op = waiting[-1].owner
        if not isinstance(op, Operation):
            return None
        missing = [value for value in used_by(op) if value not in known]
        waiting += missing
        if not missing:
            ordered.append(op)
            known.update(op.results)
    return ordered


def recomputed(
    emit: Emitter, outputs: Sequence[SSAValue], given: Mapping[SSAValue, SSAValue]
) -> list[SSAValue]:
    """The outputs, computed from other values in the place of their inputs."""
    copies, ops = dict(given), ops_between(list(given), outputs)
    assert ops is not None
    for op in ops:
        emit.insert(op.clone(copies))
    return [copies[value] for value in outputs]


@contextmanager
def rerouting(values: Sequence[SSAValue]) -> Generator[list[SSAValue]]:
    """The uses that the values had before go to those that are put into the list."""
    uses, replacements = [list(value.uses) for value in values], list[SSAValue]()
    yield replacements
    for replacement, earlier in zip(replacements, uses, strict=True):
        for use in earlier:
            use.operation.operands[use.index] = replacement
