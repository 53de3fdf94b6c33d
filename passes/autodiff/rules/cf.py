"""Branches. They are reversed with their region: see `silad.passes.autodiff.rules.scf.graphs`."""

from xdsl.dialects import cf
from xdsl.ir import Operation

from ad_dialect.cfg import forwarded
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat

attach(Flat(None), cf.AssertOp)


@op_rule(cf.BranchOp, cf.ConditionalBranchOp, cf.SwitchOp)
class Branch(OpRule[Operation]):
    is_linear = True

    def describe(self, op: Operation, facts: Facts) -> None:
        for values, successor in zip(forwarded(op), op.successors):
            for value, argument in zip(values, successor.args):
                facts.same(value, argument)

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        """The region's rule adds the tangents, since it knows which block arguments get them."""
