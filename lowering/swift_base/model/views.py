"""
The library's views of other sequences, which have two layouts.

The model's makes loops over them counted ones. Where a body from the toolchain reads the fields of
one, its whole family has the library's layout and the library's functions throughout the program.
"""

from sil_dialect.types import NominalType, SwiftType

_FAMILIES = {
    "DropFirstSequence": "DropFirstSequence",
    "EnumeratedSequence": "EnumeratedSequence",
    "FlattenSequence": "FlattenSequence",
    "LazyFilterSequence": "LazyFilterSequence",
    "LazyMapSequence": "LazyMapSequence",
    "LazySequence": "LazySequence",
    "PrefixSequence": "PrefixSequence",
    "Repeated": "Repeated",
    "ReversedCollection": "ReversedCollection",
    "Slice": "Slice",
    "StrideThrough": "StrideThrough",
    "StrideThroughIterator": "StrideThrough",
    "StrideTo": "StrideTo",
    "StrideToIterator": "StrideTo",
    "UnfoldSequence": "UnfoldSequence",
    "Zip2Sequence": "Zip2Sequence",
}

MAKERS = frozenset("joined makeIterator prefix repeatElement sequence stride suffix".split())
"""The functions of the model that make a view without asking which layout it has."""


def family_of(type: SwiftType) -> str | None:
    """A view's iterator and index belong to its family."""
    if not isinstance(type, NominalType):
        return None
    if type.path == "IndexingIterator":
        collection = type.arguments[0]
        return f"{collection.path}.Iterator" if isinstance(collection, NominalType) else None
    if type.path == "PartialRangeFrom.Iterator":
        return type.path
    return _FAMILIES.get(type.path.partition(".")[0])
