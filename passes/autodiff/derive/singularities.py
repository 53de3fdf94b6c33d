"""
Finds the tangent arithmetic that must tell a computed zero from a discarded one.

That is what leads to a pole, and the little that follows the pole of a square root. All other
arithmetic stays as cheap as it is.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Region, SSAValue

from ad_dialect.tangents import AddOp, ScaleOp, SlopeKind, SlopeOp
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import Facts, Flow
from silad.passes.autodiff.engine.interfaces import OpRule, Rules


class _Calls(OpRule[func.CallOp]):
    def __init__(self, bodies: Mapping[str, Region]):
        self._bodies = bodies

    def describe(self, op: func.CallOp, facts: Facts) -> None:
        if (body := self._bodies.get(op.callee.string_value())) is None:
            facts.assume_the_worst(op)
        else:
            facts.calls_body(body, op.operands)


def _is_linear(flow: Flow) -> bool:
    """Whether it passes a tangent on by a slope that is no cause of a stationary point."""
    op = flow.op
    if not isinstance(op, SlopeOp):
        return True
    is_plain = isinstance(op, ScaleOp) and op.plain is not None
    return is_plain or op.get_kind() is SlopeKind.CONSTANT


class _TangentFlows:
    def __init__(self, module: ModuleOp):
        functions = (op for op in module.ops if isinstance(op, func.FuncOp))
        bodies = {op.sym_name.data: op.body for op in functions if not op.is_declaration}
        calls = Region(Block([func.CallOp(name, [], []) for name in bodies]))
        self._facts = Facts(Rules({func.CallOp: _Calls(bodies)}), calls)
        self._flows = [
            flow._replace(gate=None)
            for flow in self._facts.flows
            if not isinstance(flow.op, SlopeOp) or flow.source is flow.op.tangent
        ]

    def leading_to(self, values: Iterable[SSAValue]) -> Callable[[SSAValue], bool]:
        self._facts.flows = self._flows
        return Activity(self._facts, [], values).is_useful

    def linear_in(self, values: Iterable[SSAValue]) -> Callable[[SSAValue], bool]:
        self._facts.flows = list(filter(_is_linear, self._flows))
        return Activity(self._facts, values, []).is_varied


def _of_kind(ops: Sequence[AddOp | SlopeOp], *kinds: SlopeKind) -> list[SlopeOp]:
    return [op for op in ops if isinstance(op, SlopeOp) and op.get_kind() in kinds]


def _mark(module: ModuleOp, ops: Sequence[AddOp | SlopeOp], poles: Sequence[SlopeOp]) -> None:
    flows = _TangentFlows(module)
    leads_to_pole = flows.leading_to(op.tangent for op in poles)
    for op in ops:
        if leads_to_pole(op.result):
            op.marks = UnitAttr()
    if roots := _of_kind(ops, SlopeKind.ROOT):
        follows_root = flows.linear_in(op.result for op in roots)
        for op in ops:
            tangents = op.operands if isinstance(op, AddOp) else [op.tangent]
            if any(map(follows_root, tangents)):
                op.resolves = UnitAttr()
    if saturating := _of_kind(ops, SlopeKind.SATURATING):
        may_saturate = flows.leading_to(op.tangent for op in saturating)
        for op in _of_kind(ops, SlopeKind.POLE):
            if may_saturate(op.result):
                op.set_kind(SlopeKind.UNDEFINED)


def mark_singularities(module: ModuleOp) -> None:
    ops = [op for op in module.walk() if isinstance(op, AddOp | SlopeOp)]
    if poles := _of_kind(ops, *(kind for kind in SlopeKind if kind.is_singular)):
        _mark(module, ops, poles)
    for op in _of_kind(ops, SlopeKind.CONSTANT):
        if op.marks is None and op.resolves is None:
            op.set_kind(None)
