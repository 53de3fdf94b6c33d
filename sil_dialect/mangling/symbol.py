"""What a mangled name says about the function or variable that it names."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import lru_cache

from sil_dialect.mangling.parser import parse
from sil_dialect.mangling.spelling import parameters_of, spell
from sil_dialect.mangling.tree import ENTITIES, ManglingError, Node, Tag


class Kind(StrEnum):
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

    kind: Kind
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
    "g": (Kind.GETTER, "{}.getter"),
    "G": (Kind.GETTER, "{}.getter"),
    "s": (Kind.SETTER, "{}.setter"),
    "M": (Kind.MODIFY, "{}.modify"),
    "r": (Kind.READ, "{}.read"),
    "w": (Kind.WILL_SET, "{}.willset"),
    "W": (Kind.DID_SET, "{}.didset"),
    "l": (Kind.ADDRESSOR, "{}.unsafeAddressor"),
    "a": (Kind.MUTABLE_ADDRESSOR, "{}.unsafeMutableAddressor"),
    "m": (Kind.OTHER_ACCESSOR, "{}.materializeForSet"),
    "x": (Kind.OTHER_ACCESSOR, "{}.modify2"),
    "y": (Kind.OTHER_ACCESSOR, "{}.read2"),
    "b": (Kind.OTHER_ACCESSOR, "{}.borrow"),
    "z": (Kind.OTHER_ACCESSOR, "{}.mutate"),
    "i": (Kind.OTHER_ACCESSOR, "{}.init"),
    "fU": (Kind.CLOSURE, "closure #{ordinal} in {}"),
    "fu": (Kind.IMPLICIT_CLOSURE, "implicit closure #{ordinal} in {}"),
    "fA": (Kind.DEFAULT_ARGUMENT, "default argument {index} of {}"),
    "fi": (Kind.INITIAL_VALUE, "variable initialization expression of {}"),
    "fP": (Kind.OTHER, "property wrapper backing initializer of {}"),
    "fF": (Kind.OTHER, "property wrapped field init accessor of {}"),
    "fW": (Kind.OTHER, "property wrapper init from projected value of {}"),
    "fd": (Kind.DEINIT, "{}.deinit"),
    "fD": (Kind.DEALLOCATING_DEINIT, "{}.__deallocating_deinit"),
    "fZ": (Kind.DEALLOCATING_DEINIT, "{}.__isolated_deallocating_deinit"),
    "fE": (Kind.OTHER, "{}.__ivar_destroyer"),
    "fe": (Kind.OTHER, "{}.__ivar_initializer"),
}

_GLOBALS = {
    "TJf": (Kind.JVP, "forward-mode derivative"),
    "TJr": (Kind.VJP, "reverse-mode derivative"),
    "TJd": (Kind.DIFFERENTIAL, "differential"),
    "TJp": (Kind.PULLBACK, "pullback"),
    "TJS": (Kind.THUNK, "subset parameters thunk"),
    "TJV": (Kind.THUNK, "derivative vtable thunk"),
    "T[Rry]|TJO": (Kind.REABSTRACTION_THUNK, "reabstraction thunk"),
    "T[tgGBsipPf]": (Kind.SPECIALIZATION, "specialization"),
    "TK": (Kind.THUNK, "key path getter"),
    "Tk": (Kind.THUNK, "key path setter"),
    "T[AajOoDdEFcVSUHh]|Tw[bB]": (Kind.THUNK, "thunk"),
    "WJ": (Kind.OTHER, "differentiability witness"),
    "": (Kind.OTHER, "runtime data"),
}


def _plain_name(name: Node) -> Node:
    while name.tag is Tag.DISCRIMINATED_NAME:
        name = name.children[0]
    return name


def _member(context: Node, kind: Kind, name: Node, labels: tuple[str, ...] | None) -> Symbol:
    outer = _describe(context)
    name = _plain_name(name)
    own = name.text if labels is None else f"{name.text}({''.join(f'{x}:' for x in labels)})"
    is_local = outer.kind is not Kind.TYPE and bool(outer.name)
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
    kind = Kind.FUNCTION if node.tag is Tag.FUNCTION else Kind.STORAGE
    if node.tag is Tag.INITIALIZER:
        kind = Kind.INIT if node.text == "fC" else Kind.NONALLOCATING_INIT
    texts = None if node.tag is Tag.VARIABLE else tuple(label.text for label in labels.children)
    parameter_types = () if texts is None else tuple(map(spell, parameters_of(type)))
    return replace(_member(context, kind, name, texts), parameter_types=parameter_types)


def _attached(node: Node) -> Symbol:
    kind, pattern = _ATTACHED[node.text]
    parent = _describe(node.children[0])
    index = node.numbers[0] if node.numbers else None
    name = pattern.format(parent.name or parent.module, index=index, ordinal=(index or 0) + 1)
    if kind in (Kind.DEINIT, Kind.DEALLOCATING_DEINIT):
        context = (*parent.context, parent.base_name)
        return replace(parent, kind=kind, name=name, context=context, base_name="deinit")
    return replace(parent, kind=kind, name=name, index=index, parent=parent)


def _global(node: Node) -> Symbol:
    if node.text == "TW":
        conformance, requirement = node.children
        parent = _describe(requirement)
        conforming = _describe(conformance.children[0]).name
        name = f"protocol witness for {parent.name} in conformance {conforming}"
        return replace(parent, kind=Kind.PROTOCOL_WITNESS, name=name, parent=parent)
    if node.text == "WZ" and len(node.children) > 1:
        context, name = node.children[:2]
        context = Node(Tag.MODULE, text=context.text) if context.tag is Tag.IDENTIFIER else context
        parent = _member(context, Kind.STORAGE, name, None)
        name = f"one-time initialization function for {parent.name}"
        return replace(parent, kind=Kind.GLOBAL_INITIALIZER, name=name, parent=parent)
    kind, what = next(entry for code, entry in _GLOBALS.items() if re.match(code, node.text))
    subjects = [part for part in node.children[:1] if part.tag in ENTITIES | {Tag.GLOBAL}]
    if not subjects or kind is Kind.REABSTRACTION_THUNK:
        return Symbol(kind, what)
    parent = _describe(subjects[0])
    return replace(parent, kind=kind, name=f"{what} of {parent.name}", index=None, parent=parent)


def _describe(node: Node) -> Symbol:
    match node.tag:
        case Tag.MODULE:
            return Symbol(Kind.OTHER, "", node.text, node.text)
        case Tag.NOMINAL:
            return _member(node.children[0], Kind.TYPE, node.children[1], None)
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
            return Symbol(Kind.TYPE, "a structural type")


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
