"""
The linear part of a function: steps on tangents in memory. Run forwards they are its differential;
transposed and run backwards, its pullback.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects.builtin import LocationAttr

from sil_dialect.types import SwiftType
from silad.passes.sil.differentiation.context.config import Port


@dataclass(frozen=True, eq=False)
class TangentSlot:
    """A stack slot of the linear map. It always holds a tangent, at first zero."""

    type: SwiftType


class TangentPlace(NamedTuple):
    cell: TangentSlot
    path: tuple[str | int, ...]
    type: SwiftType

    @staticmethod
    def new(type: SwiftType) -> TangentPlace:
        return TangentPlace(TangentSlot(type), (), type)

    def part(self, step: str | int, type: SwiftType) -> TangentPlace:
        return TangentPlace(self.cell, (*self.path, step), type)


@dataclass(frozen=True)
class Move:
    """`target = source`, where None is zero."""

    target: TangentPlace
    source: TangentPlace | None


@dataclass(frozen=True)
class Wrap:
    """From the tangent of a payload to that of its Optional."""

    target: TangentPlace
    source: TangentPlace


@dataclass(frozen=True)
class Unwrap:
    target: TangentPlace
    source: TangentPlace


@dataclass(frozen=True)
class Cast:
    """Between tangent types that are the same at run time, or else a trap."""

    target: TangentPlace
    source: TangentPlace
    in_optional: Mapping[SwiftType, SwiftType] | None = None
    """For a cast that may wrap or unwrap: what each of the two types becomes for an Optional."""


@dataclass(frozen=True, eq=False)
class Apply:
    """Applies a callee's linear map. A port that has no place is zero, or is not wanted."""

    places: Mapping[Port, TangentPlace]


Step = Move | Wrap | Unwrap | Cast | Apply


class Located(NamedTuple):
    step: Step
    location: LocationAttr
