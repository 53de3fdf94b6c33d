"""The reverse of a conditional takes the same branch. Its residuals leave it as extra results."""

from xdsl.dialects import scf
from xdsl.ir import Block, Region

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import append_operands, append_results, terminator
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import op_rule
from silad.passes.autodiff.engine.residuals import Residuals
from silad.passes.autodiff.engine.transpose import Adjoints, Transposer
from silad.passes.autodiff.rules.scf.structured import Structured, tangent_types
from silad.passes.editing import filler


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
        # The values from outside to whose adjoints any side adds. Every side yields them all.
        touched = list(dict.fromkeys(value for side in sides for value in side.outer))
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
        """Adds to the op a result for each value of one side that the side's mirror needs."""
        residuals = Residuals(tr, side.mirror, lambda value: defining_block(value) is side.block)
        for region in op.regions:
            end = terminator(region.block)
            if region.block is side.block:
                append_operands(end, residuals.saved)
            else:
                emit = Emitter.before(end)
                append_operands(end, [filler(emit, value.type) for value in residuals.saved])
        residuals.restore(append_results(op, [value.type for value in residuals.saved]))
