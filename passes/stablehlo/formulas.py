"""The table of what each elementwise op does with single numbers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter, Expr
from silad.mlir_dialects.stablehlo.elementwise import ElementwiseOp
from silad.mlir_dialects.stablehlo.types import Kind, kind_of, shape
from silad.passes.stablehlo.arrays import Array, Splat, mapped, scalar, signless
from silad.passes.stablehlo.table import lowers
from silad.passes.stablehlo.walk import Walk

Formula = Callable[..., Expr]
"""Takes the op, and then an element of each operand."""

_FormulaT = TypeVar("_FormulaT", bound=Formula)

FORMULAS: dict[tuple[type[Operation], Kind], Formula] = {}
"""By the op and the kind of its last operand."""


def _elementwise(op: ElementwiseOp, walk: Walk) -> list[Array]:
    chosen = FORMULAS[type(op), kind_of(op.operands[-1].type)]

    def compute(emit: Emitter, elements: Sequence[SSAValue]) -> SSAValue:
        emit = Emitter(emit.block, emit.anchor, op.location)
        return chosen(op, *map(emit, elements)).value

    operands = [walk.array(value) for value in op.operands]
    numbers = [operand.scalar for operand in operands if isinstance(operand, Splat)]
    if len(numbers) == len(operands):
        return [scalar(compute(walk.emit, numbers), shape(op.result))]
    return [mapped(operands, shape(op.result), signless(op.result.type), compute)]


def formula(op: type[ElementwiseOp], kinds: Kind) -> Callable[[_FormulaT], _FormulaT]:
    def register(function: _FormulaT) -> _FormulaT:
        lowers(op)(_elementwise)
        FORMULAS.update(((op, kind), function) for kind in kinds)
        return function

    return register


def same_as(op: type[ElementwiseOp], counterparts: dict[Kind, Any]) -> None:
    """For each kind of element, the op of `arith`, `math` or `complex` that does the same."""

    def applying(counterpart: Any) -> Formula:
        def apply(op: ElementwiseOp, *operands: Expr) -> Expr:
            values, type = [x.value for x in operands], signless(op.result.type)
            return operands[0].emit(counterpart.build(operands=values, result_types=[type]))

        return apply

    for kinds, counterpart in counterparts.items():
        formula(op, kinds)(applying(counterpart))
