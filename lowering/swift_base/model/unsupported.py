"""How lowering refuses what it does not model."""

from xdsl.ir import Attribute, Operation

from ad_dialect.diagnostics import compile_error

REFUSED = "silad.refused: "
"""The `@_semantics` of a function whose body could not be translated: this, then the reason."""


class Unsupported(Exception):
    """Something that is not modelled. The instruction being lowered becomes a trap."""

    def at(self, where: Operation | Attribute) -> Exception:
        return compile_error(where, str(self))


class Invalid(Unsupported):
    """An error even where no run may reach it."""
