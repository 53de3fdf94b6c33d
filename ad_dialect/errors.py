"""
The exceptions that users see. Importing them loads no xDSL.

Each says that its module is `silad`, which is where tracebacks and pickles then point.
"""


class SiladError(Exception):
    """The base of every error that silad raises on purpose."""

    __module__ = "silad"


class CompileError(SiladError):
    """The input is malformed, past a limit, or uses something that silad does not model."""

    __module__ = "silad"


class NotDifferentiableError(CompileError):
    """A derivative was asked for that silad cannot give."""

    __module__ = "silad"


class TrapError(SiladError, RuntimeError):
    """Compiled code trapped: an index out of range, an overflow, a failed precondition."""

    __module__ = "silad"


class ExitError(TrapError):
    """Compiled code called `exit`, which ends the call but not Python."""

    __module__ = "silad"

    def __init__(self, message: str, status: int):
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


class FunctionNameError(SiladError, KeyError):
    """No function has that name, or several do."""

    __module__ = "silad"

    def __str__(self) -> str:
        # A `KeyError` would put its message in quotes.
        return str(self.args[0])


class ArgnumsError(SiladError, ValueError):
    """`argnums` does not fit the function."""

    __module__ = "silad"
