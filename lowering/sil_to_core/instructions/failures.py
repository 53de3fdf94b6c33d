"""The messages of the library's checks, where those have been inlined in the program's code."""

from sil_dialect.canonical.contents import MISSING_JVP
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ownership.storage import called_symbol
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, handler_of
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.swift_base.source.library_failures import literal_text, message_position
from silad.lowering.swift_library.language.failures import trap_with_text


@lowers_in_library(ApplyOp)
def apply(frame: Frame, op: ApplyOp) -> Meaning | None:
    """A `StaticString` does not keep its text, so that is read from the instructions."""
    if called_symbol(op) == MISSING_JVP:
        return frame.b.trap("Fatal error: swiftc has made no JVP of this function")
    if (position := message_position(op)) is None:
        return handler_of(op)(frame, op)
    has_prefix = position > 0
    heading = (literal_text(op.arguments[0]) if has_prefix else None) or "Fatal error"
    message = frame.value(op.arguments[position])
    if message.type.name == "String":
        return trap_with_text(frame.b, heading, message)
    text = literal_text(op.arguments[position])
    return frame.b.trap(f"{heading}: {text}" if text else heading)
