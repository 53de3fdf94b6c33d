"""
Speculation that no tangent of zero meets an infinite or NaN partial derivative.

Where one does, a plain product is NaN, and in linear code a NaN that matters reaches the
derivative. So a derivative without a NaN is the one that the guarded products give, and a caller
that finds a NaN can run the guarded code instead.
"""

from math import inf, nan

from xdsl.dialects import func, math, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.rewriter import Rewriter

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter, Expr
from ad_dialect.requests import ConfiguredOp, RequestOp
from ad_dialect.tangents import AddOp, DivideOp, ScaleOp, SlopeKind, SlopeOp


def may_speculate(module: ModuleOp) -> bool:
    """
    Asked before differentiation. Running twice must be harmless, and no code of the user's may see
    a derivative, as with a nested request or a registered one: it could compare the NaN away.
    """
    requests = 0
    for op in module.walk():
        if isinstance(op, RequestOp):
            requests += 1
        elif isinstance(op, ConfiguredOp | SlopeOp | rt.PrintOp):
            return False
        elif isinstance(op, func.FuncOp) and op.is_declaration:
            return False
        elif isinstance(op, memref.GlobalOp) and op.constant is None:
            return False
    return requests == 1


def _plain_factor(op: SlopeOp) -> Expr:
    partial = Emitter.before(op)(op.partial)
    if isinstance(op, DivideOp):
        # The reciprocal need not wait for the tangent. If it overflows, the speculation fails.
        reciprocal = 1 / partial
        return reciprocal.apply(math.AbsFOp).eq(inf).select(nan, reciprocal)
    return partial.eq(inf).select(0, partial) if op.get_kind() is SlopeKind.CONE else partial


def _is_guarded(op: SlopeOp) -> bool:
    return not (isinstance(op, ScaleOp) and op.plain is not None and op.is_ordinary)


def drop_guards(module: ModuleOp) -> bool:
    """Makes tangent arithmetic plain if there are loops and guards, and says whether it did."""
    guarded = [op for op in module.walk() if isinstance(op, SlopeOp) and _is_guarded(op)]
    if not guarded or not any(isinstance(op, scf.ForOp | scf.WhileOp) for op in module.walk()):
        return False
    for op in module.walk():
        if isinstance(op, AddOp):
            op.marks = op.resolves = None
    for op in guarded:
        product = ScaleOp.product(op.tangent, _plain_factor(op).value)
        product.in_order = op.in_order if isinstance(op, ScaleOp) else UnitAttr()
        product.location = op.location
        Rewriter.replace_op(op, product)
    return True
