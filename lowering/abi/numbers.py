"""The floating-point numbers that a value of some shape holds."""

from collections.abc import Iterator
from math import prod

from silad.lowering.abi.shapes import Array, Buffer, Scalar, Shape, parts


def number_parts(shape: Shape) -> Iterator[tuple[int, Scalar | Buffer | Array]]:
    """The parts that hold any, each with its leaf."""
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
    """How many numbers each value of the shape has, if all have the same."""
    total = 0
    for _, part in number_parts(shape):
        sizes = part.extents if isinstance(part, Buffer) else ()
        if isinstance(part, Array) or None in sizes:
            return None
        total += prod(size or 0 for size in sizes)
    return total
