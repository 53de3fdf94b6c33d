"""The `ad-inline-math` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter
from ad_dialect.lanes import INLINE
from silad.passes.analysis.fastmath import allows
from silad.passes.loops.lanes.ops import lane_count, lane_type
from silad.passes.loops.vector_math.elementary import ELEMENTARY
from silad.passes.loops.vector_math.reals import FORMATS, Real


def has_inline_form(op: Operation, fastmath: bool) -> bool:
    """Whether this pass would replace `op`, if it were on vectors."""
    return (
        type(op) in ELEMENTARY
        and lane_type(op.results[0].type) in FORMATS
        and allows(op, FastMathFlag.APPROX_FUNC, fastmath)
    )


def _helper_name(op: Operation) -> str:
    type = op.results[0].type
    lanes = lane_count(type)
    return f"ad.{op.name}.v{lanes}{lane_type(type)}"


def _helper(op: Operation) -> func.FuncOp:
    value_type = op.results[0].type
    helper = func.FuncOp(_helper_name(op), ([value_type], [value_type]), visibility="private")
    helper.attributes[INLINE] = UnitAttr()
    helper.location = op.location
    emit = Emitter(helper.body.block, None, op.location)
    result = ELEMENTARY[type(op)](Real(emit, helper.args[0]))
    emit.insert(func.ReturnOp(result.value))
    return helper


@dataclass(frozen=True)
class InlineMathPass(ModulePass):
    """
    Replaces elementary functions of vectors, which would otherwise cost one call of the C library
    per lane, by calls of always-inlined polynomial code.

    Results differ from the C library's by a few ulps, so this applies only to ops with the `afn`
    flag, or under `fastmath`. A scalar is left to the C library.
    """

    name = "ad-inline-math"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [function for function in op.ops if isinstance(function, func.FuncOp)]
        defined = {function.sym_name.data for function in functions}
        for site in [inner for function in functions for inner in function.walk()]:
            if not has_inline_form(site, self.fastmath) or not lane_count(site.results[0].type):
                continue
            name = _helper_name(site)
            if name not in defined:
                defined.add(name)
                op.body.block.add_op(_helper(site))
            call = func.CallOp(name, site.operands, site.result_types)
            call.location = site.location
            Rewriter.replace_op(site, call)
