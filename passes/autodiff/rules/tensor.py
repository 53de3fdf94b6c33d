"""
Rules for `tensor`. The pullback of reading a part updates that part of the running adjoint, so it
costs what the read did.
"""

from collections.abc import Sequence
from math import prod
from typing import TypeVar

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, TensorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter, constant_value
from ad_dialect.tangents import AddOp, ZeroOp
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.analysis.nesting import Loop, loop_around
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.interfaces import FREE, LOAD, TRIVIAL, OpRule, attach, op_rule
from silad.passes.autodiff.engine.simple_rules import Flat, Linear
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.expanded import attach_expansions, replacing
from silad.passes.expansions.generic import generic
from silad.passes.expansions.indexing import (
    as_values,
    dynamic_extents,
    extent,
    read,
    shape_of,
    write,
)
from silad.passes.expansions.tensor import (
    TENSOR,
    element_by_element,
    extract_slice,
    insert_slice,
    window,
)

_OpT = TypeVar("_OpT", bound=Operation)
_SliceT = TypeVar("_SliceT", bound=tensor.ExtractSliceOp | tensor.InsertSliceOp)

attach_expansions(TENSOR)
attach(Flat(TRIVIAL), tensor.DimOp)
attach(Flat(FREE), tensor.EmptyOp)


def primal_extents(tr: Transposer, value: SSAValue) -> list[SSAValue]:
    """The extents of a tensor, asked where it is defined: they are far cheaper to tape than it."""
    primal = tr.lin.stands_for.get(value, value)
    owner, shape = primal.owner, shape_of(primal.type)
    if DYNAMIC_INDEX not in shape:
        return as_values(tr.emit, shape)
    if isinstance(owner, Block):
        emit = tr.emit.at_start(owner)
    elif owner.parent is not None:
        emit = Emitter.after(owner)
    else:
        raise not_differentiable(owner, "the shape of this tangent is not known")
    return [extent(emit, primal, axis) for axis in range(len(shape))]


def running_adjoint(tr: Transposer, value: SSAValue) -> SSAValue:
    """Removes and gives the adjoint so far, even if it is zero."""
    if (adjoint := tr.take(value)) is not None:
        return adjoint
    return tr.emit.value(ZeroOp(value.type, dynamic_extents(value.type, primal_extents(tr, value))))


class _OnWholeTensors(Linear[_OpT]):
    """An op that the reverse sweep never repeats: its cost depends on the size of its tensors."""

    cost = None


@op_rule(tensor.SplatOp)
class Splat(OpRule[tensor.SplatOp]):
    def expand(self, op: tensor.SplatOp, emit: Emitter) -> Sequence[SSAValue] | None:
        return replacing(TENSOR[tensor.SplatOp](op, emit))

    def transpose(self, op: tensor.SplatOp, tr: Transposer) -> None:
        """For a tangent that another rule has spread over a tensor. Its adjoint is the sum."""
        if (adjoint := tr.take(op.result)) is None or not tr.is_linear(op.input):
            return
        loops = len(shape_of(adjoint.type))
        zero = tr.emit.value(ZeroOp(TensorType(op.input.type, [])))
        (total,) = generic(
            tr.emit,
            [IndexedOperand(adjoint, projection(loops, range(loops)))],
            [IndexedOperand(zero, projection(loops, ()))],
            lambda emit, elements: [emit.value(AddOp(elements[1], elements[0]))],
        )
        tr.accumulate(op.input, read(tr.emit, total, []))


_LARGEST_RETAPED = 16
"""In elements."""


def _is_made_in_a_loop(value: SSAValue) -> bool:
    block = defining_block(value)
    op = block and block.parent_op()
    return op is not None and (isinstance(op, Loop) or loop_around(op) is not None)


