"""Rules for `vector`. An op that has none of its own is differentiated lane by lane."""

from collections.abc import Sequence

from xdsl.dialects import vector
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr, is_float
from ad_dialect.lanes import LanewiseOp
from ad_dialect.tangents import AddOp
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import CHEAP, OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat, Linear, Load, Partials, Store, partials
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.expanded import attach_expansions, replacing
from silad.passes.autodiff.rules.sums import sum_of
from silad.passes.expansions.indexing import shape_of
from silad.passes.expansions.ties import shared_by_ties
from silad.passes.expansions.vector import VECTOR, lane, positions

attach_expansions(VECTOR)
attach(Flat(), vector.CreateMaskOp)
attach(Flat(cost=None), vector.PrintOp)

_SUM = vector.CombiningKindAttr(vector.CombiningKindFlag.ADD)
_EXTREMA = ("maximumf", "maxnumf", "minimumf", "minnumf")


def _lanes(emit: Emitter, source: SSAValue) -> list[SSAValue]:
    return [lane(emit, source, position) for position in positions(source.type)]


@op_rule(LanewiseOp)
class Lanewise(OpRule[LanewiseOp]):
    """A comparison of vectors, or a `select`, which is linear in its two choices."""

    cost = CHEAP
    is_linear = True

    def describe(self, op: LanewiseOp, facts: Facts) -> None:
        if op.scalar_op.data != "arith.cmpf":
            for choice in op.inputs[-2:]:
                facts.flow(choice, op.result)

    def linearize(self, op: LanewiseOp, lin: Linearizer) -> None:
        if op.scalar_op.data != "arith.select":
            return lin.refuse(op, f"'{op.scalar_op.data}' has no derivative")
        lin.set_tangent(op.result, lin.copy_of(op, lin.linear, [1, 2]).results[0])

    def transpose(self, op: LanewiseOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            mask, then, otherwise = op.inputs
            tr.accumulate(then, tr.emit(mask).select(adjoint, 0).value)
            tr.accumulate(otherwise, tr.emit(mask).select(0, adjoint).value)


@partials(vector.FMAOp)
def fused_multiply_add(x: Expr, y: Expr, _z: Expr, _result: Expr) -> Partials:
    return y, x, 1


@op_rule(vector.ExtractOp)
class Extract(Linear[vector.ExtractOp]):
    def transpose(self, op: vector.ExtractOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            whole, position = tr.take_or_zero(op.vector), op.get_mixed_position()
            total = tr.emit(vector.ExtractOp(whole, position, adjoint.type)).apply(AddOp, adjoint)
            tr.accumulate(op.vector, tr.emit.value(vector.InsertOp(total.value, whole, position)))


@op_rule(vector.InsertOp)
class Insert(Linear[vector.InsertOp]):
    def adjoints(self, op: vector.InsertOp, adjoint: Expr) -> Sequence[Expr]:
        emit, position, type = adjoint.emit, op.get_mixed_position(), op.source.type
        return (
            emit(vector.ExtractOp(adjoint.value, position, type)),
            emit(vector.InsertOp(emit.constant(0, type), adjoint.value, position)),
        )


@op_rule(vector.BroadcastOp)
class Broadcast(Linear[vector.BroadcastOp]):
    def expand(self, op: vector.BroadcastOp, emit: Emitter) -> Sequence[SSAValue] | None:
        if isinstance(op.source.type, VectorType) or len(shape_of(op.vector.type)) != 1:
            return replacing(VECTOR[vector.BroadcastOp](op, emit))
        return None

    def adjoints(self, op: vector.BroadcastOp, adjoint: Expr) -> Sequence[Expr]:
        return [adjoint.emit(sum_of(adjoint.emit, _lanes(adjoint.emit, adjoint.value)))]


@op_rule(vector.ReductionOp)
class Reduction(Linear[vector.ReductionOp]):
    def expand(self, op: vector.ReductionOp, emit: Emitter) -> Sequence[SSAValue] | None:
        if not is_float(op.dest.type) or (op.kind == _SUM and len(shape_of(op.vector.type)) == 1):
            return None
        values = VECTOR[vector.ReductionOp](op, emit)
        if values is None or op.kind.data.value not in _EXTREMA:
            return replacing(values)
        terms = _lanes(emit, op.vector)
        if op.acc is not None:
            terms.append(op.acc)
        return [shared_by_ties(emit(values[0]), [emit(term) for term in terms]).value]

    def linearize(self, op: vector.ReductionOp, lin: Linearizer) -> None:
        if lin.reverse or not is_float(op.dest.type):
            return super().linearize(op, lin)
        terms = _lanes(lin.linear, lin.tangent(op.vector))
        if op.acc is not None:
            terms.append(lin.tangent(op.acc))
        lin.set_tangent(op.dest, sum_of(lin.linear, terms))

    def adjoints(self, op: vector.ReductionOp, adjoint: Expr) -> Sequence[Expr]:
        assert isa(op.vector.type, VectorType)
        return adjoint.emit(vector.BroadcastOp(adjoint.value, op.vector.type)), adjoint


@op_rule(vector.LoadOp)
class VectorLoad(Load[vector.LoadOp]):
    def store(self, load: vector.LoadOp, value: SSAValue) -> Operation:
        return vector.StoreOp(value, load.base, load.indices)


@op_rule(vector.StoreOp)
class VectorStore(Store[vector.StoreOp]):
    def load(self, store: vector.StoreOp) -> Operation:
        assert isa(store.vector.type, VectorType)
        return vector.LoadOp(store.base, store.indices, store.vector.type)
