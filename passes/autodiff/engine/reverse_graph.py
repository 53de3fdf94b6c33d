"""The reversal of any control-flow graph: a block's mirror leads to its predecessors' mirrors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import cfg
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer

Edge = tuple[Operation, int]
"""A terminator and the index of one of its successors."""


@dataclass
class Mirror:
    """
    A block's mirror, without its terminator. Which of the `exits` to take, and the primal values
    that the mirror uses, are for the caller to record in the forward sweep.
    """

    block: Block
    live: Sequence[SSAValue]
    """The values whose adjoints are its arguments: those in use when the primal block ends."""
    exits: list[tuple[Edge, Sequence[SSAValue | None]]]
    """For each edge into the primal block, the arguments of its source's mirror; `None` is 0."""
    adjoints: Mapping[SSAValue, SSAValue]
    """The adjoints when the primal block starts."""


def _live_at_end(tr: Transposer, blocks: Sequence[Block]) -> dict[Block, dict[SSAValue, None]]:
    """For each block, the values with tangents that its terminator or a later block uses."""
    has_tangent = tr.lin.activity.has_tangent
    live = {block: dict[SSAValue, None]() for block in blocks}
    nested = {b for block in blocks for op in block.walk() for r in op.regions for b in r.blocks}
    for block in blocks:
        for value in {v: None for op in block.walk() for v in op.operands if has_tangent(v)}:
            home = defining_block(value)
            if home is block or home in nested:
                continue
            pending = [block]
            while pending:
                for source in pending.pop().predecessors():
                    if value not in live[source]:
                        live[source][value] = None
                        if source is not home:
                            pending.append(source)
    for block in blocks:
        live[block].update((v, None) for v in terminator(block).operands if has_tangent(v))
    return live


def reverse_graph(
    tr: Transposer,
    blocks: Sequence[Block],
    forwarded: Callable[[Operation], Sequence[Sequence[SSAValue]]],
) -> dict[Block, Mirror]:
    """
    `blocks` includes all their predecessors. `forwarded` gives the values that a terminator hands
    to each of its successors.
    """
    live = _live_at_end(tr, blocks)
    passed = {block: forwarded(terminator(block)) for block in blocks}
    mirrors: dict[Block, Mirror] = {}
    for block in blocks:
        types = [tr.rules.tangent_type(value.type) for value in live[block]]
        mirror = Block(arg_types=[type for type in types if type is not None])
        adjoints = Adjoints(block, mirror)
        tr.block(adjoints, zip(live[block], mirror.args))
        emit = Emitter(mirror, None, terminator(block).location)
        of_arguments = [adjoints.current.get(argument) for argument in block.args]
        exits: list[tuple[Edge, Sequence[SSAValue | None]]] = []
        for branch, index in cfg.edges_into(block):
            source = branch.parent
            assert source is not None
            sums = {v: a for v, a in adjoints.current.items() if defining_block(v) is not block}
            for value, adjoint in zip(passed[source][index], of_arguments):
                if adjoint is not None and value in live[source]:
                    rule = tr.rules.value(adjoint.type)
                    assert rule is not None
                    sums[value] = rule.add(emit, sums[value], adjoint) if value in sums else adjoint
            exits.append(((branch, index), [sums.get(value) for value in live[source]]))
        mirrors[block] = Mirror(mirror, list(live[block]), exits, adjoints.current)
    return mirrors
