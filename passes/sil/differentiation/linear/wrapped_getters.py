"""The tangent of a wrapped property holds only while its getter gives the same value."""

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.aggregates import (
    RefElementAddrOp,
)
from sil_dialect.ops.calls import ApplyOp, CallInstruction, WitnessMethodOp
from sil_dialect.ops.control import CondBrOp
from sil_dialect.ops.literals import FunctionRefOp, GlobalAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from silad.passes.sil.differentiation.context.accessors import makes_number, only_moves, ops_run_by
from silad.passes.sil.differentiation.context.addresses import written_by
from silad.passes.sil.differentiation.context.library import is_of_library
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.expansion import expand
from silad.passes.sil.editing.builder import SILBuilder
from silad.passes.sil.editing.cloner import Cloner
from silad.passes.sil.editing.cursor import erase
from silad.passes.sil.editing.ownership_removal import remove_ownership

_UNSTEADY = ("random", "shuffle", "readLine")
"""How the names begin of the standard functions that read a hidden state."""
_PRINTING = ("print", "debugPrint", "dump")


def _standard_name(op: Operation) -> str:
    symbol = try_demangle(called_symbol(op) or "")
    return symbol.base_name if symbol and symbol.module == "Swift" else ""


def _prints(op: Operation) -> bool:
    symbol = try_demangle(called_symbol(op) or "")
    is_argument = symbol is not None and symbol.kind is SymbolKind.DEFAULT_ARGUMENT
    return _standard_name(op) in _PRINTING and not is_argument


def printing_step(state: TransformState, getter: FuncOp) -> Operation | None:
    return next(filter(_prints, ops_run_by(state, getter)), None)


def without_printing(state: TransformState, getter: FuncOp) -> FuncOp:
    """The getter, or a copy without its calls of `print`, for a derivative that runs it again."""
    if printing_step(state, getter) is None:
        return getter
    if known := state.thunks.get(key := (getter, "silent")):
        return known
    name, type = f"AD__{getter.sym_name.data}__silent", getter.function_type
    copy = state.create(name, type, "private", getter.ownership_flags, getter.location)
    state.thunks[key] = copy
    copy.region.add_block(Cloner(state.types, {}).blocks(getter.body))

    def leads_to_printing(call: Operation) -> bool:
        callee = state.functions.get(called_symbol(call) or "")
        return callee is not None and printing_step(state, callee) is not None

    expand(state, copy, leads_to_printing)
    for op in list(copy.body.walk()):
        if isinstance(op, ApplyOp) and _prints(op) and not written_by(op):
            op.result.replace_all_uses_with(SILBuilder(op, state.types).pack([]))
            erase(op)
    for op in list(copy.body.walk()):
        if isinstance(op, FunctionRefOp) and not op.result.uses:
            erase(op)
    remove_ownership(copy, state.types)
    return copy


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
