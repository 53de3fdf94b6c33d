"""Derivatives of the tape, which to an outer derivative is ordinary memory with a shadow."""

from collections.abc import Hashable

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.tape import FreeTapeOp, OwnOp, ReadOp, ReserveOp, TapeOp, TapeType, WriteOp
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, ReferenceRule, op_rule, type_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Free, Load, Store

type_rule(TapeType)(ReferenceRule)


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
    """The tape frees the buffer, which is its second operand."""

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
