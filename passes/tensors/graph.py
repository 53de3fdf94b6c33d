"""The tensors of a block, each as a formula of others. Equal tensors are one object."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TypeGuard

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute, Operation, SSAValue

from silad.passes.expansions.indexing import is_tensor
from silad.passes.tensors.formulas import Element, Formula, Formulas, Outer, Tensor, parts_of
from silad.passes.tensors.subscripts import Extent, Index, identity


def _is_from_tensor(part: Formula) -> bool:
    return isinstance(part, Element) or (isinstance(part, Outer) and is_tensor(part.value))


@dataclass(eq=False)
class Given(Tensor):
    """From an op that is left as it is, or from outside the block."""

    value: SSAValue


@dataclass(eq=False)
class Computed(Tensor):
    nest: Nest
    index: Index
    """The element that each point of the loops gives a value."""
    formula: Formula
    start: Tensor | None = None
    """What it holds before the loops, unless they visit every element exactly once."""
    cell: tuple[Formula, ...] = ()
    """In place of the index, for a scatter."""

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return self.formula, *self.cell

    @property
    def is_pointwise(self) -> bool:
        """Whether the formula gives the element at any index, whatever the order of the loops."""
        return self.start is None and len(self.nest.outputs) == 1

    @property
    def is_uniform(self) -> bool:
        """Whether it is one number everywhere, which no tensor is read for."""
        if not self.is_pointwise or self.formula.loops:
            return False
        return not any(map(_is_from_tensor, parts_of([self.formula])))

    @property
    def is_view(self) -> bool:
        """Whether it is a transposition, broadcast or slice of another."""
        return self.is_pointwise and isinstance(self.formula, Element)


@dataclass(eq=False)
class Nest:
    """Loops. They have several outputs only if one depends on what another holds so far."""

    extents: tuple[Extent, ...]
    location: LocationAttr
    is_contraction: bool = False
    """Whether it has to keep the form of a product of matrices or of a convolution."""
    is_kept: bool = False
    """Whether its output has to stay a tensor of its own."""
    outputs: list[Computed] = field(default_factory=list[Computed])

    def parts(self) -> list[Formula]:
        return parts_of(formula for output in self.outputs for formula in output.formulas)


def is_uniform(tensor: Tensor | None) -> TypeGuard[Computed]:
    return isinstance(tensor, Computed) and tensor.is_uniform


class Graph:
    def __init__(self) -> None:
        self.formulas = Formulas()
        self.sequence: list[Operation | Nest] = []
        """
        In an order in which they can run. An op here is one that is left as it is. A uniform
        tensor has no place, since it is made where it is used.
        """
        self.replaced: dict[SSAValue, Tensor] = {}
        """The results of the other ops."""
        self._known: dict[Hashable, Computed] = {}

    def pointwise(
        self, shape: Sequence[Extent], element: Attribute, formula: Formula, at: LocationAttr
    ) -> Tensor:
        """Its loops are its axes."""
        shape, index = tuple(shape), identity(len(shape))
        if isinstance(formula, Element) and (formula.tensor.shape, formula.index) == (shape, index):
            return formula.tensor
        return self.only_output(Computed(shape, element, Nest(shape, at), index, formula))

    def only_output(self, tensor: Computed) -> Computed:
        """Adds a tensor with its nest, unless there is an equal one."""
        key = tensor.nest.extents, tensor.index, tensor.formulas, tensor.start
        if key not in self._known:
            self._known[key] = tensor
            tensor.nest.outputs.append(tensor)
            if not tensor.is_uniform:
                self.sequence.append(tensor.nest)
        return self._known[key]

    def read(self, tensor: Tensor, index: Index, through_slices: bool = False) -> Formula:
        """An element, from where it is found without arithmetic."""
        if isinstance(tensor, Computed) and (tensor.is_view or tensor.is_uniform):
            if through_slices or not tensor.nest.is_kept:
                return self.formulas.at(tensor.formula, index)
        return self.formulas.element(tensor, index)
