"""What a mangled name says of the types in it that are local to a function or private to a file."""

from collections.abc import Iterator
from hashlib import md5
from pathlib import PurePath

from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.tree import ManglingError, Node, Tag, identifier


def name_of(declaration: Node) -> str:
    name = declaration.children[1]
    return (name.children[0] if name.tag is Tag.DISCRIMINATED_NAME else name).text


def _discriminator(type: Node) -> str:
    name = type.children[1]
    return name.text if name.tag is Tag.DISCRIMINATED_NAME else ""


def is_local_type(type: Node) -> bool:
    return _discriminator(type).endswith("_")


def is_private_type(type: Node) -> bool:
    return _discriminator(type) == "LL" and type.children[0].tag is Tag.MODULE


def file_discriminator(module_name: str, path: str) -> Node:
    digest = md5((module_name + PurePath(path).name).encode(), usedforsecurity=False)
    return identifier("_" + digest.hexdigest().upper())


def try_parse(symbol: str) -> Node | None:
    try:
        return parse(symbol)
    except ManglingError:
        return None


def nominals_in(symbol: Node | None) -> Iterator[Node]:
    pending = [symbol] if symbol else []
    for node in pending:
        pending += node.children
        if node.tag is Tag.NOMINAL and node.text in "VOCP":
            yield node
