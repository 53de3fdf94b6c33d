"""
The frame: how arguments and results cross into compiled code, in words of eight bytes.

The parameters' words come first, then the results'. A number starts its word, and a complex number
has two. An array, a string and an opaque value are one pointer each. A buffer is a pointer to its
elements in row-major order and all its extents; as a result, also the block to free.
"""

from collections.abc import Iterable, Iterator

from silad.lowering.abi.shapes import TAG, Buffer, Opaque, Record, Scalar, Shape, Signature, Variant


def atoms(shapes: Iterable[Shape]) -> Iterator[Shape]:
    """What is left of records and variants once they are taken apart."""
    for shape in shapes:
        if isinstance(shape, Record):
            yield from atoms(field.shape for field in shape.fields)
        elif isinstance(shape, Variant):
            yield Scalar(TAG)
            yield from atoms(case.shape for case in shape.cases)
        else:
            yield shape


def parameter_atoms(signature: Signature) -> list[Shape]:
    return list(atoms(parameter.shape for parameter in signature.parameters))


def part_of_complex(scalar: Scalar) -> str | None:
    """`f64` for `complex<f64>`, and `None` for a real number."""
    if not scalar.type.startswith("complex<"):
        return None
    return scalar.type.removeprefix("complex<").removesuffix(">")


def _word_count(atom: Shape, as_result: bool) -> int:
    """Of an atom that starts with a pointer."""
    if not isinstance(atom, Buffer):
        return 1
    blocks_to_free = 1 if as_result else 0
    return 1 + len(atom.extents) + blocks_to_free


def words(shapes: Iterable[Shape], as_result: bool = False) -> list[Scalar]:
    """The type of each word. Pointers and extents are `i64`."""
    found: list[Scalar] = []
    for atom in atoms(shapes):
        if isinstance(atom, Scalar):
            part = part_of_complex(atom)
            found += [atom] if part is None else [Scalar(part)] * 2
        else:
            found += [Scalar("i64")] * _word_count(atom, as_result)
    return found


def returns_memory(signature: Signature) -> bool:
    """Whether the caller has results to read, and then to release, after the call."""
    return any(not isinstance(atom, Scalar | Opaque) for atom in atoms(signature.results))
