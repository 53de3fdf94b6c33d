"""A function as its source declares it, from its mangled name and the head of its SIL file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sil_dialect.declarations.ops import OtherDeclOp
from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.spelling import parameters_of
from sil_dialect.mangling.symbol import Symbol, SymbolKind, try_demangle
from sil_dialect.mangling.tree import Node, Tag
from sil_dialect.ops.symbols import FuncOp, VTableOp
from sil_dialect.types import GenericParameter
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import Declaration
from silad.lowering.native.shim.spelling import (
    GenericNames,
    Speller,
    Unspeakable,
    label,
    listed,
    quoted,
    without_specifier,
)

_KINDS = (SymbolKind.FUNCTION, SymbolKind.INIT, SymbolKind.GETTER)
_ACCESS = ("public", "open", "package")
_INHERITED = re.compile(r"@MainActor|@available\(.*|nonisolated")
"""What a derivative must repeat of its function's attributes."""


@dataclass(frozen=True)
class Parameter:
    label: str
    type: str

    slots: range
    """Its positions among the parameters of the SIL function, which spreads a tuple."""

    specifier: str = ""
    is_variadic: bool = False

    @property
    def is_inout(self) -> bool:
        return self.specifier == "inout "


def _spread(type: Node) -> list[Node]:
    if type.tag is Tag.ELEMENT:
        return _spread(type.children[0])
    if type.tag is not Tag.TUPLE:
        return [type]
    return [part for element in type.children for part in _spread(element)]


def _where(requirements: Sequence[str]) -> str:
    return f" where {listed(requirements)}" if requirements else ""


class SwiftFunction:
    """Every type, name and attribute is Swift source."""

    def __init__(self, function: FuncOp) -> None:
        symbol = try_demangle(function.sym_name.data)
        if symbol is None:
            raise Unspeakable("its symbol does not say how it is declared")
        is_local = symbol.parent is not None and symbol.kind is not SymbolKind.GETTER
        if symbol.kind not in _KINDS or is_local:
            raise Unspeakable("only a function, a method, an initializer or a getter can have one")
        if function.linkage.data == "private":
            raise Unspeakable("it is private")
        if function.function_type.is_async:
            raise Unspeakable("it is async")
        self.symbol = symbol
        node = parse(function.sym_name.data)
        while node.tag in (Tag.ATTACHED, Tag.STATIC):
            node = node.children[0]
        context, _, _, type = node.children
        owner = TypeContext.of(function).index.find(".".join(symbol.context))
        owner = owner if symbol.context else None
        outer_names = _generic_names(owner)
        own_names = _own_generic_names(function, outer_names)
        self.generic_names: GenericNames = {**outer_names, **own_names}
        self.own_generics = list(own_names.values())
        self._spell = Speller(self.generic_names)
        self.extension = self._extension(context)
        self.requirements: list[str] = []
        if type.tag is Tag.GENERIC_TYPE:
            type, signature = type.children
            self.requirements = self._spell.requirements(signature)
        is_variable = node.tag is Tag.VARIABLE
        result = type if is_variable else type.children[0]
        self.parameters = [] if is_variable else list(self._parameters(type))
        self.result = self._spell(result)
        self.has_result = result != Node(Tag.TUPLE)
        if self.has_result and result.tag is Tag.TUPLE:
            raise Unspeakable(
                "swiftc gives a registered pullback wrong seeds if a caller uses only part of a "
                "tuple result; return a Differentiable struct"
            )
        self.effects = "" if is_variable else self._effects(type)
        self.is_static = symbol.is_static or symbol.kind is SymbolKind.INIT
        self.receiver = self._receiver(function, context, owner)
        self.can_be_overridden = _is_in_open_table(function, owner)
        self.attributes = _attributes(function, symbol, owner)

    @property
    def modules(self) -> set[str]:
        """Those that its declaration needs."""
        return self._spell.modules - {self.symbol.module, "Swift", "__C"}

    @property
    def name(self) -> str:
        """As `@derivative(of:)` takes it."""
        symbol = self.symbol
        if symbol.fixity:
            return symbol.base_name
        is_special = symbol.kind is SymbolKind.INIT or self.is_subscript
        base = symbol.base_name if is_special else quoted(symbol.base_name)
        labels = "".join(f"{parameter.label}:" for parameter in self.parameters)
        return f"{base}({labels})" if labels else base

    @property
    def is_subscript(self) -> bool:
        return self.symbol.kind is SymbolKind.GETTER and self.symbol.labels is not None

    def call(self, arguments: Sequence[str], receiver: str) -> str:
        """An expression that calls the function itself."""
        symbol = self.symbol
        given = [
            ("" if each.label == "_" else f"{each.label}: ") + ("&" if each.is_inout else "") + name
            for each, name in zip(self.parameters, arguments)
        ]
        if any(parameter.is_variadic for parameter in self.parameters):
            raise Unspeakable("it is variadic, and it throws or changes a global")
        if symbol.fixity:
            first, *second = arguments
            forms = {"prefix": "{0}{1}", "postfix": "{1}{0}", "infix": "{1} {0} {2}"}
            return forms[symbol.fixity].format(symbol.base_name, first, *second)
        if self.is_subscript:
            return f"{receiver}[{listed(given)}]"
        base = "init" if symbol.kind is SymbolKind.INIT else quoted(symbol.base_name)
        member = f"{receiver}.{base}" if self.receiver else base
        return member if symbol.labels is None else f"{member}({listed(given)})"

    def _extension(self, context: Node) -> str | None:
        if context.tag is Tag.MODULE:
            return None
        if context.tag is not Tag.EXTENSION:
            return self._spell(context)
        extended, _, *signature = context.children
        requirements = [each for part in signature for each in self._spell.requirements(part)]
        return self._spell(extended) + _where(requirements)

    def _parameters(self, type: Node) -> Iterator[Parameter]:
        start = 0
        for name, declared in zip(self.symbol.labels or (), parameters_of(type), strict=True):
            is_element = declared.tag is Tag.ELEMENT
            is_variadic = is_element and bool(declared.text)
            specifier, plain = without_specifier(declared.children[0] if is_element else declared)
            count = 1 if is_variadic or specifier == "inout " else len(_spread(plain))
            slots = range(start, start + count)
            yield Parameter(label(name), self._spell(plain), slots, specifier, is_variadic)
            start += count

    def _effects(self, type: Node) -> str:
        for effect in type.children[2:]:
            if effect.text == "K":
                return " throws"
            if effect.text == "YK":
                return f" throws({self._spell(effect.children[0])})"
        return ""

    def _receiver(
        self, function: FuncOp, context: Node, owner: Declaration | None
    ) -> Parameter | None:
        """`self`, which for a static member is a type."""
        if context.tag is Tag.MODULE:
            return None
        slots = function.function_type.parameters
        type = "Self"
        if owner and owner.kind == "class":
            # In a class, `Self` may be a subclass.
            scopes = [scope for scope in owner.scopes() if scope.identifier]
            type = ".".join(map(_with_parameters, reversed(scopes)))
        specifier = "inout " if slots[-1].is_inout else ""
        return Parameter("self", type, range(len(slots) - 1, len(slots)), specifier)


