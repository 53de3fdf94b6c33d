"""Where swiftc cannot read SIL as it prints it, or needs more than our types keep."""

import re
from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from sil_dialect.declarations.entity import Entity
from sil_dialect.declarations.ops import FieldDeclOp, OtherDeclOp, TypeDeclOp
from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.symbols import GlobalOp
from sil_dialect.types import (
    MetatypeType,
)
from sil_dialect.types.cursor import spell_name
from sil_dialect.types.functions import FunctionType

_ACCESS = frozenset({"open", "public", "package", "internal", "fileprivate", "private"})
_RESERVED = frozenset(
    "as associatedtype break case catch class continue default defer deinit do else enum extension "
    "fallthrough false fileprivate for func guard if import in init inout internal is let nil "
    "operator precedencegroup private protocol public repeat rethrows return self static struct "
    "subscript super switch throw throws true try typealias var where while Any Self".split()
)
_ACCESSORS = re.compile(r"\{ ([^{}]+) \}$")
_ATTRIBUTE = r"@\w+(?:\((?:[^()]|\([^()]*\))*\))? "
_ACCESSOR = re.compile(
    rf"((?:{_ATTRIBUTE}|(?:non)?mutating |__consuming )*)(\w+)((?: async| throws(?:\(.*?\))?)*)"
)
_WRAPPER_AS_DEFAULT = re.compile(r" = [A-Z][\w.]*\((?:[^()\"]|\"[^\"]*\"|\([^()]*\))*\)(?=[,)])")
_LITERAL_DECLARATION = re.compile(r"^(init\((?:array|dictionary)Literal[^:]*: )\[(.*)\](?=\))")
_LITERAL_REQUIREMENT = re.compile(
    r"(#ExpressibleBy(?:Array|Dictionary)Literal\.init!allocator ?:[^$@]*? -> \()Array<(.*?)>"
)
_PLAIN_ACCESSOR = {
    **dict.fromkeys(("_read", "read", "unsafeAddress"), "get"),
    **dict.fromkeys(("_modify", "modify", "unsafeMutableAddress", "willSet", "didSet"), "set"),
}


def declared_name(name: str) -> str:
    """That of a case or a property, which may be a keyword."""
    return f"`{name}`" if name in _RESERVED else spell_name(name)


def with_plain_accessors(declaration: str) -> str:
    """swiftc reads only `get` and `set` without a body."""
    if not (listed := _ACCESSORS.search(declaration)):
        return declaration
    accessors: dict[str, str] = {}
    for found in _ACCESSOR.finditer(listed[1]):
        modifier, name, effects = found[1], found[2], found[3]
        plain = _PLAIN_ACCESSOR.get(name, name)
        if plain == name or plain not in accessors:
            accessors[plain] = modifier + plain + effects
    return f"{declaration[: listed.start()]}{{ {' '.join(accessors.values())} }}"


def without_default_arguments(declaration: str) -> str:
    """
    SIL has them as functions. That of a wrapped property in a memberwise initializer is printed as
    the wrapper, which is not of the parameter's type.
    """
    if not declaration.startswith("init("):
        return declaration
    return _WRAPPER_AS_DEFAULT.sub("", declaration)


def with_variadic_literal(text: str) -> str:
    """
    In a declaration and in our types, a variadic parameter is an array. That of a literal's
    initializer would then not match the library's requirement.
    """
    return _LITERAL_REQUIREMENT.sub(r"\1\2...", _LITERAL_DECLARATION.sub(r"\1\2...", text))


def flags_without_storage(op: OtherDeclOp) -> tuple[str, ...]:
    """
    The storage of a lazy, wrapped or static property is declared on its own. swiftc would declare
    it again, or in an enum refuse it.
    """
    if op.kind.data not in ("var", "let") or op.parent is None:
        return op.flags
    left_out = ["lazy$"]
    owner = op.parent_op()
    if isinstance(owner, TypeDeclOp) and owner.kind.data in ("enum", "extension"):
        left_out.append("@_has(?:Storage|InitialValue)$")
    variables = (other for other in op.parent.ops if isinstance(other, FieldDeclOp | OtherDeclOp))
    if any(other.identifier.data == f"_{op.identifier.data}" for other in variables):
        left_out += ["@[A-Z]", "@_projectedValue"]
    return tuple(flag for flag in op.flags if not re.match("|".join(left_out), flag))


def flags_with_access(op: TypeDeclOp | FieldDeclOp) -> tuple[str, ...]:
    """swiftc prints no access level in a synthesized `TangentVector`, which would hide it."""
    tangent = op if isinstance(op, TypeDeclOp) else op.parent_op()
    if not isinstance(tangent, TypeDeclOp) or tangent.identifier.data != "TangentVector":
        return op.flags
    owner = tangent.parent_op()
    if not isinstance(owner, TypeDeclOp) or _ACCESS.intersection(tangent.flags):
        return op.flags
    model: Entity | None = owner
    if isinstance(op, FieldDeclOp):
        properties = (m for m in owner.members.ops if isinstance(m, FieldDeclOp | OtherDeclOp))
        model = next((m for m in properties if m.identifier == op.identifier), None)
    is_public = all(entity and {"public", "open"} & {*entity.flags} for entity in (owner, model))
    return (*op.flags, "public") if is_public else op.flags


def unreadable_variables(module: ModuleOp) -> Iterator[Operation]:
    """swiftc refuses a global whose declaration has another type, as when that is not lowered."""
    symbols = (
        try_demangle(op.sym_name.data)
        for op in module.ops
        if isinstance(op, GlobalOp)
        and any(isinstance(part, FunctionType | MetatypeType) for part in op.type.walk())
    )
    names = {symbol.base_name for symbol in symbols if symbol}
    for op in module.ops:
        if isinstance(op, OtherDeclOp) and op.kind.data in ("var", "let"):
            if op.identifier.data in names:
                yield op


def missing_alias(module: ModuleOp, text: str) -> str:
    """We spell `Builtin.AnyObject` by its alias in the library, which a file need not import."""
    declared = {op.identifier.data for op in module.ops if isinstance(op, OtherDeclOp | TypeDeclOp)}
    lacks_alias = "Builtin" in declared and declared.isdisjoint(("Swift", "AnyObject"))
    if lacks_alias and "AnyObject" in text:
        return "\ntypealias AnyObject = Builtin.AnyObject\n"
    return ""
