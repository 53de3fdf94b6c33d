"""Which ops of a function may run after which."""

from collections.abc import Callable, Iterator

from xdsl.ir import Block, Operation, SSAValue

from silad.passes.analysis.channels import terminator
from silad.passes.analysis.reachability import reachable
from silad.passes.analysis.scopes import defining_block

_RUN_ONCE = frozenset(
    ("affine.if", "memref.alloca_scope", "scf.execute_region", "scf.if", "scf.index_switch")
)


class Order:
    """Numbers the ops in `root` as they are written. Ops that are added later have no place."""

    def __init__(self, root: Operation):
        ops = list(root.walk())
        self._start = {op: position for position, op in enumerate(ops)}
        self._end: dict[Operation, int] = {}
        """The first position after an op and all that is inside it."""
        for op in reversed(ops):
            blocks = (block for region in op.regions for block in region.blocks)
            ends = (self._end[block.last_op] for block in blocks if block.last_op is not None)
            self._end[op] = max(ends, default=self._start[op] + 1)

    def place_of(self, value: SSAValue) -> tuple[int, int]:
        """A key that sorts values in the same way on every run."""
        owner = value.owner
        if isinstance(owner, Block):
            return self._start[terminator(owner)], -1 - owner.args.index(value)
        return self._start[owner], owner.results.index(value)

    def _from(self, first: Operation | None, block: Block) -> range:
        """From an op to the end of its block."""
        return range(self._start[first], self._end[terminator(block)]) if first else range(0)

    def after(self, op: Operation, value: SSAValue | None = None) -> Callable[[Operation], bool]:
        """A test for the ops that may follow `op` in one call, before `value` is defined anew."""
        home = None if value is None else defining_block(value)
        definition = value and value.owner
        spans: list[range] = []
        # Outwards from the op, one block at a time.
        while (block := op.parent) is not None:
            if block is home and isinstance(definition, Operation):
                if self._start[definition] >= self._start[op]:
                    return lambda _: False  # Every use of the value comes after a new definition.
            spans.append(range(self._end[op], self._end[terminator(block)]))
            later = reachable(
                (successor for successor in terminator(block).successors if successor is not home),
                lambda source: (b for b in terminator(source).successors if b is not home),
            )
            spans += (self._from(other.first_op, other) for other in later)
            parent = block.parent_op()
            assert parent is not None
            if home is not None and block.parent is home.parent:
                break
            if parent.name == "func.func":
                if home is not None:
                    return lambda _: False  # The value is not in scope at the op.
                break
            if parent.name not in _RUN_ONCE:
                # In a loop, the ops before this one follow it too.
                spans.append(range(self._start[parent] + 1, self._end[parent]))
            op = parent
        return lambda other: any(self._start.get(other, -1) in span for span in spans)


def ops_from(first: Operation | None, stops: Callable[[Operation], bool]) -> Iterator[Operation]:
    """The ops of a function from `first` on, along every path up to an op that `stops`."""
    pending, seen = [first], {first}
    for op in pending:
        while op is not None and not stops(op):
            yield from op.walk()
            entered = [block.first_op for block in op.successors if block.first_op not in seen]
            seen.update(entered)
            pending += entered
            op = op.next_op


def comes_before(first: Operation, second: Operation) -> bool:
    """Whether `second` is, or is inside, a later op of the block of `first`."""
    holder = None if first.parent is None else first.parent.find_ancestor_op_in_block(second)
    return holder is not None and first.is_before_in_block(holder)


def ops_before(op: Operation) -> Iterator[Operation]:
    """Those of its block, the nearest first."""
    while op.prev_op is not None:
        yield (op := op.prev_op)


def ops_after(op: Operation) -> Iterator[Operation]:
    """Those of its block, the nearest first."""
    while op.next_op is not None:
        yield (op := op.next_op)
