"""Which elements are initialized at each access: one dataflow for all variables of a function."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from xdsl.ir import Operation, Region

from ad_dialect.cfg import reverse_post_order, successors
from silad.passes.sil.initialization.accesses import AccessKind, VariableAccess

FILLING = (AccessKind.INITIALIZE, AccessKind.ASSIGN, AccessKind.ASSIGN_WRAPPED)


class State(NamedTuple):
    """Masks of the elements that are initialized on some path, and uninitialized on some path."""

    full: int
    empty: int

    @property
    def undecided(self) -> int:
        return self.full & self.empty

    def after(self, access: VariableAccess) -> "State":
        if access.effect in (AccessKind.READ, AccessKind.RELEASE):  # A copy of `self` may live on.
            return self
        if access.effect in FILLING:
            return State(self.full | access.mask, self.empty & ~access.mask)
        return State(self.full & ~access.mask, self.empty | access.mask)


def states_before(
    body: Region, accesses: Mapping[Operation, Sequence[VariableAccess]]
) -> Iterator[tuple[VariableAccess, State]]:
    """The reachable accesses, in the order of execution within a block."""
    order = reverse_post_order(body)
    rank = {block: index for index, block in enumerate(order)}
    within = [[access for op in block.ops for access in accesses.get(op, ())] for block in order]
    entering = [State(0, 0)] * len(order)
    pending = list(range(len(order)))
    queued = set(pending)
    while pending:
        index = heappop(pending)
        queued.remove(index)
        state = entering[index]
        for access in within[index]:
            state = state.after(access)
        for target in (rank[block] for block in successors(order[index])):
            known = entering[target]
            entering[target] = State(known.full | state.full, known.empty | state.empty)
            if entering[target] != known and target not in queued:
                queued.add(target)
                heappush(pending, target)
    for state, found in zip(entering, within):
        for access in found:
            own = access.variable.mask()
            yield access, State(state.full & own, state.empty & own)
            state = state.after(access)
