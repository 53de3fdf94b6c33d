"""The reverse of a conditional takes the same branch. Its residuals leave it as extra results."""

from xdsl.dialects import scf, ub
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import append_operands, append_results, terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.structured import Structured, tangent_types


def placeholder(emit: Emitter, type: Attribute) -> SSAValue:
    """A value for a path on which it is never used."""
    if isa(type, AnyFloat | IntegerType | IndexType):
        return emit.constant(0, type)
    return emit.value(ub.PoisonOp(type))


@op_rule(scf.IfOp, scf.IndexSwitchOp)
class Conditional(Structured[scf.IfOp | scf.IndexSwitchOp]):
    repeats = False

    def reverse(self, op: scf.IfOp | scf.IndexSwitchOp, tr: Transposer) -> None:
        for region in op.regions:
            if not region.blocks:
                region.add_block(Block([scf.YieldOp()]))
        seeds = [tr.take(result) for result in op.results]
        outer = tr.adjoints
        sides = [Adjoints(region.block, Block(), outer.get) for region in op.regions]
        for side in sides:
            tr.block(side, zip(terminator(side.block).operands, seeds))
        touched = list({value: None for side in sides for value in side.outer})
        for side in sides:
            emit = tr.emit.at_end(side.mirror)
            emit.insert(scf.YieldOp(*(side.get(v) or tr.rules.zero(emit, v) for v in touched)))
        for side in sides:
            self._carry_residuals(op, tr, side)
        mirrored = op.create(
            operands=op.operands,
            result_types=tangent_types(tr, touched),
            properties=op.properties,
            regions=[Region(side.mirror) for side in sides],
        )
        outer.current.update(zip(touched, tr.emit.insert(mirrored).results))

    def _carry_residuals(
        self, op: scf.IfOp | scf.IndexSwitchOp, tr: Transposer, side: Adjoints
    ) -> None:
        residuals = Residuals(tr, side.mirror, lambda value: defining_block(value) is side.block)
        for region in op.regions:
            end = terminator(region.block)
            emit, taken = Emitter.before(end), region.block is side.block
            append_operands(
                end, [v if taken else placeholder(emit, v.type) for v in residuals.saved]
            )
        residuals.restore(append_results(op, [value.type for value in residuals.saved]))
