"""Building `linalg.generic`, and restating named and elementwise ops as one."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, AnyFloat, IntegerType
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, Value, is_float, ssa
from silad.mlir_dialects.facts.indexing_maps import plain_loops, projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.expansions.indexing import allocate, extent, extents, is_tensor, shape_of
from silad.passes.expansions.table import Expansions, Replacement, inline

GENERALIZE = Expansions()

Body = Callable[[Emitter, Sequence[SSAValue]], Sequence[Value]]


class GenericOfSeveralOp(linalg.GenericOp):
    """Printed in generic form: xDSL cannot read its custom form of an op with several results."""

    print = Operation.print


GENERIC_OPS = (linalg.GenericOp, GenericOfSeveralOp)


def bound_sources(operands: Sequence[IndexedOperand]) -> dict[int, tuple[SSAValue, int]]:
    """For each loop, an array and an axis whose extent is its trip count; a static one if any."""
    static: dict[int, tuple[SSAValue, int]] = {}
    dynamic: dict[int, tuple[SSAValue, int]] = {}
    for array, map in operands:
        for axis, expr in enumerate(map.results):
            if isinstance(expr, AffineDimExpr):
                sources = dynamic if shape_of(array.type)[axis] == DYNAMIC_INDEX else static
                sources.setdefault(expr.position, (array, axis))
    return dynamic | static


def trip_counts(emit: Emitter, operands: Sequence[IndexedOperand]) -> list[SSAValue]:
    sources = bound_sources(operands)
    return [extent(emit, *sources[loop]) for loop in range(operands[0].map.num_dims)]


def generic(
    emit: Emitter, inputs: Sequence[IndexedOperand], outputs: Sequence[IndexedOperand], body: Body
) -> Sequence[SSAValue]:
    block = Block(arg_types=[element_of(array.type) for array, _ in (*inputs, *outputs)])
    inner = emit.at_end(block)
    inner.insert(linalg.YieldOp(*map(ssa, body(inner, block.args))))
    return generic_of(emit, inputs, outputs, block)


def generic_of(
    emit: Emitter, inputs: Sequence[IndexedOperand], outputs: Sequence[IndexedOperand], block: Block
) -> Sequence[SSAValue]:
    """A `linalg.generic`. A loop is parallel if it gives every output distinct elements."""
    operands = (*inputs, *outputs)
    iterators = [
        IteratorTypeAttr.parallel()
        if all(loop in plain_loops(output.map) for output in outputs)
        else IteratorTypeAttr.reduction()
        for loop in range(outputs[0].map.num_dims)
    ]
    result_types = [array.type for array, _ in outputs if is_tensor(array)]
    kind = GenericOfSeveralOp if len(result_types) > 1 else linalg.GenericOp
    return emit.insert(
        kind(
            [array for array, _ in inputs],
            [array for array, _ in outputs],
            Region(block),
            [AffineMapAttr(access.map) for access in operands],
            iterators,
            result_types,
        )
    ).results


def pointwise(
    emit: Emitter, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], body: Body
) -> Sequence[SSAValue]:
    """A `linalg.generic` over arrays of one shape, and scalars."""
    loops = len(shape_of(outputs[0].type))

    def whole(array: SSAValue) -> IndexedOperand:
        is_array = element_of(array.type) != array.type
        return IndexedOperand(array, projection(loops, range(loops if is_array else 0)))

    return generic(emit, list(map(whole, inputs)), list(map(whole, outputs)), body)


def fill(emit: Emitter, element: SSAValue, array: SSAValue) -> SSAValue:
    """Gives the filled tensor, or the same memref."""
    if isinstance(element.type, AnyFloat | IntegerType):
        types: list[Attribute] = [array.type] if is_tensor(array) else []
        results = emit.insert(linalg.FillOp([element], [array], types)).results
    else:
        results = pointwise(emit, [element], [array], lambda _, elements: elements[:1])
    return results[0] if results else array


def elementwise(op: Operation, emit: Emitter) -> Replacement:
    """An op that acts on each element of its tensors, as the same op within a `linalg.generic`."""
    if not (op.results and is_tensor(op.results[0]) and any(map(is_tensor, op.operands))):
        return None
    sizes = extents(emit, next(filter(is_tensor, op.operands)))

    def body(emit: Emitter, elements: Sequence[SSAValue]):
        scalar = op.create(
            operands=elements[: len(op.operands)],
            result_types=[element_of(type) for type in op.result_types],
            properties=dict(op.properties),
            attributes=dict(op.attributes),
        )
        return emit.insert(scalar).results

    outputs = [allocate(emit, type, sizes) for type in op.result_types]
    return pointwise(emit, op.operands, outputs, body)


@GENERALIZE.of(
    linalg.BroadcastOp,
    *(
        kind
        for kind in Linalg.operations
        if issubclass(kind, LinalgStructuredOperation) and kind is not linalg.GenericOp
    ),
)
def named(op: Operation, emit: Emitter) -> Replacement:
    body = op.regions[0].block
    for inner in body.ops:
        # xDSL builds the body of a named op without the casts that mixed types need.
        yields_other = inner is body.last_op and inner.operands[0].type != body.args[-1].type
        if yields_other or len(set(inner.operand_types[-2:])) > 1:
            raise compile_error(op, f"{op.name} on mixed element types; use linalg.generic")
    return generic(emit, *accesses(op), lambda emit, elements: inline(emit, body, elements))


@GENERALIZE.of(linalg.PoolingNchwMaxOp)
def max_pooling(op: linalg.PoolingNchwMaxOp, emit: Emitter) -> Replacement:
    """xDSL's own body compares the input with the window, whose elements mean nothing."""
    larger = arith.MaximumfOp if is_float(element_of(op.outputs[0].type)) else arith.MaxSIOp

    def body(emit: Emitter, elements: Sequence[SSAValue]) -> list[SSAValue]:
        input, _window, largest = elements
        return [emit.value(larger(largest, input))]

    return generic(emit, *accesses(op), body)


@GENERALIZE.of(linalg.ReduceOp)
def reduce(op: linalg.ReduceOp, emit: Emitter) -> Replacement:
    return generic(emit, *accesses(op), lambda emit, x: inline(emit, op.region.block, x))
