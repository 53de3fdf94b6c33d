"""A proof that a function is linear in its varied inputs, so that its derivative is itself."""

from collections import Counter

from xdsl.ir import SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import constant_value
from ad_dialect.tangents import ZeroOp
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Junction


def _is_zero(value: SSAValue) -> bool:
    return isinstance(value.owner, ZeroOp) or constant_value(value) == 0


def require_linear(activity: Activity, what: str) -> None:
    """Refuses a product of varied values, a constant term, and any other use of a varied value."""
    facts, rules = activity.facts, activity.rules
    factors = Counter[object]()
    for flow in facts.flows:
        rule, source, target = rules.of(flow.op), flow.source, flow.target
        if not (activity.is_varied(target) and activity.is_useful(target)):
            continue
        if rule.factors:
            factors[flow.op] += activity.is_varied(source)
            allowed = [flow.op.operands[index] for index in rule.factors]
            may_vary = source in allowed or not activity.is_varied(source)
            linear = may_vary and factors[flow.op] <= 1
        elif isinstance(source, SSAValue) and not activity.is_varied(source):
            # A constant term must be zero, unless it is an index or a condition.
            linear = _is_zero(source) or rules.value(source.type) is None
        else:
            linear = rule.is_linear or isinstance(source, Junction)
        if not linear:
            raise not_differentiable(flow.op, f"{what} is not linear, because of '{flow.op.name}'")
    # An op that passes no derivative on, such as a comparison, must not look at a varied number.
    flowing = {flow.op for flow in facts.flows}
    for op in facts.body_of:
        numbers = [value for value in op.operands if rules.value(value.type) is not None]
        if op.results and op not in flowing and any(map(activity.is_varied, numbers)):
            raise not_differentiable(op, f"{what} is not linear, because of '{op.name}'")
