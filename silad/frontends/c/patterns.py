"""Forms of expression that the translation treats specially."""

from silad.frontends.c.statements import listed
from silad.frontends.c.syntax_tree import Node, children, without_parentheses
from silad.frontends.c.types import CType, Kind


def is_address_of(node: Node) -> bool:
    return node.get("kind") == "UnaryOperator" and node["opcode"] == "&"


def root(node: Node) -> str:
    """The key of the local of which an lvalue is a part, if any."""
    while (node := without_parentheses(node))["kind"] == "MemberExpr" and not node["isArrow"]:
        node = children(node)[0]
    if node["kind"] == "CompoundLiteralExpr":
        return children(node)[0]["id"]
    return node.get("referencedDecl", node)["id"]


def named_function(callee: Node) -> Node | None:
    while (callee := without_parentheses(callee))["kind"] == "ImplicitCastExpr":
        callee = children(callee)[0]
    declaration: Node = callee.get("referencedDecl", {})
    return declaration if declaration.get("kind") == "FunctionDecl" else None


def literal_numbers(initializer: Node, type: CType) -> list[str] | None:
    """A table of plain numbers is an array literal, which compiles far sooner than statements."""
    if type.kind is not Kind.ARRAY or type.parts[0].swift != "Double" or "value" in initializer:
        return None
    numbers: list[str] = []
    for item in listed(initializer):
        is_negative = item.get("opcode") == "-" and item["kind"] == "UnaryOperator"
        literal = children(item)[0] if is_negative else item
        if literal["kind"] != "FloatingLiteral":
            return None
        numbers.append("-" * is_negative + float(literal["value"]).hex())
    return numbers + ["0"] * (type.length - len(numbers))
