"""The `memref` ops that give another view of the same memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, DenseArrayBase, IntegerAttr, IntegerType
from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion import views
from silad.lowering.llvm.conversion.views import Descriptor, known_or_actual, packed_strides
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit.instructions import Int


def mixed_integers(
    c: Conversion, fixed: Iterable[int | None], dynamic: Sequence[SSAValue]
) -> list[Int]:
    """The fixed numbers, with the next of `dynamic` in each place that is left open."""
    rest = iter(dynamic)
    return [c.integer(next(rest)) if x is None or x == DYNAMIC_INDEX else x for x in fixed]


def _listed(
    c: Conversion, fixed: DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]
) -> list[Int]:
    return mixed_integers(c, map(int, fixed.get_values()), dynamic)


def _as_result(c: Conversion, op: Operation, view: Descriptor) -> Descriptor:
    """The view under the result's type. What that claims is checked, never assumed."""
    b, layout = c.b, c.layout(op.result_types[0])
    if len(layout.sizes) != len(view.sizes):
        raise compile_error(op, f"the result of '{op.name}' must have rank {len(view.sizes)}")
    sizes = known_or_actual(layout.sizes, view.sizes)
    for actual, claimed in zip(view.sizes, sizes):
        c.require_equal(actual, claimed, "the buffer does not have the extents of its type")
    strides = view.strides
    if layout.strides is not None or not view.is_packed:
        wanted = packed_strides(b, sizes) if layout.strides is None else layout.strides
        strides = known_or_actual(wanted, strides)
        for size, actual, claimed in zip(sizes, view.strides, strides):
            if actual != claimed and size != 1:
                is_empty = b.compare("eq", b.product(*sizes), 0)
                is_moot = b.either(b.compare("eq", size, 1), is_empty)
                fits = b.either(is_moot, b.compare("eq", actual, claimed))
                c.require(fits, "the buffer does not have the strides of its type")
    base, offset = view.base, view.offset
    if layout.offset is not None and layout.offset != offset:
        base = view.advanced(b, b.sum(offset, -layout.offset), inbounds=False)
        offset = layout.offset
    is_packed = view.is_packed or layout.strides is None
    return Descriptor(layout.element, view.block, base, offset, sizes, strides, is_packed)


@lowers(memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
def cast(c: Conversion, op: Operation) -> Descriptor:
    return _as_result(c, op, c.view(op.operands[0]))


def _kept_axes(op: memref.SubviewOp, result: views.StaticLayout) -> list[int]:
    """The axes that a subview keeps. Which one of extent one it drops makes no difference."""
    sizes = [None if size == DYNAMIC_INDEX else size for size in op.static_sizes.get_values()]
    spare, kept = len(sizes) - len(result.sizes), list[int]()
    for axis, size in enumerate(sizes):
        next_axis = len(kept)
        if spare and size == 1 and (next_axis == len(result.sizes) or result.sizes[next_axis] != 1):
            spare -= 1
        else:
            kept.append(axis)
    return kept


@lowers(memref.SubviewOp)
def subview(c: Conversion, op: memref.SubviewOp) -> Descriptor:
    b, source = c.b, c.view(op.source)
    offset = source.position(b, _listed(c, op.static_offsets, op.offsets))
    sizes = _listed(c, op.static_sizes, op.sizes)
    steps = _listed(c, op.static_strides, op.strides)
    kept = _kept_axes(op, c.layout(op.result.type))
    view = replace(
        source,
        offset=offset,
        sizes=tuple(sizes[axis] for axis in kept),
        strides=tuple(b.product(source.strides[axis], steps[axis]) for axis in kept),
        is_packed=False,
    )
    return _as_result(c, op, view)


@lowers(memref.ReinterpretCastOp)
def reinterpret_cast(c: Conversion, op: memref.ReinterpretCastOp) -> Descriptor:
    view = replace(
        c.view(op.source),
        offset=_listed(c, op.static_offsets, op.offsets)[0],
        sizes=tuple(_listed(c, op.static_sizes, op.sizes)),
        strides=tuple(_listed(c, op.static_strides, op.strides)),
        is_packed=False,
    )
    return _as_result(c, op, view)


@lowers(memref.ViewOp)
def view_of_bytes(c: Conversion, op: memref.ViewOp) -> Descriptor:
    b, source, layout = c.b, c.view(op.source), c.layout(op.result.type)
    base = source.address(b, [c.integer(op.byte_shift)], inbounds=False)
    b.unit.mixes_cell_types = True
    return Descriptor.packed(
        b, layout.element, source.block, base, mixed_integers(c, layout.sizes, op.sizes)
    )


def _groups(reassociation: ArrayAttr[ArrayAttr[IntegerAttr]]) -> list[list[int]]:
    return [[axis.value.data for axis in group] for group in reassociation]


@lowers(memref.CollapseShapeOp)
def collapse_shape(c: Conversion, op: memref.CollapseShapeOp) -> Descriptor:
    b, source, groups = c.b, c.view(op.src), _groups(op.reassociation)
    sizes = tuple(b.product(*(source.sizes[axis] for axis in group)) for group in groups)
    if source.is_packed:
        return _as_result(c, op, replace(source, sizes=sizes, strides=packed_strides(b, sizes)))
    strides: list[Int] = []
    for group in groups:
        # The stride of an axis of extent one means nothing.
        stride, count = source.strides[group[-1]], source.sizes[group[-1]]
        for axis in reversed(group[:-1]):
            size, outer = source.sizes[axis], source.strides[axis]
            is_moot = b.either(b.compare("sle", count, 1), b.compare("sle", size, 1))
            adjacent = b.compare("eq", b.product(stride, count), outer)
            c.require(b.either(is_moot, adjacent), "the collapsed axes are not contiguous")
            stride = b.select(b.compare("eq", count, 1), outer, stride)
            count = b.product(count, size)
        strides.append(stride)
    return _as_result(c, op, replace(source, sizes=sizes, strides=tuple(strides)))


@lowers(memref.ExpandShapeOp)
def expand_shape(c: Conversion, op: memref.ExpandShapeOp) -> Descriptor:
    b, source = c.b, c.view(op.src)
    sizes = _listed(c, op.static_output_shape, op.output_shape)
    strides: list[Int] = []
    for group, size, stride in zip(_groups(op.reassociation), source.sizes, source.strides):
        parts = [sizes[axis] for axis in group]
        c.require_equal(b.product(*parts), size, "the new extents do not multiply to the old one")
        strides += [b.product(stride, inner) for inner in packed_strides(b, parts)]
    strides += [1] * (len(sizes) - len(strides))
    return _as_result(c, op, replace(source, sizes=tuple(sizes), strides=tuple(strides)))


@lowers(memref.ExtractStridedMetaDataOp)
def strided_metadata(c: Conversion, op: memref.ExtractStridedMetaDataOp) -> list[Lowered]:
    b, view = c.b, c.view(op.source)
    base = Descriptor.packed(b, view.element, view.block, view.base, ())
    return [base, *map(b.value, (view.offset, *view.sizes, *view.strides))]
