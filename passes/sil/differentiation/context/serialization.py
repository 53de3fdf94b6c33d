"""Lets inlinable code refer to the helpers that the transform has made for it."""

from xdsl.dialects.builtin import StringAttr

from sil_dialect.ops.literals import FunctionRefOp
from silad.passes.sil.differentiation.context.state import TransformState


def expose_helpers(state: TransformState) -> None:
    """A thunk is serialized in turn. Any other may use private code, so it becomes public."""
    inlinable = [
        function for function in state.functions.values() if "serialized" in function.flags
    ]
    for function in inlinable:
        for op in function.body.walk():
            if not isinstance(op, FunctionRefOp):
                continue
            helper = state.functions.get(op.callee.string_value())
            if helper is None or helper not in state.made or "serialized" in helper.flags:
                continue
            if helper.linkage.data == "shared":
                helper.flags = ("serialized", *helper.flags)
                inlinable.append(helper)
            elif helper.linkage.data == "private":
                helper.linkage = StringAttr("public")
