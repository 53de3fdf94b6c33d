"""Drops a loop of sums in favour of the later loop that runs it again."""

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue
from xdsl.traits import NoMemoryEffect

from ad_dialect.emit import Emitter


def fuse(first: scf.ForOp, second: scf.ForOp) -> None:
    """
    The last carried values of `second` are those of `first`. What uses them in between moves after
    `second`; nothing happens if that cannot be done.
    """
    if first.parent is None or first.parent is not second.parent:
        return
    late = set[SSAValue](first.results)  # These will only be known after `second`.
    moved: list[Operation] = []
    op = first.next_op
    while op is not None:
        if any(not late.isdisjoint(nested.operands) for nested in op.walk()):
            if op.regions or not op.has_trait(NoMemoryEffect):
                return
            moved.append(op)
            late.update(op.results)
        if op is second:
            break
        op = op.next_op
    emit = Emitter.after(second)
    for op in moved:
        op.detach()
        emit.insert(op)
    count = len(first.results)
    second.operands = [*second.operands[:-count], *first.iter_args]
    for old, new in zip(first.results, second.results[-count:]):
        old.replace_all_uses_with(new)
    emit.block.erase_op(first)
