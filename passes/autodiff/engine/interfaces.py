"""How an op or a type takes part in differentiation. Rules attach from outside its dialect."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import ConstantLike, NoMemoryEffect, OpTrait

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.lanes import LanewiseOp
from ad_dialect.tangents import AddOp, ZeroOp
from ad_dialect.traits import add_trait

if TYPE_CHECKING:
    from silad.passes.autodiff.engine.facts import Facts
    from silad.passes.autodiff.engine.linearize import Linearizer
    from silad.passes.autodiff.engine.transpose import Transposer

OpT = TypeVar("OpT", bound=Operation)

# What it costs to run an op again in the reverse sweep. Taping a value costs `TAPED`.
FREE, TRIVIAL, CHEAP, LOAD, TAPED, SLOW, VERY_SLOW = 0, 2, 10, 15, 100, 120, 500


class OpRule(Generic[OpT]):
    """
    What the engine asks of an op. The defaults are those of an op that has no derivative: anything
    may flow anywhere, and it is an error if something active does.
    """

    cost: int | None = None
    """The cost of running the op again, or `None` if that would not give the same results."""

    comes_with_primal = False
    """Whether, as a partial, it costs nothing beside the op that it is the partial of."""

    repeats = True
    """Whether a region of the op can run more than once."""

    is_linear = False
    """Whether the results are linear in all operands together."""

    factors: Sequence[int] = ()
    """For a product: the operands in which it is linear while all others are constant."""

    implied_traits: Sequence[OpTrait] = ()
    """What holds of any op with this rule. Attaching the rule tells every other pass so."""

    def expand(self, op: OpT, emit: Emitter) -> Sequence[SSAValue] | None:
        """
        May restate the op, in a derivative only, as other ops that have rules, and give the values
        that replace its results. It may move the op's regions.
        """
        return None

    def describe(self, op: OpT, facts: Facts) -> None:
        """States where derivatives flow, and what memory the op touches."""
        facts.assume_the_worst(op)

    def linearize(self, op: OpT, lin: Linearizer) -> None:
        """For an active op: gives each active result a tangent or shadow, and updates shadows."""
        lin.refuse(op, f"'{op.name}' has no derivative")

    def transpose(self, op: OpT, tr: Transposer) -> None:
        """For an op that a rule emitted as linear: moves its results' adjoints to its operands."""
        has_adjoint = any(tr.take(result) is not None for result in op.results)
        if has_adjoint and any(map(tr.is_linear, op.operands)):
            raise not_differentiable(op, f"'{op.name}' cannot be transposed")

    def can_repeat(self, op: OpT, tr: Transposer) -> bool:
        """Whether the reverse sweep may run this op again, given that it has a `cost`."""
        if op in tr.lin.activity.facts.body_of:
            return all(map(tr.overwrites.stays, tr.overwrites.reads_of(op)))
        return op.has_trait(NoMemoryEffect)

    def note_repeated(self, op: OpT, tr: Transposer) -> None:
        """Tells which memory must still be there when the reverse sweep runs the op again."""
        for access in tr.overwrites.reads_of(op):
            tr.rereads(access.reference)

    def outlive(self, op: OpT, tape: SSAValue) -> None:
        """For an op that ends the life of memory: makes that last until the tape is freed."""
        raise not_differentiable(op, f"the reverse sweep needs memory that '{op.name}' frees")


