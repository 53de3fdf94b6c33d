"""Checks that the symbols in instructions are declared, with the types that those state."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from ad_dialect.functions import DifferentiabilityWitnessFunctionOp
from sil_dialect.ops import literals, symbols
from sil_dialect.types import NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import SHADOWING


def check_references(module: ModuleOp) -> None:
    """No op verifies this, since a module that is being transformed may lack declarations."""
    types = TypeContext.of(module)
    functions = symbols.functions_of(module)
    variables = {op.sym_name.data: op for op in module.ops if isinstance(op, symbols.GlobalOp)}
    for op in module.walk():
        for kind, symbol, stated in _references(op):
            name = symbol.root_reference.data
            if (found := (functions if kind == "function" else variables).get(name)) is None:
                raise compile_error(op, f"there is no {kind} @{name}")
            type = found.function_type if isinstance(found, symbols.FuncOp) else found.type
            if stated and not types.agree(stated, type) and not _has_namesakes(stated, type):
                message = f"@{name} has type ${type.spelling}, not ${stated.spelling}"
                raise compile_error(op, message, [(found, "it is declared here")])


def _has_namesakes(*types: SwiftType) -> bool:
    """Which of them a name means is worked out for each function alone, and may be unclear."""
    nominals = (part for type in types for part in type.walk() if isinstance(part, NominalType))
    return any(n.path != n.source_path or n.path.startswith(f"{SHADOWING}.") for n in nominals)


def _references(op: Operation) -> Iterator[tuple[str, SymbolRefAttr, SwiftType | None]]:
    match op:
        case literals.FunctionReference():
            yield "function", op.callee, type_of(op.result)
        case literals.GlobalAddrOp():
            yield "global", op.symbol, type_of(op.result).object_type
        case literals.AllocGlobalOp() | literals.GlobalValueOp():
            yield "global", op.symbol, None
        case DifferentiabilityWitnessFunctionOp():
            yield "function", op.original, None
        case _:
            pass
