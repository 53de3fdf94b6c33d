"""The tangent of a wrapped property holds only while its getter gives the same value."""

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.aggregates import (
    RefElementAddrOp,
)
from sil_dialect.ops.calls import CallInstruction, WitnessMethodOp
from sil_dialect.ops.control import CondBrOp
from sil_dialect.ops.literals import GlobalAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from silad.passes.sil.differentiation.context.accessors import makes_number, only_moves, ops_run_by
from silad.passes.sil.differentiation.context.library import is_of_library
from silad.passes.sil.differentiation.context.state import TransformState

_UNSTEADY = ("random", "shuffle", "readLine")
"""How the names begin of the standard functions that read a hidden state."""
_PRINTING = ("print", "debugPrint", "dump")


def _standard_name(op: Operation) -> str:
    symbol = try_demangle(called_symbol(op) or "")
    return symbol.base_name if symbol and symbol.module == "Swift" else ""


def printing_step(state: TransformState, getter: FuncOp) -> Operation | None:
    return next((op for op in ops_run_by(state, getter) if _standard_name(op) in _PRINTING), None)


def _is_steady_call(state: TransformState, op: CallInstruction) -> bool:
    """Whether it gives the same each time. A body answers for itself."""
    if isinstance(op.callee.owner, WitnessMethodOp):
        return not op.callee.owner.member.identifier.startswith(_UNSTEADY)
    callee = state.functions.get(called_symbol(op) or "")
    if callee is None or not callee.is_declaration:
        return callee is not None
    if name := _standard_name(op):
        return not name.startswith(_UNSTEADY)
    # Of C's library, these are the functions of mathematics.
    takes = [state.effects.carries(slot.type) for slot in callee.function_type.parameters]
    return is_of_library(callee) and any(takes) and all(takes)


def unsteady_step(state: TransformState, getter: FuncOp) -> Operation | None:
    """An op by which a getter may give another value though the property has not been set."""
    if only_moves(state, getter):
        return None
    ops = ops_run_by(state, getter)
    if getter.function_type.parameters[-1].is_inout:
        return getter
    calls = [op for op in ops if isinstance(op, CallInstruction)]
    # What a lazy wrapper makes with its closure, and gives as it is, was never varied.
    makers = [op for op in calls if not called_symbol(op) and not op.callee_type.parameters]
    others = [op for op in ops if op not in makers and _standard_name(op) != "??"]
    if any(isinstance(op, CondBrOp) or makes_number(state, op) for op in others):
        makers = []
    for op in ops:
        if isinstance(op, RefElementAddrOp) and op.parent_op() is not getter:
            return op
        if isinstance(op, GlobalAddrOp):
            return op
    return next((op for op in calls if op not in makers and not _is_steady_call(state, op)), None)
