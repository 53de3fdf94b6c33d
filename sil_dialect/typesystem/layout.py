"""Lowered types: fields and cases, what is trivial or address-only, calling conventions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from xdsl.utils.exceptions import VerifyException

from sil_dialect.declarations.ops import FieldDeclOp
from sil_dialect.types import (
    ANY_ERROR,
    AddressType,
    Archetype,
    BoxType,
    BuiltinType,
    ExistentialType,
    GenericParameter,
    GenericSignature,
    MetatypeType,
    ModifiedType,
    NominalType,
    OpenedType,
    PackType,
    SwiftType,
    TupleType,
    optional,
    optional_payload,
)
from sil_dialect.types.functions import FormalFunctionType, FunctionType, Slot
from sil_dialect.types.unstated import unknown_declaration, unstated
from sil_dialect.typesystem.generics import substitutions_of
from sil_dialect.typesystem.index import ITERATED_BY_INDEX, Declaration
from sil_dialect.typesystem.memo import memoized
from sil_dialect.typesystem.names import Names

_COUNTED_BUILTINS = ("NativeObject", "BridgeObject", "UnknownObject", "ImplicitActor")
_STORAGE = {"weak": "@sil_weak", "unowned": "@sil_unowned", "unowned(unsafe)": "@sil_unmanaged"}


class StoredField(NamedTuple):
    name: str
    type: SwiftType
    formal_type: SwiftType
    no_derivative: bool
    is_let: bool


class Case(NamedTuple):
    name: str
    payload: SwiftType | None
    """Lowered: a box if the case is indirect."""
    indirect: bool


class TypeLayout(Names):
    def has_layout(self, type: SwiftType) -> bool:
        """Whether it is a nominal type whose fields or cases are known."""
        declared = self.declaration(type)
        return bool(declared and declared.op and declared.kind != "protocol")

    @memoized
    def has_unstated_parts(self, type: SwiftType) -> bool:
        """Whether it is another module's, and may have fields or cases that we do not know of."""
        if not isinstance(type, NominalType):
            return False
        if type.path == "IndexingIterator":
            return any(getattr(x, "path", "") in ITERATED_BY_INDEX for x in type.arguments)
        declared = self.declaration(type)
        if not declared or not declared.kind:
            return True
        if declared.is_own or declared.is_toolchains or declared.kind != "struct":
            return False
        return not declared.fields

    def _declared(self, type: SwiftType, *kinds: str) -> Declaration:
        declared = self.declaration(type)
        if isinstance(type, NominalType) and not (declared and declared.kind):
            self.index.want_library()
            raise VerifyException(unknown_declaration(type))
        if not declared or declared.kind not in kinds:
            raise VerifyException(f"${type.spelling} is no {' or '.join(kinds)}")
        return declared

    def _stored(self, op: FieldDeclOp, scope: Declaration) -> SwiftType:
        formal = self.with_existentials(self.resolve(op.type, scope))
        storage = next((_STORAGE[flag] for flag in op.flags if flag in _STORAGE), None)
        if storage and not isinstance(formal, ModifiedType):
            return ModifiedType(storage, formal)
        return formal

    @memoized
    def fields(self, type: SwiftType) -> tuple[StoredField, ...]:
        """The stored properties of a struct or class, without those of a superclass."""
        declared, bound = self._declared(type, "struct", "class"), substitutions_of(type)
        found: list[StoredField] = []
        for op in declared.fields:
            formal = self._stored(op, declared)
            lowered = self.substitute(self.lower(formal), bound)
            formal = self.substitute(formal, bound, lowered=False)
            found.append(
                StoredField(
                    op.identifier.data,
                    lowered,
                    formal,
                    "@noDerivative" in op.flags,
                    op.kind.data == "let",
                )
            )
        return tuple(found)

    @memoized
    def field(self, type: SwiftType, name: str) -> StoredField:
        if isinstance(type, NominalType) and self.has_unstated_parts(type):
            self.index.want_library()
            unknown = unstated(type, name)
            return StoredField(name, unknown, unknown, no_derivative=False, is_let=False)
        for owner in self.ancestors(type):
            for field in self.fields(owner):
                if field.name == name:
                    return field
        raise VerifyException(f"${type.spelling} has no stored property '{name}'")

    @memoized
    def cases(self, type: SwiftType) -> tuple[Case, ...]:
        declared, bound = self._declared(type, "enum"), substitutions_of(type)
        found: list[Case] = []
        for op in declared.cases:
            payload = op.payload and self.substitute(
                self.lower(self.with_existentials(self.resolve(op.payload, declared))), bound
            )
            if op.payload and (wrapped := optional_payload(type)):
                payload = self.lower(wrapped)
            indirect = "indirect" in op.flags + (declared.op.flags if declared.op else ())
            boxed = BoxType(payload) if payload and indirect else payload
            found.append(Case(op.identifier.data, boxed, indirect and payload is not None))
        return tuple(found)

    @memoized
    def case(self, type: SwiftType, name: str) -> Case:
        if isinstance(type, NominalType) and self.has_unstated_parts(type):
            self.index.want_library()
            return Case(name, unstated(type, name), indirect=False)
        for case in self.cases(type):
            if case.name == name:
                return case
        raise VerifyException(f"${type.spelling} has no case '{name}'")

    def parts(self, type: SwiftType) -> tuple[SwiftType, ...] | None:
        """What a tuple, struct or enum holds inline; None for any other type."""
        if isinstance(type, TupleType):
            return type.elements
        if isinstance(type, BuiltinType) and type.identifier == "FixedArray":
            return type.arguments[1:]
        if not self.has_layout(type) or self.kind(type) == "class":
            return None
        if self.kind(type) == "struct":
            return tuple(field.type for field in self.fields(type))
        return tuple(case.payload for case in self.cases(type) if case.payload)

    def _formal_parts(self, type: SwiftType) -> tuple[SwiftType, ...] | None:
        """Lowering a closure's type asks about its result, which may be the type that holds it."""
        declared = self.declaration(type)
        if not declared or not self.has_layout(type) or declared.kind != "struct":
            return self.parts(type)
        return tuple(
            self.substitute(self._stored(op, declared), substitutions_of(type), lowered=False)
            for op in declared.fields
        )

    @memoized
    def is_known(self, type: SwiftType) -> bool:
        """Whether `is_trivial` and `is_address_only` rest on declarations, not on caution."""
        if (parts := self.parts(type)) is not None:
            return all(map(self.is_known, parts))
        return not isinstance(type, NominalType) or self.kind(type) in ("class", "protocol")

    @memoized
    def is_trivial(self, type: SwiftType) -> bool:
        """Whether values are copied and destroyed with no work. Addresses are."""
        if (parts := self._formal_parts(type)) is not None:
            protocols = self.protocols(type, None)
            noncopyable = "~Copyable" in protocols and "Copyable" not in protocols
            return not noncopyable and all(map(self.is_trivial, parts))
        match type:
            case BuiltinType():
                return type.identifier not in _COUNTED_BUILTINS
            case FunctionType():
                return not type.is_thick and type.representation != "block"
            case FormalFunctionType():
                # `lower` makes a closure of each.
                return False
            case ModifiedType():
                return type.modifier == "@sil_unmanaged"
            case _:
                return isinstance(type, MetatypeType | AddressType)

    @memoized
    def is_address_only(self, type: SwiftType, signature: GenericSignature | None = None) -> bool:
        """Whether values can only be handled in memory."""
        if (parts := self._formal_parts(type)) is not None:
            return any(self.is_address_only(part, signature) for part in parts)
        match type:
            case Archetype():
                return not self.conforms(type, "AnyObject", signature)
            case ExistentialType():
                opened = OpenedType("", type)
                return type is not ANY_ERROR and not self.conforms(opened, "AnyObject")
            case ModifiedType():
                return type.modifier == "@sil_weak" or self.is_address_only(type.base, signature)
            case _:
                return isinstance(type, PackType)

    def is_reference(self, type: SwiftType) -> bool | None:
        """Whether a value is one counted reference; None if that is not known."""
        match type := optional_payload(type) or type:
            case NominalType():
                return self.kind(type) == "class" if self.kind(type) else None
            case BuiltinType():
                return type.identifier in _COUNTED_BUILTINS
            case FunctionType():
                return not self.is_trivial(type) and not type.differentiability
            case ExistentialType():
                return not self.is_address_only(type)
            case Archetype() | ModifiedType():
                return None
            case _:
                return isinstance(type, BoxType)

    @memoized
    def lower(self, type: SwiftType, opaque: bool = False) -> SwiftType:
        """The SIL type of a formal type; if `opaque`, as generic code holds it."""
        if isinstance(type, TupleType):
            return type.map(lambda element: self.lower(element, opaque))
        if wrapped := optional_payload(type):
            return optional(self.lower(wrapped, opaque))
        if isinstance(type, MetatypeType) and type.representation is None:
            thin = not opaque and not type.existential and self._has_no_subtypes(type.instance)
            return replace(type, representation="thin" if thin else "thick")
        return self._lower_function(type, opaque) if isinstance(type, FormalFunctionType) else type

    def _has_no_subtypes(self, type: SwiftType) -> bool:
        """Then its metatype has one value, and takes no memory."""
        return self.kind(type) in ("struct", "enum") or isinstance(
            type, TupleType | ExistentialType
        )

    def parameter_slot(self, type: SwiftType, signature: GenericSignature | None = None) -> Slot:
        """How a function borrows a value of this lowered type."""
        if self.is_address_only(type, signature):
            return Slot(type, "in_guaranteed")
        return Slot(type, "" if self.is_trivial(type) else "guaranteed")

    def result_slot(self, type: SwiftType, signature: GenericSignature | None = None) -> Slot:
        """How a function returns a value of this lowered type."""
        if self.is_address_only(type, signature):
            return Slot(type, "out")
        return Slot(type, "" if self.is_trivial(type) else "owned")

    @memoized
    def _lower_function(self, type: FormalFunctionType, opaque: bool) -> FunctionType:
        arguments: list[SwiftType] = []

        def abstracted(part: SwiftType, whole: bool = False) -> SwiftType:
            if not whole and not isinstance(part, Archetype):
                return part if part.is_concrete else part.map(abstracted)
            arguments.append(part)
            return GenericParameter(0, len(arguments) - 1)

        def exploded(part: SwiftType) -> Iterator[SwiftType]:
            if isinstance(part, TupleType) and not opaque:
                for element in part.elements:
                    yield from exploded(element)
            else:
                yield self.lower(abstracted(part, opaque))

        def passed(formal: Slot) -> list[Slot]:
            if formal.convention == "inout":
                return [Slot(self.lower(abstracted(formal.type, opaque)), "inout")]
            slots = list(map(self.parameter_slot, exploded(formal.type)))
            if formal.convention not in ("__owned", "consuming", "sending"):
                return slots
            consuming = {"in_guaranteed": "in", "guaranteed": "owned", "": ""}
            return [Slot(slot.type, consuming[slot.convention]) for slot in slots]

        parameters = tuple(
            replace(slot, no_derivative=formal.no_derivative)
            for formal in type.parameters
            for slot in passed(formal)
        )
        results = tuple(map(self.result_slot, exploded(type.result)))
        error = None
        if type.error:
            thrown = abstracted(type.error)
            error = Slot(thrown, "error_indirect" if self.is_address_only(thrown) else "error")
        attributes = [a for a in type.attributes if a in ("@Sendable", "@isolated(any)")]
        if type.is_async:
            attributes.append("@async")
        pattern = tuple(GenericParameter(0, index) for index in range(len(arguments)))
        return FunctionType(
            parameters,
            results,
            "callee_guaranteed",
            error=error,
            differentiability=type.differentiability,
            attributes=tuple(attributes),
            pattern=GenericSignature(pattern) if pattern else None,
            pattern_arguments=tuple(arguments),
        )
