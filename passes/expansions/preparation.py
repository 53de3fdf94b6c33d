"""What any module goes through before the other passes see it."""

from xdsl.dialects.builtin import ModuleOp

from silad.passes.expansions.decompose import decompose
from silad.passes.expansions.halos import fold_halos


def prepare(module: ModuleOp) -> bool:
    """Gives whether it had a composite op, whose expansion is only as valid as the op was."""
    had_composites = decompose(module)
    fold_halos(module)
    return had_composites
