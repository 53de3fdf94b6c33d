"""Gives a body in the `llvm` dialect to each function that is needed."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr

from ad_dialect.segments import SEGMENT
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.conversion.walk import RULES, Conversion, trap_message
from silad.lowering.llvm.dialects import register_rules
from silad.lowering.llvm.dialects.segments import BESIDE_SEGMENTS
from silad.lowering.llvm.runtime import traps
from silad.passes.analysis.nesting import nested_ops


def define_functions(functions: Functions, roots: Sequence[func.FuncOp], exported: bool) -> None:
    """
    Lowers the functions that `roots` reach, and leaves the core module as it is. If `exported`,
    those that are not private stay visible outside the module.
    """
    plans = functions.plan(roots)
    ops = nested_ops(function.body for function in plans)
    register_rules(vectors=any(op.name.startswith("vector.") for op in ops))
    has_segments = any(SEGMENT in symbol.attributes for symbol in functions.symbols.values())
    rules = RULES | BESIDE_SEGMENTS if has_segments else RULES
    for function, plan in plans.items():
        if function.is_declaration:
            continue
        is_public = exported and function.sym_visibility != StringAttr("private")
        prototype = functions.prototype(function, function)
        linkage = "external" if is_public else "internal"
        with functions.unit.define(prototype, linkage, function.location) as b:
            if plan.is_recursive:
                traps.check_stack(b, trap_message(function, "stack overflow: too deep a recursion"))
            if plan.polls:
                traps.spend(b, plan.unpolled_calls)
            conversion = Conversion(functions, function, b, plan.is_too_large_to_optimize)
            conversion.rules = rules
            conversion.lower_function(function.body, function.function_type.outputs.data)
