"""The exceptions that users see. Importing them loads no xDSL."""


class SiladError(Exception):
    """The base of every error that silad raises on purpose."""


class CompileError(SiladError):
    """The input is malformed, past a limit, or uses something that silad does not model."""


class NotDifferentiableError(CompileError):
    """A derivative was asked for that silad cannot give."""


class TrapError(SiladError, RuntimeError):
    """Compiled code trapped: an index out of range, an overflow, a failed precondition."""
