"""
Exclusive access at run time, to class properties, globals and captured variables (SE-0176).

Lowering marks where each access begins and ends. Once the whole program is known, an access during
which a conflicting one may begin sets a bit in the spare word of its object, and that other access
tests it. All other marks are dropped, so code that cannot conflict pays nothing.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from sil_dialect.ownership.storage import Path, overlap
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.order import ops_from

_BITS = 63


class Claim(NamedTuple):
    """All that is known of an access but its object."""

    name: str
    """What messages call the variable."""
    type: Hashable
    modifies: bool
    parts: frozenset[Path] = frozenset([()])
    is_global: bool = False

    def conflicts_with(self, other: Claim) -> bool:
        is_same = (self.name, self.type) == (other.name, other.type)
        return is_same and (self.modifies or other.modifies) and overlap(self.parts, other.parts)


def property_claim(name: str, type: Hashable, modifies: bool) -> Claim:
    return Claim(f"the property '{name}'", type, modifies)


@dataclass(eq=False)
class TrackedAccess:
    """Its marks are reads of the spare word."""

    claim: Claim
    begin: rt.LengthOp
    is_tested: bool
    """False for one that only prolongs another, which has made the test."""
    ends: dict[rt.LengthOp, Operation] = field(default_factory=dict[rt.LengthOp, Operation])
    """Each with an op that stands for the word at the beginning, which need not dominate it."""

    def end(self, emit: Emitter) -> None:
        before = emit.insert(arith.OrIOp(self.begin.result, self.begin.result))
        self.ends[emit.insert(rt.LengthOp(self.begin.object))] = before


class Accesses:
    def __init__(self) -> None:
        self._begun: dict[Operation, TrackedAccess] = {}

    def begin(
        self, emit: Emitter, object: SSAValue, claim: Claim, is_tested: bool = True
    ) -> TrackedAccess:
        mark = emit.insert(rt.LengthOp(object))
        access = self._begun[mark] = TrackedAccess(claim, mark, is_tested)
        return access

    @property
    def emitted(self) -> list[TrackedAccess]:
        """Those in code that can be reached."""
        return [access for access in self._begun.values() if access.begin.parent_op()]

    def enforce(self, module: ModuleOp) -> None:
        """Turns the marks into checks, or erases them."""
        if not self._begun:
            return
        accesses = self.emitted
        rivals = self._rivals(CallGraph(module), accesses)
        bits: dict[Claim, int] = {}
        tested = defaultdict[Claim, int](int)
        for access, claims in rivals.items():
            if len(bits) == _BITS and access.claim not in bits:
                message = f"more than {_BITS} variables may be accessed while they are changed"
                raise compile_error(access.begin, message)
            bit = bits.setdefault(access.claim, 1 << len(bits))
            for claim in claims:
                tested[claim] |= bit
        for access in accesses:
            if access.is_tested and (mask := tested[access.claim]):
                _test(access, mask)
            if access in rivals:
                _hold(access, bits[access.claim])
            for mark in (*access.ends.values(), access.begin, *access.ends):
                if mark.results[0].first_use is None and mark.parent is not None:
                    mark.parent.erase_op(mark)

    def _rivals(
        self, graph: CallGraph, accesses: list[TrackedAccess]
    ) -> dict[TrackedAccess, list[Claim]]:
        """The conflicting accesses that may begin during each access that has any."""
        own = defaultdict[Operation | None, set[Claim]](set)
        for access in accesses:
            own[access.begin.parent_op()].add(access.claim)
        of_calls: dict[func.FuncOp, set[Claim]] = {}
        found: dict[TrackedAccess, list[Claim]] = {}
        for access in accesses:
            during: set[Claim] = set()
            for op in ops_from(access.begin.next_op, set[Operation](access.ends).__contains__):
                if op in self._begun:
                    during.add(self._begun[op].claim)
                for callee in graph.run_by(op):
                    if callee not in of_calls:
                        of_calls[callee] = {c for f in graph.needed_by([callee]) for c in own[f]}
                    during |= of_calls[callee]
            if conflicting := list(filter(access.claim.conflicts_with, during)):
                found[access] = conflicting
        return found


def _test(access: TrackedAccess, mask: int) -> None:
    emit = Emitter.after(access.begin)
    message = (
        f"Simultaneous accesses to {access.claim.name}, but modification requires exclusive access"
    )
    emit.insert(rt.CheckOp((emit(access.begin.result) & mask).eq(0).value, message))


def _hold(access: TrackedAccess, bit: int) -> None:
    """Reads may nest, and then the outermost clears the bit."""
    emit, object, before = Emitter.after(access.begin), access.begin.object, access.begin.result
    emit.insert(rt.SetLengthOp(object, (emit(before) | bit).value))
    for mark, earlier in access.ends.items():
        emit = Emitter.after(mark)
        kept = emit(earlier.results[0]) | ~bit
        emit.insert(rt.SetLengthOp(mark.object, (emit(mark.result) & kept).value))
