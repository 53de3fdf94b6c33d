"""What a derivative needs to know about a `linalg.generic`, and how it builds its own."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, BlockArgument, SSAValue

from ad_dialect.emit import Emitter, constant_value, ssa
from silad.mlir_dialects.facts.indexing_maps import once_each, plain_loops
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.reductions import is_running_sum
from silad.passes.expansions.generic import Body, generic
from silad.passes.expansions.indexing import allocate, extents, is_tensor, shape_of
from silad.passes.expansions.table import inline


class Role(Enum):
    INPUT = auto()
    REPLACED = auto()
    """An output whose every element is computed once."""
    SUM = auto()
    """An output that is only added to."""
    RECURRENT = auto()
    """Any other output: a product, a maximum, a running value that another output reads."""


class GenericOperand(NamedTuple):
    access: IndexedOperand
    element: BlockArgument
    role: Role

    @property
    def array(self) -> SSAValue:
        return self.access.array


def _output_role(body: Block, output: IndexedOperand, element: SSAValue, position: int) -> Role:
    if once_each(output.map):
        return Role.REPLACED
    return Role.SUM if is_running_sum(body, element, position) else Role.RECURRENT


def operands_of(op: linalg.GenericOp) -> list[GenericOperand]:
    """The inputs, and then the outputs."""
    inputs, outputs = accesses(op)
    body = op.body.block
    operands = [GenericOperand(input, x, Role.INPUT) for input, x in zip(inputs, body.args)]
    for position, output in enumerate(outputs):
        element = body.args[len(inputs) + position]
        role = _output_role(body, output, element, position)
        operands.append(GenericOperand(output, element, role))
    return operands


def is_array(value: SSAValue) -> bool:
    return element_of(value.type) != value.type


def _drop_unused_inputs(
    body: Block, inputs: Sequence[IndexedOperand], outputs: Sequence[IndexedOperand]
) -> list[IndexedOperand]:
    """Gives the other inputs. An unused one stays if no other operand has the extent of a loop."""
    given = list(zip(inputs, body.args))
    needed = (*outputs, *(access for access, element in given if element.uses))
    bounded = {loop for access in needed for loop in plain_loops(access.map)}
    kept: list[IndexedOperand] = []
    for access, element in given:
        if element.uses or not plain_loops(access.map) <= bounded:
            bounded |= plain_loops(access.map)
            kept.append(access)
        else:
            body.erase_arg(element)
    return kept


class ArrayBuilder:
    """Emits ops on arrays of one kind, and frees the buffers that it made when it is closed."""

    def __init__(self, emit: Emitter, on_tensors: bool):
        self.emit = emit
        self.on_tensors = on_tensors
        self._buffers: list[SSAValue] = []

    def new(self, element: Attribute, sizes: Sequence[SSAValue]) -> SSAValue:
        known = map(constant_value, sizes)
        shape = [DYNAMIC_INDEX if size is None else int(size) for size in known]
        if self.on_tensors:
            return allocate(self.emit, TensorType(element, shape), sizes)
        self._buffers.append(allocate(self.emit, MemRefType(element, shape), sizes))
        return self._buffers[-1]

    def copy(self, array: SSAValue) -> SSAValue:
        """An array with these contents that may be written."""
        if is_tensor(array):
            return array
        self._buffers.append(dense_copy(self.emit, array))
        return self._buffers[-1]

    def close(self) -> None:
        for buffer in self._buffers:
            self.emit.insert(memref.DeallocOp.get(buffer))

    def generic(
        self,
        inputs: Sequence[IndexedOperand],
        outputs: Sequence[IndexedOperand],
        body: Body,
        prepare: Callable[[IndexedOperand], IndexedOperand] = lambda access: access,
    ) -> Sequence[SSAValue]:
        """
        Gives the outputs once they are written. Leaves out the inputs that neither the body nor the
        bounds of the loops need, and passes the others through `prepare`.
        """
        draft = Block(arg_types=[element_of(array.type) for array, _ in (*inputs, *outputs)])
        inner = self.emit.at_end(draft)
        inner.insert(linalg.YieldOp(*map(ssa, body(inner, draft.args))))
        for op in reversed(list(draft.ops)[:-1]):
            if not any(result.uses for result in op.results):
                draft.erase_op(op)
        kept = [prepare(access) for access in _drop_unused_inputs(draft, inputs, outputs)]
        results = generic(self.emit, kept, outputs, lambda emit, x: inline(emit, draft, x))
        draft.erase()
        return results or [array for array, _ in outputs]


def dense_copy(emit: Emitter, buffer: SSAValue) -> SSAValue:
    """A new buffer with the same elements, in the default layout."""
    type = MemRefType(element_of(buffer.type), shape_of(buffer.type))
    copy = allocate(emit, type, extents(emit, buffer))
    emit.insert(memref.CopyOp(buffer, copy))
    return copy
