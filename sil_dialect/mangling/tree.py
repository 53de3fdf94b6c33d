"""The tree that a mangled name stands for."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

MAX_DEPTH = 120
MAX_SIZE = 100_000
"""Back-references let a short name stand for a huge tree, so trees are bounded as well as names."""


class ManglingError(ValueError):
    """A name does not follow Swift's mangling, or exceeds a limit."""


class Tag(Enum):
    # Punctuation, which only lives on the parser's stack.
    EMPTY_LIST = auto()
    SEPARATOR = auto()
    VARIADIC = auto()

    IDENTIFIER = auto()
    OPERATOR = auto()
    """The text is the operator, and the child holds its fixity."""
    DISCRIMINATED_NAME = auto()
    """A private, local or related name: the name, then the file of a private one."""
    FILE_DISCRIMINATOR = auto()
    MODULE = auto()
    EXTENSION = auto()
    """The extended type, the extension's module, and its signature if it is constrained."""

    NOMINAL = auto()
    """Context and name. The text is `V`, `C`, `O`, `P` or `a`."""
    BOUND_GENERIC = auto()
    """The nominal type, then a list of arguments for each level of nesting."""
    GENERIC_PARAMETER = auto()
    """The numbers are depth and index."""
    MEMBER = auto()
    """An associated type: base, name, and the declaring protocol where that is mangled."""
    TUPLE = auto()
    ELEMENT = auto()
    """A tuple element's type, then its label if any. The text is `d` for a variadic one."""
    FUNCTION_TYPE = auto()
    """Result, parameters, then effects."""
    LOWERED_FUNCTION_TYPE = auto()
    """Component types, substitutions and signature in mangling order; the text has conventions."""
    GENERIC_TYPE = auto()
    EXISTENTIAL = auto()
    """A list of protocols, then the superclass if any."""
    OTHER_TYPE = auto()
    """Mangled as its children followed by its text: builtins, metatypes, `inout` and the like."""

    LIST = auto()
    EFFECT = auto()
    SIGNATURE = auto()
    """Requirements. The numbers count the parameters at each depth."""
    REQUIREMENT = auto()
    """Subject, then constraint. The text is the relation."""
    CONFORMANCE = auto()
    """Type, protocol, module, and signature if any."""
    CONFORMANCE_PATH = auto()
    RETROACTIVE = auto()

    FUNCTION = auto()
    """Context, name, labels and type, as also for the next three."""
    INITIALIZER = auto()
    VARIABLE = auto()
    SUBSCRIPT = auto()
    ATTACHED = auto()
    """An unnamed part of its first child, such as an accessor or closure; the text says which."""
    STATIC = auto()
    OPAQUE_DECLARATION = auto()
    GLOBAL = auto()
    """A thunk, derivative or piece of metadata. The text is its operator."""


TYPES = frozenset(
    {
        Tag.NOMINAL,
        Tag.BOUND_GENERIC,
        Tag.GENERIC_PARAMETER,
        Tag.MEMBER,
        Tag.TUPLE,
        Tag.FUNCTION_TYPE,
        Tag.LOWERED_FUNCTION_TYPE,
        Tag.GENERIC_TYPE,
        Tag.EXISTENTIAL,
        Tag.OTHER_TYPE,
    }
)
NAMES = frozenset({Tag.IDENTIFIER, Tag.OPERATOR, Tag.DISCRIMINATED_NAME})
ENTITIES = frozenset(
    {
        Tag.NOMINAL,
        Tag.FUNCTION,
        Tag.INITIALIZER,
        Tag.VARIABLE,
        Tag.SUBSCRIPT,
        Tag.ATTACHED,
        Tag.STATIC,
    }
)


@dataclass(frozen=True, slots=True)
class Node:
    tag: Tag
    children: tuple[Node, ...] = ()
    text: str = ""
    numbers: tuple[int, ...] = ()
    depth: int = field(init=False, compare=False, repr=False)
    size: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        depth, size = 1, 1 + len(self.text) // 16
        for child in self.children:
            depth = max(depth, child.depth + 1)
            size += child.size
        if depth > MAX_DEPTH or size > MAX_SIZE:
            raise ManglingError("the name is nested too deeply or stands for too large a type")
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "size", size)


def identifier(text: str) -> Node:
    return Node(Tag.IDENTIFIER, text=text)


def module(name: str) -> Node:
    return Node(Tag.MODULE, text=name)


def nominal(context: Node, name: str, kind: str) -> Node:
    return Node(Tag.NOMINAL, (context, identifier(name)), kind)


def generic_parameter(depth: int, index: int) -> Node:
    return Node(Tag.GENERIC_PARAMETER, numbers=(depth, index))
