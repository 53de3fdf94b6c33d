"""Buffers: their memory, their cells and views of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ad_dialect import tape
from ad_dialect.allocations import KEPT, ZEROED
from ad_dialect.diagnostics import compile_error
from silad.lowering.abi.records import Block, Object
from silad.lowering.llvm.conversion import views
from silad.lowering.llvm.conversion.views import Descriptor, cell_class, packed_strides
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.types import ptr, size_of
from silad.lowering.llvm.runtime import objects, pool, traps

_LARGEST_ON_STACK = 4096
_LARGEST_ALIGNMENT = 1 << 32


def _mixed(c: Conversion, fixed: Iterable[int | None], dynamic: Sequence[SSAValue]) -> list[Int]:
    rest = iter(dynamic)
    return [c.integer(next(rest)) if x is None or x == DYNAMIC_INDEX else x for x in fixed]


def _listed(
    c: Conversion, fixed: DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]
) -> list[Int]:
    return _mixed(c, map(int, fixed.get_values()), dynamic)


def _as_result(c: Conversion, op: Operation, view: Descriptor) -> Descriptor:
    """The view under the result's type. What that claims is checked, never assumed."""
    b, layout = c.b, c.layout(op.result_types[0])
    if len(layout.sizes) != len(view.sizes):
        raise compile_error(op, f"the result of '{op.name}' must have rank {len(view.sizes)}")
    sizes = tuple(x if known is None else known for x, known in zip(view.sizes, layout.sizes))
    for actual, claimed in zip(view.sizes, sizes):
        c.require_equal(actual, claimed, "the buffer does not have the extents of its type")
    strides = view.strides
    if layout.strides is not None or not view.is_packed:
        wanted = packed_strides(b, sizes) if layout.strides is None else layout.strides
        strides = tuple(x if known is None else known for x, known in zip(strides, wanted))
        for size, actual, claimed in zip(sizes, view.strides, strides):
            if actual != claimed and size != 1:
                is_empty = b.compare("eq", b.product(*sizes), 0)
                is_moot = b.either(b.compare("eq", size, 1), is_empty)
                fits = b.either(is_moot, b.compare("eq", actual, claimed))
                c.require(fits, "the buffer does not have the strides of its type")
    base, offset = view.base, view.offset
    if layout.offset is not None and layout.offset != offset:
        base, offset = view.advanced(b, b.sum(offset, -layout.offset), False), layout.offset
    is_packed = view.is_packed or layout.strides is None
    return Descriptor(layout.element, view.block, base, offset, sizes, strides, is_packed)


def _alignment(op: memref.AllocOp | memref.AllocaOp | memref.GlobalOp) -> int:
    alignment = 1 if op.alignment is None else op.alignment.value.data
    if not 0 <= alignment <= _LARGEST_ALIGNMENT:
        raise compile_error(op, f"cannot align memory to {alignment} bytes")
    return max(alignment, 1)


@lowers(memref.AllocOp)
def alloc(c: Conversion, op: memref.AllocOp | memref.AllocaOp) -> Descriptor:
    layout = c.layout(op.memref.type)
    if any(
        stride is not None and stride < 0 for stride in (layout.offset, *(layout.strides or ()))
    ):
        raise compile_error(op, "cannot allocate a buffer with a negative stride or offset")
    sizes = _mixed(c, layout.sizes, op.dynamic_sizes)
    for size in sizes:
        if not isinstance(size, int) or size < 0:
            c.require(c.b.compare("sge", size, 0), "a buffer cannot have a negative extent")
    view = views.allocate(c.b, layout, sizes, _alignment(op), ZEROED in op.attributes)
    if KEPT in op.attributes:
        pool.discard.run(c.b, view.block)
    return view


def _holds_buffers(type: Attribute) -> bool:
    return isa(type, MemRefType) and isinstance(type.element_type, MemRefType)


def _may_outlive_iteration(op: memref.AllocaOp) -> bool:
    """Whether the buffer may still be in use when the op runs again."""
    block, region = op.parent_block(), op.parent_region()
    assert region is not None
    if block is region.first_block and isinstance(region.parent, func.FuncOp):
        return False
    aliases: list[SSAValue] = [op.memref]
    seen: set[Operation] = set()
    for alias in aliases:
        for user in {use.operation for use in alias.uses} - seen:
            if user.has_trait(IsTerminator) or user.regions or isinstance(user, tape.WriteOp):
                return True
            if any(_holds_buffers(type) for type in user.operand_types):
                return True
            seen.add(user)
            aliases += [result for result in user.results if isinstance(result.type, MemRefType)]
    return False


@lowers(memref.AllocaOp)
def alloca(c: Conversion, op: memref.AllocaOp) -> Descriptor:
    """Only small buffers go on the stack, so that it cannot overflow between two checks."""
    b, layout = c.b, c.layout(op.memref.type)
    if _may_outlive_iteration(op):
        view = alloc(c, op)
        pool.discard.run(b, view.block)
        return replace(view, block=b.zero(ptr))
    sizes = _mixed(c, layout.sizes, op.dynamic_sizes)
    alignment = math.lcm(_alignment(op), 16)
    is_fixed = layout.strides is None and all(isinstance(size, int) for size in sizes)
    if is_fixed and not pool.padding(alignment):
        size = b.product(size_of(layout.element), *sizes)
        if isinstance(size, int) and 0 <= size <= min(_LARGEST_ON_STACK, c.stack_room):
            c.stack_room -= size
            base = b.stack(size, alignment)
            if ZEROED in op.attributes:
                b.clear(base, size)
            return Descriptor.packed(b, layout.element, b.zero(ptr), base, sizes)
    slot = b.stack(8)
    current, b.block = b.block, b.prologue
    b.store(slot, b.zero(ptr))
    b.block = current
    c.frame_blocks.append(slot)
    pool.free.run(b, b.load(slot, ptr))
    view = alloc(c, op)
    b.store(slot, view.block)
    return replace(view, block=b.zero(ptr))


