"""A mangled type as Swift users write it, without modules: `[Double]`, `inout Model`."""

from sil_dialect.mangling.abbreviations import OPTIONAL, STANDARD_TYPES
from sil_dialect.mangling.tree import Node, Tag

_SUGAR = {OPTIONAL: "{}?", STANDARD_TYPES["a"]: "[{}]", STANDARD_TYPES["D"]: "[{} : {}]"}
_MODIFIERS = {
    "z": "inout {}",
    "h": "__shared {}",
    "n": "__owned {}",
    "Yk": "@noDerivative {}",
    "m": "{}.Type",
    "Xp": "{}.Type",
    "XD": "Self",
}
_BUILTINS = {"BI": "IntLiteral", "Bp": "RawPointer", "Bw": "Word", "Bo": "NativeObject"}


def parameters_of(function_type: Node) -> tuple[Node, ...]:
    """Empty for a type that is not a function's."""
    if function_type.tag is Tag.GENERIC_TYPE:
        function_type = function_type.children[0]
    if function_type.tag is not Tag.FUNCTION_TYPE:
        return ()
    parameters = function_type.children[1]
    return parameters.children if parameters.tag is Tag.TUPLE else (parameters,)


def _bound_generic(node: Node) -> str:
    generic, *levels = node.children
    arguments = [spell(argument) for level in levels for argument in level.children]
    sugar = _SUGAR.get(generic)
    if sugar and sugar.count("{}") == len(arguments):
        return sugar.format(*arguments)
    return f"{spell(generic)}<{', '.join(arguments)}>"


def _other_type(node: Node) -> str:
    if node.children:
        return _MODIFIERS.get(node.text, "{}").format(spell(node.children[0]))
    if sized := {"Bi": "Int", "Bf": "FPIEEE"}.get(node.text[:2]):
        return f"Builtin.{sized}{node.text[2:-1]}"
    return f"Builtin.{_BUILTINS[node.text]}" if node.text in _BUILTINS else "_"


def spell(node: Node) -> str:
    """Generic parameters are `A`, `B`, `A1`. What has no short spelling is `_`."""
    match node.tag:
        case Tag.IDENTIFIER:
            return node.text
        case Tag.NOMINAL | Tag.MEMBER:
            outer, name = node.children[:2]
            return spell(name) if outer.tag is Tag.MODULE else f"{spell(outer)}.{spell(name)}"
        case Tag.EXTENSION | Tag.DISCRIMINATED_NAME | Tag.GENERIC_TYPE:
            return spell(node.children[0])
        case Tag.BOUND_GENERIC:
            return _bound_generic(node)
        case Tag.GENERIC_PARAMETER:
            depth, index = node.numbers
            return f"{chr(ord('A') + index % 26)}{depth or ''}"
        case Tag.ELEMENT:
            return ": ".join(map(spell, reversed(node.children))) + ("..." if node.text else "")
        case Tag.TUPLE:
            return f"({', '.join(map(spell, node.children))})"
        case Tag.FUNCTION_TYPE:
            return f"({', '.join(map(spell, parameters_of(node)))}) -> {spell(node.children[0])}"
        case Tag.EXISTENTIAL:
            protocols, *superclass = node.children
            parts = [*map(spell, (*superclass, *protocols.children))]
            if node.text == "Xl":
                parts.append("AnyObject")
            return " & ".join(parts) or "Any"
        case Tag.OTHER_TYPE:
            return _other_type(node)
        case _:
            return "_"
