"""
The `ad-drop-guards` pass: speculates that no zero tangent meets an infinite or NaN slope.

Where one does, a plain product is NaN, and in linear code a NaN that matters reaches the
derivative. So a derivative without a NaN is the one that the guarded products give.
"""

from dataclasses import dataclass
from math import inf, nan, prod

from xdsl.context import Context
from xdsl.dialects import math, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Expr
from ad_dialect.requests import MAY_SPECULATE, SPECULATIVE
from ad_dialect.tangents import AT_POLE, AddOp, DivideOp, ScaleOp, SlopeKind, SlopeOp
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.nesting import nested_ops

_FEWEST_ELEMENTS = 4096
"""In a smaller array, the guards cost less than the caller's search for a NaN."""


def _is_loop(op: Operation) -> bool:
    if op.name == "linalg.generic":
        shapes = map(shape_of, op.operand_types)
        return any(DYNAMIC_INDEX in shape or prod(shape) >= _FEWEST_ELEMENTS for shape in shapes)
    return isinstance(op, scf.ForOp | scf.WhileOp)


def _plain_factor(op: SlopeOp) -> Expr:
    partial = Emitter.before(op)(op.partial)
    if isinstance(op, DivideOp):
        # The reciprocal need not wait for the tangent. If it overflows, the speculation fails.
        reciprocal = 1 / partial
        return reciprocal.apply(math.AbsFOp).eq(inf).select(nan, reciprocal)
    if op.get_kind() is SlopeKind.CONE:
        return partial.eq(inf).select(0, partial)
    return partial


def _is_guarded(op: SlopeOp) -> bool:
    return not (isinstance(op, ScaleOp) and op.plain is not None and op.is_ordinary)


def _make_plain(op: SlopeOp) -> None:
    product = ScaleOp.product(op.tangent, _plain_factor(op).value)
    product.in_order = op.in_order if isinstance(op, ScaleOp) else UnitAttr()
    product.location = op.location
    if (kind := op.get_kind()) is not None and kind.is_singular:
        product.attributes[AT_POLE] = UnitAttr()
    Rewriter.replace_op(op, product)


@dataclass(frozen=True)
class DropGuardsPass(ModulePass):
    """
    In a module with loops or large arrays that is marked `ad.may_speculate`, turns `ad.scale` and
    `ad.divide` into plain products, which do not test for a zero tangent. Removes that mark, and
    leaves `ad.speculative` if there were any.
    """

    name = "ad-drop-guards"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if op.attributes.pop(MAY_SPECULATE, None) is None:
            return
        ops = nested_ops(op.regions)
        guarded = [each for each in ops if isinstance(each, SlopeOp) and _is_guarded(each)]
        if not guarded or not any(map(_is_loop, ops)):
            return
        for addition in ops:
            if isinstance(addition, AddOp):
                addition.marks = None
                addition.resolves = None
        for slope in guarded:
            _make_plain(slope)
        op.attributes[SPECULATIVE] = UnitAttr()
