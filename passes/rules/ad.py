"""Derivatives of derivative code: tangent arithmetic, and the tape, which is ordinary memory."""

from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.support.emit import Emitter, Expr
from ad_dialect.tangents import AddOp, ScaleOp, StopGradientOp, ZeroOp
from ad_dialect.tape import FreeTapeOp, OwnOp, ReadOp, ReserveOp, TapeOp, TapeType, WriteOp
from passes.engine.facts import Facts
from passes.engine.interfaces import FREE, OpRule, ReferenceRule, attach, op_rule, type_rule
from passes.engine.linearize import Linearizer
from passes.engine.simple_rules import Arithmetic, Flat, Free, Linear, Load, Store, on_elements
from passes.engine.transpose import Transposer

attach(Flat(FREE), ZeroOp, StopGradientOp)
type_rule(TapeType)(ReferenceRule)


@op_rule(AddOp)
class Add(Linear[AddOp]):
    def linearize(self, op: AddOp, lin: Linearizer) -> None:
        first, *second = (lin.tangent(v) for v in op.operands if lin.is_active(v))
        lin.set_tangent(op.result, lin.linear.value(AddOp(first, *second)) if second else first)

    def adjoints(self, op: AddOp, adjoint: Expr) -> Sequence[Expr]:
        return adjoint, adjoint


def _times_tangent(emit: Emitter, change: SSAValue, op: ScaleOp) -> SSAValue:
    """Where the op discards its partial, the change of that may be NaN as well."""
    term = emit(ScaleOp(change, op.tangent))
    return (emit(op.tangent).eq(0) & term.ne(term)).select(0, term).value


@op_rule(ScaleOp)
class Scale(Arithmetic[ScaleOp]):
    factors = (0, 1)

    def expand(self, op: ScaleOp, emit: Emitter) -> Sequence[SSAValue] | None:
        return on_elements(op, emit)

    def linearize(self, op: ScaleOp, lin: Linearizer) -> None:
        if lin.reverse:
            return lin.in_reverse(lambda tr: self._reverse(op, tr))
        terms: list[SSAValue] = []
        if lin.is_active(op.tangent):
            terms.append(lin.copy_of(op, lin.linear, [0]).results[0])
        if lin.is_active(op.partial):
            terms.append(_times_tangent(lin.linear, lin.tangent(op.partial), op))
        lin.set_tangent(op.result, lin.linear.value(AddOp(*terms)) if terms[1:] else terms[0])

    def _reverse(self, op: ScaleOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is None:
            return
        if tr.lin.is_active(op.tangent):
            scaled = ScaleOp(adjoint, op.partial, op.plain is not None)
            tr.accumulate(op.tangent, tr.emit.value(scaled))
        if tr.lin.is_active(op.partial):
            tr.accumulate(op.partial, _times_tangent(tr.emit, adjoint, op))

    def transpose(self, op: ScaleOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            scaled = ScaleOp(adjoint, op.partial, op.plain is not None)
            tr.accumulate(op.tangent, tr.emit.value(scaled))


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
