"""The functions of Swift's library that are linear, and the types whose zero is like any value."""

from sil_dialect.mangling.symbol import Symbol, try_demangle
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import NominalType, SwiftType, TupleType
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import is_standard_type

FACTORS = {"*": {0, 1}, "*=": {0, 1}, "/": {0}, "/=": {0}}
"""The operands in which a product is linear while the other is constant."""
SIZES = frozenset({"Array.count.getter", "Collection.isEmpty.getter"})

_REALS = frozenset({"Double", "Float", "Float16", "Float80"})
_SUMS = frozenset({"+", "-", "+=", "-=", "negate", "sum"})
_CONVERSIONS = frozenset({"Double.init(_:)", "Float.init(_:)"})
_PACKING = frozenset(
    {
        "Array.DifferentiableView.base.getter",
        "Array.DifferentiableView.init(_:)",
        "Array.append(_:)",
        "Array.init()",
        "Array.init(repeating:count:)",
        "Array.subscript(_:).getter",
        "Array.subscript(_:).setter",
        "swap(_:_:)",
    }
)


def library_symbol(call: CallInstruction) -> Symbol | None:
    symbol = try_demangle(called_symbol(call) or "")
    return symbol if symbol and symbol.module in ("Swift", "_Differentiation") else None


def _is_real(type: SwiftType) -> bool:
    return isinstance(type, NominalType) and type.path in _REALS


def takes_terms(call: CallInstruction, symbol: Symbol) -> bool:
    """Whether the callee is linear in all its real numbers together."""
    if symbol.name in _CONVERSIONS:
        return _is_real(call.callee_type.parameters[0].type)
    if symbol.name.startswith("SIMD") and symbol.labels == ("repeating",):
        return True
    return symbol.base_name in _SUMS or symbol.name in _PACKING


def has_one_shape(types: TypeContext, type: SwiftType) -> bool:
    """Whether values differ only in real numbers that have tangents: in no size, case or flag."""
    if isinstance(type, TupleType):
        return all(has_one_shape(types, element) for element in type.elements)
    if not isinstance(type, NominalType):
        return False
    if is_standard_type(type):
        return _is_real(type) or types.conforms(type, "SIMD")
    if types.kind(type) != "struct" or not types.has_layout(type):
        return False
    fields = types.fields(type)
    return all(not field.no_derivative and has_one_shape(types, field.type) for field in fields)
