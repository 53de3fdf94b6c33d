"""
How a value that users see is spread over the scalars and references of core IR.

Shapes are plain data, so that a cached function can be called without loading xDSL.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

REF = "ref"
"""The leaf that is an `!rt.ref`. Other leaves are named as MLIR names them: `f64`, `i1`, ..."""

TAG = "i32"
"""The leaf that says which case a variant is in."""

LEAF_BYTES = {
    "i1": 1,
    "i8": 1,
    "i16": 2,
    "i32": 4,
    "i64": 8,
    "index": 8,
    "f32": 4,
    "f64": 8,
    REF: 8,
}


@dataclass(frozen=True)
class Scalar:
    """One number. `type` may also be `complex<f32>` or `complex<f64>`."""

    type: str
    unsigned: bool = False

    @property
    def is_float(self) -> bool:
        return self.type.startswith(("f", "bf", "complex<f"))


@dataclass(frozen=True)
class Field:
    name: str | None
    shape: Shape
    no_derivative: bool = False
    has_own_tangent: bool = False
    """Of a parameter: whether its tangent has a type of its own, rather than `tangent_shape`."""


@dataclass(frozen=True)
class Record:
    """A struct, or a tuple if it has no name: its fields' leaves, in order."""

    fields: tuple[Field, ...]
    name: str | None = None


@dataclass(frozen=True)
class Variant:
    """
    An enum or optional: a tag, then the leaves of every case, in order.

    Cases never share a leaf, so a cell keeps its type. Those of other cases are zero or null.
    """

    name: str
    cases: tuple[Field, ...]


@dataclass(frozen=True)
class Array:
    """A reference to an object whose length counts the elements packed in its payload."""

    element: Shape


@dataclass(frozen=True)
class Text:
    """A reference to an object whose length counts the UTF-8 bytes in its payload."""


@dataclass(frozen=True)
class Opaque:
    """A value that cannot cross to Python or C, such as a closure."""

    name: str
    leaves: tuple[str, ...]
    is_vacant: bool = False
    """Whether compiled code can neither make one nor look into it, so that `None` may stand in."""


@dataclass(frozen=True)
class Buffer:
    """A `memref`, `tensor` or `vector`: one core value. An unknown extent is `None`."""

    kind: str
    element: Scalar
    extents: tuple[int | None, ...]


Shape = Scalar | Record | Variant | Array | Text | Opaque | Buffer


@dataclass(frozen=True)
class Signature:
    """A core function borrows its parameters' leaves and returns its results' leaves, owned."""

    parameters: tuple[Field, ...]
    results: tuple[Shape, ...]
    result_has_own_tangent: bool = False

    @property
    def has_own_tangents(self) -> bool:
        return self.result_has_own_tangent or any(x.has_own_tangent for x in self.parameters)


def members(shape: Record | Variant) -> tuple[Field, ...]:
    return shape.fields if isinstance(shape, Record) else shape.cases


def leaves(shape: Shape) -> tuple[str, ...]:
    match shape:
        case Scalar():
            return (shape.type,)
        case Record():
            return tuple(leaf for field in shape.fields for leaf in leaves(field.shape))
        case Variant():
            return (TAG, *leaves(Record(shape.cases)))
        case Array() | Text():
            return (REF,)
        case Opaque():
            return shape.leaves
        case Buffer():
            return (shape.kind,)


def parts(shape: Shape) -> Iterator[tuple[int, Shape, bool]]:
    """
    What is left once records and variants are taken apart: each part's first leaf, its shape, and
    whether the tangent has a leaf for it. The tangent of a variant repeats the tag.
    """
    if not isinstance(shape, Record | Variant):
        yield 0, shape, tangent_shape(shape) is not None
        return
    start = 0
    if isinstance(shape, Variant):
        yield 0, Scalar(TAG), tangent_shape(shape) is not None
        start = 1
    for field in members(shape):
        for leaf, part, in_tangent in parts(field.shape):
            yield start + leaf, part, in_tangent and not field.no_derivative
        start += len(leaves(field.shape))


def tangent_parts(shape: Shape) -> list[tuple[int, Shape]]:
    """For each leaf of the tangent, the value's leaf of the same type, and the part that it is."""
    return [(leaf, part) for leaf, part, in_tangent in parts(shape) if in_tangent]


def varying_leaves(shape: Shape) -> list[int]:
    """The leaves that a request for a derivative lists."""
    return [leaf for leaf, part in tangent_parts(shape) if part != Scalar(TAG)]


def field_tangent(field: Field) -> Shape | None:
    return None if field.no_derivative else tangent_shape(field.shape)


def tangent_shape(shape: Shape) -> Shape | None:
    """The shape without what has no derivative, or `None` if that leaves nothing."""
    match shape:
        case Scalar():
            return shape if shape.is_float else None
        case Buffer():
            return shape if shape.element.is_float else None
        case Array():
            element = tangent_shape(shape.element)
            return element and Array(element)
        case Record():
            fields = tuple(Field(f.name, t) for f in shape.fields if (t := field_tangent(f)))
            return Record(fields, shape.name) if fields else None
        case Variant():
            tangents = [field_tangent(case) for case in shape.cases]
            cases = tuple(Field(c.name, t or Record(())) for c, t in zip(shape.cases, tangents))
            return Variant(shape.name, cases) if any(tangents) else None
        case Text() | Opaque():
            return None


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def pack(leaf_types: Sequence[str]) -> tuple[tuple[int, ...], int]:
    """The byte offset of each leaf of a value in memory, and the stride between two values."""
    offsets: list[int] = []
    end, alignment = 0, 1
    for leaf in leaf_types:
        size = LEAF_BYTES[leaf]
        offsets.append(round_up(end, size))
        end = offsets[-1] + size
        alignment = max(alignment, size)
    return tuple(offsets), max(1, round_up(end, alignment))
