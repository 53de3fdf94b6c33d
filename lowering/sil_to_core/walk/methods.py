"""Finding the function for a protocol's requirement or a class's method."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sil_dialect import types as sil
from sil_dialect.mangling.labels import labels_of
from sil_dialect.ops.symbols import MethodEntryOp
from sil_dialect.text.namesakes import indistinct
from sil_dialect.types.attributes import Member
from sil_dialect.types.functions import FormalFunctionType
from silad.lowering.sil_to_core.differentiation.derived import call_derivative
from silad.lowering.sil_to_core.walk.functions import call_function
from silad.lowering.sil_to_core.walk.library_calls import (
    generic_original,
    makes_unmodelled_view,
    takes_unmodelled_number,
    toolchain_function,
    toolchain_table,
    vtable_of,
)
from silad.lowering.sil_to_core.walk.library_frame import MissingFunction
from silad.lowering.swift_base.building.calls import Argument, Call, Callee, lend_through_accessors
from silad.lowering.swift_base.building.dispatch import Body, dispatch
from silad.lowering.swift_base.building.existentials import metatype_value
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.emitters.registry import call_library_witness
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value

_STATIC = frozenset("init zero + - * / += -= *= /= % < <= > >= == != pi".split())


@dataclass(frozen=True)
class Method(Callee):
    """`formal_type` tells overloads apart."""

    member: Member
    formal_type: sil.SwiftType | None = None
    generics: tuple[Type, ...] = ()

    def specialized(self, this: Static, substitutions: tuple[Type, ...]) -> Static:
        return Static(replace(self, generics=substitutions), this.type)

    def entry(self, entries: Iterable[MethodEntryOp], arity: int) -> MethodEntryOp | None:
        named = [entry for entry in entries if _same_member(entry.member, self.member)]
        if self.formal_type is None:
            return self._only([e for e in named if _arity(e.formal_type) == arity - 1] or named)
        return self._only([entry for entry in named if entry.may_have_type(self.formal_type)])

    def _only(self, entries: Sequence[MethodEntryOp]) -> MethodEntryOp | None:
        if self.member.labels and len(entries) > 1:
            entries = [entry for entry in entries if _labels(entry) in (None, self.member.labels)]
        if len(entries) > 1:
            name = f"{entries[0].member.owner}.{entries[0].member.identifier}"
            raise Unsupported(
                f"SIL does not tell the overloads of '{name}' apart, which differ only in their "
                "argument labels; rename one of them"
            )
        return entries[0] if entries else None

    def implementation(self, entries: Iterable[MethodEntryOp], arity: int) -> str | None:
        entry = self.entry(entries, arity)
        return entry.function.string_value() if entry and entry.function else None

    def member_name(self, this: Static) -> str:
        return self.member.identifier

    def accessor(self, this: Static, name: str) -> Static:
        member = replace(self.member, accessor=name)
        return Static(replace(self, member=member, formal_type=None), this.type)


def _labels(entry: MethodEntryOp) -> str | None:
    return entry.function and labels_of(entry.function.string_value())


def _same_member(a: Member, b: Member) -> bool:
    return a is b or replace(a, signature=None, labels="") is replace(b, signature=None, labels="")


def _applied(formal_type: sil.SwiftType | None) -> sil.SwiftType | None:
    """The type of a method once it has its `self`."""
    return formal_type.result if isinstance(formal_type, FormalFunctionType) else None


def _arity(formal_type: sil.SwiftType | None) -> int | None:
    inner = _applied(formal_type)
    return len(inner.parameters) if isinstance(inner, FormalFunctionType) else None


@dataclass(frozen=True)
class ProtocolRequirement(Method):
    """The first generic argument is the conforming type."""

    def call(self, call: Call, this: Static) -> None:
        member, receiver = self.member, self.generics[0]
        tables = call.b.program.source.conformances.get(member.owner, ())
        found = [
            (table.type, symbol)
            for table in tables
            if _bind(table.type, receiver, {})
            if (symbol := self.implementation(table.methods, len(call.arguments)))
        ]
        if found:
            type, symbol = found[0]
            if any(other is type and rival != symbol for other, rival in found):
                protocol = receiver.table.context.index.find(member.owner)
                is_protocol = protocol and protocol.namesakes
                raise Unsupported(indistinct(member.owner if is_protocol else str(receiver)))
            return call_member(call, symbol, receiver, self.generics[1:])
        if member.derivative:
            return _derive(call, self, replace(self, member=_original(member)))
        self._call_library(call, this)

    def _call_library(self, call: Call, this: Static) -> None:
        member, receiver = self.member, self.generics[0]
        is_unmodelled = (
            receiver.is_toolchains
            or makes_unmodelled_view(call, member.identifier)
            or takes_unmodelled_number(call, receiver)
        )
        if is_unmodelled and self._call_toolchain(call):
            return
        if call_library_witness(call, member, self.generics):
            return
        library = receiver.table.source.library
        if call.is_coroutine and not library.opened:
            return lend_through_accessors(call, this)
        if self._call_toolchain(call):
            return
        if call.is_coroutine:
            return lend_through_accessors(call, this)
        name = f"{member.owner}.{member.identifier}"
        message = f"the requirement '{name}' is not supported for '{receiver}'"
        raise Unsupported(library.explain(message))

    def _call_toolchain(self, call: Call) -> bool:
        receiver = self.generics[0]
        table = toolchain_table(receiver, self.member.owner)
        symbol = table and self.implementation(table.methods, len(call.arguments))
        symbol = generic_original(self.member.identifier, receiver) or symbol
        if not symbol or not toolchain_function(call, symbol):
            return False
        call_member(call, symbol, receiver, self.generics[1:])
        return True


def call_requirement(call: Call, type: Type, name: str) -> None:
    """Emits a call of `Protocol.member`, or of `Protocol.member.accessor`, on a type."""
    protocol, _, member = name.partition(".")
    identifier, _, accessor = member.partition(".")
    if identifier in _STATIC or accessor == "static":
        metatype = Argument(metatype_value(call.b, type.metatype))
        call = call.with_arguments([*call.arguments, metatype])
    if identifier == "init":
        accessor = "allocator"
    elif accessor == "static":
        accessor = ""
    head = ProtocolRequirement(Member(protocol, identifier, accessor), None, (type,))
    head.call(call, Static(head, type))


@dataclass(frozen=True)
class ClassMethod(Method):
    """With `static_class`, that class's implementation, whatever the receiver."""

    static_class: Type | None = None

    def call(self, call: Call, this: Static) -> None:
        b, receiver, arity = call.b, call.arguments[-1].value, len(call.arguments)
        program, is_static = b.program, receiver.type.kind is TypeKind.METATYPE
        declared = receiver.type.arguments[0] if is_static else receiver.type
        if not declared.is_users:
            return self._call_library(call, declared)

        if (base := self._overridden(declared, arity)) is not None:
            return base.call(call, Static(base, this.type))

        def case(type: Type) -> Body | None:
            if not type.is_users or not type.inherits(declared):
                return None
            vtable = vtable_of(type)
            if not (symbol := vtable and self.implementation(vtable.methods, arity)):
                if self.member.derivative:
                    original = replace(self, member=_original(self.member))
                    return lambda inner: _derive(inner, self, original)
                raise Unsupported(f"'{type}' has no method '{self.member.identifier}'")
            return lambda inner: call_member(inner, symbol, type, self.generics)

        if self.static_class or not (declared.is_toolchains or self._is_overridden(program, arity)):
            if body := case(self.static_class or declared):
                return body(call)
        if call.is_coroutine:
            return lend_through_accessors(call, this)
        tag = receiver.ssa if is_static else b.tag_of(receiver.ssa)
        dispatch(call, self, tag, program.dynamic_types, case)

    def _call_library(self, call: Call, receiver: Type) -> None:
        """The model's classes have no subclasses, and their methods are found as witnesses are."""
        member, generics = self.member, (receiver, *self.generics)
        if not call_library_witness(call, member, generics):
            raise Unsupported(f"the method '{receiver}.{member.identifier}' is not supported")

    def _overridden(self, declared: Type, arity: int) -> ClassMethod | None:
        """Tables name a method by the class that introduces it; a call may name an override."""
        vtable = vtable_of(declared)
        if vtable is None or self.entry(vtable.methods, arity):
            return None
        named = [
            entry
            for entry in vtable.methods
            if _same_member(replace(entry.member, owner=self.member.owner), self.member)
            and _arity(entry.formal_type) == arity - 1
        ]
        same = [e for e in named if _applied(e.formal_type) is _applied(self.formal_type)]
        if (entry := self._only(same or named)) is None:
            return None
        member = replace(entry.member, labels=self.member.labels)
        return replace(self, member=member, formal_type=entry.formal_type)

    def _is_overridden(self, program: CoreModule, arity: int) -> bool:
        vtables = program.source.vtables.values()
        return len({self.implementation(v.methods, arity) for v in vtables} - {None}) > 1


