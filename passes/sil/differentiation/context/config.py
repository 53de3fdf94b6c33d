"""Which derivative is meant: its part, and the parameters and results that it is taken by."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from sil_dialect.types.functions import FunctionType

Part = Literal["jvp", "vjp"]
PARTS: tuple[Part, Part] = ("jvp", "vjp")
LINEAR_MAP: Mapping[Part, Literal["differential", "pullback"]] = {
    "jvp": "differential",
    "vjp": "pullback",
}


def other_part(part: Part) -> Part:
    return "vjp" if part == "jvp" else "jvp"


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
