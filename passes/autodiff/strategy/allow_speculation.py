"""
The `ad-allow-speculation` pass.

To speculate is to compile a cheaper derivative that is either right or NaN. A caller that finds a
NaN compiles the derivative again without speculation, and runs that instead.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import is_float
from ad_dialect.requests import MAY_SPECULATE, UNINSPECTED, ConfiguredOp, RequestOp
from ad_dialect.tangents import SlopeOp
from silad.passes.analysis.nesting import nested_ops


def _would_show_a_second_run(op: Operation) -> bool:
    if isinstance(op, func.FuncOp):
        # Of the C library's functions, those that take a float only compute.
        return op.is_declaration and not any(map(is_float, op.function_type.inputs))
    if isinstance(op, memref.GlobalOp):
        return op.constant is None
    return isinstance(op, rt.PrintOp | rt.SystemOp)


def _may_speculate(module: ModuleOp) -> bool:
    ops = nested_ops(module.regions)
    # With a nested or registered derivative, the user's code could compare a NaN away.
    about_derivatives = [op for op in ops if isinstance(op, ConfiguredOp | SlopeOp)]
    if not about_derivatives or not all(isinstance(op, RequestOp) for op in about_derivatives):
        return False
    if len(about_derivatives) > 1 and any(
        UNINSPECTED not in op.attributes for op in about_derivatives
    ):
        return False
    return not any(map(_would_show_a_second_run, ops))


@dataclass(frozen=True)
class AllowSpeculationPass(ModulePass):
    """
    Marks the module `ad.may_speculate` if it asks for one derivative or only for those marked
    `ad.uninspected`, registers none, and can run twice without harm. `ad-prefer-forward-mode` and
    `ad-drop-guards` act only on such a module. If they change it they mark it `ad.speculative`, and
    whoever then gets a NaN from it must run a version compiled without them.
    """

    name = "ad-allow-speculation"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if _may_speculate(op):
            op.attributes[MAY_SPECULATE] = UnitAttr()
        else:
            op.attributes.pop(MAY_SPECULATE, None)
