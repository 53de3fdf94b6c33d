"""
The forms in which users see the tangent of a parameter or a result.

Each moves a tangent value to the shadows and direct tangents that a request works on, and back.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from silad.lowering.abi.leaves import Leaves, leaf_type
from silad.lowering.abi.shapes import (
    REF,
    Field,
    Record,
    Shape,
    leaves,
    tangent_parts,
    tangent_shape,
    varying_leaves,
)
from silad.lowering.abi.tangents import Values, add_to_shadows

Direct = Mapping[int, SSAValue]
"""Direct tangents, by the leaf of the value."""


class Crossing(NamedTuple):
    """Where a tangent enters or leaves a request."""

    emit: Emitter
    values: Values
    tape: SSAValue | None
    is_reverse: bool
    take: bool = False
    """As for `Values.read_shadows`."""


class TangentForm(ABC):
    def __init__(self, shape: Shape, tangent: Shape | None, varying: Sequence[int]):
        self.shape, self.tangent = shape, tangent
        self.varying = varying
        """The value's leaves that a request lists."""

    @abstractmethod
    def types(self, value: Sequence[Attribute]) -> list[Attribute]:
        """Those of the tangent's leaves, from those of the value's."""

    @abstractmethod
    def add(self, at: Crossing, value: Leaves, tangent: Leaves) -> Direct:
        """Adds a borrowed tangent to the shadows of `value`, and gives the rest of it."""

    @abstractmethod
    def read(self, at: Crossing, value: Leaves, direct: Direct) -> Leaves:
        """The owned tangent that the shadows of `value` and the direct tangents make up."""


class StoredTangent(TangentForm):
    """The value's own shape, less what has no derivative."""

    def __init__(self, shape: Shape):
        super().__init__(shape, tangent_shape(shape), varying_leaves(shape))

    def types(self, value: Sequence[Attribute]) -> list[Attribute]:
        return [value[leaf] for leaf, _ in tangent_parts(self.shape)]

    def add(self, at: Crossing, value: Leaves, tangent: Leaves) -> Direct:
        return add_to_shadows(at.emit, at.tape, self.shape, value, tangent)

    def read(self, at: Crossing, value: Leaves, direct: Direct) -> Leaves:
        return at.values.read_shadows(at.emit, at.tape, self.shape, value, direct, take=at.take)


class Conversions(NamedTuple):
    """Functions of the tape if there are shadows, the value, and one form of its tangent."""

    add: str
    read: str


class OwnTangent(TangentForm):
    """A type that the source language gives for the tangent, with functions that convert it."""

    def __init__(
        self,
        shape: Shape,
        tangent: Shape,
        varying: Sequence[int],
        forward: Conversions,
        reverse: Conversions,
    ):
        super().__init__(shape, tangent, varying)
        self._types = [leaf_type(leaf) for leaf in leaves(tangent)]
        self._direct = [leaf for leaf in varying if leaves(shape)[leaf] != REF]
        self._forward, self._reverse = forward, reverse

    def types(self, value: Sequence[Attribute]) -> list[Attribute]:
        return self._types

    def _call(
        self, at: Crossing, symbol: str, operands: Leaves, types: Sequence[Attribute]
    ) -> Leaves:
        tape = [at.tape] if at.tape and len(self._direct) < len(self.varying) else []
        return at.emit.insert(func.CallOp(symbol, [*tape, *operands], types)).results

    def add(self, at: Crossing, value: Leaves, tangent: Leaves) -> Direct:
        symbol = (self._reverse if at.is_reverse else self._forward).add
        types = [value[leaf].type for leaf in self._direct]
        return dict(zip(self._direct, self._call(at, symbol, [*value, *tangent], types)))

    def read(self, at: Crossing, value: Leaves, direct: Direct) -> Leaves:
        symbol = (self._reverse if at.is_reverse else self._forward).read
        numbers = [direct[leaf] for leaf in self._direct]
        return self._call(at, symbol, [*value, *numbers], self._types)


class OwnTangents(NamedTuple):
    """Those of a function, by position."""

    parameters: Mapping[int, OwnTangent] = {}
    results: Mapping[int, OwnTangent] = {}


class Tangents(TangentForm):
    """Of a tuple, whose items each have a form. Those without a tangent are left out."""

    def __init__(self, forms: Sequence[TangentForm]):
        self._items: list[tuple[TangentForm, slice]] = []
        start = 0
        for form in forms:
            span = slice(start, start := start + len(leaves(form.shape)))
            if form.tangent is not None:
                self._items.append((form, span))
        tangents = tuple(Field(None, form.tangent) for form in forms if form.tangent is not None)
        super().__init__(
            Record(tuple(Field(None, form.shape) for form in forms)),
            Record(tangents) if tangents else None,
            [span.start + leaf for form, span in self._items for leaf in form.varying],
        )

    def types(self, value: Sequence[Attribute]) -> list[Attribute]:
        return [type for form, span in self._items for type in form.types(value[span])]

    def add(self, at: Crossing, value: Leaves, tangent: Leaves) -> Direct:
        direct: dict[int, SSAValue] = {}
        remaining = iter(tangent)
        for form, span in self._items:
            own = list(islice(remaining, len(form.types([x.type for x in value[span]]))))
            direct |= {span.start + i: x for i, x in form.add(at, value[span], own).items()}
        return direct

    def read(self, at: Crossing, value: Leaves, direct: Direct) -> Leaves:
        tangent: list[SSAValue] = []
        for form, span in self._items:
            own = {leaf - span.start: number for leaf, number in direct.items()}
            tangent += form.read(at, value[span], own)
        return tangent
