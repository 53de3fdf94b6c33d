"""
Definite initialization. Raw SIL does not say whether a store is the first to a variable, nor how
much of a variable there is to destroy. This pass works both out for each tuple element and stored
property, keeps a flag at run time where the answer depends on the path, and refuses a read of what
may be uninitialized.
"""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import check_each, compile_error
from sil_dialect.ops.casts import UpcastOp
from sil_dialect.ops.lifetimes import DestroyValueOp, EndBorrowOp
from sil_dialect.ops.literals import ValueMetatypeOp
from sil_dialect.ops.memory import (
    AssignOp,
    LoadBorrowOp,
    LoadOp,
    MarkFunctionEscapeOp,
    MarkUninitializedOp,
)
from sil_dialect.ops.symbols import FuncOp, functions_of
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor, erase
from silad.passes.sil.initialization.accesses import (
    WRAPPED_ASSIGNMENTS,
    AccessKind,
    VariableAccess,
    accesses_of,
)
from silad.passes.sil.initialization.rewriting import AccessLowering, lower_assign
from silad.passes.sil.initialization.states import State, states_before
from silad.passes.sil.initialization.variables import SUPERCLASS, MarkedVariable
from silad.passes.sil.initialization.wrappers import call_setter

_RAW = (MarkUninitializedOp, MarkFunctionEscapeOp, AssignOp, *WRAPPED_ASSIGNMENTS)


def _check_initialized(access: VariableAccess, state: State) -> None:
    if access.effect in (AccessKind.READ, AccessKind.TAKE) and access.mask & state.empty:
        element = access.variable.select(access.mask & state.empty)[0]
        if element.path == SUPERCLASS:
            raise compile_error(access.op, "'self' is used before 'super.init' is called")
        name = access.variable.name(element)
        raise compile_error(access.op, f"'{name}' is used before being initialized")


def _only_asks_for_type(op: Operation) -> bool:
    """Whether it is the load in `type(of: self)`, which an initializer may say at any time."""
    if not isinstance(op, LoadBorrowOp | LoadOp):
        return False
    users = {type(use.operation) for use in op.result.uses}
    return users - {EndBorrowOp, DestroyValueOp} == {ValueMetatypeOp}


def _use_metatype_argument(function: FuncOp, variable: MarkedVariable) -> None:
    """Before it delegates, an initializer has no `self` to ask for its type, but is passed that."""
    for load in [op for op in function.body.walk() if _only_asks_for_type(op)]:
        origin = load
        while origin is not variable.mark and origin.operands:
            if not isinstance(owner := origin.operands[0].owner, Operation):
                break
            origin = owner
        if origin is not variable.mark:
            continue
        for user in [use.operation for use in load.results[0].uses]:
            if isinstance(user, ValueMetatypeOp):
                metatype = function.body.blocks[0].args[-1]
                if metatype.type != user.result.type:
                    metatype = InsertionCursor(user).value(
                        UpcastOp(metatype, type=type_of(user.result))
                    )
                user.result.replace_all_uses_with(metatype)
            erase(user)
        erase(load)


def resolve_initialization(function: FuncOp) -> None:
    """Runs on one function, in place. A second run changes nothing."""
    raw = [op for block in function.body.blocks for op in block.ops if isinstance(op, _RAW)]
    if not raw:
        return
    types = TypeContext.of(function)
    accesses: dict[Operation, list[VariableAccess]] = defaultdict(list)
    bits = 0
    for mark in raw:
        if isinstance(mark, MarkUninitializedOp):
            variable = MarkedVariable(mark, types, bits)
            bits += len(variable.elements)
            if "delegatingself" in mark.flags and types.is_reference(variable.type):
                _use_metatype_argument(function, variable)
            for access in accesses_of(variable):
                accesses[access.op].append(access)
    if accesses:
        states = list(states_before(function.body, accesses))
        for access, state in states:
            _check_initialized(access, state)
        AccessLowering(function, states).run()

    # What is left writes to memory that is initialized already.
    for op in raw:
        if op.parent is None:
            continue
        if isinstance(op, AssignOp):
            lower_assign(op, types, "init" if "init" in op.flags else "assign")
        elif isinstance(op, WRAPPED_ASSIGNMENTS):
            call_setter(op, types)
        else:
            if isinstance(op, MarkUninitializedOp):
                op.result.replace_all_uses_with(op.operand)
            erase(op)


@dataclass(frozen=True)
class DefiniteInitPass(ModulePass):
    """Replaces `mark_uninitialized` and `assign` by stores and destroys that say what they do."""

    name = "sil-definite-init"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check_each(functions_of(op).values(), resolve_initialization)
