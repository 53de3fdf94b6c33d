"""The rule of an op that a derivative restates in other ops."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, ssa
from silad.passes.autodiff.engine.interfaces import OpRule, attach
from silad.passes.expansions.table import Expansion, Replacement


def replacing(values: Replacement) -> Sequence[SSAValue] | None:
    """What an expansion gave, in the form that `OpRule.expand` returns."""
    return None if values is None else [ssa(value) for value in values]


class Expanded(OpRule[Operation]):
    def __init__(self, expansion: Expansion):
        self._expansion = expansion

    def expand(self, op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
        return replacing(self._expansion(op, emit))


def attach_expansions(expansions: Mapping[type[Operation], Expansion]) -> None:
    for kind, expansion in expansions.items():
        attach(Expanded(expansion), kind)
