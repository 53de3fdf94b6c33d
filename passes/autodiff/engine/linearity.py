"""A proof that a function is linear in its varied inputs, so that its derivative is itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import constant_value
from ad_dialect.tangents import ZeroOp
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Everything, Flow, Junction, MemoryClass, Node

_Key = SSAValue | Junction | MemoryClass


def _is_literal_zero(value: SSAValue) -> bool:
    return isinstance(value.owner, ZeroOp) or constant_value(value) == 0


class _Constants:
    """Tells which of the numbers that do not vary are zero."""

    def __init__(self, activity: Activity, wrt: Sequence[int]):
        self.facts = facts = activity.facts
        parameters = facts.root.parameters
        given = self._memories([*parameters, *facts.named.values()])
        self.filled = given - self._memories(parameters[index] for index in wrt)
        """The memory that holds constants from the start."""
        self._nonzero = self._find_nonzero(activity)

    def _memories(self, values: Iterable[SSAValue]) -> set[MemoryClass]:
        references = filter(self.facts.is_reference, values)
        return {memory for value in references for memory in self.facts.memories(Everything(value))}

    def _keys(self, node: Node) -> Sequence[_Key]:
        """The value or junction if it can be a number, or the memory that it stands for."""
        if isinstance(node, Junction):
            return [node]
        value = node.value if isinstance(node, Everything) else node
        if self.facts.is_reference(value):
            return self.facts.memories(node)
        return [value] if self.facts.rules.value(value.type) else []

    def are_filled(self, node: Node) -> bool:
        return not self.filled.isdisjoint(self._keys(node))

    def are_zero(self, node: Node) -> bool:
        return self._nonzero.isdisjoint(self._keys(node))

    def _find_nonzero(self, activity: Activity) -> set[_Key]:
        """All to which something other than zeros may lead."""
        outflows, computed = defaultdict[_Key, list[Flow]](list), set[_Key]()
        pending: list[_Key] = [*self.filled]
        for flow in self.facts.flows:
            rule = self.facts.rules.of(flow.op)
            if rule.is_linear or rule.factors:
                computed.update(self._keys(flow.target))
            else:
                pending += self._keys(flow.target)
            # Where no argument varies, a callee that is proved linear has been given zeros.
            if flow.gate and activity.is_varied(flow.source):
                continue
            for key in self._keys(flow.source):
                outflows[key].append(flow)
        pending += (key for key in outflows if isinstance(key, SSAValue) and key not in computed)
        nonzero: set[_Key] = set()
        for key in pending:
            if key in nonzero or (isinstance(key, SSAValue) and _is_literal_zero(key)):
                continue
            nonzero.add(key)
            for flow in outflows[key]:
                factors = self.facts.rules.of(flow.op).factors
                if all(flow.op.operands[index] in nonzero for index in factors):
                    pending += self._keys(flow.target)
        return nonzero


def require_linear(activity: Activity, wrt: Sequence[int], of: Sequence[int], what: str) -> None:
    """Refuses a product of varied values, a constant term, and any other use of a varied value."""
    facts, rules, constants = activity.facts, activity.rules, _Constants(activity, wrt)

    def refusal(op: Operation) -> Exception:
        return not_differentiable(op, f"{what} is not linear, because of '{op.name}'")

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
        elif not activity.is_varied(source):
            linear = constants.are_zero(source)
        else:
            linear = rule.is_linear or isinstance(source, Junction)
        if not linear or constants.are_filled(target):
            raise refusal(flow.op)
    # An op that passes no derivative on, such as a comparison, must not look at a varied number.
    flowing = {flow.op for flow in facts.flows}
    for op in facts.body_of:
        numbers = [value for value in op.operands if rules.value(value.type) is not None]
        if op.results and op not in flowing and any(map(activity.is_varied, numbers)):
            raise refusal(op)
        bits = (value for value in op.results if not rules.is_differentiable(value.type))
        if any(map(activity.is_varied, numbers)) and any(map(activity.is_varied, bits)):
            raise refusal(op)
    (returned,) = facts.root.returns
    for result in (Everything(returned[index]) for index in of):
        if not activity.is_varied(result) and not constants.are_zero(result):
            maker = result.value.owner
            where = maker if isinstance(maker, Operation) else maker.parent_op()
            assert where is not None
            raise not_differentiable(where, f"{what} is not linear, because it gives a constant")
