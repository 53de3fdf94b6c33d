"""Brings up to date printed IR of version 1, whose reader ignored unknown attributes."""

import re

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from silad.mlir_dialects.facts.understood import IGNORED, UPSTREAM, unknown_attributes

_PRINTED_BY_XDSL = (
    re.compile(r"builtin\.module\b(?<![^\n]builtin\.module)"),
    re.compile(r'\{sym_name = "[^"]*", function_type'),
)
"""MLIR prints `module`, and sorts properties. A pattern that starts with a literal is fast."""

_HEEDED_BY_LOWERINGS = UPSTREAM | {"dlti", "gpu", "llvm", "sparse_tensor"}


def may_be_version_1(text: str) -> bool:
    return any(pattern.search(text) for pattern in _PRINTED_BY_XDSL)


def _is_foreign(name: str) -> bool:
    """MLIR may discard an attribute that is prefixed with another dialect's name."""
    dialect, dot, _ = name.partition(".")
    return bool(dot) and dialect not in _HEEDED_BY_LOWERINGS


def declare_foreign_attributes(module: ModuleOp) -> None:
    if IGNORED in module.attributes:
        return
    names = {name for op in module.walk() for name in unknown_attributes(op) if _is_foreign(name)}
    if names:
        module.attributes[IGNORED] = ArrayAttr(map(StringAttr, sorted(names)))
