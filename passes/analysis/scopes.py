"""Where values are defined, and what a region takes from around it."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue


def defining_block(value: SSAValue) -> Block | None:
    owner = value.owner
    return owner if type(owner) is Block else owner.parent_block()


def is_inside(value: SSAValue, op: Operation) -> bool:
    """Whether `value` is defined in a region of `op`."""
    return value.owner is not op and op.is_ancestor(value.owner)


def captured(op: Operation) -> list[SSAValue]:
    """What the regions of an op use and do not define, once for each use."""
    ops = [nested for region in op.regions for nested in region.walk()]
    blocks = {nested.parent for nested in ops}
    return [v for nested in ops for v in nested.operands if defining_block(v) not in blocks]


def used_by(op: Operation) -> Sequence[SSAValue]:
    """The operands of an op and what it captures, once for each use."""
    return (*op.operands, *captured(op)) if op.regions else op.operands
