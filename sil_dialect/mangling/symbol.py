"""What a mangled name says about the function or variable that it names."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import lru_cache

from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.spelling import parameters_of, spell
from sil_dialect.mangling.tree import ENTITIES, ManglingError, Node, Tag


class SymbolKind(StrEnum):
    FUNCTION = auto()
    """A function, method, operator or enum case constructor."""
    INIT = auto()
    """The initializer that callers use; for a class, the one that allocates."""
    NONALLOCATING_INIT = auto()
    DEINIT = auto()
    DEALLOCATING_DEINIT = auto()
    TYPE = auto()
    STORAGE = auto()
    """A variable itself, such as a global."""

    GETTER = auto()
    SETTER = auto()
    MODIFY = auto()
    READ = auto()
    WILL_SET = auto()
    DID_SET = auto()
    ADDRESSOR = auto()
    MUTABLE_ADDRESSOR = auto()
    OTHER_ACCESSOR = auto()

    DEFAULT_ARGUMENT = auto()
    INITIAL_VALUE = auto()
    CLOSURE = auto()
    IMPLICIT_CLOSURE = auto()
    GLOBAL_INITIALIZER = auto()
    PROTOCOL_WITNESS = auto()
    REABSTRACTION_THUNK = auto()
    THUNK = auto()
    SPECIALIZATION = auto()
    JVP = auto()
    VJP = auto()
    DIFFERENTIAL = auto()
    PULLBACK = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Symbol:
    """
    A symbol that belongs to a declaration, such as its accessor, closure, thunk or derivative,
    repeats that declaration's module, context, base name and labels.
    """

    kind: SymbolKind
    name: str
    """As Swift users write it, without the module: `Model.loss(_:)`, `Array.count.getter`."""
    module: str = ""
    """Where it is declared: for a member of an extension, the extension's module."""
    context_module: str = ""
    """The module of the outermost type of `context`, or else `module`."""
    context: tuple[str, ...] = ()
    """The enclosing types, protocols and functions, outermost first."""
    base_name: str = ""
    """Such as `loss`, `+`, `init` or `subscript`."""
    labels: tuple[str, ...] | None = None
    """One for each parameter, `_` if it has none. None for a variable or type."""
    fixity: str | None = None
    """`prefix`, `infix` or `postfix` for an operator."""
    is_static: bool = False
    index: int | None = None
    """Which default argument or closure, from 0."""
    parent: Symbol | None = None
    """What it is an accessor, closure, thunk or derivative of, or the function it is local to."""
    parameter_types: tuple[str, ...] = ()
    """Such as `[Double]` or `inout Model`, for telling overloads apart."""


_ATTACHED = {
    "g": (SymbolKind.GETTER, "{}.getter"),
    "G": (SymbolKind.GETTER, "{}.getter"),
    "s": (SymbolKind.SETTER, "{}.setter"),
    "M": (SymbolKind.MODIFY, "{}.modify"),
    "r": (SymbolKind.READ, "{}.read"),
    "w": (SymbolKind.WILL_SET, "{}.willset"),
    "W": (SymbolKind.DID_SET, "{}.didset"),
    "l": (SymbolKind.ADDRESSOR, "{}.unsafeAddressor"),
    "a": (SymbolKind.MUTABLE_ADDRESSOR, "{}.unsafeMutableAddressor"),
    "m": (SymbolKind.OTHER_ACCESSOR, "{}.materializeForSet"),
    "x": (SymbolKind.OTHER_ACCESSOR, "{}.modify2"),
    "y": (SymbolKind.OTHER_ACCESSOR, "{}.read2"),
    "b": (SymbolKind.OTHER_ACCESSOR, "{}.borrow"),
    "z": (SymbolKind.OTHER_ACCESSOR, "{}.mutate"),
    "i": (SymbolKind.OTHER_ACCESSOR, "{}.init"),
    "fU": (SymbolKind.CLOSURE, "closure #{ordinal} in {}"),
    "fu": (SymbolKind.IMPLICIT_CLOSURE, "implicit closure #{ordinal} in {}"),
    "fA": (SymbolKind.DEFAULT_ARGUMENT, "default argument {index} of {}"),
    "fi": (SymbolKind.INITIAL_VALUE, "variable initialization expression of {}"),
    "fP": (SymbolKind.OTHER, "property wrapper backing initializer of {}"),
    "fF": (SymbolKind.OTHER, "property wrapped field init accessor of {}"),
    "fW": (SymbolKind.OTHER, "property wrapper init from projected value of {}"),
    "fd": (SymbolKind.DEINIT, "{}.deinit"),
    "fD": (SymbolKind.DEALLOCATING_DEINIT, "{}.__deallocating_deinit"),
    "fZ": (SymbolKind.DEALLOCATING_DEINIT, "{}.__isolated_deallocating_deinit"),
    "fE": (SymbolKind.OTHER, "{}.__ivar_destroyer"),
    "fe": (SymbolKind.OTHER, "{}.__ivar_initializer"),
}

