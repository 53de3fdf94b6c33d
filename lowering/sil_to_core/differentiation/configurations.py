"""Which parameters and results of a call are differentiated."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from xdsl.ir import Attribute

from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent
from silad.lowering.swift_base.building.outlining import Interface
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Value


@dataclass(frozen=True)
class Varied:
    """A parameter or result that is differentiated."""

    type: Type
    index: int
    is_inout: bool

    @cached_property
    def map(self) -> TangentMap:
        return TangentMap(self.type)


@dataclass(frozen=True)
class CallConfiguration:
    """What varies in a call. Its outputs are the results, then the `inout` parameters."""

    inputs: tuple[Varied, ...]
    outputs: tuple[Varied, ...]
    starts: tuple[int, ...]
    """Where each of `outputs` begins among the results of a core function."""

    @staticmethod
    def of(
        parameters: Sequence[tuple[Type, bool]],
        results: Sequence[Type],
        wrt: Sequence[int],
        of: Sequence[int] | None,
    ) -> CallConfiguration:
        """Without `of`, all the outputs vary that can."""
        inouts = [index for index, (_, is_inout) in enumerate(parameters) if is_inout]
        outputs = [Varied(type, index, False) for index, type in enumerate(results)]
        outputs += [Varied(parameters[i][0], len(results) + n, True) for n, i in enumerate(inouts)]
        if of is None:
            can_vary = [bool(type.table.context.tangent_type(type.swift)) for type in results]
            can_vary += [index in wrt for index in inouts]
            of = [position for position, varies in enumerate(can_vary) if varies]
        varied_going_in = [index for index in inouts if index in wrt]
        varied_coming_out = [inouts[i - len(results)] for i in of if i >= len(results)]
        if varied_going_in != varied_coming_out:
            raise NoTangent("an 'inout' parameter must vary both as a parameter and as a result")
        inputs = tuple(Varied(parameters[index][0], index, parameters[index][1]) for index in wrt)
        starts = list(accumulate((len(entry.type.leaves) for entry in outputs), initial=0))
        return CallConfiguration(
            inputs, tuple(outputs[i] for i in of), tuple(starts[i] for i in of)
        )

    @property
    def maps(self) -> list[TangentMap]:
        return [entry.map for entry in self.inputs + self.outputs]

    @property
    def uses_shadows(self) -> bool:
        return any(map.uses_shadows for map in self.maps)

    def output_values(self, atoms: Sequence[Atom]) -> list[Value]:
        """Those that vary, among all the outputs' atoms."""
        return [
            Value(entry.type, tuple(atoms[start : start + len(entry.type.leaves)]))
            for entry, start in zip(self.outputs, self.starts)
        ]

    def listed(self, interface: Interface, skipped: int = 0) -> tuple[list[int], list[int]]:
        """The `wrt` and `of` of a core function, whose first `skipped` parameters are not ours."""
        sizes = [len(parameter.template.leaves) for parameter in interface.parameters]
        starts = list(accumulate(sizes, initial=0))[skipped:]
        wrt = [starts[entry.index] + leaf for entry in self.inputs for leaf in entry.map.varying]
        return wrt, [
            start + leaf
            for entry, start in zip(self.outputs, self.starts)
            for leaf in entry.map.varying
        ]


def direct_types(varied: Sequence[Varied]) -> list[Attribute]:
    return [entry.type.core_types[leaf] for entry in varied for leaf in entry.map.direct]
