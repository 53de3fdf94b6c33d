"""Builtins. Those on floats that have a slope are calls by now: see `library_calls.py`."""

from sil_dialect.ops.calls import BuiltinOp
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.linear.linearization import Linearization, RuleTable, SILRule

BUILTIN_RULES = RuleTable()

_STEPWISE = frozenset(
    f"int_{name}" for name in "ceil floor nearbyint rint round roundeven trunc".split()
)


@BUILTIN_RULES.register(BuiltinOp)
class _Builtin(SILRule[BuiltinOp]):
    def describe(self, op: BuiltinOp, facts: Facts) -> None:
        if op.operation == "int_copysign" and op.arguments:
            self.connect(facts, op.arguments[0], op.result)
        elif op.operation not in _STEPWISE:
            super().describe(op, facts)

    def derive(self, op: BuiltinOp, lin: Linearization) -> None:
        lin.refuse(f"the builtin '{op.builtin.data}' has no derivative")
