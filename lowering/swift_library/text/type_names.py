"""The names of types, as a running Swift program spells them."""

from sil_dialect import types as sil
from sil_dialect.mangling.symbol import try_demangle
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.source.library import LIBRARY_MODULES


def _users_module(c: Context, name: str) -> str:
    """Only the symbols of a type's members say which module declares it."""
    symbols = [*filter(None, map(try_demangle, c.b.program.source.functions))]
    members = (symbol.context_module for symbol in symbols if symbol.context[:1] == (name,))
    if module := next(members, None):
        return module
    modules = (symbol.module for symbol in symbols)
    return next((name for name in modules if name and name not in LIBRARY_MODULES), "main")


def type_name(c: Context, type: Type, qualified: bool) -> str:
    """A qualified name has the module and the enclosing types."""
    swift = type.swift
    if type.is_tuple:
        labels = (f"{field.name}: " if field.name else "" for field in type.fields)
        parts = (type_name(c, field.type, qualified) for field in type.fields)
        return f"({', '.join(label + part for label, part in zip(labels, parts))})"
    if isinstance(swift, sil.ExistentialType):
        return " & ".join(type_name(c, member, qualified) for member in type.arguments) or "Any"
    if not isinstance(swift, sil.NominalType):
        raise Unsupported(f"printing the name of '{type}' is not supported")
    arguments = ", ".join(type_name(c, c.types.of(x), qualified) for x in swift.arguments)
    name = swift.source_path.rpartition(".")[2] + (f"<{arguments}>" if arguments else "")
    if not qualified:
        return name
    if swift.parent:
        return f"{type_name(c, c.types.of(swift.parent), True)}.{name}"
    return f"{_users_module(c, swift.identifier) if type.is_own else 'Swift'}.{name}"
