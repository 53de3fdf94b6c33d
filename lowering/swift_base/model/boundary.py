"""The shapes of Swift types, by which values cross to Python and C and have tangents."""

from collections.abc import Iterator

from sil_dialect.types import IntegerArgument
from silad.lowering.abi import shapes
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES, TAPE, UNCOUNTED, as_plain_words
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported

ARRAYS = ("Array", "ContiguousArray")
_HIDING = (
    TypeKind.FUNCTION,
    TypeKind.EXISTENTIAL,
    TypeKind.OPENED,
    TypeKind.CLASS,
    TypeKind.UNKNOWN,
)
"""Behind a value of one of these kinds there may be anything."""
_TRANSPARENT = ("SIMD", "Range", "ClosedRange", "URL", "UUID")
_TANGENT_WRAPPERS = ("Array.DifferentiableView", "Optional.TangentVector")
"""Each is seen as what it wraps, which is the form of a gradient."""


def is_array(type: Type) -> bool:
    return type.name in ARRAYS and not type.is_users


def is_inline_array(type: Type) -> bool:
    return type.name == "InlineArray" and not type.is_users


def integer_of(argument: Type) -> int:
    """The argument of a generic parameter such as `let count: Int`."""
    if not isinstance(argument.swift, IntegerArgument):
        raise Unsupported(f"expected an integer as a generic argument, not '{argument}'")
    return argument.swift.value


def _is_one_number(type: Type) -> bool:
    return len(type.leaves) == 1 and type.leaves[0] not in (shapes.REF, UNCOUNTED, TAPE)


def shape_of(type: Type, whole: bool = False, around: tuple[Type, ...] = ()) -> shapes.Shape:
    """With `whole`, library types show their fields too. A type inside itself is opaque."""

    def fields() -> tuple[shapes.Field, ...]:
        return tuple(
            shapes.Field(f.name or None, shape_of(f.type, whole, (*around, type)), f.no_derivative)
            for f in type.fields
        )

    if type not in around:
        if is_array(type):
            return shapes.Array(shape_of(type.arguments[0], whole, (*around, type)))
        if type.name in _TANGENT_WRAPPERS and not type.is_users:
            return shape_of(type.fields[0].type, whole, around)
        if type.name == "String" and not type.is_users:
            return shapes.Text()
        if type.kind is TypeKind.PRIMITIVE and _is_one_number(type):
            return shapes.Scalar(type.leaves[0], unsigned=type.name.startswith("UInt"))
        if is_inline_array(type):
            return shapes.Record(tuple(shapes.Field(None, f.shape) for f in fields()), None)
        if type.kind is TypeKind.ENUM:
            return shapes.Variant(type.name, fields())
        shown = whole or type.is_users or type.is_tuple or type.name.startswith(_TRANSPARENT)
        if type.kind is TypeKind.RECORD and shown:
            return shapes.Record(fields(), type.name or None)
    return shapes.Opaque(str(type), as_plain_words(type.leaves), type.kind is TypeKind.UNKNOWN)


def _types_inside(type: Type, seen: set[Type]) -> Iterator[Type]:
    """A type, and those of all that a value of it holds, as far as its type tells."""
    if type in seen or type.kind is TypeKind.METATYPE:
        return
    seen.add(type)
    yield type
    if type.kind in _HIDING:
        return
    inner = type.arguments if type.kind is TypeKind.PRIMITIVE else [f.type for f in type.fields]
    for part in inner:
        yield from _types_inside(part, seen)


def held_types(type: Type) -> Iterator[Type]:
    return _types_inside(type, set())


def holds_floats(type: Type) -> bool:
    """Whether a value may lead to a floating-point number."""
    return any(
        part.kind in _HIDING or any(leaf in FLOAT_LEAVES for leaf in part.leaves)
        for part in _types_inside(type, set())
    )


def may_share_state(type: Type) -> bool:
    """Whether a value may lead to a class instance or a closure."""
    return any(part.kind in _HIDING for part in _types_inside(type, set()))
