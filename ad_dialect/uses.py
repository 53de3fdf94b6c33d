"""Checks that definitions dominate their uses, which xDSL leaves to each dialect."""

from collections.abc import Iterator

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove

from ad_dialect.cfg import Dominance
from ad_dialect.diagnostics import compile_error
from ad_dialect.errors import CompileError


def verify_uses(body: Region) -> None:
    """Each value that reachable code uses is defined on every path to it."""
    _verify_region(body, set())


def _verify_region(region: Region, visible: set[SSAValue]) -> None:
    if region.first_block is None:
        return
    children = Dominance(region).children if region.first_block.next_block else {}
    pending = [(region.first_block, True)]
    while pending:
        block, entering = pending.pop()
        if not entering:
            visible.difference_update(_definitions(block))
            continue
        visible.update(block.args)
        for op in block.ops:
            if not visible.issuperset(op.operands):
                raise _undefined_operand(op, visible)
            for inner in op.regions:
                _verify_region(inner, set() if op.has_trait(IsolatedFromAbove) else visible)
            visible.update(op.results)
        pending.append((block, False))
        pending += ((child, True) for child in children.get(block, ()))


def _definitions(block: Block) -> Iterator[SSAValue]:
    yield from block.args
    for op in block.ops:
        yield from op.results


def _undefined_operand(op: Operation, visible: set[SSAValue]) -> CompileError:
    index = next(i for i, value in enumerate(op.operands) if value not in visible)
    owner = op.operands[index].owner
    definition = owner.first_op if isinstance(owner, Block) else owner
    message = f"operand {index} is not defined on every path to this use"
    return compile_error(op, message, [(definition, "it is defined here")])
