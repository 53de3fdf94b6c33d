"""
How a vector lies in a cell of a memref, by MLIR's data layout.

The lanes of each row are packed bit by bit, and a row takes a power of two bytes.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from xdsl.dialects import memref, vector
from xdsl.dialects.builtin import DenseArrayBase, IntegerType, VectorType, i1, i8, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.passes.expansions.table import replace


@dataclass(frozen=True)
class PaddedCell:
    """Counted in units, which are lanes if those take whole bytes, and bits otherwise."""

    unit: Attribute
    rows: int
    used: int
    stride: int

    @staticmethod
    def of(type: Attribute) -> PaddedCell | None:
        """`None` for a type that fills its cell lane by lane."""
        if not isa(type, VectorType):
            return None
        *outer, used = type.get_shape() or (1,)
        unit = type.element_type
        if isa(unit, IntegerType) and (unit.bitwidth < 8 or unit.bitwidth.bit_count() != 1):
            unit, used = i1, used * unit.bitwidth
        stride = max(1 << (used - 1).bit_length(), 8 if unit == i1 else 1)
        if stride == used and unit != i1:
            return None
        return PaddedCell(unit, prod(outer), used, stride)

    @property
    def stored_type(self) -> Attribute:
        count = self.rows * self.stride
        return VectorType(i8, [count // 8]) if self.unit == i1 else VectorType(self.unit, [count])

    def lower(self, op: memref.LoadOp | memref.StoreOp) -> None:
        """The value is flat already, and the memref has cells of `stored_type`."""
        emit = Emitter.before(op)
        stored = emit.value(memref.LoadOp.get(op.memref, op.indices))
        count = self.rows * self.stride
        cell = _bitcast(emit, stored, VectorType(self.unit, [count]))
        places = [row * self.stride + i for row in range(self.rows) for i in range(self.used)]
        if isinstance(op, memref.LoadOp):
            replace(op, [_bitcast(emit, _shuffle(emit, cell, cell, places), op.res.type)])
            return
        # The padding keeps what it held.
        mask = list(range(count))
        for index, place in enumerate(places):
            mask[place] = count + index
        units = _bitcast(emit, op.value, VectorType(self.unit, [len(places)]))
        op.operands[0] = _bitcast(emit, _shuffle(emit, cell, units, mask), self.stored_type)


def _bitcast(emit: Emitter, value: SSAValue, type: Attribute) -> SSAValue:
    return value if value.type == type else emit.value(vector.BitcastOp(value, type))


def _shuffle(emit: Emitter, x: SSAValue, y: SSAValue, mask: list[int]) -> SSAValue:
    assert isa(x.type, VectorType)
    type = VectorType(x.type.element_type, [len(mask)])
    return emit.value(vector.ShuffleOp(x, y, DenseArrayBase.from_list(i64, mask), result_type=type))
