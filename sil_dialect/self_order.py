"""
The thunks by which swiftc moves `self` in the linear map of a registered derivative: Swift puts its
tangent first, and SIL last.
"""

from xdsl.ir import Operation

from sil_dialect.ops.calls import PartialApplyOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol

_DIFFERENTIAL_THUNK, PULLBACK_THUNK = "TJOd", "TJOp"


def _thunk(op: Operation) -> str:
    return (called_symbol(op) or "") if isinstance(op, PartialApplyOp) else ""


def moves_self(op: Operation) -> bool:
    """Whether `op` wraps a linear map in such a thunk."""
    return _thunk(op).endswith((_DIFFERENTIAL_THUNK, PULLBACK_THUNK))


def misplaces_gradients(op: Operation) -> bool:
    """
    The pullback of a mutating method does not return the tangent of `self`, so there is nothing to
    move. swiftc's thunk rotates the other gradients all the same (swiftlang/swift issue 58070).
    """
    function = op.parent_op()
    if not _thunk(op).endswith(PULLBACK_THUNK) or not isinstance(function, FuncOp):
        return False
    return function.function_type.parameters[-1].is_inout