_GLOBALS = {
    "TJf": (SymbolKind.JVP, "forward-mode derivative"),
    "TJr": (SymbolKind.VJP, "reverse-mode derivative"),
    "TJd": (SymbolKind.DIFFERENTIAL, "differential"),
    "TJp": (SymbolKind.PULLBACK, "pullback"),
    "TJS": (SymbolKind.THUNK, "subset parameters thunk"),
    "TJV": (SymbolKind.THUNK, "derivative vtable thunk"),
    "T[Rry]|TJO": (SymbolKind.REABSTRACTION_THUNK, "reabstraction thunk"),
    "T[tgGBsipPf]": (SymbolKind.SPECIALIZATION, "specialization"),
    "TK": (SymbolKind.THUNK, "key path getter"),
    "Tk": (SymbolKind.THUNK, "key path setter"),
    "T[AajOoDdEFcVSUHh]|Tw[bB]": (SymbolKind.THUNK, "thunk"),
    "WJ": (SymbolKind.OTHER, "differentiability witness"),
    "": (SymbolKind.OTHER, "runtime data"),
}


def _plain_name(name: Node) -> Node:
    while name.tag is Tag.DISCRIMINATED_NAME:
        name = name.children[0]
    return name


def _member(context: Node, kind: SymbolKind, name: Node, labels: tuple[str, ...] | None) -> Symbol:
    outer = _describe(context)
    name = _plain_name(name)
    own = name.text if labels is None else f"{name.text}({''.join(f'{x}:' for x in labels)})"
    is_local = outer.kind is not SymbolKind.TYPE and bool(outer.name)
    return Symbol(
        kind,
        f"{own} in {outer.name}" if is_local else ".".join(filter(None, (outer.name, own))),
        outer.module,
        outer.context_module,
        (*outer.context, outer.base_name) if outer.base_name else outer.context,
        name.text,
        labels,
        name.children[0].text if name.tag is Tag.OPERATOR else None,
        parent=outer if is_local else None,
    )


def _declaration(node: Node) -> Symbol:
    context, name, labels, type = node.children
    kind = SymbolKind.FUNCTION if node.tag is Tag.FUNCTION else SymbolKind.STORAGE
    if node.tag is Tag.INITIALIZER:
        kind = SymbolKind.INIT if node.text == "fC" else SymbolKind.NONALLOCATING_INIT
    texts = None if node.tag is Tag.VARIABLE else tuple(label.text for label in labels.children)
    parameter_types = () if texts is None else tuple(map(spell, parameters_of(type)))
    return replace(_member(context, kind, name, texts), parameter_types=parameter_types)


def _attached(node: Node) -> Symbol:
    kind, pattern = _ATTACHED[node.text]
    parent = _describe(node.children[0])
    index = node.numbers[0] if node.numbers else None
    name = pattern.format(parent.name or parent.module, index=index, ordinal=(index or 0) + 1)
    if kind in (SymbolKind.DEINIT, SymbolKind.DEALLOCATING_DEINIT):
        context = (*parent.context, parent.base_name)
        return replace(parent, kind=kind, name=name, context=context, base_name="deinit")
    return replace(parent, kind=kind, name=name, index=index, parent=parent)


def _global(node: Node) -> Symbol:
    if node.text == "TW":
        conformance, requirement = node.children
        parent = _describe(requirement)
        conforming = _describe(conformance.children[0]).name
        name = f"protocol witness for {parent.name} in conformance {conforming}"
        return replace(parent, kind=SymbolKind.PROTOCOL_WITNESS, name=name, parent=parent)
    if node.text == "WZ" and len(node.children) > 1:
        context, name = node.children[:2]
        context = Node(Tag.MODULE, text=context.text) if context.tag is Tag.IDENTIFIER else context
        parent = _member(context, SymbolKind.STORAGE, name, None)
        name = f"one-time initialization function for {parent.name}"
        return replace(parent, kind=SymbolKind.GLOBAL_INITIALIZER, name=name, parent=parent)
    kind, what = next(entry for code, entry in _GLOBALS.items() if re.match(code, node.text))
    subjects = [part for part in node.children[:1] if part.tag in ENTITIES | {Tag.GLOBAL}]
    if not subjects or kind is SymbolKind.REABSTRACTION_THUNK:
        return Symbol(kind, what)
    parent = _describe(subjects[0])
    return replace(parent, kind=kind, name=f"{what} of {parent.name}", index=None, parent=parent)


def _describe(node: Node) -> Symbol:
    match node.tag:
        case Tag.MODULE:
            return Symbol(SymbolKind.OTHER, "", node.text, node.text)
        case Tag.NOMINAL:
            return _member(node.children[0], SymbolKind.TYPE, node.children[1], None)
        case Tag.EXTENSION:
            return replace(_describe(node.children[0]), module=node.children[1].text)
        case Tag.BOUND_GENERIC | Tag.OPAQUE_DECLARATION:
            return _describe(node.children[0])
        case Tag.FUNCTION | Tag.INITIALIZER | Tag.VARIABLE | Tag.SUBSCRIPT:
            return _declaration(node)
        case Tag.STATIC:
            return replace(_describe(node.children[0]), is_static=True)
        case Tag.ATTACHED:
            return _attached(node)
        case Tag.GLOBAL:
            return _global(node)
        case _:
            return Symbol(SymbolKind.TYPE, "a structural type")


@lru_cache(maxsize=4096)
def demangle(mangled: str) -> Symbol:
    """Raises `ManglingError` for anything but a well-formed mangled name."""
    return _describe(parse(mangled))


def try_demangle(name: str) -> Symbol | None:
    """None for a name that is not mangled, such as a C function's or a `@_silgen_name`."""
    try:
        return demangle(name)
    except ManglingError:
        return None


def readable_name(name: str) -> str:
    """How diagnostics refer to any symbol, mangled or not."""
    symbol = try_demangle(name)
    return symbol.name if symbol else name
