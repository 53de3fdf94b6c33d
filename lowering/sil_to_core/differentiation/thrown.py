"""What stands for the linear map that a registered derivative does not give when it throws."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from silad.lowering.sil_to_core.differentiation.configurations import CallConfiguration, Varied
from silad.lowering.sil_to_core.differentiation.tangents.parts import TangentSite
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument
from silad.lowering.swift_base.model.values import Value

_CHANGED_AND_THROWN = "a registered derivative that throws has none for an argument that it changed"


def require_unchanged(
    b: ValueBuilder,
    varied: CallConfiguration,
    inputs: Sequence[Value],
    arguments: Sequence[Argument],
) -> None:
    """An error comes without a linear map, which could only be the identity."""
    for entry, before in zip(varied.inputs, inputs):
        after = arguments[entry.index].value
        for leaf in entry.map.varying if entry.is_inout else ():
            x, y = b.dynamic(before.atoms[leaf]), b.dynamic(after.atoms[leaf])
            is_same = b(rt.SameOp(x, y)) if x.type == rt.ref else b(x).eq(y)
            b.check(is_same, _CHANGED_AND_THROWN)


def passed_on(
    site: TangentSite,
    takes: Sequence[Varied],
    taken: Sequence[Value],
    gives: Sequence[Varied],
    given: Sequence[Value],
    numbers: Sequence[SSAValue],
) -> list[SSAValue]:
    """The linear map of a call that has thrown: each `inout` parameter keeps its tangent."""
    b, remaining = site.b, iter(numbers)
    tangents: list[Value] = []
    for entry, snapshot in zip(takes, taken):
        own = [next(remaining) for _ in entry.map.direct]
        if entry.is_inout:
            tangents.append(entry.map.read(site, snapshot, iter(own)))
    direct: list[SSAValue] = []
    for entry, snapshot in zip(gives, given):
        if entry.is_inout:
            direct += entry.map.add(site, snapshot, tangent := tangents.pop(0))
            b.destroy(tangent)
        else:
            direct += map(b.zero, (entry.type.leaves[leaf] for leaf in entry.map.direct))
    return direct
