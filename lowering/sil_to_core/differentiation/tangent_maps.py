"""A type's whole correspondence with its `TangentVector`, as requests and witnesses use it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from xdsl.ir import SSAValue

from ad_dialect.tape import FreeTapeOp, TapeOp
from silad.lowering.sil_to_core.differentiation.tangents.arithmetic import only_adds, operations
from silad.lowering.sil_to_core.differentiation.tangents.charts import Chart
from silad.lowering.sil_to_core.differentiation.tangents.collections import EachElement, EachEntry
from silad.lowering.sil_to_core.differentiation.tangents.matching import part_of
from silad.lowering.sil_to_core.differentiation.tangents.objects import (
    ClassInstance,
    Erased,
    SharedStorage,
)
from silad.lowering.sil_to_core.differentiation.tangents.parts import (
    Kept,
    NoTangent,
    TangentSite,
    tangent_type,
)
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.model.boundary import held_types
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Value


class TangentMap:
    """
    It works on a *snapshot*: a value, followed by the contents of the class instances that it leads
    to, so that the arrays they held can be found again after the instances have changed.
    """

    def __init__(self, type: Type):
        self._whole = whole = part_of(type)
        self.parts = list(whole.walk())
        self.type, self.tangent = type, tangent_type(type)
        self.snapshot_type = type.table.tuple(type, whole.kept)
        self.varying = whole.varying
        """The value's leaves that a request lists."""
        self.direct = whole.direct
        """Those of them whose tangents are passed by value."""
        self.uses_shadows = self.varying != self.direct
        self.charts = [part for part in self.parts if isinstance(part, Chart)]
        self.needs_numbers = any(isinstance(part, Chart | Erased) for part in self.parts)
        """Whether a tangent depends on the numbers of its value, and not only on its structure."""

    @cached_property
    def has_own_numbers(self) -> bool:
        """
        Whether Swift's order may give other numbers: if a `+` does more than add what is stored,
        or if Swift would match by name what `move(by:)` relates otherwise.
        """
        types = (type for type in held_types(self.tangent) if type.is_users)
        is_plain = all(only_adds(operations(type, "AdditiveArithmetic", "+")) for type in types)
        return not is_plain or any(chart.shares_names for chart in self.charts)

    @cached_property
    def has_own_form(self) -> bool:
        """Whether Swift's order could give a tangent that can be told from the one read here."""
        if any(isinstance(part, EachEntry | SharedStorage) for part in self.parts):
            return True
        # A `move(by:)` that normalizes may have more coordinates than ways to move.
        square = (chart for chart in self.charts if len(chart.rows) == len(chart.columns))
        moves = (operations(chart.type, "Differentiable", "move") for chart in square)
        return any(names & {"sqrt", "sqrtf", "squareRoot", "hypot"} for names in moves)

    def snapshot(self, b: ValueBuilder, value: Value, unshared: bool) -> Value:
        """An owned one. If `unshared`, no two of its arrays are the same, or known elsewhere."""
        value = b.stored(b.copy(value))
        if unshared:
            value = self._whole.unshared(b, value)
        return Value(self.snapshot_type, (*value.atoms, *self._whole.keep(b, value)))

    def value(self, snapshot: Value) -> Value:
        return Value(self.type, snapshot.atoms[: len(self.type.leaves)])

    def _kept(self, snapshot: Value) -> Kept:
        return snapshot.atoms[len(self.type.leaves) :]

    def add(self, site: TangentSite, snapshot: Value, tangent: Value) -> list[SSAValue]:
        """Adds a borrowed tangent to the shadows, and gives the tangents of the `direct` leaves."""
        numbers = self._whole.add(site, self.value(snapshot), self._kept(snapshot), tangent)
        return [numbers[leaf] for leaf in self.direct]

    def read(self, site: TangentSite, snapshot: Value, direct: Iterator[SSAValue]) -> Value:
        """The owned tangent that the shadows make up with the next of the `direct` tangents."""
        numbers = {leaf: next(direct) for leaf in self.direct}
        return self._whole.read_whole(site, self.value(snapshot), self._kept(snapshot), numbers)

    @staticmethod
    def check_distinct(b: ValueBuilder, values: Sequence[tuple[TangentMap, Value]]) -> None:
        """Traps if the values lead to one instance of a `Differentiable` class twice."""
        parts = [part for map, _ in values for part in map.parts]
        count = sum(type(part) is ClassInstance for part in parts)
        if count > 1 or (count and any(isinstance(part, EachElement) for part in parts)):
            site = TangentSite(b, tape := b.value(TapeOp()), is_reverse=False)
            for map, value in values:
                map._whole.mark_instances(site, value)
            b.insert(FreeTapeOp(tape))


def is_linear_storage(type: Type) -> bool:
    """Whether the tangent of a type, if it has one, is no more than that of its stored numbers."""
    if not type.conforms("Differentiable"):
        return True
    try:
        map = TangentMap(type)
    except NoTangent:
        return False
    return not (map.charts or map.has_own_numbers or map.has_own_form)