@lowers(memref.DeallocOp)
def dealloc(c: Conversion, op: memref.DeallocOp) -> None:
    pool.free.run(c.b, c.view(op.memref).block)


def _initial_bytes(definition: memref.GlobalOp, size: int) -> bytes | None:
    if not isa(value := definition.initial_value, DenseIntOrFPElementsAttr):
        return None
    content = value.data.data
    if value.get_element_type() == i1:
        content = bytes(byte & 1 for byte in content)
    if len(content) != size:
        raise compile_error(definition, f"cannot compile a global of type '{definition.type}'")
    return content


@lowers(memref.GetGlobalOp)
def get_global(c: Conversion, op: memref.GetGlobalOp) -> Descriptor:
    """A mutable global starts each call from outside with its initial value, or zeros."""
    b, name, layout = c.b, op.name_.string_value(), c.layout(op.memref.type)
    definition = c.functions.symbols.get(name)
    sizes = [size for size in layout.sizes if size is not None]
    if not isinstance(definition, memref.GlobalOp) or definition.type != op.memref.type:
        raise compile_error(op, f"there is no global '{name}' of type '{op.memref.type}'")
    if len(sizes) < len(layout.sizes) or layout.strides is not None:
        raise compile_error(op, "a global must have fixed extents and no layout")
    size = size_of(layout.element) * math.prod(sizes)
    content = _initial_bytes(definition, size)
    alignment = _alignment(definition)

    def start_of(object: SSAValue) -> SSAValue:
        payload = b.get(object, Object.PAYLOAD)
        return pool.aligned(b, payload, alignment) if pool.padding(alignment) else payload

    def create() -> SSAValue:
        object = objects.new(b, size + pool.padding(alignment))
        if content is None:
            b.clear(start_of(object), size)
        else:
            b.move(start_of(object), b.data(content), size)
        return object

    # A loader does not honour every alignment, so a constant that asks for much is copied.
    if definition.constant is not None and content is not None and not pool.padding(alignment):
        base = b.data(content, Block.ALIGNMENT)
    else:
        base = start_of(objects.global_object(b, f"memref {name}", create))
    return Descriptor.packed(b, layout.element, b.zero(ptr), base, sizes)


@lowers(memref.LoadOp)
def load(c: Conversion, op: memref.LoadOp) -> Lowered | list[Lowered]:
    b, view = c.b, c.view(op.memref)
    address = view.address(b, c.each(op.indices))
    if not isinstance(op.result_types[0], MemRefType):
        return b.load(address, view.element, cell_class(view.element))
    types = enumerate(c.parts(op.result_types))
    return c.join(op.result_types, [b.load(b.offset(address, 8 * i), type) for i, type in types])


@lowers(memref.StoreOp)
def store(c: Conversion, op: memref.StoreOp) -> None:
    b, view = c.b, c.view(op.memref)
    address = view.address(b, c.each(op.indices))
    if not isinstance(op.value.type, MemRefType):
        b.store(address, c[op.value], cell_class(view.element))
        return
    for index, part in enumerate(c.split([op.value])):
        b.store(b.offset(address, 8 * index), part)


@lowers(memref.CopyOp)
def copy(c: Conversion, op: memref.CopyOp) -> None:
    source, target = c.view(op.source), c.view(op.destination)
    for x, y in zip(source.sizes, target.sizes):
        c.require_equal(x, y, "cannot copy between buffers of different extents")
    traps.spend_on_copy(c.b, source.byte_count(c.b))
    views.copy(c.b, source, target)


@lowers(memref.DimOp)
def dim(c: Conversion, op: memref.DimOp) -> SSAValue:
    b, sizes, axis = c.b, c.view(op.source).sizes, c.integer(op.index)
    if isinstance(axis, int) and 0 <= axis < len(sizes):
        return b.value(sizes[axis])
    c.require(b.compare("ult", axis, len(sizes)), "the buffer has no such dimension")
    result = b.constant(0)
    for candidate, size in enumerate(sizes):
        result = b.select(b.compare("eq", axis, candidate), size, result)
    return result


@lowers(memref.RankOp)
def rank(c: Conversion, op: memref.RankOp) -> SSAValue:
    return c.b.constant(len(c.view(op.source).sizes))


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
        b, layout.element, source.block, base, _mixed(c, layout.sizes, op.sizes)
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
        for axis in group[-2::-1]:
            size, outer = source.sizes[axis], source.strides[axis]
            is_moot = b.either(b.compare("sle", count, 1), b.compare("sle", size, 1))
            adjacent = b.compare("eq", b.product(stride, count), outer)
            c.require(b.either(is_moot, adjacent), "the collapsed axes are not contiguous")
            stride, count = (
                b.select(b.compare("eq", count, 1), outer, stride),
                b.product(count, size),
            )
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


@lowers(memref.ExtractAlignedPointerAsIndexOp)
def pointer_as_index(c: Conversion, op: memref.ExtractAlignedPointerAsIndexOp) -> SSAValue:
    return c.b.address(c.view(op.source).base)
