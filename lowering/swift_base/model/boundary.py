"""The shapes of Swift types, by which values cross to Python and C and have tangents."""

from silad.lowering.abi import shapes
from silad.lowering.swift_base.model.leaves import TAPE, UNCOUNTED
from silad.lowering.swift_base.model.types import Type, TypeKind

ARRAYS = ("Array", "ContiguousArray")
_TRANSPARENT = (
    "SIMD",
    "Range",
    "ClosedRange",
    "Array.DifferentiableView",
    "Optional.TangentVector",
)


def is_array(type: Type) -> bool:
    return type.name in ARRAYS and not type.is_users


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
        if type.name == "String" and not type.is_users:
            return shapes.Text()
        if type.kind is TypeKind.PRIMITIVE and len(type.leaves) == 1 and type.leaves[0][0] in "if":
            return shapes.Scalar(type.leaves[0], unsigned=type.name.startswith("UInt"))
        if type.kind is TypeKind.ENUM:
            return shapes.Variant(type.name, fields())
        shown = whole or type.is_users or type.is_tuple or type.name.startswith(_TRANSPARENT)
        if type.kind is TypeKind.RECORD and shown:
            return shapes.Record(fields(), type.name or None)
    # Helpers that work on shapes count every reference, so these two pass as plain words.
    leaves = tuple("i64" if leaf in (UNCOUNTED, TAPE) else leaf for leaf in type.leaves)
    return shapes.Opaque(str(type), leaves)


def holds_floats(type: Type, seen: set[Type] | None = None) -> bool:
    """Whether a value may lead to a floating-point number."""
    seen = set() if seen is None else seen
    if type in seen or type.kind is TypeKind.METATYPE:
        return False
    seen.add(type)
    if type.kind in (TypeKind.FUNCTION, TypeKind.EXISTENTIAL, TypeKind.OPENED, TypeKind.CLASS):
        return True
    inner = type.arguments if type.kind is TypeKind.PRIMITIVE else [f.type for f in type.fields]
    return any(leaf[0] == "f" for leaf in type.leaves) or any(holds_floats(t, seen) for t in inner)


def may_share_state(type: Type, seen: set[Type] | None = None) -> bool:
    """Whether a value may lead to a class instance or a closure."""
    seen = set() if seen is None else seen
    if type in seen or type.kind is TypeKind.METATYPE:
        return False
    seen.add(type)
    if type.kind in (TypeKind.FUNCTION, TypeKind.EXISTENTIAL, TypeKind.OPENED, TypeKind.CLASS):
        return True
    inner = type.arguments if type.kind is TypeKind.PRIMITIVE else [f.type for f in type.fields]
    return any(may_share_state(part, seen) for part in inner)
