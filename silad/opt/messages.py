"""An exception in `xdsl-opt` as a diagnostic, without xDSL's dump of the module."""

from traceback import walk_tb

from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ad_dialect.diagnostics import describe, positions
from ad_dialect.errors import SiladError
from silad.driver.reporting import explain_error


def _blamed_op(error: Exception) -> Operation | None:
    """`emit_error` keeps its op only as text, in a copy of the module."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    for frame in reversed(frames):
        if frame.f_code is Operation.emit_error.__code__:
            return frame.f_locals["self"]
    return None


def message_of(error: Exception, input_name: str, running: ModulePass | None) -> str:
    if isinstance(error, ParseError):
        return f"{error.span.get_location()}: error: {error.msg}"
    if isinstance(error, SiladError | OSError):
        return explain_error(error)
    reason = str(error) if isinstance(error, DiagnosticException) else explain_error(error)
    reason = " ".join(reason.split())
    op = _blamed_op(error)
    message = describe(op, "error", reason) if positions(op) else f"{input_name}: error: {reason}"
    return f"{message}\nnote: in the pass '{running.name}'" if running else message
