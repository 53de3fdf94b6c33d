"""
Mends the ill-typed thunk that swiftc puts around the registered pullback of a mutating method.

It rotates the gradients as if that of `self` were among them: see `sil_dialect.self_order`. The
thunk has the type of what it wraps, so all that it should do is to call that.
"""

from xdsl.ir import Block

from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.lifetimes import ArgumentOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.self_order import PULLBACK_THUNK
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.context import TypeContext


def is_ill_typed_thunk(function: FuncOp) -> bool:
    """Gradients of several types cannot have the same types after a rotation as before."""
    if not function.sym_name.data.endswith(PULLBACK_THUNK):
        return False
    own = function.function_type
    pullback = own.parameters[-1].type if own.parameters else None
    return (
        "reabstraction_thunk" in function.flags
        and isinstance(pullback, FunctionType)
        and (pullback.parameters, pullback.results) == (own.parameters[:-1], own.results)
        and len({result.type for result in own.results}) > 1
    )


def forward_to_pullback(entry: Block, types: TypeContext) -> None:
    """Leaves a body that is not of swiftc's making to the verifier."""
    end, *others = reversed(entry.ops)
    if not isinstance(end, ReturnOp) or not entry.args:
        return
    *arguments, pullback = entry.args
    if not isinstance(pullback.type, FunctionType):
        return
    for op in (end, *others):
        if not isinstance(op, ArgumentOp):
            entry.erase_op(op)
    call = ApplyOp(pullback, arguments, types=types, location=end.location)
    entry.add_ops((call, ReturnOp(call.result, location=end.location)))
