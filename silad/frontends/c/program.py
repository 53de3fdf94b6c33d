"""The Swift module for the C functions and variables that a package's Swift code reaches."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from silad.frontends.c.syntax_tree import (
    TranslationUnit,
    Untranslatable,
)
from silad.frontends.c.translator import Definition, Translator, has_cells
from silad.frontends.c.types import CTypes, Structs
from silad.lowering.swift_base.model.unsupported import REFUSED


class CProgram:
    """`find` gives the definition of a name with external linkage."""

    def __init__(self, find: Callable[[str], Definition | None]):
        self.structs = Structs()
        self._find = find
        self._parts: list[str] = []
        self._names: dict[object, str] = {}
        self._pending: list[tuple[Definition, str]] = []

    def text(self) -> str:
        while self._pending:
            definition, name = self._pending.pop()
            translator = Translator(self, definition)
            is_function = definition.node["kind"] == "FunctionDecl"
            lines = translator.function(name) if is_function else translator.global_(name)
            self._parts += lines
        return "\n".join((*self.structs.declarations(), *self._parts)) + "\n"

    def resolve(self, unit: TranslationUnit, name: str) -> Definition | None:
        node = unit.definitions.get(name)
        return Definition(unit, node) if node else self._find(name)

    def name_of(self, definition: Definition) -> str:
        """Its name in Swift. It will be translated."""
        key, own = id(definition.node), definition.node["name"]
        if key not in self._names:
            is_taken = f"c_{own}" in self._names.values()
            self._names[key] = f"c{len(self._names)}_{own}" if is_taken else f"c_{own}"
            self._pending.append((definition, self._names[key]))
        return self._names[key]

    def declared(self, attribute: str, signature: str) -> str:
        """The name of a function without a body."""
        if attribute not in self._names:
            name = self._names[attribute] = f"external{len(self._names)}"
            symbol = "" if "@_silgen_name" in attribute else f'@_silgen_name("{name}.refused")'
            self._parts.append(f"{attribute} {symbol} func {name}{signature}")
        return self._names[attribute]

    def refusal(self, reason: str) -> str:
        text = json.dumps(REFUSED + reason.replace('"', "'"), ensure_ascii=False)
        return self.declared(f"@_semantics({text})", "() -> Never") + "()"

    def export(
        self, definition: Definition, symbol: str, parameters: Sequence[str], result: str
    ) -> None:
        """Defines `symbol`, with these Swift types, to call a C function."""
        lines = Translator(self, definition).wrapper(symbol, parameters, result)
        self._parts += lines

    def export_variable(self, definition: Definition) -> str:
        """The name of a global that stands for it, with the type that swiftc imports."""
        type = CTypes(definition.unit, self.structs).of(definition.node)
        if type.cell.is_const:
            name = f"C_{definition.node['name']}"
            lines = Translator(self, definition).constant_for_swift(name)
            self._parts += lines
            return name
        if has_cells(type) or type.imported != type.swift:
            raise Untranslatable("this variable")
        return self.name_of(definition)
