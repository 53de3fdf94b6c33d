"""Whether what a branch or a region hands on fits where it goes, which xDSL does not verify."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import scf
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ad_dialect.cfg import forwarded

_YIELDING_RESULTS = ("scf.if", "scf.execute_region", "affine.if")

_Handover = tuple[str, Sequence[SSAValue], Sequence[SSAValue]]
"""What receives the values, those that are given, and those that they become."""


def _handovers(op: Operation) -> Iterator[_Handover]:
    if op.dialect_name() == "cf":
        for values, block in zip(forwarded(op), op.successors):
            yield "a block takes", values, block.args
    elif op.name in _YIELDING_RESULTS:
        for region in op.regions:
            ends = [block.last_op for block in region.blocks if block.last_op]
            for values in [end.operands for end in ends if end.name.endswith(".yield")]:
                yield "its result takes", values, op.results
            if not ends:
                yield "its result takes", (), op.results
    elif isinstance(op, scf.WhileOp):
        before, after = op.before_region.block, op.after_region.block
        if isinstance(before.last_op, scf.ConditionOp):
            yield "its result takes", before.last_op.args, op.results
            yield "its body takes", before.last_op.args, after.args
        if isinstance(after.last_op, scf.YieldOp):
            yield "its condition takes", after.last_op.operands, before.args


def _listed(types: Sequence[Attribute]) -> str:
    return f"({', '.join(map(str, types))})"


def verify_handed_values(op: Operation) -> None:
    """For an op that its own verifier has accepted."""
    for receiver, given, wanted in _handovers(op):
        found, expected = [value.type for value in given], [value.type for value in wanted]
        if found != expected:
            raise VerifyException(f"{receiver} {_listed(expected)}, but is given {_listed(found)}")
