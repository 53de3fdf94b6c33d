"""Which tensor of the graph stands for a value, and what its extents are."""

from collections.abc import Sequence

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from ad_dialect.tangents import ZeroOp
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.expansions.indexing import as_values, is_tensor, read, require_equal
from silad.passes.tensors.formulas import Formula, Tensor
from silad.passes.tensors.graph import Computed, Given, Graph
from silad.passes.tensors.subscripts import Extent, Index

_MISMATCH = "the shapes of the operands do not agree"


def _filled_with(op: Operation) -> SSAValue | None:
    """The number that an op puts in every element of its result."""
    if isinstance(op, tensor.SplatOp | linalg.FillOp):
        return op.operands[0]
    if isinstance(op, linalg.GenericOp) and len(op.inputs) == 1 and len(op.results) == 1:
        body = op.body.block
        is_copy = body.first_op is body.last_op and terminator(body).operands[0] is body.args[0]
        return (
            op.inputs[0] if is_copy and op.indexing_maps.data[1].data.is_minor_identity() else None
        )
    return None


def _repeated_constant(op: arith.ConstantOp) -> Operation | None:
    """A constant for the first element, if all are the same."""
    if not isa(elements := op.value, DenseIntOrFPElementsAttr) or not len(elements):
        return None
    data = elements.data.data
    if data != data[: len(data) // len(elements)] * len(elements):
        return None
    if isinstance(next(elements.iter_values()), tuple):
        return None
    first = next(elements.iter_attrs())
    return arith.ConstantOp.create(result_types=[first.type], properties={"value": first})


class Operands:
    """Ops that find extents or check them go before the op that is being read, by `emit`."""

    emit: Emitter

    def __init__(self, graph: Graph):
        self._graph = graph
        self._tensors: dict[SSAValue, Tensor] = {}
        self._equal: dict[Extent, Extent] = {}
        """For an extent, one that a check has shown to be the same."""

    def define_pointwise(self, result: SSAValue, shape: Sequence[Extent], formula: Formula) -> None:
        element, at = element_of(result.type), self.emit.location
        self.define(result, self._graph.pointwise(shape, element, formula, at))

    def define(self, value: SSAValue, tensor: Tensor) -> None:
        self._tensors[value] = self._graph.replaced[value] = tensor

    def tensor(self, value: SSAValue) -> Tensor:
        if value not in self._tensors:
            shape, element = self._own_shape(value), element_of(value.type)
            if (number := self.uniform_element(value)) is None:
                self._tensors[value] = Given(shape, element, value)
            else:
                at = self.emit.location
                self._tensors[value] = self._graph.pointwise(shape, element, number, at)
        return self._tensors[value]

    def uniform_element(self, value: SSAValue) -> Formula | None:
        """Found from the op that gives the tensor, which may be in an outer block."""
        op, element, formulas = value.owner, element_of(value.type), self._graph.formulas
        if not isinstance(op, Operation):
            return None
        if isinstance(op, ZeroOp):
            return formulas.applied(op, element, ())
        if isinstance(op, arith.ConstantOp):
            first = _repeated_constant(op)
            return None if first is None else formulas.applied(first, element, ())
        number = _filled_with(op)
        return formulas.outer(number) if number is not None and number.type == element else None

    def _own_shape(self, value: SSAValue) -> tuple[Extent, ...]:
        op, shape = value.owner, shape_of(value.type)
        if DYNAMIC_INDEX not in shape:
            return tuple(size for size in shape if size != 1)
        if isinstance(op, linalg.FillOp | linalg.GenericOp):
            return self.tensor(op.outputs[op.results.index(value)]).shape
        if isinstance(op, tensor.EmptyOp | ZeroOp | tensor.SplatOp):
            unknown = iter(op.operands[len(op.operands) - shape.count(DYNAMIC_INDEX) :])
        else:
            unknown = iter(self.emit.tensor_extents(value))
        return tuple(next(unknown) if n == DYNAMIC_INDEX else n for n in shape if n != 1)

    def extents(self, value: SSAValue) -> list[Extent]:
        """Of all its axes."""
        if not is_tensor(value):
            return []
        shape = shape_of(value.type)
        if DYNAMIC_INDEX not in shape:
            return list(shape)
        sizes = iter(self.tensor(value).shape)
        return [1 if size == 1 else self.canonical(next(sizes)) for size in shape]

    def canonical(self, extent: Extent) -> Extent:
        while extent in self._equal:
            extent = self._equal[extent]
        return extent

    def require_equal(self, a: Extent, b: Extent) -> None:
        a, b = self.canonical(a), self.canonical(b)
        if a != b:
            first, second = as_values(self.emit, (a, b))
            require_equal(self.emit, first, second, _MISMATCH)
            self._equal[b] = a

    def element(self, value: SSAValue, index: Index) -> Formula:
        """`index` is without the axes of extent one."""
        formulas = self._graph.formulas
        if not is_tensor(value):
            return formulas.outer(value)
        source = self.tensor(value)
        if index or (isinstance(source, Computed) and (source.is_view or source.is_uniform)):
            return self._graph.read(source, index, through_slices=not index)
        origin = as_values(self.emit, [0] * len(shape_of(value.type)))
        return formulas.outer(read(self.emit, value, origin))
