"""The probes, in a file for each group of dialects."""

from importlib import import_module

_GROUPS = (
    *("arith", "math", "complex", "vector", "memref", "tensor", "linalg", "control"),
    *("composite", "composite_vector", "index"),
)
PROBES = [probe for name in _GROUPS for probe in import_module(f"{__name__}.{name}").probes()]