class ValueRule:
    """A type whose tangents are values: numbers, vectors, tensors."""

    def tangent(self, type: Attribute) -> Attribute | None:
        """`None` if this instance has no derivative, as for a tensor of integers."""
        return type

    def zero(self, emit: Emitter, like: SSAValue) -> SSAValue:
        """The zero tangent of the primal value `like`."""
        type = self.tangent(like.type)
        assert type is not None
        return emit.value(ZeroOp(type, emit.tensor_extents(like)))

    def taping_cost(self, type: Attribute) -> int:
        return TAPED

    def add(self, emit: Emitter, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
        return emit.value(AddOp(lhs, rhs))


class ReferenceRule:
    """A type that refers to memory. The tangents of the contents are in shadow memory."""

    has_companion = True
    """Whether a shadow reference travels beside the primal one, or is looked up from it."""

    def family(self, type: Attribute) -> Hashable:
        """References of different families, found in memory, are never the same."""
        return type

    def holds_numbers(self, type: Attribute, rules: Rules) -> bool:
        """Whether the memory can hold anything that has a derivative."""
        return True

    def look_up_shadow(self, reference: SSAValue, lin: Linearizer) -> SSAValue:
        """The shadow of a reference that has no companion."""
        raise NotImplementedError

    def new_shadow(self, reference: SSAValue, emit: Emitter, tape: SSAValue | None) -> SSAValue:
        """New, zeroed memory of the same shape, which the tape owns if there is one."""
        raise not_differentiable(emit.location, f"cannot make a shadow of {reference.type}")

    def clear(self, shadow: SSAValue, emit: Emitter) -> None:
        raise not_differentiable(emit.location, f"cannot clear a shadow of {shadow.type}")


TypeRule = ValueRule | ReferenceRule

_op_rules: dict[type[Operation], OpRule[Any]] = {}
_trait_rules: dict[type[OpTrait], OpRule[Any]] = {}
_type_rules: dict[type[Attribute], TypeRule] = {}

RuleT = TypeVar("RuleT", bound=OpRule[Any])
TypeRuleT = TypeVar("TypeRuleT", bound=TypeRule)


def attach(rule: OpRule[Any], *ops: type[Operation]) -> None:
    for op in ops:
        _op_rules[op] = rule
        for trait in rule.implied_traits:
            add_trait(op, trait)


def attach_to_trait(rule: OpRule[Any], trait: type[OpTrait]) -> None:
    """Gives a rule to every op that has the trait and no rule of its own."""
    _trait_rules[trait] = rule


def op_rule(*ops: type[Operation]) -> Callable[[type[RuleT]], type[RuleT]]:
    """A class decorator that attaches an `OpRule` to these ops."""

    def decorate(rule: type[RuleT]) -> type[RuleT]:
        attach(rule(), *ops)
        return rule

    return decorate


def type_rule(*types: type[Attribute]) -> Callable[[type[TypeRuleT]], type[TypeRuleT]]:
    """A class decorator that attaches a `ValueRule` or `ReferenceRule` to these types."""

    def decorate(rule: type[TypeRuleT]) -> type[TypeRuleT]:
        _type_rules.update(dict.fromkeys(types, rule()))
        return rule

    return decorate


def load_own_rules(kind: type[Operation | Attribute]) -> None:
    """Attaches our rule for an op or type at once, so that it cannot replace a later one."""
    if kind is LanewiseOp:
        _load_rules("vector")
    elif "." in kind.name:
        _load_rules(kind.name.partition(".")[0])
    else:
        _load_rules("builtin")


@cache
def _load_rules(dialect: str) -> None:
    module = f"silad.passes.autodiff.rules.{dialect}"
    if dialect.isidentifier() and find_spec(module) is not None:
        import_module(module)


class _Constant(OpRule[Operation]):
    cost = FREE


attach_to_trait(_Constant(), ConstantLike)
_NO_RULE = OpRule[Operation]()


def _attached_rule(kind: type[Operation]) -> OpRule[Any]:
    if kind in _op_rules:
        return _op_rules[kind]
    for trait, rule in _trait_rules.items():
        if kind.has_trait(trait, value_if_unregistered=False):
            return rule
    return _NO_RULE


def has_rule(kind: type[Operation]) -> bool:
    load_own_rules(kind)
    return _attached_rule(kind) is not _NO_RULE


class Rules:
    """The attached rules, and those that one derivation brings along."""

    def __init__(self, overrides: Mapping[type[Operation], OpRule[Any]] = {}):
        self._ops: dict[type[Operation], OpRule[Any]] = dict(overrides)
        self._types: dict[type[Attribute], TypeRule | None] = {}

    def of(self, op: Operation) -> OpRule[Operation]:
        kind = type(op)
        if (rule := self._ops.get(kind)) is None:
            _load_rules("vector" if kind is LanewiseOp else op.name.partition(".")[0])
            rule = self._ops[kind] = _attached_rule(kind)
        return rule

    def _of_type(self, type: Attribute) -> TypeRule | None:
        kind = type.__class__
        if kind not in self._types:
            load_own_rules(kind)
            self._types[kind] = _type_rules.get(kind)
        return self._types[kind]

    def value(self, type: Attribute) -> ValueRule | None:
        rule = self._of_type(type)
        return rule if isinstance(rule, ValueRule) and rule.tangent(type) is not None else None

    def reference(self, type: Attribute) -> ReferenceRule | None:
        rule = self._of_type(type)
        return rule if isinstance(rule, ReferenceRule) else None

    def has_companion(self, type: Attribute) -> bool:
        rule = self.reference(type)
        return rule is not None and rule.has_companion

    def tangent_type(self, type: Attribute) -> Attribute | None:
        """The type of the tangent or shadow that is passed beside a value of this type."""
        if (rule := self.value(type)) is not None:
            return rule.tangent(type)
        return type if self.has_companion(type) else None

    def is_differentiable(self, type: Attribute) -> bool:
        rule = self.reference(type)
        return self.value(type) is not None or (rule is not None and rule.holds_numbers(type, self))

    def zero(self, emit: Emitter, like: SSAValue) -> SSAValue:
        rule = self.value(like.type)
        assert rule is not None
        return rule.zero(emit, like)
