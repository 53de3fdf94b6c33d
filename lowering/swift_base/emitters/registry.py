"""The library's functions and types, found by their Swift names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import Parameter, signature
from typing import Any, TypeVar

from sil_dialect import types as sil
from sil_dialect.mangling.labels import spell_labels
from sil_dialect.mangling.symbol import Symbol, SymbolKind, try_demangle
from sil_dialect.types.attributes import Member
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.model.types import REPRESENTATIONS, Representation, Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.source.library import LIBRARY_MODULES

_EmitterT = TypeVar("_EmitterT", bound=Callable[..., object])
_DescribeT = TypeVar("_DescribeT", bound=Callable[..., Representation])

# Spelled out by arity, so that the parameters of a lambda have types.
_Test = (
    Callable[[Context], object]
    | Callable[[Context, Any], object]
    | Callable[[Context, Any, Any], object]
    | Callable[[Context, Any, Any, Any], object]
)

_NAME = re.compile(r"(.+?)(?:\(((?:\w+:)*)\))?(?:\.(setter|modify|read|address|default\d+))?")
_SAME_ARGUMENTS = re.compile(r"T[gG]q?[0-9]$")
"""Ends the symbol of a generic specialization that has dropped none of its original's arguments."""
_ACCESSORS = {
    SymbolKind.SETTER: "setter",
    SymbolKind.MODIFY: "modify",
    SymbolKind.READ: "read",
    SymbolKind.ADDRESSOR: "address",
    SymbolKind.MUTABLE_ADDRESSOR: "address",
}
_PLAIN = (SymbolKind.FUNCTION, SymbolKind.INIT, SymbolKind.GETTER)


@cache
def _parameters(emitter: Callable[..., object]) -> list[Parameter]:
    """Those after the context."""
    return list(signature(emitter).parameters.values())[1:]


def _takes(emitter: Callable[..., object], items: Sequence[Item]) -> bool:
    """Whether there is a parameter for each argument, and an `inout` argument for each `Place`."""
    parameters = _parameters(emitter)
    named = [p for p in parameters if p.kind is Parameter.POSITIONAL_OR_KEYWORD]
    is_variadic = any(p.kind is Parameter.VAR_POSITIONAL for p in parameters)
    required = sum(p.default is Parameter.empty for p in named)
    if len(items) < required or (len(items) > len(named) and not is_variadic):
        return False
    pairs = zip(named, items)
    return all(isinstance(x, Place) for p, x in pairs if p.annotation in (Place, "Place"))


@dataclass(frozen=True)
class LibraryEntry:
    """One name of a library function, as `function` registered it."""

    name: str
    emitter: Callable[..., object]
    labels: tuple[str, ...]
    owners: Collection[str]
    when: Callable[..., object] | None
    witness: str | None

    def witnesses(self, protocol: str) -> bool:
        """Whether it may serve as this protocol's requirement of the same name."""
        if self.witness:
            return self.witness == protocol
        return not self.name.startswith("init(")

    def serves(self, context: Context, items: Sequence[Item]) -> bool:
        """Whether it was written for the overload that takes these arguments."""
        if not _takes(self.emitter, items):
            return False
        return self.when is None or (_takes(self.when, items) and bool(self.when(context, *items)))

    def emit(self, context: Context) -> None:
        context.run(self.emitter)


_ENTRIES = defaultdict[tuple[str, str], list[LibraryEntry]](list)
"""By base name and accessor. Of two that fit equally well, the one registered first wins."""


def function(
    *names: str,
    on: str | Collection[str] = (),
    when: _Test | None = None,
    witness: str | None = None,
) -> Callable[[_EmitterT], _EmitterT]:
    """
    Registers `emitter(context, *arguments)`, with `self` last unless it is a metatype.

    A name is written as `abs(_:)`, `+(_:_:)`, `init(repeating:count:)`, `count` (a getter),
    `subscript(_:).modify` or `print(_:separator:terminator:).default1`. A member is `on` types or
    protocols, and serves direct calls and witness calls alike; one on the receiver's own type wins.
    `when`, which takes the emitter's arguments, tells overloads apart. A witness call names no
    labels, so `witness` says which protocol's requirement this is; an `init` is none without it.
    """

    def register(emitter: _EmitterT) -> _EmitterT:
        for name in names:
            match = _NAME.fullmatch(name)
            assert match is not None
            base_name, written_labels, accessor = match.groups(default="")
            labels = tuple(written_labels.split(":")[:-1])
            owners = (on,) if isinstance(on, str) else tuple(on)
            entry = LibraryEntry(name, emitter, labels, owners, when, witness)
            _ENTRIES[base_name, accessor].append(entry)
        return emitter

    return register


