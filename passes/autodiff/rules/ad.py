"""Derivatives of derivative code: tangent arithmetic, and the tape, which is ordinary memory."""

from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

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
from ad_dialect.tape import FreeTapeOp, OwnOp, ReadOp, ReserveOp, TapeOp, TapeType, WriteOp
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import (
    FREE,
    SLOW,
    OpRule,
    ReferenceRule,
    attach,
    op_rule,
    type_rule,
)
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import (
    Arithmetic,
    Flat,
    Free,
    Linear,
    Load,
    Store,
    on_elements,
)
from silad.passes.autodiff.engine.transpose import Transposer

attach(Flat(FREE), ZeroOp, StopGradientOp)
type_rule(TapeType)(ReferenceRule)


@op_rule(AddOp)
class Add(Linear[AddOp]):
    def linearize(self, op: AddOp, lin: Linearizer) -> None:
        first, *second = (lin.tangent(v) for v in op.operands if lin.is_active(v))
        lin.set_tangent(op.result, lin.linear.value(AddOp(first, *second)) if second else first)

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
    """At a pole or the tip of a cone, the term by the partial may cancel this infinite one."""
    term, kind = _same_slope(op, change, backwards), op.get_kind()
    if kind is not None and (kind.is_singular or kind is SlopeKind.CONE):
        term.set_kind(SlopeKind.UNDEFINED)
    return emit.value(term)


def _by_partial(emit: Emitter, change: SSAValue, op: SlopeOp) -> SSAValue:
    """Where the op discards its partial, the change of that may be NaN as well."""
    factor = (-emit(op.result)).value if isinstance(op, DivideOp) else op.tangent
    term = emit(ScaleOp(change, factor, SlopeKind.CONSTANT))
    return (emit(op.tangent).eq(0) & term.ne(term)).select(0, term).value


def _sum(emit: Emitter, terms: Sequence[SSAValue]) -> SSAValue:
    return emit.value(AddOp(*terms)) if len(terms) == 2 else terms[0]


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
        lin.set_tangent(op.result, _sum(lin.linear, terms))

    def _reverse(self, op: SlopeOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is None:
            return
        if tr.lin.is_active(op.tangent):
            tr.accumulate(op.tangent, _by_tangent(tr.emit, adjoint, op, backwards=True))
        if tr.lin.is_active(op.partial):
            tr.accumulate(op.partial, _by_partial(tr.emit, adjoint, op))


@op_rule(DivideOp)
class Divide(_Slope):
    """In the same order as `arith.divf`."""

    cost = SLOW
    factors = (0,)

    def linearize(self, op: SlopeOp, lin: Linearizer) -> None:
        if lin.reverse:
            return lin.in_reverse(lambda tr: self._reverse(op, tr))
        terms = [lin.tangent(op.tangent)] if lin.is_active(op.tangent) else []
        if lin.is_active(op.partial):
            terms.append(_by_partial(lin.linear, lin.tangent(op.partial), op))
        change = _sum(lin.linear, terms)
        lin.set_tangent(op.result, _by_tangent(lin.linear, change, op, backwards=False))

    def _reverse(self, op: SlopeOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is None:
            return
        divided = _by_tangent(tr.emit, adjoint, op, backwards=True)
        tr.accumulate(op.tangent, divided)
        if tr.lin.is_active(op.partial):
            tr.accumulate(op.partial, _by_partial(tr.emit, divided, op))


@op_rule(TapeOp)
class NewTape(OpRule[TapeOp]):
    def describe(self, op: TapeOp, facts: Facts) -> None:
        facts.allocates(op.result)

    def linearize(self, op: TapeOp, lin: Linearizer) -> None:
        shadow = lin.primal.value(TapeOp())
        lin.set_tangent(op.result, shadow)
        if not lin.frees_shadow(op.result):
            lin.primal.insert(OwnOp(lin.tape, shadow))


op_rule(FreeTapeOp)(Free)


@op_rule(OwnOp)
class Own(Free[OwnOp]):
    reference = 1


@op_rule(ReserveOp)
class Reserve(OpRule[ReserveOp]):
    """A shadow tape grows in step with its tape, so that a position serves for both."""

    def describe(self, op: ReserveOp, facts: Facts) -> None:
        facts.writes(op.tape, "length")

    def linearize(self, op: ReserveOp, lin: Linearizer) -> None:
        lin.primal.insert(ReserveOp(lin.tangent(op.tape), op.count, zeroed=True))


@op_rule(ReadOp)
class Read(Load[ReadOp]):
    def part(self, op: ReadOp) -> Hashable:
        return op.result.type

    def store(self, load: ReadOp, value: SSAValue) -> Operation:
        return WriteOp(value, *load.operands)


@op_rule(WriteOp)
class Write(Store[WriteOp]):
    def part(self, op: WriteOp) -> Hashable:
        return op.value.type

    def load(self, store: WriteOp) -> Operation:
        return ReadOp(store.tape, store.base, store.offset, store.value.type)

    def linearize(self, op: WriteOp, lin: Linearizer) -> None:
        if lin.reverse and isa(op.value.type, TensorType) and lin.rules.value(op.value.type):
            # A zeroed cell holds no tensor, so the adjoint starts from an explicit zero.
            zero = lin.rules.zero(lin.primal, op.value)
            lin.primal.insert(WriteOp(zero, lin.tangent(op.tape), op.base, op.offset))
        super().linearize(op, lin)
