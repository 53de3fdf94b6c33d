"""Returns. The rule for calls belongs to a derivation: see `silad.passes.autodiff.derive.calls`."""

from xdsl.dialects import func

from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, op_rule


@op_rule(func.ReturnOp)
class Return(OpRule[func.ReturnOp]):
    is_linear = True

    def describe(self, op: func.ReturnOp, facts: Facts) -> None:
        facts.returns(op.operands)
