"""
Accessors of wrapped properties. The `TangentVector` has the property's tangent and knows nothing of
its wrapper, so they are differentiated by what they mean, not by their bodies.
"""

from passes.early.effects import root_of, written_by
from passes.early.session import Session
from sil_dialect.mangling.symbol import Kind, Symbol, try_demangle
from sil_dialect.ops.instruction import type_of
from sil_dialect.ops.symbols import FuncOp


def _observer_changes_self(session: Session, setter: FuncOp) -> bool:
    """Then the setter means more than to replace the property."""
    observers = (session.functions.get(setter.sym_name.data[:-1] + letter) for letter in "wW")
    return any(
        root_of(address) is observer.body.blocks[0].args[-1]
        and session.effects.carries(type_of(address))
        for observer in filter(None, observers)
        for op in observer.body.walk()
        for address in written_by(op)
    )


def wrapped_accessor(session: Session, function: FuncOp) -> Symbol | None:
    symbol = try_demangle(function.sym_name.data)
    if symbol is None or symbol.kind not in (Kind.GETTER, Kind.SETTER, Kind.MODIFY):
        return None
    if symbol.kind is Kind.SETTER and _observer_changes_self(session, function):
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
