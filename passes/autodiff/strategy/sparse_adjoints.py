"""Guesses which adjoints are often zero. A wrong guess costs time, and changes no result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value, is_float
from ad_dialect.tangents import AddOp, ScaleOp, SlopeOp
from silad.passes.analysis.aliasing import Aliases
from silad.passes.analysis.channels import channels
from silad.passes.analysis.constants import is_positive_zero
from silad.passes.analysis.loops import counter
from silad.passes.analysis.polynomial import Polynomials

_Node = Hashable
"""A number, or the memory that one allocation or one shadow has."""


def only_source(adjoints: Sequence[SSAValue]) -> SSAValue | None:
    """
    The one value of which these adjoints are chosen shares, if there is one. Unless that is zero,
    a share that is zero has been discarded rather than computed.
    """
    seen, pending, sources = set(adjoints), list(adjoints), list[SSAValue]()
    while pending:
        value = pending.pop()
        op, parts = value.owner, list[SSAValue]()
        if isinstance(op, arith.SelectOp):
            parts += op.operands[1:]
        elif isinstance(op, AddOp):
            parts += op.operands
        elif isinstance(op, ScaleOp) and constant_value(op.partial) == 0.5:
            parts.append(op.tangent)
        elif isinstance(value, BlockArgument) and isinstance(loop := op.parent_op(), scf.ForOp):
            (channel,) = channels(loop)
            start, following = channel.column(value.index - 1).inputs
            sources.append(start)
            parts.append(following)
        elif not is_positive_zero(value):
            sources.append(value)
        pending += set(parts) - seen
        seen.update(parts)
    return sources[0] if len(sources) == 1 and sources[0] not in adjoints else None


class SparseAdjoints:
    """
    An adjoint is sparse if all that reaches it has passed a choice between it and zero, or was
    added to a cell that a search picked. So this finds the others, the dense ones.
    """

    def __init__(self, ops: Sequence[Operation], aliases: Aliases):
        self._aliases = aliases
        self._polynomials = Polynomials()
        self._followers: defaultdict[_Node, list[_Node]] = defaultdict(list)
        self._understood: set[_Node] = set()
        self._choices: list[_Node] = []
        for op in ops:
            self._link(op)
        unknown = [node for node in self._followers if node not in self._understood]
        self._sparse = self._reached_from(self._choices) - self._reached_from(unknown)

    def __contains__(self, value: SSAValue) -> bool:
        return value in self._sparse

    def _reached_from(self, nodes: Iterable[_Node]) -> set[_Node]:
        reached = set(nodes)
        pending = list(reached)
        while pending:
            new = set(self._followers.get(pending.pop(), ())) - reached
            reached |= new
            pending += new
        return reached

    def _connect(self, sources: Iterable[_Node], target: _Node) -> None:
        self._understood.add(target)
        for source in sources:
            self._followers[source].append(target)

    def _flow(self, values: Iterable[SSAValue], target: _Node) -> None:
        self._connect((value for value in values if not is_positive_zero(value)), target)

    def _choice(self, target: _Node) -> None:
        self._understood.add(target)
        self._choices.append(target)

    def _one_of(self, values: Sequence[SSAValue], target: SSAValue) -> None:
        if any(map(is_positive_zero, values)):
            self._choice(target)
        else:
            self._flow(values, target)

    def _memories(self, pointer: SSAValue) -> list[_Node]:
        memories: list[_Node] = []
        for origin in self._aliases.origins(pointer) or [pointer]:
            if isinstance(shadow := origin.owner, rt.ShadowOp):
                objects = self._aliases.origins(shadow.object) or [shadow.object]
                memories += (("shadow", each) for each in objects)
            else:
                memories.append(("own", origin))
        return memories

    def _is_picked(self, store: Operation) -> bool:
        """Whether the cell is one that does not move with any loop."""
        polynomials = self._polynomials
        parts = {part for x in store.operands[2:] for part in polynomials.values(polynomials[x])}
        loop = store.parent_op()
        while loop is not None:
            if isinstance(loop, scf.ForOp) and counter(loop) in parts:
                return False
            loop = loop.parent_op()
        return bool(parts)

    def _link(self, op: Operation) -> None:
        if isinstance(op, memref.StoreOp | rt.StoreOp):
            is_picked = isinstance(op.value.owner, AddOp) and self._is_picked(op)
            for memory in self._memories(op.operands[1]) if is_float(op.value.type) else ():
                if is_picked:
                    self._choice(memory)
                else:
                    self._flow([op.value], memory)
        elif not any(map(is_float, op.result_types)):
            return
        elif isinstance(op, memref.LoadOp | rt.LoadOp):
            self._connect(self._memories(op.operands[0]), op.results[0])
        elif isinstance(op, arith.SelectOp):
            self._one_of(op.operands[1:], op.result)
        elif isinstance(op, AddOp | arith.NegfOp):
            self._flow(op.operands, op.results[0])
        elif isinstance(op, SlopeOp):
            self._flow([op.tangent], op.result)
        for channel in channels(op):
            for inputs, outputs in channel.columns():
                for output in outputs:
                    (self._one_of if isinstance(op, scf.IfOp) else self._flow)(inputs, output)
