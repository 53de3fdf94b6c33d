"""The numbers that a value of some shape holds."""

from collections.abc import Iterator
from math import prod

from silad.lowering.abi.shapes import Array, Buffer, Scalar, Shape, parts


def number_parts(shape: Shape) -> Iterator[tuple[int, Scalar | Buffer | Array]]:
    """The parts that hold floating-point numbers, each with its leaf."""
    for leaf, part, _ in parts(shape):
        if isinstance(part, Array) and any(number_parts(part.element)):
            yield leaf, part
        elif isinstance(part, Buffer) and part.element.is_float:
            yield leaf, part
        elif isinstance(part, Scalar) and part.is_float:
            yield leaf, part


def number_types(shape: Shape) -> set[str]:
    found: set[str] = set()
    for _, part in number_parts(shape):
        found |= {part.type} if isinstance(part, Scalar) else number_types(part.element)
    return found


def fixed_count(shape: Shape) -> int | None:
    """How many floating-point numbers each value of the shape has, if all have the same."""
    total = 0
    for _, part in number_parts(shape):
        sizes = part.extents if isinstance(part, Buffer) else ()
        if isinstance(part, Array) or None in sizes:
            return None
        total += prod(size or 0 for size in sizes)
    return total


def as_block(shape: Shape) -> tuple[Scalar, tuple[int | None, ...]] | None:
    """For a number of any kind, a buffer, or nested arrays of numbers: its type and its extents."""
    if isinstance(shape, Array):
        inner = as_block(shape.element)
        return inner and (inner[0], (None, *inner[1]))
    if isinstance(shape, Buffer):
        return shape.element, shape.extents
    return (shape, ()) if isinstance(shape, Scalar) else None
