"""What each core op becomes in the `llvm` dialect: a file per dialect."""

from importlib import import_module


def register_rules() -> None:
    for dialect in ("ad", "arith", "cf", "func", "math", "memref", "rt", "scf", "vector"):
        import_module(f"{__name__}.{dialect}")
