"""What each core op becomes in the `llvm` dialect: a file per dialect."""

from importlib import import_module


def register_rules() -> None:
    for name in ("ad", "arith", "atomics", "cf", "func", "math", "memref", "rt", "scf", "vector"):
        import_module(f"{__name__}.{name}")
