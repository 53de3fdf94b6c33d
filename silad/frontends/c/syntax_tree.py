"""A translation unit, from the JSON that `clang -Xclang -ast-dump=json` prints."""

import json
import os
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

Node = dict[str, Any]

_WRAPPERS = ("ParenExpr", "ConstantExpr", "ExprWithCleanups")


class Position(NamedTuple):
    file: str
    line: int
    column: int


class Untranslatable(Exception):
    """Its text names the construct."""


def children(node: Node) -> list[Node]:
    return [child for child in node.get("inner", ()) if not _is_annotation(child)]


def _is_annotation(node: Node) -> bool:
    return node.get("kind", "").endswith(("Attr", "Comment"))


def has_attribute(node: Node, *kinds: str) -> bool:
    return any(child.get("kind") in kinds for child in node.get("inner", ()))


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed((*current.get("inner", ()), *current.get("array_filler", ())))


def without_parentheses(node: Node) -> Node:
    while node["kind"] in _WRAPPERS or node.get("opcode") == "__extension__":
        node = children(node)[0]
    return node


def position_of(node: Node) -> Position | None:
    """For what a macro expands to, where the macro is used."""
    place: Node = node.get("loc") or node.get("range", {}).get("begin", {})
    place = place.get("expansionLoc", place)
    return Position(place["file"], place["line"], place["col"]) if "col" in place else None


class TranslationUnit:
    def __init__(self, text: str):
        self.typedefs: dict[str, Node] = {}
        self.tags: dict[str, Node] = {}
        """The structs and enums that are defined. One without a tag has its typedef's name."""
        self.definitions: dict[str, Node] = {}
        """Of functions and variables."""
        self.internal: set[str] = set()
        """The names that are `static`."""
        self.enumerators: dict[str, int] = {}
        self._files: dict[str, str] = {}
        self._last: Node = {}
        self._by_id: dict[str, Node] = {}
        for declaration in children(json.loads(text, object_hook=self._complete)):
            self._add(declaration)

    def declares(self, name: str, files: Collection[str]) -> bool:
        """Whether the name's first declaration is in one of these files."""
        return name in self._files and os.path.normpath(self._files[name]) in files

    def _complete(self, node: Node) -> Node:
        """A location leaves out the file and the line if they are those of the one before."""
        if "col" in node:
            node = self._last = self._last | node
        return node

    def _add(self, node: Node) -> None:
        name, inner = node.get("name", ""), children(node)
        if position := position_of(node):
            self._files.setdefault(name, position.file)
        if node.get("storageClass") == "static":
            self.internal.add(name)
        match node["kind"]:
            case "TypedefDecl":
                self.typedefs[name] = node
                tag = self._by_id.get(inner[0].get("ownedTagDecl", {}).get("id")) if inner else None
                if tag and not tag.get("name"):
                    self.tags.setdefault(name, tag)
            case "RecordDecl" | "EnumDecl" if inner:
                self._by_id[node["id"]] = node
                if name:
                    self.tags[name] = node
                value = -1
                for member in inner:
                    if member["kind"] == "EnumConstantDecl":
                        given = (each["value"] for each in walk(member) if "value" in each)
                        value = self.enumerators[member["name"]] = int(next(given, value + 1))
                    else:
                        self._add(member)
            case "FunctionDecl" if inner and inner[-1]["kind"] == "CompoundStmt":
                self.definitions[name] = node
            case "VarDecl" if "init" in node:
                self.definitions[name] = node
            case "VarDecl" if node.get("storageClass") != "extern":
                self.definitions.setdefault(name, node)
            case _:
                pass
