"""
Derivatives of the ops of checkpoints. The runtime saves and seeds the tangents of objects with the
objects, so forward mode only has to name the shadow of the tape.
"""

from ad_dialect import segments
from silad.passes.analysis.channels import append_operands
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat

attach(Flat(None), *(kind for kind in segments.OPS if kind is not segments.AllowSegmentsOp))


@op_rule(segments.AllowSegmentsOp)
class AllowSegments(OpRule[segments.AllowSegmentsOp]):
    def describe(self, op: segments.AllowSegmentsOp, facts: Facts) -> None:
        for tape in op.operands:
            facts.writes(tape, "length")

    def linearize(self, op: segments.AllowSegmentsOp, lin: Linearizer) -> None:
        append_operands(op, [lin.tangent(tape) for tape in op.operands if lin.is_active(tape)])
