"""The state of batching one block: what stands for each value, and where the new axis is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.batching.axes import spread
from silad.passes.batching.bodies import NotBatchable, is_plain
from silad.passes.batching.stacking import Stack, new_tensor, sizes_if_any
from silad.passes.batching.variation import Variation
from silad.passes.expansions.sizes import Size, static

T = TypeVar("T")


@dataclass
class Lanes:
    variation: Variation
    stack: Stack
    """How many lanes there are, and where their axis is."""

    values: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])
    """The copy of each value. That of one which varies has the new axis."""

    @property
    def count(self) -> Size:
        return self.stack.total

    def varies(self, value: SSAValue) -> bool:
        return value in self.variation

    def __getitem__(self, value: SSAValue) -> SSAValue:
        return self.values[value]

    def size(self, size: Size) -> Size:
        return size if isinstance(size, int) else self.values[size]

    def beside(self, own: Sequence[T], lane: T) -> list[T]:
        """Something for each axis of a value, with something for the new one in its place."""
        return [*own, lane] if self.stack.is_last else [lane, *own]

    def axis(self, value: SSAValue) -> int:
        """The new one of the copy of `value`."""
        return self.stack.axis(len(shape_of(value.type)) + 1)

    def type(self, type: Attribute) -> TensorType:
        if not is_plain(type):
            raise NotBatchable
        return TensorType(element_of(type), self.beside(shape_of(type), static(self.count)))

    def type_of(self, value: SSAValue) -> Attribute:
        return self.type(value.type) if self.varies(value) else value.type

    def in_each(self, emit: Emitter, value: SSAValue) -> SSAValue:
        """The copy of a value with the new axis, whether or not it varies."""
        copy = self.values[value]
        if self.varies(value):
            return copy
        type = self.type(value.type)
        if isinstance(copy.owner, ZeroOp | tensor.EmptyOp):
            count = [] if isinstance(self.count, int) else [self.count]
            own = copy.owner.operands
            unknown = [*own, *count] if self.stack.is_last else [*count, *own]
            is_zero = isinstance(copy.owner, ZeroOp)
            return emit.value(ZeroOp(type, unknown) if is_zero else tensor.EmptyOp(unknown, type))
        sizes = self.beside(sizes_if_any(emit, copy), self.count)
        kept = [axis for axis in range(len(sizes)) if axis != self.axis(value)]
        return spread(emit, copy, kept, sizes)

    def like_one_lane(self, emit: Emitter, value: SSAValue) -> SSAValue:
        """A tensor with the extents of one that varies, and no contents."""
        sizes = sizes_if_any(emit, self.values[value])
        del sizes[self.axis(value)]
        return new_tensor(emit, element_of(value.type), sizes)

    def as_for(
        self, emit: Emitter, values: Sequence[SSAValue], targets: Sequence[SSAValue]
    ) -> list[SSAValue]:
        """The copies of values that are passed to `targets`, which may vary though they do not."""
        return [
            self.in_each(emit, value) if self.varies(target) else self.values[value]
            for value, target in zip(values, targets, strict=True)
        ]
