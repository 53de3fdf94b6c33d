"""The kinds of rule that most ops need: partial derivatives, linear maps, views and constants."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, Expr, constant_value, is_float, ssa
from ad_dialect.tangents import DivideOp, ScaleOp, SlopeKind
from ad_dialect.tape import OwnOp
from ad_dialect.traits import IsView
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import (
    CHEAP,
    LOAD,
    TRIVIAL,
    OpRule,
    OpT,
    attach,
    attach_to_trait,
)
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.transpose import Transposer


@dataclass(frozen=True)
class Slope:
    """
    The partial derivative `factor / divisor`. The two meet the tangent one after the other, so
    their quotient need not be in range.
    """

    factor: Expr | float = 1
    kind: SlopeKind | None = None
    divisor: Expr | None = None
    divisor_kind: SlopeKind | None = SlopeKind.POLE

    in_order: bool = False
    """Whether the factor is a reciprocal, whose product with the next might be out of range."""

    where: Expr | None = None
    """Where this is false, the operand is discarded."""


Partial = Slope | Expr | float | None
Partials = Sequence[Partial]
"""
One for each operand. `None` says that there is no derivative by it, and a Boolean expression that
the derivative is one where it is true and zero elsewhere.
"""

FormulaT = TypeVar("FormulaT", bound=Callable[..., Partials])


class Arithmetic(OpRule[OpT]):
    """An op without memory effects whose results depend on all its operands."""

    cost: int | None = CHEAP

    def describe(self, op: OpT, facts: Facts) -> None:
        for operand in op.operands:
            for result in op.results:
                facts.flow(operand, result)


def _times(lin: Linearizer, tangent: SSAValue, slope: Slope) -> SSAValue:
    if not isinstance(factor := slope.factor, Expr):
        if factor == 1:
            return tangent
        factor = lin.primal(lin.primal.constant(factor, tangent.type))
    known = constant_value(factor.value)
    if known and math.isfinite(known):
        return lin.linear.value(ScaleOp.product(tangent, factor.value))
    scaled = ScaleOp(tangent, factor.value, slope.kind)
    scaled.in_order = UnitAttr() if slope.in_order else None
    return lin.linear.value(scaled)


def apply_slope(lin: Linearizer, tangent: SSAValue, slope: Slope) -> SSAValue:
    term = _times(lin, tangent, slope)
    if slope.divisor is not None:
        term = lin.linear.value(DivideOp(term, slope.divisor.value, slope.divisor_kind))
    return term if slope.where is None else lin.linear(slope.where).select(term, 0).value


def _as_slope(partial: Slope | Expr | float, op: Operation, lin: Linearizer) -> Slope:
    if isinstance(partial, Slope):
        return partial
    if not isinstance(partial, Expr):
        return Slope(partial)
    if not is_float(partial.type):
        return Slope(where=partial)
    is_constant = partial.value in op.operands and not lin.activity.is_varied(partial.value)
    return Slope(partial, kind=SlopeKind.CONSTANT if is_constant else None)


def on_elements(op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
    """Expands an op on tensors, so that a formula sees numbers and vectors only."""
    if not isinstance(op.results[0].type, TensorType):
        return None
    from silad.passes.expansions.generic import elementwise

    values = elementwise(op, emit)
    return None if values is None else [ssa(value) for value in values]


def _merged(operands: Sequence[SSAValue], found: Partials) -> Iterable[tuple[SSAValue, Partial]]:
    """A value that is both operands, as in a square, is scaled once."""
    match operands, found:
        case [x, y], [Expr() as a, Expr() as b] if x is y and is_float(a.type):
            return [(x, a + b)]
        case _:
            return zip(operands, found, strict=True)


class Elementwise(Arithmetic[Operation]):
    """An op with one result, whose tangent is the sum of each operand's times a partial."""

    def __init__(self, formula: Callable[..., Partials]):
        self._formula = formula

    def expand(self, op: Operation, emit: Emitter) -> Sequence[SSAValue] | None:
        return on_elements(op, emit)

    def evaluate(self, op: Operation, lin: Linearizer) -> Partials:
        return self._formula(*map(lin.primal, (*op.operands, *op.results)))

    def tangent(self, op: Operation, operand: SSAValue, lin: Linearizer) -> SSAValue:
        """What the partial by `operand` is to multiply."""
        return lin.tangent(operand)

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        (result,) = op.results
        rule = lin.rules.value(result.type)
        assert rule is not None
        total: SSAValue | None = None
        found = self.evaluate(op, lin)
        for operand, partial in _merged(tuple(op.operands), found):
            if partial is not None and lin.is_active(operand):
                slope = _as_slope(partial, op, lin)
                term = apply_slope(lin, self.tangent(op, operand, lin), slope)
                total = term if total is None else rule.add(lin.linear, total, term)
        lin.set_tangent(result, total or rule.zero(lin.linear, result))


def partials(
    *ops: type[Operation],
    cost: int | None = CHEAP,
    is_linear: bool = False,
    factors: Sequence[int] = (),
) -> Callable[[FormulaT], FormulaT]:
    """
    Attaches a formula for the partial derivatives of an elementwise op without side effects. It is
    given the operands and then the result. The keywords are `OpRule`'s attributes.
    """

    def decorate(formula: FormulaT) -> FormulaT:
        rule = Elementwise(formula)
        rule.cost, rule.is_linear, rule.factors = cost, is_linear, factors
        attach(rule, *ops)
        return formula

    return decorate