def _original(member: Member) -> Member:
    return Member(member.owner, member.identifier, member.accessor, labels=member.labels)


def _derive(call: Call, derivative: Method, original: Method) -> None:
    """Calls the JVP or VJP of a method, where the table has none."""
    member, type = derivative.member, call.b.types.raw("ref")
    # SIL marks each parameter with S if it is set, that is differentiated, and else with U.
    wrt = tuple(index for index, mark in enumerate(member.parameters) if mark == "S")
    function = Value(type, (Static(original, type),))
    call_derivative(call, function, member.derivative, wrt, None)


def call_member(call: Call, symbol: str, receiver: Type, own: Sequence[Type]) -> None:
    """The callee's outer generic arguments come from its `self`, and the last ones from `own`."""
    source = call.b.program.source
    if (function := source.functions.get(symbol) or toolchain_function(call, symbol)) is None:
        raise MissingFunction(call, symbol)
    type = function.function_type
    generics: tuple[Type, ...] = ()
    if type.signature:
        bindings: dict[sil.SwiftType, Type] = {}
        pattern = source.context.body_type(type).parameters[-1].type
        is_static = isinstance(pattern, sil.MetatypeType)
        _bind(pattern, receiver.metatype if is_static else receiver, bindings)
        free = [parameter for parameter in type.signature.parameters if parameter not in bindings]
        if len(free) > len(own):
            raise Unsupported(f"cannot find the generic arguments of a method of '{receiver}'")
        bindings.update(zip(reversed(free), reversed(own)))
        generics = tuple(bindings[parameter] for parameter in type.signature.parameters)
    call_function(call, symbol, generics)


def _bind(pattern: sil.SwiftType, type: Type, bindings: dict[sil.SwiftType, Type]) -> bool:
    """Whether `type` or a superclass is an instance of `pattern`, and by which arguments."""
    if isinstance(pattern, sil.GenericParameter):
        return bindings.setdefault(pattern, type) is type
    wanted = type.table.of(pattern)
    if wanted.path != type.path:
        return type.superclass is not None and _bind(pattern, type.superclass, bindings)
    return len(wanted.arguments) == len(type.arguments) and all(
        _bind(inner.swift, argument, bindings)
        for inner, argument in zip(wanted.arguments, type.arguments)
    )
