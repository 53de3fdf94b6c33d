"""
Derivatives of the arithmetic of tangents.

`ad.scale` is `tangent * partial`, and to an outer derivative both factors may vary. So a change of
the result has two terms: one by the tangent, and one by the partial.
"""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter, Expr
from ad_dialect.tangents import (
    AddOp,
    DivideOp,
    ScaleOp,
    SlopeKind,
    SlopeOp,
    StopGradientOp,
    WithSlopeOp,
    ZeroOp,
)
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import FREE, SLOW, OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Arithmetic, Flat, Linear, on_elements
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.sums import sum_of

attach(Flat(FREE), ZeroOp, StopGradientOp)


@op_rule(AddOp)
class Add(Linear[AddOp]):
    def linearize(self, op: AddOp, lin: Linearizer) -> None:
        terms = [lin.tangent(operand) for operand in op.operands if lin.is_active(operand)]
        lin.set_tangent(op.result, sum_of(lin.linear, terms))

    def adjoints(self, op: AddOp, adjoint: Expr) -> Sequence[Expr]:
        return adjoint, adjoint


@op_rule(WithSlopeOp)
class WithSlope(OpRule[WithSlopeOp]):
    cost = FREE

    def describe(self, op: WithSlopeOp, facts: Facts) -> None:
        facts.flow(op.formula, op.result)

    def linearize(self, op: WithSlopeOp, lin: Linearizer) -> None:
        lin.set_tangent(op.result, lin.tangent(op.formula))


def _same_slope(op: SlopeOp, tangent: SSAValue, backwards: bool) -> SlopeOp:
    """The op's slope on another tangent. An adjoint is infinite only at a pole, not by overflow."""
    copy = op.clone()
    copy.operands[0] = tangent
    copy.marks = copy.resolves = None
    if backwards and op.get_kind() is SlopeKind.SATURATING:
        copy.set_kind(None)
    return copy


def _by_tangent(emit: Emitter, change: SSAValue, op: SlopeOp, backwards: bool) -> SSAValue:
    """
    The term for a change of the tangent. At a pole or the tip of a cone it is infinite, and the
    term by the partial may cancel it, so there it is NaN.
    """
    term, kind = _same_slope(op, change, backwards), op.get_kind()
    if kind is not None and (kind.is_singular or kind is SlopeKind.CONE):
        term.set_kind(SlopeKind.UNDEFINED)
    return emit.value(term)


def _by_partial(emit: Emitter, change: SSAValue, op: SlopeOp) -> SSAValue:
    """
    The term for a change of the partial. A zero tangent discards a partial that is NaN, and so it
    discards a change that is NaN too.
    """
    factor = (-emit(op.result)).value if isinstance(op, DivideOp) else op.tangent
    term = emit(ScaleOp(change, factor, SlopeKind.CONSTANT))
    return (emit(op.tangent).eq(0) & term.ne(term)).select(0, term).value


class _Slope(Arithmetic[SlopeOp]):
    def expand(self, op: SlopeOp, emit: Emitter) -> Sequence[SSAValue] | None:
        return on_elements(op, emit)

    def transpose(self, op: SlopeOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            tr.accumulate(op.tangent, tr.emit.value(_same_slope(op, adjoint, backwards=True)))


@op_rule(ScaleOp)
class Scale(_Slope):
    factors = (0, 1)

    def linearize(self, op: SlopeOp, lin: Linearizer) -> None:
        if lin.reverse:
            return lin.in_reverse(lambda tr: self._reverse(op, tr))
        terms: list[SSAValue] = []
        if lin.is_active(op.tangent):
            terms.append(_by_tangent(lin.linear, lin.tangent(op.tangent), op, backwards=False))
        if lin.is_active(op.partial):
            terms.append(_by_partial(lin.linear, lin.tangent(op.partial), op))
        lin.set_tangent(op.result, sum_of(lin.linear, terms))

    def _reverse(self, op: SlopeOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is None:
            return
        if tr.lin.is_active(op.tangent):
            tr.accumulate(op.tangent, _by_tangent(tr.emit, adjoint, op, backwards=True))
        if tr.lin.is_active(op.partial):
            tr.accumulate(op.partial, _by_partial(tr.emit, adjoint, op))


@op_rule(DivideOp)
class Divide(_Slope):
    """The two terms are added before they are divided, as for `arith.divf`."""

    cost = SLOW
    factors = (0,)

    def linearize(self, op: SlopeOp, lin: Linearizer) -> None:
        if lin.reverse:
            return lin.in_reverse(lambda tr: self._reverse(op, tr))
        terms = [lin.tangent(op.tangent)] if lin.is_active(op.tangent) else []
        if lin.is_active(op.partial):
            terms.append(_by_partial(lin.linear, lin.tangent(op.partial), op))
        change = sum_of(lin.linear, terms)
        lin.set_tangent(op.result, _by_tangent(lin.linear, change, op, backwards=False))

    def _reverse(self, op: SlopeOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is None:
            return
        divided = _by_tangent(tr.emit, adjoint, op, backwards=True)
        tr.accumulate(op.tangent, divided)
        if tr.lin.is_active(op.partial):
            tr.accumulate(op.partial, _by_partial(tr.emit, divided, op))
