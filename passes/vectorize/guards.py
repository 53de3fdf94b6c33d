"""
Speculation that no tangent of zero meets an infinite or NaN partial derivative.

Where one does, a plain product is NaN, and in linear code a NaN that matters reaches the
derivative. So a derivative without a NaN is the one that the guarded products give, and a caller
that finds a NaN can run the guarded code instead.
"""

from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr

from ad_dialect import runtime as rt
from ad_dialect.requests import ConfiguredOp, RequestOp
from ad_dialect.tangents import ScaleOp


def may_speculate(module: ModuleOp) -> bool:
    """
    Asked before differentiation. Running twice must be harmless, and no code of the user's may see
    a derivative, as with a nested request or a registered one: it could compare the NaN away.
    """
    requests = 0
    for op in module.walk():
        if isinstance(op, RequestOp):
            requests += 1
        elif isinstance(op, ConfiguredOp | ScaleOp | rt.PrintOp):
            return False
        elif isinstance(op, func.FuncOp) and op.is_declaration:
            return False
        elif isinstance(op, memref.GlobalOp) and op.constant is None:
            return False
    return requests == 1


def drop_guards(module: ModuleOp) -> bool:
    """Makes every `ad.scale` plain if some loop holds a guarded one, and says whether it did."""
    guarded = [op for op in module.walk() if isinstance(op, ScaleOp) and op.plain is None]
    if not guarded or not any(isinstance(op, scf.ForOp | scf.WhileOp) for op in module.walk()):
        return False
    for op in guarded:
        op.plain = UnitAttr()
    return True
