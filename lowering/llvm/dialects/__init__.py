"""What each core op becomes in the `llvm` dialect: a file per family of ops."""

from importlib import import_module
from pkgutil import iter_modules


def register_rules(*, vectors: bool = True) -> None:
    """Imports each file of this folder, whose `@lowers` functions then enter the table."""
    for module in iter_modules(__path__):
        if vectors or module.name != "vector":
            import_module(f"{__name__}.{module.name}")
