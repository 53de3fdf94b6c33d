"""What all `scf` ops share: tangents and shadows travel through the same channels as values."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import Channel, Column, append_operands, channels
from silad.passes.analysis.scopes import captured
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, OpT, attach
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.expanded import attach_expansions
from silad.passes.expansions.parallel import PARALLEL

attach(Flat(None), scf.YieldOp, scf.ConditionOp)
attach_expansions(PARALLEL)


def travels_beside(lin: Linearizer, value: SSAValue) -> bool:
    """Shadows always travel with the primal values, and tangents do in forward mode."""
    activity = lin.activity
    return activity.has_companion(value) or (not lin.reverse and activity.has_tangent(value))


def _travelling_columns(channel: Channel, lin: Linearizer) -> list[Column]:
    return [
        column
        for column in channel.columns()
        if any(travels_beside(lin, value) for value in column.outputs)
    ]


def tangent_types(sweep: Transposer | Linearizer, values: Sequence[SSAValue]) -> list[Attribute]:
    types = (sweep.rules.tangent_type(value.type) for value in values)
    return [type for type in types if type is not None]


def captured_tangents(op: Operation, lin: Linearizer) -> list[SSAValue]:
    """The active values that an op's regions use and do not define."""
    return [value for value in dict.fromkeys(captured(op)) if lin.activity.has_tangent(value)]


class Structured(OpRule[OpT]):
    is_linear = True

    def describe(self, op: OpT, facts: Facts) -> None:
        for channel in channels(op):
            for sources, targets in channel.columns():
                for source in sources:
                    for target in targets:
                        facts.same(source, target)

    def linearize_regions(self, op: OpT, lin: Linearizer) -> None:
        for region in op.regions:
            for block in region.blocks:
                lin.block(block)

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        self.widen(op, lin)
        if lin.reverse:
            lin.in_reverse(lambda tr: self.reverse(op, tr))

    def widen(self, op: OpT, lin: Linearizer) -> None:
        """Linearizes the regions, and adds to each channel the tangents that travel with it."""
        widened = [(channel, _travelling_columns(channel, lin)) for channel in channels(op)]
        for channel, columns in widened:
            types = tangent_types(lin, [column.outputs[0] for column in columns])
            for position, tangents in enumerate(channel.add_targets(types)):
                for column, tangent in zip(columns, tangents):
                    lin.set_tangent(column.outputs[position], tangent)
        self.linearize_regions(op, lin)
        for channel, columns in widened:
            for position, (source, _) in enumerate(channel.sources):
                emit = Emitter.before(source)
                tangents = [lin.tangent(column.inputs[position], emit) for column in columns]
                append_operands(source, tangents)

    def reverse(self, op: OpT, tr: Transposer) -> None:
        raise NotImplementedError
