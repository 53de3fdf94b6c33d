"""Decides whether the iterations of a loop may touch their buffers in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from ad_dialect.lanes import ElementsOp
from ad_dialect.requests import INDEPENDENT
from silad.passes.analysis.accesses import Buffer, CellAccess, may_overlap
from silad.passes.analysis.dependence import are_independent
from silad.passes.analysis.loops import counter, is_innermost
from silad.passes.analysis.polynomial import Polynomial, Polynomials
from silad.passes.analysis.ranges import Ranges
from silad.passes.analysis.reductions import Chain, follow
from silad.passes.analysis.scopes import is_inside

_MOST_ACCESSES = 64
"""To one written buffer: they are compared in pairs."""

_MOST_TESTS = 64
"""That two objects differ, before one loop."""


@dataclass(eq=False)
class SharedMemory:
    """The accesses of a loop, and how its iterations share the buffers that it writes."""

    loop: scf.ForOp
    polynomials: Polynomials
    fastmath: bool
    accesses: dict[Operation, CellAccess] = field(default_factory=dict[Operation, CellAccess])
    private: set[SSAValue] = field(default_factory=set[SSAValue])
    """The buffers that each iteration allocates for itself."""
    written: set[Buffer] = field(default_factory=set[Buffer])
    """The other buffers that the loop stores to."""
    sums: dict[Operation, Chain] = field(default_factory=dict[Operation, Chain])
    """The loads and stores of `cell += term` in buffers to which several iterations add."""
    distances: list[Polynomial] = field(default_factory=list[Polynomial])
    """The plan of an innermost loop holds only if each of these is zero or at least its span."""
    apart: list[tuple[SSAValue, SSAValue]] = field(default_factory=list[tuple[SSAValue, SSAValue]])
    """It holds only if the two objects of each pair differ, as a stepper's old and new state do."""
    entangled: set[Buffer] = field(default_factory=set[Buffer])
    """The written buffers that may overlap another, or that the body finds. All hold `sums`."""

    def is_private(self, access: CellAccess) -> bool:
        return access.buffer[0] in self.private

    def order_memory(self) -> bool:
        """Each shared buffer is only read, or split between the iterations, or only added to."""
        shared: dict[Buffer, list[CellAccess]] = {}
        for access in self.accesses.values():
            if not self.is_private(access):
                shared.setdefault(access.buffer, []).append(access)
                if access.stored is not None:
                    self.written.add(access.buffer)
        written = self.written
        if len(shared) > _MOST_ACCESSES:
            return False
        if any(len(shared[buffer]) > _MOST_ACCESSES for buffer in written):
            return False
        self.entangled = {b for b in written if any(is_inside(part, self.loop) for part in b)}
        pairs = () if INDEPENDENT in self.loop.attributes else combinations(shared, 2)
        rivals = [pair for pair in pairs if not written.isdisjoint(pair) and may_overlap(*pair)]
        self.entangled.update(*rivals)
        together = [access for access in self.accesses.values() if access.buffer in self.entangled]
        if self._as_sums(together) is None and not self._can_tell_apart(rivals):
            return False
        distances = self.distances if is_innermost(self.loop) else None
        for buffer, group in shared.items():
            if buffer not in written:
                continue
            if (sums := self._as_sums(group)) is not None:
                self.sums.update(sums)
            elif are_independent(self.loop, group, self.polynomials, distances):
                continue
            elif (sums := self._sums_beside_rows(group)) is not None:
                self.sums.update(sums)
            else:
                return False
        return True

    def _can_tell_apart(self, rivals: Sequence[tuple[Buffer, Buffer]]) -> bool:
        """Whether a test before the loop can show that the entangled buffers are not."""
        groups = {b: [a for a in self.accesses.values() if a.buffer == b] for b in self.entangled}
        added_to = {buffer for buffer, group in groups.items() if self._as_sums(group)}
        if self._as_sums([a for a in self.accesses.values() if a.buffer in added_to]):
            rivals = [pair for pair in rivals if not added_to.issuperset(pair)]
        if len(rivals) > _MOST_TESTS or not is_innermost(self.loop):
            return False
        objects: dict[Buffer, SSAValue] = {}
        for buffer in self.entangled:
            if not isinstance(view := buffer[0].owner, ElementsOp) or is_inside(
                buffer[0], self.loop
            ):
                return False
            objects[buffer] = view.object
        self.apart = [(objects[first], objects[second]) for first, second in rivals]
        self.entangled.clear()
        return True

    def _sums_beside_rows(self, group: Sequence[CellAccess]) -> dict[Operation, Chain] | None:
        """In the reverse of an elimination, each row adds to the pivot's, in the same buffer."""
        induction = self.polynomials.symbol(counter(self.loop))
        rows = [
            access
            for access in group
            if any(induction in self.polynomials[index].symbols for index in access.indices)
        ]
        common = [access for access in group if access not in rows]
        if not rows or not common or (sums := self._as_sums(common)) is None:
            return None
        ranges = Ranges(self.polynomials)
        if not all(ranges.are_apart(a.op, b.op, self.loop) for a in common[::2] for b in rows):
            return None
        return sums if are_independent(self.loop, rows, self.polynomials) else None

    def _as_sums(self, group: Sequence[CellAccess]) -> dict[Operation, Chain] | None:
        """Succeeds if each load is followed by the store of its sum, with no access in between."""
        sums: dict[Operation, Chain] = {}
        for first, second in zip(group[::2], group[1::2]):
            if first.stored is not None or first.buffer != second.buffer:
                return None
            chain = follow(first.op.results[0])
            if chain is None or chain.kind != "add" or not chain.may_reorder(self.fastmath):
                return None
            if chain.end.operation is not second.op or chain.end.index != 0:
                return None
            if any(
                self.polynomials[a] != self.polynomials[b]
                for a, b in zip(first.indices, second.indices)
            ):
                return None
            sums[first.op] = sums[second.op] = chain
        return sums if len(sums) == len(group) else None
