"""
Extents, indices and loop nests over tensors and memrefs.

The `tensor` dialect is imported where a tensor is met, since most inputs have none.
"""

from collections.abc import Callable, Iterable, Sequence

from xdsl.dialects import arith, cf, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerType,
    TensorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter, Expr, Value, constant_value, ssa
from silad.mlir_dialects.facts.shaped import element_of, shape_of

Range = tuple[SSAValue, SSAValue, SSAValue]
"""A start, a stop and a step."""

Iteration = Callable[[Emitter, Sequence[SSAValue], Sequence[SSAValue]], Sequence[Value]]
"""Gives the next carried values from the counters and the carried values."""


def is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def extent(emit: Emitter, array: SSAValue, axis: int) -> SSAValue:
    size = shape_of(array.type)[axis]
    if size != DYNAMIC_INDEX:
        return emit.index(size)
    if is_tensor(array):
        from xdsl.dialects import tensor

        return emit.value(tensor.DimOp(array, emit.index(axis)))
    return emit.value(memref.DimOp(array, emit.index(axis)))


def extents(emit: Emitter, array: SSAValue) -> list[SSAValue]:
    return [extent(emit, array, axis) for axis in range(len(shape_of(array.type)))]


def dynamic_extents(type: Attribute, sizes: Iterable[Value]) -> list[SSAValue]:
    """Those of all the extents of an array that its type leaves open."""
    return [ssa(size) for size, known in zip(sizes, shape_of(type)) if known == DYNAMIC_INDEX]


def allocate(emit: Emitter, type: Attribute, sizes: Iterable[Value]) -> SSAValue:
    """A tensor or heap buffer with undefined contents, given all its extents."""
    if isa(type, TensorType):
        from xdsl.dialects import tensor

        return emit.value(tensor.EmptyOp(dynamic_extents(type, sizes), type))
    return emit.value(memref.AllocOp(dynamic_extents(type, sizes), (), type))


def read(emit: Emitter, array: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
    if is_tensor(array):
        from xdsl.dialects import tensor

        return emit.value(tensor.ExtractOp(array, indices, element_of(array.type)))
    return emit.value(memref.LoadOp.get(array, indices))


def write(
    emit: Emitter, element: SSAValue, array: SSAValue, indices: Sequence[SSAValue]
) -> SSAValue:
    """Gives the updated tensor, or the same memref."""
    if is_tensor(array):
        from xdsl.dialects import tensor

        return emit.value(tensor.InsertOp(element, array, indices))
    emit.insert(memref.StoreOp.get(element, array, indices))
    return array


def require_equal(emit: Emitter, a: Value, b: Value, message: str) -> None:
    known = constant_value(ssa(a))
    if known is None or known != constant_value(ssa(b)):
        emit.insert(cf.AssertOp(emit(a).eq(b).value, message))


def mixed(static: DenseArrayBase[IntegerType], dynamic: Iterable[SSAValue]) -> list[int | SSAValue]:
    """Joins the two halves in which ops keep a list of offsets, sizes or strides."""
    values = iter(dynamic)
    return [next(values) if n == DYNAMIC_INDEX else n for n in static.iter_values()]


def as_values(emit: Emitter, numbers: Iterable[int | SSAValue]) -> list[SSAValue]:
    return [emit.index(n) if isinstance(n, int) else n for n in numbers]


def _modulo(a: Expr, b: Expr) -> Expr:
    remainder = a % b
    return (remainder < 0).select(remainder + b, remainder)


_OPERATIONS: dict[AffineBinaryOpKind, Callable[[Expr, Expr], Expr]] = {
    AffineBinaryOpKind.Add: lambda a, b: a + b,
    AffineBinaryOpKind.Mul: lambda a, b: a * b,
    AffineBinaryOpKind.Mod: _modulo,
    AffineBinaryOpKind.FloorDiv: lambda a, b: a.apply(arith.FloorDivSIOp, b),
    AffineBinaryOpKind.CeilDiv: lambda a, b: a.apply(arith.CeilDivSIOp, b),
}


def evaluate(emit: Emitter, expr: AffineExpr, operands: Sequence[SSAValue], dims: int) -> Expr:
    """`operands` are `dims` dimensions, then the symbols."""
    match expr:
        case AffineConstantExpr():
            return emit(emit.index(expr.value))
        case AffineDimExpr():
            return emit(operands[expr.position])
        case AffineSymExpr():
            return emit(operands[dims + expr.position])
        case _:
            assert isinstance(expr, AffineBinaryOpExpr)
            lhs, rhs = (evaluate(emit, side, operands, dims) for side in (expr.lhs, expr.rhs))
            return _OPERATIONS[expr.kind](lhs, rhs)


def apply_map(emit: Emitter, map: AffineMap, operands: Sequence[SSAValue]) -> list[SSAValue]:
    return [evaluate(emit, expr, operands, map.num_dims).value for expr in map.results]


def up_to(emit: Emitter, stops: Iterable[SSAValue]) -> list[Range]:
    zero, one = emit.index(0), emit.index(1)
    return [(zero, stop, one) for stop in stops]


def loop_nest(
    emit: Emitter,
    ranges: Sequence[Range],
    body: Iteration,
    carried: Sequence[SSAValue] = (),
    counters: Sequence[SSAValue] = (),
) -> Sequence[SSAValue]:
    """One `scf.for` for each range, the first outermost. Gives the final carried values."""
    if not ranges:
        return [ssa(value) for value in body(emit, counters, carried)]
    (start, stop, step), *rest = ranges
    return emit.loop(
        start,
        stop,
        lambda inner, i, values: loop_nest(inner, rest, body, values, (*counters, i)),
        carried,
        step,
    ).results


def copy_into(emit: Emitter, source: SSAValue, target: SSAValue) -> SSAValue:
    """Copies in loops, so that either side may be a tensor or a memref. Gives the filled target."""

    def move(
        emit: Emitter, indices: Sequence[SSAValue], carried: Sequence[SSAValue]
    ) -> list[SSAValue]:
        element = read(emit, source, indices)
        if is_tensor(target):
            return [write(emit, element, carried[0], indices)]
        write(emit, element, target, indices)
        return []

    ranges = up_to(emit, extents(emit, source))
    if is_tensor(target):
        return loop_nest(emit, ranges, move, [target])[0]
    loop_nest(emit, ranges, move)
    return target


def converted(emit: Emitter, source: SSAValue, type: Attribute) -> SSAValue:
    """A new tensor or heap buffer with the contents of another."""
    return copy_into(emit, source, allocate(emit, type, extents(emit, source)))
