"""
Accessors of wrapped properties. The `TangentVector` has the property's tangent and knows nothing of
its wrapper, so they are differentiated by what they mean, not by their bodies.
"""

from passes.early.session import Session
from sil_dialect.mangling.symbol import Kind, Symbol, try_demangle
from sil_dialect.ops.symbols import FuncOp


def wrapped_accessor(session: Session, function: FuncOp) -> Symbol | None:
    symbol = try_demangle(function.sym_name.data)
    if symbol is None or symbol.kind not in (Kind.GETTER, Kind.SETTER, Kind.MODIFY):
        return None
    types, type = session.types, session.types.body_type(function.function_type)
    owner = type.parameters[-1].type if type.parameters else None
    if owner is None or types.kind(owner) != "struct" or not types.has_layout(owner):
        return None
    tangent = types.tangent_type(owner, function.function_type.signature)
    if tangent is None or types.kind(tangent) != "struct" or not types.has_layout(tangent):
        return None
    is_wrapped = any(field.name == f"_{symbol.base_name}" for field in types.fields(owner))
    has_tangent = any(field.name == symbol.base_name for field in types.fields(tangent))
    return symbol if is_wrapped and has_tangent else None
