"""
The linear part of a function: steps on tangents in memory. Run forwards they are its differential;
transposed and run backwards, its pullback.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from xdsl.dialects.builtin import LocationAttr

from sil_dialect.types import SwiftType
from sil_dialect.types.functions import FunctionType

Part = Literal["jvp", "vjp"]
PARTS: tuple[Part, Part] = ("jvp", "vjp")
LINEAR_MAP: Mapping[Part, Literal["differential", "pullback"]] = {
    "jvp": "differential",
    "vjp": "pullback",
}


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


class Port(NamedTuple):
    """A parameter, `inout` or not, or a formal result of the function that is differentiated."""

    is_result: bool
    position: int


class Config(NamedTuple):
    """Which parameters and semantic results are differentiated."""

    parameters: tuple[int, ...]
    results: tuple[int, ...]

    def covers(self, other: Config) -> bool:
        return {*other.parameters} <= {*self.parameters} and {*other.results} <= {*self.results}

    def result_ports(self, function: FunctionType) -> list[Port]:
        ports = [Port(True, index) for index in range(len(function.results))]
        ports += [Port(False, i) for i, slot in enumerate(function.parameters) if slot.is_inout]
        return [ports[index] for index in self.results]

    def layout(self, function: FunctionType, part: Part) -> MapSignature:
        parameters = [Port(False, index) for index in self.parameters]
        results = self.result_ports(function)
        if part == "jvp":
            return MapSignature(parameters, [port for port in results if port not in parameters])
        return MapSignature(
            results, [p for p in parameters if not function.parameters[p.position].is_inout]
        )


class MapSignature(NamedTuple):
    """Whose tangents a linear map takes, and whose it returns."""

    inputs: list[Port]
    outputs: list[Port]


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


@dataclass(frozen=True, eq=False)
class Apply:
    """Applies a callee's linear map. A port that has no place is zero, or is not wanted."""

    places: Mapping[Port, TangentPlace]


Step = Move | Wrap | Unwrap | Apply


class Located(NamedTuple):
    step: Step
    location: LocationAttr
