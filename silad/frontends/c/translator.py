"""One function or variable of C, as Swift."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from silad.frontends.c.code import Code, CValue, Location, as_imported, reinterpreted
from silad.frontends.c.library import call_library
from silad.frontends.c.patterns import is_address_of, literal_numbers, named_function, root
from silad.frontends.c.statements import Statements, holds_array
from silad.frontends.c.syntax_tree import (
    Node,
    TranslationUnit,
    Untranslatable,
    children,
    has_attribute,
    position_of,
    walk,
    without_parentheses,
)
from silad.frontends.c.types import INT, CType, CTypes, Kind, pointer_to

if TYPE_CHECKING:
    from silad.frontends.c.program import CProgram

_IMPORTED = re.compile(
    r"U?Int\d*|Double|Float|Bool|Never|Optional|Unsafe(Mutable)?(Raw)?Pointer|OpaquePointer|c"
)
_THROUGH_POINTERS = ("frexp", "lgamma_r", "lgammaf_r", "modf", "remquo", "sincos")


class Definition(NamedTuple):
    unit: TranslationUnit
    node: Node


class Translator(Statements):
    """Locals are all declared at the start, so that a jump may pass their declarations."""

    def __init__(self, program: CProgram, definition: Definition):
        self._unit, self._node = definition
        position = position_of(self._node)
        super().__init__(Code(program.structs, position), CTypes(self._unit, program.structs))
        self._program = program
        self._head = Code(program.structs, position)
        self._locals: dict[str, Location] = {}
        self._statics: dict[str, Node] = {}
        self._automatic = {
            node["id"]
            for node in walk(self._node)
            if node.get("kind") == "VarDecl"
            and node is not self._node
            and "storageClass" not in node
        }
        self._addressed = {
            root(children(node)[0]) for node in walk(self._node) if is_address_of(node)
        }

    def refuse(self, construct: Untranslatable) -> None:
        reason = f"{construct} is not supported, in the C code of '{self._node['name']}'"
        self.code.add(self._program.refusal(reason))

    def _signature(self, definition: Definition) -> tuple[list[CType], CType]:
        types, node = CTypes(definition.unit, self._program.structs), definition.node
        if node.get("variadic"):
            raise Untranslatable(f"a call of the variadic function '{node['name']}'")
        parameters = [types.of(each) for each in children(node) if each["kind"] == "ParmVarDecl"]
        result, _, rest = node["type"]["qualType"].partition("(")
        if rest.startswith("*"):
            raise Untranslatable("a function that returns a pointer to a function or an array")
        return parameters, types.parse(result)

    def _enclosed(self, header: str, footer: str) -> list[str]:
        start = Code(self._program.structs, position_of(self._node))
        start.add(header)
        return [*start.lines, *self._head.lines, *self.code.lines, footer]

    def function(self, name: str) -> list[str]:
        try:
            types, self.result = self._signature(Definition(self._unit, self._node))
        except Untranslatable:
            # Each call of it is refused.
            return []
        *parameters, body = children(self._node)
        for number, (parameter, type) in enumerate(zip(parameters, types)):
            self.code.store(CValue(f"a{number}", type), self._local(parameter["id"], type))
        if any(
            each.get("kind") in ("TypedefDecl", "RecordDecl", "EnumDecl") for each in walk(body)
        ):
            self.refuse(Untranslatable("a type that is declared within a function"))
        else:
            self.statement(body)
        listing = ", ".join(f"_ a{number}: {type.swift}" for number, type in enumerate(types))
        self.code.add(f"return {self.code.zero(self.result)}")
        return self._enclosed(f"func {name}({listing}) -> {self.result.swift} {{", "}")

    def global_(self, name: str) -> list[str]:
        """An array or a struct is the cells of a Swift array, so that it has an address."""
        type, code = self.types.of(self._node), self.code
        keyword, cells = "let" if type.cell.is_const else "var", f"[{type.cell.swift}]"
        initializer = children(self._node)[0] if "init" in self._node else None
        if initializer and (numbers := literal_numbers(initializer, type)):
            code.add(f"{keyword} {name}: {cells} = [{', '.join(numbers)}]")
            return code.lines
        try:
            place = self.temporary(initializer) if initializer else self._local("", type)
            if type.kind is Kind.ARRAY:
                code.add(f"return (0..<{type.cells}).map {{ {place.text}[$0] }}")
            else:
                code.add(f"return [{place.text}]" if has_cells(type) else f"return {place.text}")
        except Untranslatable as construct:
            code.lines.clear()
            self.refuse(construct)
        header = f"{keyword} {name}: {cells if has_cells(type) else type.swift} = {{"
        return self._enclosed(header, "}()")

    def wrapper(self, symbol: str, parameters: Sequence[str], result: str) -> list[str]:
        definition, structs = Definition(self._unit, self._node), self._program.structs
        types, returned = self._signature(definition)
        if len(types) != len(parameters):
            raise Untranslatable("a definition that differs from its declaration")
        for word in re.findall(r"(?<!@)\b[A-Za-z_]\w*", " ".join((*parameters, result))):
            if not (
                _IMPORTED.fullmatch(word) or f"`{word}`" in structs.fields or word in structs.enums
            ):
                raise Untranslatable(f"the type '{word}'")
        pairs = enumerate(zip(parameters, types))
        arguments = (reinterpreted(f"a{n}", given, type.swift) for n, (given, type) in pairs)
        value = self.code.let(
            returned, f"{self._program.name_of(definition)}({', '.join(arguments)})"
        )
        if result != "Never":
            self.code.add(f"return {reinterpreted(value.text, returned.swift, result)}")
        self.code.add("fatalError()")
        listing = ", ".join(f"_ a{number}: {type}" for number, type in enumerate(parameters))
        name = symbol.replace(".", "_")
        return self._enclosed(
            f'@_silgen_name("{symbol}") func {name}({listing}) -> {result} {{', "}"
        )

    def constant_for_swift(self, name: str) -> list[str]:
        place = self.variable(self._node, is_read_only=True)
        type = place.type.imported
        if place.type.kind is Kind.ARRAY:
            self.code.add(
                f"return unsafeBitCast({place.text}!, to: UnsafePointer<{type}>.self).pointee"
            )
        else:
            self.code.add(f"return {as_imported(self.code.load(place))}")
        return self._enclosed(f"let {name}: {type} = {{", "}()")

    def _local(self, key: str, type: CType, is_in_memory: bool = False) -> Location:
        name, head = self.code.fresh("v"), self._head
        if is_in_memory or key in self._addressed or holds_array(head, type):
            head.add(f"let {name} = {pointer_to(type).swift[:-1]}.allocate(capacity: {type.cells})")
            head.add(f"defer {{ {name}.deallocate() }}")
            text = name if type.kind is Kind.ARRAY else f"{name}.pointee"
            place = Location(type, text, is_in_memory=True)
            _clear(head, place)
        else:
            head.add(f"var {name}: {type.swift} = {head.zero(type)}")
            place = Location(type, name)
        self._locals[key] = place
        return place

    def declare(self, declaration: Node) -> None:
        storage = declaration.get("storageClass")
        if declaration["kind"] != "VarDecl" or storage == "extern":
            return
        if has_attribute(declaration, "CleanupAttr"):
            raise Untranslatable("the attribute cleanup")
        if storage == "static":
            self._statics[declaration["id"]] = declaration
            return
        type = self.types.of(declaration)
        if type.cells == 0:
            return self._declare_of_variable_length(declaration, type)
        place = self._local(declaration["id"], type)
        if "init" in declaration:
            self._assign(place, children(declaration)[0])

    def _declare_of_variable_length(self, declaration: Node, type: CType) -> None:
        """clang gives the length only as a part of the type's spelling."""
        code, name = self.code, self.code.fresh("v")
        length = re.search(r"\[([\w +*-]+)\]", declaration["type"]["qualType"])
        variables = [each for each in walk(self._node) if each.get("kind", "").endswith("VarDecl")]

        def operand(word: re.Match[str]) -> str:
            meant = [each for each in variables if each.get("name") == word[0]]
            if len(meant) != 1 or self.types.of(meant[0]).kind is not Kind.INTEGER:
                raise Untranslatable("an array of this length")
            return code.convert(code.load(self.variable(meant[0], True)), INT).text

        if length is None or re.search(r"\b\d+[a-zA-Z]|\+\+|--|(^|[-+*] )[-+*]", length[1]):
            raise Untranslatable("an array of this length")
        count = re.sub(r"[A-Za-z_]\w*", operand, length[1])
        self._head.add(f"var {name}: {pointer_to(type).swift} = nil")
        self._head.add(f"defer {{ {name}?.deallocate() }}")
        code.add(f"{name}?.deallocate()")
        code.add(f"{name} = .allocate(capacity: ({count}) * {type.parts[0].cells})")
        self._locals[declaration["id"]] = Location(type, name, is_in_memory=True)

    def temporary(self, initializer: Node) -> Location:
        key = initializer["id"]
        self._assign(place := self._local(key, self.types.of(initializer)), initializer)
        return place

    def _assign(self, place: Location, initializer: Node) -> None:
        if without_parentheses(initializer)["kind"] == "InitListExpr":
            _clear(self.code, place)
        self.initialize(place, initializer)

    def variable(self, declaration: Node, is_read_only: bool) -> Location:
        if place := self._locals.get(declaration["id"]):
            return place
        if declaration["id"] in self._automatic:
            raise Untranslatable(f"the variable '{declaration['name']}'")
        static = self._statics.get(declaration["id"])
        found = Definition(self._unit, static) if static else None
        if not (found := found or self._program.resolve(self._unit, declaration["name"])):
            raise Untranslatable(f"the external variable '{declaration['name']}'")
        type = CTypes(found.unit, self._program.structs).of(found.node)
        name = self._program.name_of(found)
        if not has_cells(type):
            return Location(type, name)
        if type.kind is Kind.STRUCT and is_read_only and not holds_array(self.code, type):
            return Location(type, f"{name}[0]")
        first = f"{name}.withUnsafeMutableBufferPointer {{ $0.baseAddress }}"
        if is_read_only or type.cell.is_const:
            start = "UnsafeMutablePointer(mutating: $0.baseAddress!)"
            first = f"{name}.withUnsafeBufferPointer {{ {start} }}"
        return self.code.pointee(self.code.let(pointer_to(type), first))

    def constant(self, declaration: Node, type: CType) -> CValue:
        name = declaration["name"]
        if declaration["kind"] == "EnumConstantDecl":
            return self.code.let(type, str(self._unit.enumerators[name]))
        result, *parameters = type.parts[0].parts
        found = self._program.resolve(self._unit, name)
        callee = self._program.name_of(found) if found else self._external(name, parameters, result)
        return self.code.let(type, callee)

    def call(self, node: Node, result: CType) -> CValue:
        callee, *arguments = children(node)
        named = named_function(callee)
        if named is None:
            pointer = self.value(callee)
            function, (result, *parameters) = f"{pointer.text}!", pointer.type.parts[0].parts
        elif found := self._program.resolve(self._unit, named["name"]):
            parameters, result = self._signature(found)
            function = self._program.name_of(found)
        else:
            name = named["name"].removeprefix("__builtin_")
            if value := call_library(self, name, arguments, result):
                return value
            if "..." in named["type"]["qualType"]:
                raise Untranslatable(f"a call of '{named['name']}'")
            parameters, result = [*map(self.types.of, arguments)], self.types.of(node)
            function = self._external(name, parameters, result)
        if len(parameters) != len(arguments):
            raise Untranslatable("a call without a prototype")
        values = [self.value_as(each, type).text for each, type in zip(arguments, parameters)]
        return self.code.let(result, f"{function}({', '.join(values)})")

    def _external(self, name: str, parameters: Sequence[CType], result: CType) -> str:
        """A function of libc or libm. silad's pointers mean nothing to those that it calls."""
        kinds = {type.kind for type in (result, *parameters)}
        if kinds & {Kind.POINTER, Kind.STRUCT} and name.removesuffix("f") not in _THROUGH_POINTERS:
            raise Untranslatable(f"a call of '{name}'")
        listing = ", ".join(f"_: {type.swift}" for type in parameters)
        return self._program.declared(f'@_silgen_name("{name}")', f"({listing}) -> {result.swift}")


def has_cells(type: CType) -> bool:
    return type.kind in (Kind.ARRAY, Kind.STRUCT)


def _clear(code: Code, place: Location) -> None:
    zero = code.zero(place.type.cell)
    if place.type.kind is Kind.ARRAY:
        code.add(f"{place.text}.initialize(repeating: {zero}, count: {place.type.cells})")
    else:
        code.add(f"{place.text} = {zero}")
