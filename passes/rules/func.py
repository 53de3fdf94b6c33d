"""Returns. The rule for calls belongs to a derivation: see `passes.derive.calls`."""

from xdsl.dialects import func

from passes.engine.facts import Facts
from passes.engine.interfaces import OpRule, op_rule


@op_rule(func.ReturnOp)
class Return(OpRule[func.ReturnOp]):
    is_linear = True

    def describe(self, op: func.ReturnOp, facts: Facts) -> None:
        facts.returns(op.operands)