class Linear(OpRule[OpT]):
    """
    An op that is linear in its differentiable operands, so that its derivative is the same op on
    their tangents. A subclass gives `adjoints`, or the whole of `transpose`.
    """

    cost: int | None = CHEAP
    is_linear = True

    def describe(self, op: OpT, facts: Facts) -> None:
        for operand in op.operands:
            for result in op.results:
                # Integers among numbers are indices or conditions; among integers they are data.
                numbers = facts.rules.value(result.type) is not None
                if not numbers or facts.rules.value(operand.type) is not None:
                    facts.flow(operand, result)

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        numbers = [i for i, v in enumerate(op.operands) if lin.rules.value(v.type) is not None]
        if numbers:
            for result, tangent in zip(op.results, lin.copy_of(op, lin.linear, numbers).results):
                lin.set_tangent(result, tangent)

    def adjoints(self, op: OpT, adjoint: Expr) -> Sequence[Expr | SSAValue | None]:
        """What the adjoint of the result adds to each operand's."""
        raise NotImplementedError

    def transpose(self, op: OpT, tr: Transposer) -> None:
        if (adjoint := tr.take(op.results[0])) is None:
            return
        for operand, part in zip(op.operands, self.adjoints(op, tr.emit(adjoint))):
            if part is not None and tr.is_linear(operand):
                tr.accumulate(operand, tr.emit(part).value)


class Flat(OpRule[Operation]):
    """An op whose results have no derivative, or a zero one: a comparison, a rounding, a size."""

    def __init__(self, cost: int | None = TRIVIAL):
        self.cost = cost

    def describe(self, op: Operation, facts: Facts) -> None:
        pass

    def transpose(self, op: Operation, tr: Transposer) -> None:
        for result in op.results:
            tr.take(result)


class View(OpRule[Operation]):
    """An op whose first result refers to the memory of its first operand."""

    cost = TRIVIAL
    is_linear = True
    implied_traits = (IsView(),)

    def describe(self, op: Operation, facts: Facts) -> None:
        facts.view(op.operands[0], op.results[0])

    def linearize(self, op: Operation, lin: Linearizer) -> None:
        view = lin.copy_of(op, lin.primal, [0])
        lin.set_tangent(op.results[0], view.results[0])
        if view.operands[0].owner in lin.backward_only:
            lin.backward_only[view] = None


attach_to_trait(View(), IsView)


class Load(OpRule[OpT]):
    """An op that reads its one result through the reference at `self.reference`."""

    cost: int | None = LOAD
    is_linear = True
    reference = 0

    def part(self, op: OpT) -> Hashable:
        """Accesses to different parts never overlap."""
        return None

    def store(self, load: OpT, value: SSAValue) -> Operation:
        """The op that writes where `load` reads."""
        raise NotImplementedError

    def describe(self, op: OpT, facts: Facts) -> None:
        facts.loads(op.operands[self.reference], op.results[0], self.part(op))

    def can_repeat(self, op: OpT, tr: Transposer) -> bool:
        return op not in tr.overwrites.repetition.dear_reads and super().can_repeat(op, tr)

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        (result,) = op.results
        if lin.is_active(result):
            emit = lin.primal if lin.activity.has_companion(result) else lin.linear
            lin.set_tangent(result, lin.copy_of(op, emit, [self.reference]).results[0])

    def transpose(self, op: OpT, tr: Transposer) -> None:
        """A read becomes an accumulation."""
        if (adjoint := tr.take(op.results[0])) is not None:
            rule = tr.rules.value(adjoint.type)
            assert rule is not None
            total = rule.add(tr.emit, tr.emit.value(op.clone()), adjoint)
            tr.emit.insert(self.store(op, total))


class Store(OpRule[OpT]):
    """An op that writes its first operand through the reference that is its second."""

    is_linear = True

    def part(self, op: OpT) -> Hashable:
        return None

    def load(self, store: OpT) -> Operation:
        """The op that reads where `store` writes."""
        raise NotImplementedError

    def describe(self, op: OpT, facts: Facts) -> None:
        facts.stores(op.operands[0], op.operands[1], self.part(op))

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        if lin.activity.has_companion(op.operands[0]):
            lin.copy_of(op, lin.primal, [0, 1])
        elif lin.rules.value(op.operands[0].type) is not None:
            lin.copy_of(op, lin.linear, [0, 1])

    def transpose(self, op: OpT, tr: Transposer) -> None:
        """A write takes the cell's adjoint and clears it."""
        adjoint = tr.emit.value(self.load(op))
        clear = op.clone()
        clear.operands[0] = tr.rules.zero(tr.emit, adjoint)
        tr.emit.insert(clear)
        tr.accumulate(op.operands[0], adjoint)


class Free(OpRule[OpT]):
    """An op that frees the memory of the reference at `self.reference`."""

    reference = 0

    def describe(self, op: OpT, facts: Facts) -> None:
        facts.frees(op.operands[self.reference])

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        if lin.frees_shadow(op.operands[self.reference]):
            lin.copy_of(op, lin.primal, [self.reference])

    def outlive(self, op: OpT, tape: SSAValue) -> None:
        emit = Emitter.before(op)
        emit.insert(OwnOp(tape, op.operands[self.reference]))
        emit.block.erase_op(op)
