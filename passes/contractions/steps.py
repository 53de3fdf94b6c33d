"""One step of a sum of products: reading it from ops, and writing it as ops."""

from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import DictionaryAttr, f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ad_dialect.contractions import Step
from ad_dialect.emit import Expr
from ad_dialect.tangents import AddOp, ScaleOp
from silad.passes.analysis.fastmath import allows

SUMS = (arith.AddfOp, AddOp)
PRODUCTS = (arith.MulfOp, ScaleOp)

_FUSED = arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])


class Product(NamedTuple):
    factors: tuple[SSAValue, SSAValue]
    step: Step


def _properties(op: Operation) -> DictionaryAttr | None:
    return DictionaryAttr(op.properties) if op.properties else None


def _step(add: Operation, product: Operation, fastmath: bool) -> Step | None:
    is_guarded = isinstance(product, ScaleOp) and not (product.plain and product.is_ordinary)
    step = Step(tangent=0, scale=_properties(product)) if is_guarded else Step()
    if isinstance(add, AddOp):
        return step._replace(add=_properties(add))
    fuses = all(allows(op, FastMathFlag.ALLOW_CONTRACT, fastmath) for op in (add, product))
    if fuses and allows(add, FastMathFlag.REASSOC, fastmath):
        return step
    # Under the global setting, an op cannot ask to be strict.
    return None if fastmath or is_guarded else Step(ordered=True)


def added_products(total: SSAValue, running: SSAValue, fastmath: bool) -> list[Product] | None:
    """The products that make `total` out of `running`, if nothing else does."""
    add = total.owner
    if not isinstance(add, SUMS) or total.type not in (f32, f64):
        return None
    products: list[Product] = []
    starts, pending = 0, list(add.operands)
    while pending:
        term = pending.pop()
        if term is running:
            starts += 1
        elif not term.has_one_use():
            return None
        elif isinstance(op := term.owner, AddOp) and isinstance(add, AddOp):
            if op.properties != add.properties:
                return None
            pending += op.operands
        elif isinstance(op, PRODUCTS) and (step := _step(add, op, fastmath)):
            products.append(Product((op.operands[0], op.operands[1]), step))
        else:
            return None
    return products if starts == 1 and running.has_one_use() else None


def add_sums(step: Step, x: Expr, y: Expr) -> Expr:
    if step.ordered:
        return x + y
    total = AddOp(x.value, y.value)
    total.properties.update(step.add.data if step.add else {})
    return x.emit(total)


def add_plain_product(step: Step, total: Expr, x: Expr, y: Expr) -> Expr:
    """Does not look for zero tangents, so only a finite result other than zero is sure."""
    if step.ordered:
        return total + x * y
    product = total.emit(arith.MulfOp(x.value, y.value, _FUSED))
    return total.emit(arith.AddfOp(total.value, product.value, _FUSED))


def add_product(step: Step, total: Expr, x: Expr, y: Expr) -> Expr:
    if step.tangent is None:
        return add_sums(step, total, x * y)
    product = ScaleOp(y.value, x.value) if step.tangent else ScaleOp(x.value, y.value)
    product.properties.update(step.scale.data if step.scale else {})
    return add_sums(step, total, total.emit(product))
