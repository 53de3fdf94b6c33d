"""Mangled types as Swift source. A user's name is never anything but a name."""

from collections.abc import Iterable, Mapping

from sil_dialect.mangling.abbreviations import STANDARD_TYPES, SWIFT
from sil_dialect.mangling.tree import Node, Tag

GenericNames = Mapping[tuple[int, ...], str]
"""By depth and index."""

_KEYWORDS = ("Any", "Protocol", "Self", "Type")
_SPECIFIERS = {"z": "inout ", "h": "borrowing ", "n": "consuming ", "Yu": "sending "}


class Unspeakable(Exception):
    """What a shim would have to write, and cannot."""


def quoted(name: str) -> str:
    # A raw identifier is mangled with its backticks, and with spaces that do not break.
    name = name.removeprefix("`").removesuffix("`").replace("\N{NO-BREAK SPACE}", " ")
    if not name.strip() or not name.isprintable() or "`" in name or "\\" in name:
        raise Unspeakable(f"{name!r} is not a Swift identifier")
    # No keyword that can stand here begins with a capital, but for these.
    is_plain = name.isascii() and name.isalnum() and name[0].isupper() and name not in _KEYWORDS
    return name if is_plain else f"`{name}`"


def label(name: str) -> str:
    """swiftc warns of backticks that a label does not need."""
    return name if name.isidentifier() and name not in ("inout", "let", "var") else quoted(name)


def string_literal(text: str) -> str:
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\u{{{ord(c):x}}}" for c in text)
    return f'"{"".join(escaped)}"'


def listed(items: Iterable[str]) -> str:
    return ", ".join(items)


def without_specifier(type: Node) -> tuple[str, Node]:
    if type.tag is Tag.OTHER_TYPE and type.text in _SPECIFIERS:
        return _SPECIFIERS[type.text], without_specifier(type.children[0])[1]
    return "", type


class Speller:
    """`modules` gathers those that the types come from."""

    def __init__(self, generic_names: GenericNames) -> None:
        self.generic_names = generic_names
        self.modules: set[str] = set()

    def __call__(self, type: Node) -> str:
        match type.tag:
            case Tag.NOMINAL:
                return self._nominal(type, [])
            case Tag.BOUND_GENERIC if type.children[0] == STANDARD_TYPES["a"]:
                return f"[{self(type.children[1].children[0])}]"
            case Tag.BOUND_GENERIC:
                return self._nominal(type.children[0], list(type.children[1:]))
            case Tag.GENERIC_PARAMETER:
                return self.generic_names[type.numbers]
            case Tag.MEMBER:
                return f"{self(type.children[0])}.{quoted(type.children[1].text)}"
            case Tag.TUPLE:
                return f"({listed(map(self, type.children))})"
            case Tag.ELEMENT:
                element, *names = type.children
                return "".join(f"{label(name.text)}: " for name in names) + self(element)
            case Tag.EXISTENTIAL:
                protocols, *superclass = type.children
                parts = [*map(self, (*superclass, *protocols.children))]
                parts += ["AnyObject"] if type.text == "Xl" else []
                return f"(any {' & '.join(parts)})" if parts else "Any"
            case Tag.OTHER_TYPE if type.text == "m":
                return f"{self(type.children[0])}.Type"
            case Tag.OTHER_TYPE if type.text == "XD":
                return "Self"
            case Tag.OTHER_TYPE if type.text == "Qr":
                raise Unspeakable("its result is opaque")
            case Tag.FUNCTION_TYPE:
                raise Unspeakable("it takes or gives a closure")
            case _:
                raise Unspeakable("it has a kind of type that no shim supports")

    def _nominal(self, type: Node, levels: list[Node]) -> str:
        """`levels` has generic arguments for the type, last, and for those around it."""
        outer, name = type.children
        if name.tag is not Tag.IDENTIFIER:
            raise Unspeakable(f"the type '{name.children[0].text}' is private or local")
        arguments = levels.pop().children if levels else ()
        own = quoted(name.text) + (f"<{listed(map(self, arguments))}>" if arguments else "")
        if outer.tag is Tag.EXTENSION:
            outer, module = outer.children[:2]
            self.modules.add(module.text)
        if outer.tag is not Tag.MODULE:
            return f"{self._nominal(outer, levels)}.{own}"
        self.modules.add(outer.text)
        # Any other module may have a type of its own name, which would hide it.
        return f"Swift.{own}" if outer == SWIFT else own

    def requirements(self, signature: Node) -> list[str]:
        found: list[str] = []
        for requirement in signature.children:
            subject, *constraint = requirement.children
            match requirement.text:
                case "conforms" | "inherits":
                    found.append(f"{self(subject)}: {self(constraint[0])}")
                case "equals":
                    found.append(f"{self(subject)} == {self(constraint[0])}")
                case "layout" if constraint[0].text == "C":
                    found.append(f"{self(subject)}: AnyObject")
                case _:
                    raise Unspeakable("it has a kind of generic parameter that no shim supports")
        return found
