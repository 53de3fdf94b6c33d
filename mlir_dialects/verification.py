"""Verifies a user's MLIR, with positions, and with the checks that xDSL leaves out."""

from collections.abc import Hashable, Iterator, Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    ContainerType,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    VectorType,
    i1,
)
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ad_dialect.cfg import Dominance
from ad_dialect.diagnostics import compile_error
from ad_dialect.errors import CompileError
from ad_dialect.traits import is_view
from silad.mlir_dialects.facts.shaped import mask_type, shape_of
from silad.mlir_dialects.syntax.table import ELEMENTWISE_CASTS

_SELF_CONTAINED = (
    *("arith.", "math.", "memref.load", "memref.store", "memref.dim", "memref.dealloc"),
    *("ad.add", "ad.scale", "ad.zero", "ad.read", "ad.write", "ad.reserve"),
    *("rt.load", "rt.store", "rt.retain", "rt.release", "rt.length"),
)
_PREDICATES = {"arith.cmpi": 10, "arith.cmpf": 16}


def verify_input(module: ModuleOp, verified: set[Hashable] | None = None) -> None:
    """`verified` keeps the forms of op that were found valid from one call to the next."""
    symbols: dict[str, Operation] = {}
    for op in module.ops:
        name = op.get_attr_or_prop("sym_name")
        if isinstance(name, StringAttr) and (first := symbols.setdefault(name.data, op)) is not op:
            raise compile_error(op, f"'{name.data}' is defined twice", [(first, "first here")])
    verified = set() if verified is None else verified
    for top in module.ops:
        for op in top.walk(region_first=True):
            if (form := _self_contained_form(op)) is None or form not in verified:
                _verify_op(op, symbols)
                verified.add(form)
        if top.name.endswith(".func"):
            for region in top.regions:
                _verify_uses(region, set())


def _self_contained_form(op: Operation) -> Hashable:
    """All that the verifier of a plain computation reads. Most of a program repeats a few forms."""
    is_plain = op.name.startswith(_SELF_CONTAINED)
    if not is_plain or op.next_op is None or op.regions or op.successors or op.attributes:
        return None
    return type(op), op.operand_types, op.result_types, *op.properties.items()


def _verify_op(op: Operation, symbols: Mapping[str, Operation]) -> None:
    if not op.has_trait(NoTerminator):
        if any(block.is_empty for region in op.regions for block in region.blocks):
            raise compile_error(op, f"a block of {op.name} is empty, and needs a terminator")
    if reason := _unchecked_by_xdsl(op):
        raise compile_error(op, f"invalid {op.name}: {reason}")
    # xDSL searches the whole module for each callee.
    if isinstance(op, func.CallOp) and op.next_op is not None and _agrees(op, symbols):
        return
    if any(is_valid(op) for is_valid in _VALID_ALTHOUGH_XDSL_OBJECTS):
        return
    try:
        if _is_sound_terminator(op):
            op.verify_()
        else:
            op.verify(verify_nested_ops=False)
    except CompileError:
        raise
    except Exception as error:
        # Verifiers raise whatever they like on operations that are malformed enough.
        reason = " ".join(str(error).split()) or "it is malformed"
        raise compile_error(op, f"invalid {op.name}: {reason}") from None


def _unchecked_by_xdsl(op: Operation) -> str | None:
    if op.name in _PREDICATES and isa(predicate := op.properties.get("predicate"), IntegerAttr):
        if not 0 <= predicate.value.data < _PREDICATES[op.name]:
            return f"there is no predicate {predicate.value.data}"
    keeps_elements = is_view(op) and op.dialect_name() == "memref" and op.name != "memref.view"
    if keeps_elements and op.operands and op.results:
        source, view = op.operands[0].type, op.results[0].type
        if isa(source, ContainerType) and isa(view, ContainerType):
            if source.get_element_type() != view.get_element_type():
                return "it cannot change the type of the elements"
    if op.name == "memref.global" and isa(type := op.properties.get("type"), MemRefType):
        if isa(value := op.properties.get("initial_value"), DenseIntOrFPElementsAttr):
            if (value.get_shape(), value.get_element_type()) != (
                type.get_shape(),
                type.element_type,
            ):
                return f"a {value.type} is no initial value of a {type}"
    return None


def _is_sound_terminator(op: Operation) -> bool:
    """All that `Operation.verify` adds to `verify_`, for which it counts the region's blocks."""
    region = op.parent_region()
    is_last = op.next_op is None and op.has_trait(IsTerminator)
    return is_last and all(block.parent is region for block in op.successors)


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


_VALID_ALTHOUGH_XDSL_OBJECTS = (
    _pads_to_a_known_shape,
    _pairs_a_view_with_a_tensor,
    _is_masked,
    _casts_each_element,
    _is_dynamic_reshape,
    _expands_rank_zero,
    _reduces,
    _copies_compatible_shapes,
)


def _agrees(call: func.CallOp, symbols: Mapping[str, Operation]) -> bool:
    name = call.properties.get("callee")
    callee = name and symbols.get(str(name).removeprefix("@"))
    return (
        isinstance(callee, func.FuncOp)
        and "function_type" in callee.properties
        and callee.function_type.inputs.data == tuple(call.operand_types)
        and callee.function_type.outputs.data == tuple(call.result_types)
    )


def _definitions(block: Block) -> Iterator[SSAValue]:
    yield from block.args
    for op in block.ops:
        yield from op.results


def _verify_uses(region: Region, visible: set[SSAValue]) -> None:
    """Each value that reachable code uses is defined on every path to it."""
    if region.first_block is None:
        return
    children = Dominance(region).children if region.first_block.next_block else {}
    pending = [(region.first_block, True)]
    while pending:
        block, entering = pending.pop()
        if not entering:
            visible.difference_update(_definitions(block))
            continue
        visible.update(block.args)
        for op in block.ops:
            if not visible.issuperset(op.operands):
                index = next(i for i, value in enumerate(op.operands) if value not in visible)
                raise compile_error(op, f"operand {index} is not defined on every path to here")
            for inner in op.regions:
                _verify_uses(inner, set() if op.has_trait(IsolatedFromAbove) else visible)
            visible.update(op.results)
        pending.append((block, False))
        pending += ((child, True) for child in children.get(block, ()))
