"""Deletes the functions and differentiability witnesses that nothing can reach."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp, PropertyOp
from sil_dialect.types.attributes import KeyPathPattern
from silad.passes.sil.editing.cursor import erase

_EXPORTED = frozenset({"public", "package", "public_non_abi", "package_non_abi", "non_abi"})
_KEPT_FLAGS = frozenset({"used", "dynamically_replacable", "dynamic_replacement_for"})


def _is_root(op: Operation) -> bool:
    """Tables, globals and declarations always stay."""
    if not isinstance(op, FuncOp | DifferentiabilityWitnessOp):
        return True
    kept = any(flag.split()[0] in _KEPT_FLAGS for flag in op.flags)
    return not op.is_declaration and (op.linkage.data in _EXPORTED or kept)


def _symbols_in(entity: Operation) -> Iterator[str]:
    if isinstance(entity, PropertyOp):
        yield from re.findall(r"@([\w$]+)", entity.text.data)
    for op in entity.body.walk() if isinstance(entity, FuncOp) else entity.walk():
        for value in op.properties.values():
            if isinstance(value, SymbolRefAttr):
                yield value.string_value()
            elif isinstance(value, KeyPathPattern):
                yield from (name for part in value.components for name in part.functions.values())


def _reachable(module: ModuleOp) -> set[Operation]:
    # A function keeps its witnesses, and so its derivatives: differentiation may yet ask for them.
    by_symbol: dict[str, list[Operation]] = defaultdict(list)
    for op in module.ops:
        if isinstance(op, FuncOp):
            by_symbol[op.sym_name.data].append(op)
        elif isinstance(op, DifferentiabilityWitnessOp):
            by_symbol[op.original.string_value()].append(op)
    found = [op for op in module.ops if _is_root(op)]
    for entity in found:
        for symbol in _symbols_in(entity):
            found += by_symbol.pop(symbol, ())
    return set(found)


@dataclass(frozen=True)
class DeadFunctionEliminationPass(ModulePass):
    """Takes the module for a whole one: only what is public is used from outside."""

    name = "sil-dead-function-elimination"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        reachable = _reachable(op)
        for entity in list(op.ops):
            if entity not in reachable:
                erase(entity)
