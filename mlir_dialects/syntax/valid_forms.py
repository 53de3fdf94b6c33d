"""Forms of op that MLIR allows, and that xDSL's verifiers refuse."""

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    IndexType,
    MemRefType,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Block, Operation
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from silad.mlir_dialects.facts.shaped import mask_type, shape_of
from silad.mlir_dialects.syntax.table import ELEMENTWISE_CASTS


def _is_masked(op: Operation) -> bool:
    """Whether this is a valid comparison or selection of vectors or tensors, as MLIR has them."""
    if op.name in ("arith.cmpf", "arith.cmpi") and "predicate" in op.properties:
        masks, values = op.result_types, op.operand_types
    elif op.name == "arith.select" and len(op.operands) == 3 and len(op.results) == 1:
        masks, values = op.operand_types[:1], (*op.operand_types[1:], *op.result_types)
    else:
        return False
    return (
        op.next_op is not None
        and len(values) > 1
        and len(set(values)) == 1
        and tuple(masks) == (mask_type(values[0]),) != (i1,)
    )


def _casts_each_element(op: Operation) -> bool:
    """Whether this casts a vector or tensor in a way that xDSL allows for one of its elements."""
    if op.name not in ELEMENTWISE_CASTS or len(op.operands) != 1 or len(op.results) != 1:
        return False
    source, result = op.operands[0].type, op.results[0].type
    if not (isa(source, VectorType | TensorType) and isa(result, VectorType | TensorType)):
        return False
    block = Block(arg_types=[source.element_type])
    scalar = op.create(
        operands=block.args, result_types=[result.element_type], properties=op.properties
    )
    try:
        scalar.verify()
    except VerifyException:
        return False
    return mask_type(source) == mask_type(result)


def _is_dynamic_reshape(op: Operation) -> bool:
    """xDSL multiplies the marks for unknown extents as if they were extents."""
    if op.name != "tensor.reshape" or op.next_op is None:
        return False
    types = [t for t in (*op.operand_types, *op.result_types) if isa(t, TensorType)]
    if len(types) != 3 or len(op.results) != 1:
        return False
    source, extents, result = types
    return (
        DYNAMIC_INDEX in (*source.get_shape(), *result.get_shape())
        and source.element_type == result.element_type
        and extents.get_shape() == (result.get_num_dims(),)
    )


def _expands_rank_zero(op: Operation) -> bool:
    """xDSL wants a group of axes for each axis of the result, and there is no group."""
    if op.name != "tensor.expand_shape" or len(op.operands) != 1 or len(op.results) != 1:
        return False
    source, result = op.operands[0].type, op.results[0].type
    return (
        isa(source, TensorType)
        and isa(result, TensorType)
        and source == TensorType(result.element_type, [])
        and set(result.get_shape()) == {1}
        and op.properties.get("reassociation") == ArrayAttr([])
    )


def _reduces(op: Operation) -> bool:
    """Whether this is a valid `affine.parallel` with results, for which xDSL wants operands."""
    if op.name != "affine.parallel" or not op.results:
        return False
    from silad.mlir_dialects.syntax.affine_parallel import is_valid

    return is_valid(op)


def _copies_compatible_shapes(op: Operation) -> bool:
    """xDSL wants an extent to be unknown on both sides or on neither."""
    if op.name != "memref.copy" or len(op.operands) != 2 or op.results:
        return False
    if len(types := [type for type in op.operand_types if isa(type, MemRefType)]) != 2:
        return False
    source, target = (type.get_shape() for type in types)
    return (
        types[0].element_type == types[1].element_type
        and len(source) == len(target)
        and all(one == other or DYNAMIC_INDEX in (one, other) for one, other in zip(source, target))
    )


def _pairs_a_view_with_a_tensor(op: Operation) -> bool:
    """xDSL wants a buffer that is made from a tensor, or into one, to have no layout."""
    types = (*op.operand_types, *op.result_types)
    if op.name == "bufferization.to_tensor" and len(op.operands) == len(op.results) == 1:
        buffer, tensor = types
    elif op.name == "bufferization.materialize_in_destination" and len(types) == 2:
        tensor, buffer = types
    else:
        return False
    return isa(buffer, MemRefType) and tensor == TensorType(buffer.element_type, buffer.shape)


def _pads_to_a_known_shape(op: Operation) -> bool:
    """xDSL wants an extent of the result to be unknown just where one of its terms is."""
    if op.name != "tensor.pad":
        return False
    from xdsl.dialects.tensor import PadOp

    assert isinstance(op, PadOp)
    try:
        op.get_irdl_definition().verify(op)
    except VerifyException:
        return False
    source, result = shape_of(op.source.type), shape_of(op.result.type)
    low, high = op.static_low.get_values(), op.static_high.get_values()
    return (
        len({*map(len, (source, result, low, high, op.region.block.args))}) == 1
        and (low.count(DYNAMIC_INDEX), high.count(DYNAMIC_INDEX)) == (len(op.low), len(op.high))
        and all(
            DYNAMIC_INDEX in (size, *terms) or size == sum(terms)
            for size, *terms in zip(result, source, low, high)
        )
    )


def _moves_a_whole_cell(op: Operation) -> bool:
    """xDSL wants the lanes of the vector to be the elements of the buffer."""
    if op.name not in ("vector.load", "vector.store") or len(op.operands) < 2 - len(op.results):
        return False
    cell, buffer, *indices = (*op.result_types, *op.operand_types)
    return (
        isa(buffer, MemRefType[VectorType])
        and buffer.element_type == cell
        and indices == [IndexType()] * buffer.get_num_dims()
    )


_FORMS = (
    _moves_a_whole_cell,
    _pads_to_a_known_shape,
    _pairs_a_view_with_a_tensor,
    _is_masked,
    _casts_each_element,
    _is_dynamic_reshape,
    _expands_rank_zero,
    _reduces,
    _copies_compatible_shapes,
)


def is_valid_although_xdsl_objects(op: Operation) -> bool:
    return any(is_valid(op) for is_valid in _FORMS)