def representation(*names: str) -> Callable[[_DescribeT], _DescribeT]:
    """Registers `describe(types, *generic arguments)` for library types, such as `Range`."""

    def register(describe: _DescribeT) -> _DescribeT:
        REPRESENTATIONS.update(dict.fromkeys(names, describe))
        return describe

    return register


def registered() -> list[LibraryEntry]:
    """Those of the modules that have been imported."""
    return [entry for entries in _ENTRIES.values() for entry in entries]


def is_library_symbol(symbol: str) -> bool:
    demangled = try_demangle(symbol)
    return demangled is not None and demangled.module in LIBRARY_MODULES


def _run_first(entries: Iterable[LibraryEntry], context: Context) -> bool:
    items = [argument.item for argument in context.call.arguments]
    for entry in entries:
        try:
            if entry.serves(context, items):
                entry.emit(context)
                return True
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Names and labels do not tell all overloads apart, nor does `serves` know all types.
            types = ", ".join(str(item.type) for item in items)
            message = f"the library function '{entry.name}' is not supported for ({types})"
            raise Unsupported(message) from error
    return False


def _for_receiver(
    entries: Sequence[LibraryEntry], receiver: Type, declared: str
) -> Iterable[LibraryEntry]:
    """The most specific first."""
    if not receiver.is_users:
        yield from (entry for entry in entries if receiver.name in entry.owners)
    if receiver.kind is TypeKind.UNKNOWN:
        return
    yield from (entry for entry in entries if declared in entry.owners)
    context = receiver.table.context
    for entry in entries:
        protocols = (o for o in entry.owners if context.kind(sil.NominalType(o)) == "protocol")
        if any(map(receiver.conforms, protocols)):
            yield entry


def _accessor(symbol: Symbol) -> str | None:
    if symbol.kind is SymbolKind.DEFAULT_ARGUMENT:
        return f"default{symbol.index}"
    if symbol.kind is SymbolKind.THUNK and symbol.module == "__C":
        return ""
    return "" if symbol.kind in _PLAIN else _ACCESSORS.get(symbol.kind)


def call_library(call: Call, name: str, generics: Sequence[Type]) -> bool:
    """Emits a call of a symbol, if the library has it. An unmangled one is a C function."""
    symbol = try_demangle(name)
    if symbol is None:
        symbol = Symbol(
            SymbolKind.FUNCTION, name, base_name=name, labels=("_",) * len(call.arguments)
        )
    elif symbol.module not in LIBRARY_MODULES:
        return False
    elif symbol.parent and _SAME_ARGUMENTS.search(name):
        symbol = symbol.parent
    accessor, labels = _accessor(symbol), symbol.labels or ()
    if accessor is None:
        return False
    entries = [e for e in _ENTRIES.get((symbol.base_name, accessor), ()) if e.labels == labels]
    declared = ".".join(symbol.context)
    if not declared:
        free_functions = (entry for entry in entries if not entry.owners)
        return _run_first(free_functions, Context(call, None, generics))
    if symbol.kind is SymbolKind.DEFAULT_ARGUMENT or not call.arguments:
        # It has no receiver, and neither has the address of a static property.
        members = (entry for entry in entries if declared in entry.owners)
        return _run_first(members, Context(call, None, generics))
    receiver = call.arguments[-1].type
    if symbol.is_static or symbol.kind is SymbolKind.INIT:
        receiver, call = receiver.arguments[0], call.with_arguments(call.arguments[:-1])
    return _run_first(_for_receiver(entries, receiver, declared), Context(call, receiver, generics))


def call_library_witness(call: Call, member: Member, generics: Sequence[Type]) -> bool:
    """Emits a call of a requirement on `generics[0]`, if the library has it."""
    receiver, protocol = generics[0], member.owner
    accessor = "" if member.accessor in ("getter", "allocator") else member.accessor
    # `self` has no label, and neither has the new value of a setter.
    unlabelled = 2 if accessor == "setter" else 1
    count = len(call.arguments) - unlabelled
    if call.arguments[-1].type is receiver.metatype:
        call = call.with_arguments(call.arguments[:-1])
    entries = [
        entry
        for entry in _ENTRIES.get((member.identifier, accessor), ())
        if len(entry.labels) == count
        if (
            spell_labels(entry.labels) == member.labels
            if member.labels
            else entry.witnesses(protocol)
        )
    ]
    return _run_first(_for_receiver(entries, receiver, protocol), Context(call, receiver, generics))
