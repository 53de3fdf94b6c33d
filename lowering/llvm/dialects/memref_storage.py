"""Where the memory of a `memref` comes from: the pool, the stack, or a global."""

import math
from dataclasses import replace

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType, i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.hints import isa

from ad_dialect import tape
from ad_dialect.allocations import KEPT, ZEROED
from ad_dialect.diagnostics import compile_error
from silad.lowering.abi.records import WORD, Block, Object
from silad.lowering.llvm.conversion import views
from silad.lowering.llvm.conversion.views import Descriptor
from silad.lowering.llvm.conversion.walk import Conversion, lowers
from silad.lowering.llvm.dialects.memref_views import mixed_integers
from silad.lowering.llvm.emit.types import ptr, size_of
from silad.lowering.llvm.runtime import objects, pool

_LARGEST_ON_STACK = 4096

_STACK_ALIGNMENT = 16

_LARGEST_ALIGNMENT = 1 << 32


def _alignment(op: memref.AllocOp | memref.AllocaOp | memref.GlobalOp) -> int:
    alignment = 1 if op.alignment is None else op.alignment.value.data
    if not 0 <= alignment <= _LARGEST_ALIGNMENT:
        raise compile_error(op, f"cannot align memory to {alignment} bytes")
    return max(alignment, 1)


@lowers(memref.AllocOp)
def alloc(c: Conversion, op: memref.AllocOp | memref.AllocaOp) -> Descriptor:
    layout = c.layout(op.memref.type)
    steps = (layout.offset, *(layout.strides or ()))
    if any(step is not None and step < 0 for step in steps):
        raise compile_error(op, "cannot allocate a buffer with a negative stride or offset")
    sizes = mixed_integers(c, layout.sizes, op.dynamic_sizes)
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
    sizes = mixed_integers(c, layout.sizes, op.dynamic_sizes)
    alignment = math.lcm(_alignment(op), _STACK_ALIGNMENT)
    is_fixed = layout.strides is None and all(isinstance(size, int) for size in sizes)
    if is_fixed and not pool.padding(alignment):
        size = b.product(size_of(layout.element), *sizes)
        if isinstance(size, int) and 0 <= size <= min(_LARGEST_ON_STACK, c.stack_room):
            c.stack_room -= size
            base = b.stack(size, alignment)
            if ZEROED in op.attributes:
                b.clear(base, size)
            return Descriptor.packed(b, layout.element, b.zero(ptr), base, sizes)
    return _alloca_from_pool(c, op)


def _alloca_from_pool(c: Conversion, op: memref.AllocaOp) -> Descriptor:
    """The buffer is freed when the op runs again, or the function returns."""
    b = c.b
    slot = b.stack(WORD)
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
        content = content.translate(b"\0\1" * 128)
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
