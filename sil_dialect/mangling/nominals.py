"""The mangled form of nominal types, which SIL text spells by their path alone."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sil_dialect.mangling.abbreviations import STANDARD_TYPES, SWIFT
from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.tree import ManglingError, Node, Tag, module, nominal

_DIFFERENTIATION = (
    "$s16_Differentiation14DifferentiableP",
    "$sSa16_DifferentiationAA14DifferentiableRzlE0B4ViewV",
    "$sSq16_DifferentiationAA14DifferentiableRzlE13TangentVectorV",
    "$s16_Differentiation17AnyDifferentiableV",
    "$s16_Differentiation13AnyDerivativeV",
)


def _path(node: Node) -> str | None:
    """None for a type that is local to a function."""
    names: list[str] = []
    while node.tag is not Tag.MODULE:
        if node.tag is Tag.NOMINAL:
            name = node.children[1]
            names.append(name.text if name.tag is Tag.IDENTIFIER else name.children[0].text)
        elif node.tag is not Tag.EXTENSION:
            return None
        node = node.children[0]
    return ".".join(reversed(names))


class Nominals:
    """
    A mangling also has a type's module, the extension it is declared in, and the file of a private
    one. SIL shows these only within the names of symbols, which are read until the type turns up.
    """

    def __init__(self, symbols: Iterable[str]):
        self._unread: Iterator[str] = iter((*_DIFFERENTIATION, *symbols))
        self._by_path = {_path(node): node for node in STANDARD_TYPES.values()}
        self._user_module = module("main")

    def learn(self, symbol: str) -> None:
        with suppress(ManglingError):
            pending = [parse(symbol)]
            for node in pending:
                pending += node.children
                if node.tag is Tag.NOMINAL:
                    self._by_path.setdefault(_path(node), node)
            root = pending[0]
            while root.children and root.tag is not Tag.EXTENSION:
                root = root.children[0]
            if (
                root.tag is Tag.MODULE
                and root != SWIFT
                and not root.text.startswith(("_", "Glibc"))
            ):
                self._user_module = root

    def find(self, path: str, kind: str, in_library: bool) -> Node:
        """`kind` and `in_library` count only for a type that no symbol mentions."""
        while path not in self._by_path and (symbol := next(self._unread, None)) is not None:
            self.learn(symbol)
        if path not in self._by_path:
            outer, _, name = path.rpartition(".")
            root = SWIFT if in_library else self._user_module
            context = self.find(outer, "V", in_library) if outer else root
            self._by_path[path] = nominal(context, name, kind)
        return self._by_path[path]