@op_rule(tensor.ExtractOp)
class Extract(Linear[tensor.ExtractOp]):
    cost = LOAD

    def can_repeat(self, op: tensor.ExtractOp, tr: Transposer) -> bool:
        """Not if that would put a copy of a large tensor on the tape in each iteration."""
        shape = shape_of(op.tensor.type)
        is_large = DYNAMIC_INDEX in shape or prod(shape) > _LARGEST_RETAPED
        return super().can_repeat(op, tr) and not (is_large and _is_made_in_a_loop(op.tensor))

    def transpose(self, op: tensor.ExtractOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            whole = running_adjoint(tr, op.tensor)
            total = tr.emit.value(AddOp(read(tr.emit, whole, op.indices), adjoint))
            tr.accumulate(op.tensor, write(tr.emit, total, whole, op.indices))


@op_rule(tensor.InsertOp)
class Insert(_OnWholeTensors[tensor.InsertOp]):
    def transpose(self, op: tensor.InsertOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            element = read(tr.emit, adjoint, op.indices)
            tr.accumulate(op.scalar, element)
            zero = tr.rules.zero(tr.emit, element)
            tr.accumulate(op.dest, write(tr.emit, zero, adjoint, op.indices))


class _Slice(_OnWholeTensors[_SliceT]):
    def expand(self, op: _SliceT, emit: Emitter) -> Sequence[SSAValue] | None:
        """A stride that may be zero visits an element many times, which no slice can sum."""
        if 0 in op.static_strides.get_values() or not all(map(constant_value, op.strides)):
            return [element_by_element(op, emit)]
        return None


@op_rule(tensor.ExtractSliceOp)
class ExtractSlice(_Slice[tensor.ExtractSliceOp]):
    def transpose(self, op: tensor.ExtractSliceOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            whole = running_adjoint(tr, op.source)
            part = extract_slice(tr.emit, whole, window(op), adjoint.type)
            total = tr.emit.value(AddOp(part, adjoint))
            tr.accumulate(op.source, insert_slice(tr.emit, total, whole, window(op)))


@op_rule(tensor.InsertSliceOp)
class InsertSlice(_Slice[tensor.InsertSliceOp]):
    def transpose(self, op: tensor.InsertSliceOp, tr: Transposer) -> None:
        if (adjoint := tr.take(op.result)) is not None:
            part = extract_slice(tr.emit, adjoint, window(op), op.source.type)
            tr.accumulate(op.source, part)
            cleared = insert_slice(tr.emit, tr.rules.zero(tr.emit, part), adjoint, window(op))
            tr.accumulate(op.dest, cleared)


class _Reshaping(Linear[_OpT]):
    """The adjoint is that of the result, in the shape of the source."""

    cost = TRIVIAL

    def inverse(self, op: _OpT, adjoint: SSAValue, type: TensorType, tr: Transposer) -> Operation:
        raise NotImplementedError

    def transpose(self, op: _OpT, tr: Transposer) -> None:
        source = op.operands[0]
        if (adjoint := tr.take(op.results[0])) is not None:
            if not isa(source.type, TensorType):
                raise not_differentiable(op, "a tensor of unknown rank has no derivative")
            tr.accumulate(source, tr.emit.value(self.inverse(op, adjoint, source.type, tr)))


@op_rule(tensor.CastOp)
class Cast(_Reshaping[tensor.CastOp]):
    def inverse(self, op: tensor.CastOp, adjoint: SSAValue, type: TensorType, tr: Transposer):
        return tensor.CastOp(adjoint, type)


@op_rule(tensor.CollapseShapeOp)
class Collapse(_Reshaping[tensor.CollapseShapeOp]):
    def inverse(
        self, op: tensor.CollapseShapeOp, adjoint: SSAValue, type: TensorType, tr: Transposer
    ):
        sizes = dynamic_extents(type, primal_extents(tr, op.src))
        if not op.reassociation.data:
            # xDSL does not verify the expansion of a tensor without axes.
            return tensor.SplatOp(read(tr.emit, adjoint, ()), sizes, type)
        return tensor.ExpandShapeOp(adjoint, sizes, op.reassociation, type.get_shape(), type)


@op_rule(tensor.ExpandShapeOp)
class Expand(_Reshaping[tensor.ExpandShapeOp]):
    def inverse(
        self, op: tensor.ExpandShapeOp, adjoint: SSAValue, type: TensorType, tr: Transposer
    ):
        return tensor.CollapseShapeOp.build(
            operands=[adjoint], result_types=[type], properties={"reassociation": op.reassociation}
        )


@op_rule(tensor.ReshapeOp)
class Reshape(_Reshaping[tensor.ReshapeOp]):
    def inverse(self, op: tensor.ReshapeOp, adjoint: SSAValue, type: TensorType, tr: Transposer):
        sizes = primal_extents(tr, op.source)
        shape = tensor.FromElementsOp.build(
            operands=[sizes], result_types=[TensorType(IndexType(), [len(sizes)])]
        )
        return tensor.ReshapeOp(adjoint, tr.emit.value(shape), type)
