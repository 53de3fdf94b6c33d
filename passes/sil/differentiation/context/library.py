"""Which functions of a module are those of Swift's libraries."""

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.symbols import FuncOp

COALESCE = r"\$ss2qqoiyxxSgn?_xyKXKtK(?:Ri_z)?lF"
"""A pattern of the symbols of `??`."""

_LIBRARY = frozenset(
    {"Swift", "_Differentiation", "Glibc", "Darwin", "Foundation", "_StringProcessing", "__C"}
)
_MADE_FOR_CLIENT = (
    SymbolKind.CLOSURE,
    SymbolKind.IMPLICIT_CLOSURE,
    SymbolKind.PROTOCOL_WITNESS,
    SymbolKind.SPECIALIZATION,
)


def is_of_library(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    return symbol.module in _LIBRARY if symbol else function.function_type.representation == "c"


def is_copy_from_library(function: FuncOp) -> bool:
    """Whether swiftc has brought in the body of a function that the library declares."""
    if function.linkage.data not in ("public_external", "shared") or function.has_ownership:
        return False
    if function.is_declaration or "thunk" in function.flags:
        return False
    symbol = try_demangle(function.sym_name.data)
    return symbol is not None and symbol.module in _LIBRARY and symbol.kind not in _MADE_FOR_CLIENT
