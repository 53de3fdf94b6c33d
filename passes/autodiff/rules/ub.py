"""A poisoned reference has a poisoned shadow."""

from xdsl.dialects import ub

from silad.passes.autodiff.engine.interfaces import FREE, OpRule, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer


@op_rule(ub.PoisonOp)
class Poison(OpRule[ub.PoisonOp]):
    cost = FREE

    def linearize(self, op: ub.PoisonOp, lin: Linearizer) -> None:
        lin.set_tangent(op.result, lin.primal.value(op.clone()))
