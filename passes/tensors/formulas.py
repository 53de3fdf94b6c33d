"""
What the body of a `linalg.generic` computes at one point of its loops, apart from the IR.

Equal formulas are one object, so that what two ops both compute is found without a search.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import copysign
from typing import TypeVar

from xdsl.dialects.builtin import FloatAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect.tangents import AddOp, SlopeOp, ZeroOp
from silad.passes.analysis.constants import CONSTANTS
from silad.passes.tensors.subscripts import Extent, Index, Subscript, identity, loops_of


@dataclass(eq=False)
class Tensor:
    """It has no axis of extent one."""

    shape: tuple[Extent, ...]
    element: Attribute


class Formula:
    operands: tuple[Formula, ...] = ()
    loops: frozenset[int] = frozenset()
    """Those that it varies with."""
    running: frozenset[int] = frozenset()
    """The outputs whose value so far it depends on."""


class Element(Formula):
    def __init__(self, tensor: Tensor, index: Index):
        self.tensor, self.index = tensor, index
        self.loops = loops_of(index)


class Position(Formula):
    """A number of type `index`."""

    def __init__(self, subscript: Subscript):
        self.subscript = subscript
        self.loops = loops_of((subscript,))


class Outer(Formula):
    """A value from outside the loops."""

    def __init__(self, value: SSAValue):
        self.value = value


class Running(Formula):
    """What an element of an output holds so far."""

    def __init__(self, output: int):
        self.output = output
        self.running = frozenset([output])


class Applied(Formula):
    """An op like `model`, with one result of this type."""

    def __init__(self, model: Operation, type: Attribute, operands: tuple[Formula, ...]):
        self.model, self.type, self.operands = model, type, operands
        self.loops = self.loops.union(*(operand.loops for operand in operands))
        self.running = self.running.union(*(operand.running for operand in operands))


_FormulaT = TypeVar("_FormulaT", bound=Formula)


def parts_of(roots: Iterable[Formula]) -> list[Formula]:
    """Each once, and after its operands."""
    found: dict[Formula, None] = {}
    pending = list(roots)[::-1]
    while pending:
        missing = [operand for operand in pending[-1].operands if operand not in found]
        if missing:
            pending += reversed(missing)
        else:
            found[pending.pop()] = None
    return list(found)


def is_zero_tangent(formula: Formula) -> bool:
    """A negative zero may be the mark of a computed one."""
    if not isinstance(formula, Applied) or formula.operands:
        return False
    if isinstance(number := formula.model.properties.get("value"), FloatAttr):
        return number.value.data == 0 and copysign(1, number.value.data) > 0
    return isinstance(formula.model, ZeroOp)


class Formulas:
    """Makes formulas, each once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Formula] = {}
        self._kinds: dict[Hashable, int] = {}
        self._kind_of: dict[Operation, int] = {}
        """Attributes are slow to hash, so each op's are hashed once and then known by a number."""

    def _once(self, key: Hashable, make: Callable[[], _FormulaT]) -> Formula:
        if (found := self._known.get(key)) is None:
            found = self._known[key] = make()
        return found

    def element(self, tensor: Tensor, index: Index) -> Formula:
        return self._once((tensor, index), lambda: Element(tensor, index))

    def position(self, subscript: Subscript) -> Formula:
        return self._once(subscript, lambda: Position(subscript))

    def running(self, output: int) -> Formula:
        return self._once(output, lambda: Running(output))

    def outer(self, value: SSAValue) -> Formula:
        op = value.owner
        is_constant = type(op) in CONSTANTS or type(op) is ZeroOp
        if isinstance(op, Operation) and is_constant and value.type.name != "tensor":
            return self.applied(op, value.type, ())
        return self._once(value, lambda: Outer(value))

    def applied(self, model: Operation, result: Attribute, operands: Sequence[Formula]) -> Formula:
        if isinstance(model, AddOp) and any(map(is_zero_tangent, operands)):
            return operands[1] if is_zero_tangent(operands[0]) else operands[0]
        if isinstance(model, SlopeOp) and is_zero_tangent(operands[0]):
            return operands[0]
        if (kind := self._kind_of.get(model)) is None:
            form = type(model), result, *model.properties.items(), *model.attributes.items()
            kind = self._kind_of[model] = self._kinds.setdefault(form, len(self._kinds))
        return self._once(("op", kind, *operands), lambda: Applied(model, result, tuple(operands)))

    def rewritten(
        self, roots: Sequence[Formula], leaf: Callable[[Formula], Formula]
    ) -> list[Formula]:
        """With what `leaf` gives for each part that is no op."""
        new: dict[Formula, Formula] = {}
        for part in parts_of(roots):
            if not isinstance(part, Applied):
                new[part] = leaf(part)
            elif (operands := tuple(new[each] for each in part.operands)) == part.operands:
                new[part] = part
            else:
                new[part] = self.applied(part.model, part.type, operands)
        return [new[root] for root in roots]

    def at(self, formula: Formula, point: Index) -> Formula:
        """With each counter replaced by its entry of `point`."""

        def moved(leaf: Formula) -> Formula:
            if isinstance(leaf, Element):
                return self.element(leaf.tensor, tuple(each.at(point) for each in leaf.index))
            return self.position(leaf.subscript.at(point)) if isinstance(leaf, Position) else leaf

        if not formula.loops or point == identity(len(point)):
            return formula
        return self.rewritten([formula], moved)[0]
