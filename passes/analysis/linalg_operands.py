"""Which element of each operand a `linalg` op uses at each point of its loops."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ShapedType
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineMap

from silad.mlir_dialects.facts.indexing_maps import projection


class IndexedOperand(NamedTuple):
    """An operand of a structured op, and the element that each point of the loops uses."""

    array: SSAValue
    map: AffineMap


def _rank(array: SSAValue) -> int:
    return array.type.get_num_dims() if isinstance(array.type, ShapedType) else 0


def _without(loops: int, dropped: Sequence[int]) -> AffineMap:
    return projection(loops, (loop for loop in range(loops) if loop not in dropped))


def _maps(op: Operation) -> Sequence[AffineMap]:
    match op:
        case linalg.BroadcastOp():
            loops = _rank(op.init)
            return _without(loops, op.dimensions.get_values()), _without(loops, ())
        case linalg.ReduceOp():
            loops = _rank(op.input)
            return _without(loops, ()), _without(loops, op.dimensions.get_values())
        case _:
            assert isinstance(op, LinalgStructuredOperation)
            return [map.data for map in op.get_indexing_maps()]


def accesses(op: Operation) -> tuple[list[IndexedOperand], list[IndexedOperand]]:
    """The inputs and the outputs of a generic or named op."""
    found = list(map(IndexedOperand, op.operands, _maps(op)))
    inputs = len(op.inputs) if isinstance(op, linalg.GenericOp) else len(found) - 1
    return found[:inputs], found[inputs:]
