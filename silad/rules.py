"""What a dialect from another package needs in order to be differentiated and run."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Attribute, Operation

from ad_dialect.emit import Emitter, Expr, Value
from ad_dialect.traits import Allocates, Frees, Inspects, IsView, Reads, Stores, Writes
from silad.passes.autodiff.engine import interfaces
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import (
    CHEAP,
    OpRule,
    ReferenceRule,
    RuleT,
    TypeRuleT,
    ValueRule,
    attach,
    has_rule,
    load_own_rules,
)
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import (
    Flat,
    FormulaT,
    Free,
    Linear,
    Load,
    Partials,
    Store,
    View,
)
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.extensions.formula import Formula
from silad.passes.extensions.lower import ByLowering, LowerExtensionsPass
from silad.passes.extensions.registry import EXTENSIONS

__all__ = [
    "Allocates",
    "Emitter",
    "Expr",
    "Facts",
    "Flat",
    "Free",
    "Frees",
    "Inspects",
    "IsView",
    "Linear",
    "Linearizer",
    "Load",
    "LowerExtensionsPass",
    "OpRule",
    "Partials",
    "Reads",
    "ReferenceRule",
    "Store",
    "Stores",
    "Transposer",
    "ValueRule",
    "View",
    "Writes",
    "op_lowering",
    "op_rule",
    "partials",
    "type_lowering",
    "type_rule",
]

_OpLoweringT = TypeVar("_OpLoweringT", bound=Callable[[Any, Emitter], Sequence[Value]])
_TypeLoweringT = TypeVar("_TypeLoweringT", bound=Callable[[Any], Attribute])


def _record(kinds: Sequence[Any], base: type[Operation] | type[Attribute]) -> None:
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise TypeError(f"expected a subclass of {base.__name__}, not {kind!r}")
        load_own_rules(kind)
    EXTENSIONS.record(kinds)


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
        rule = Formula(formula)
        rule.cost = cost
        rule.is_linear = is_linear
        rule.factors = factors
        _record(ops, Operation)
        attach(rule, *ops)
        return formula

    return decorate


def op_rule(*ops: type[Operation]) -> Callable[[type[RuleT]], type[RuleT]]:
    """A class decorator that attaches an `OpRule` to these ops."""

    def decorate(rule: type[RuleT]) -> type[RuleT]:
        _record(ops, Operation)
        return interfaces.op_rule(*ops)(rule)

    return decorate


def type_rule(*types: type[Attribute]) -> Callable[[type[TypeRuleT]], type[TypeRuleT]]:
    """A class decorator that attaches a `ValueRule` or `ReferenceRule` to these types."""

    def decorate(rule: type[TypeRuleT]) -> type[TypeRuleT]:
        _record(types, Attribute)
        return interfaces.type_rule(*types)(rule)

    return decorate


def op_lowering(*ops: type[Operation]) -> Callable[[_OpLoweringT], _OpLoweringT]:
    """
    Attaches a function `(op, emit)` that emits other ops in place of one of these, and gives a
    value for each result. The op's types are lowered already. It may move the op's regions.
    """

    def decorate(lower: _OpLoweringT) -> _OpLoweringT:
        _record(ops, Operation)
        EXTENSIONS.op_lowerings.update(dict.fromkeys(ops, lower))
        attach(ByLowering(), *(op for op in ops if not has_rule(op)))
        return lower

    return decorate


def type_lowering(*types: type[Attribute]) -> Callable[[_TypeLoweringT], _TypeLoweringT]:
    """Attaches a function that gives the type which stands for one of these in compiled code."""

    def decorate(lower: _TypeLoweringT) -> _TypeLoweringT:
        _record(types, Attribute)
        EXTENSIONS.type_lowerings.update(dict.fromkeys(types, lower))
        return lower

    return decorate