def _is_in_open_table(function: FuncOp, owner: Declaration | None) -> bool:
    if not (owner and owner.op and owner.kind == "class") or "final" in owner.op.flags:
        return False
    module = function.parent_op()
    assert module is not None
    tables = (op for op in module.regions[0].block.ops if isinstance(op, VTableOp))
    entries = (entry.function for table in tables for entry in table.methods)
    return any(entry and entry.string_value() == function.sym_name.data for entry in entries)


def _with_parameters(scope: Declaration) -> str:
    names = listed(map(quoted, scope.parameters))
    return quoted(scope.identifier) + (f"<{names}>" if names else "")


def _generic_names(owner: Declaration | None) -> GenericNames:
    return {
        (parameter.depth, parameter.index): name if name == "Self" else quoted(name)
        for scope in (owner.scopes() if owner else ())
        for name, parameter in scope.parameters.items()
    }


def _own_generic_names(function: FuncOp, outer: GenericNames) -> GenericNames:
    """Their names in the source may be missing, as for `some P`."""
    signature = function.function_type.signature
    parameters: Sequence[GenericParameter] = signature.parameters if signature else ()
    positions = [(parameter.depth, parameter.index) for parameter in parameters]
    return {position: f"Generic{position[1]}" for position in positions if position not in outer}


def _attributes(function: FuncOp, symbol: Symbol, owner: Declaration | None) -> list[str]:
    """A derivative must have the access of its function, and its isolation."""
    module = function.parent_op()
    assert module is not None
    bodies = owner.bodies if owner else [module]
    labels = r"[^:]*".join(f"{re.escape(name)}\\b[^:]*:" for name in symbol.labels or ())
    namesakes = [
        (body, op)
        for body in bodies
        for op in body.regions[0].block.ops
        if isinstance(op, OtherDeclOp) and op.identifier.data == symbol.base_name
    ]
    is_exported = function.linkage.data != "hidden"

    def likeness(candidate: tuple[object, OtherDeclOp]) -> tuple[bool, bool]:
        op = candidate[1]
        is_visible = any(flag in (*_ACCESS, "@usableFromInline") for flag in op.flags)
        return bool(re.search(labels, op.text.data)), is_visible == is_exported

    if not namesakes:
        return ["public"] if is_exported else []
    body, op = max(namesakes, key=likeness)
    around = [flag for flag in getattr(body, "flags", ()) if flag.startswith("@available")]
    kept = [flag for flag in (*around, *op.flags) if _INHERITED.fullmatch(flag)]
    kept += (flag for flag in op.flags if flag == "@usableFromInline")
    kept.sort(key=lambda flag: not flag.startswith("@"))
    return kept + [flag.replace("open", "public") for flag in op.flags if flag in _ACCESS]
