"""What the symbol of a function that is called directly says of it."""

from xdsl.ir import Block, Operation

from sil_dialect.mangling.symbol import Symbol, try_demangle
from sil_dialect.ownership.storage import called_symbol


def demangled_callee(op: Operation | Block) -> Symbol | None:
    return try_demangle(called_symbol(op) or "")


def standard_callee(op: Operation | Block) -> Symbol | None:
    """None unless the callee is of the module `Swift`."""
    symbol = demangled_callee(op)
    return symbol if symbol and symbol.module == "Swift" else None


def standard_callee_name(op: Operation | Block) -> str:
    """Its base name, or "" if it is not of the module `Swift`."""
    symbol = standard_callee(op)
    return symbol.base_name if symbol else ""
