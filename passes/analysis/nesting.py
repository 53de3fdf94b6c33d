"""The ops that a region holds, and the kind of control flow among them."""

from collections.abc import Iterable

from xdsl.dialects import cf, scf
from xdsl.ir import Operation, Region

Loop = scf.ForOp | scf.WhileOp

STRUCTURED = frozenset[type[Operation]]({scf.ForOp, scf.IfOp, scf.IndexSwitchOp, scf.WhileOp})
BRANCHES = frozenset[type[Operation]]({cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp})


def nested_ops(regions: Iterable[Region]) -> list[Operation]:
    """What `walk` gives, several times faster, and safe to iterate while the IR changes."""
    found: list[Operation] = []

    def collect(regions: Iterable[Region]) -> None:
        for region in regions:
            block = region.first_block
            while block is not None:
                op = block.first_op
                while op is not None:
                    found.append(op)
                    if op.regions:
                        collect(op.regions)
                    op = op.next_op
                block = block.next_block

    collect(regions)
    return found


def with_contents(ops: Iterable[Operation]) -> list[Operation]:
    """Each op, followed by all that it holds."""
    return [inner for op in ops for inner in (op, *nested_ops(op.regions))]


def child_ops(op: Operation) -> list[Operation]:
    """Those directly in the regions of an op."""
    return [child for region in op.regions for block in region.blocks for child in block.ops]


def has_branches(region: Region) -> bool:
    return region.first_block is not region.last_block


def is_structured_within(op: Operation, region: Region | None) -> bool:
    """Whether only `scf` ops lie between an op and a region around it."""
    while op.parent_region() is not region:
        if (parent := op.parent_op()) is None or type(parent) not in STRUCTURED:
            return False
        op = parent
    return True


def loop_around(op: Operation) -> Loop | None:
    """The innermost."""
    parent = op.parent_op()
    while parent is not None and not isinstance(parent, Loop):
        parent = parent.parent_op()
    return parent


def holds_loops(op: Operation) -> bool:
    return any(isinstance(inner, Loop) for inner in nested_ops(op.regions))
